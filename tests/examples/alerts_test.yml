# For `promtool test rules`: each alert is silent for ten healthy minutes, and fires in the trouble after them.
rule_files: [../../docs/examples/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kurier_reachable{client_id="shop"}', values: 1x10 0x5}
      - {series: 'kurier_topic_oldest_record_age_seconds{client_id="shop",topic="orders"}', values: 0.2x10 60x5}
      - {series: 'kurier_failed_records_total{client_id="shop"}', values: 3x10 9x5}
      - {series: 'kurier_refused_sends_total{client_id="shop"}', values: 0x16}
      - {series: 'kurier_failed_records_total{client_id="gateway"}', values: 0x16}
      - {series: 'kurier_refused_sends_total{client_id="gateway"}', values: 0x10 1x5}
    alert_rule_test:
      - {eval_time: 10m, alertname: KafkaUnreachable}
      - {eval_time: 10m, alertname: KafkaRecordsStuck}
      - {eval_time: 10m, alertname: KafkaRecordsFailing}
      - eval_time: 13m
        alertname: KafkaUnreachable
        exp_alerts:
          - {exp_labels: {client_id: shop}, exp_annotations: {summary: shop can reach no broker}}
      - eval_time: 13m
        alertname: KafkaRecordsStuck
        exp_alerts:
          - exp_labels: {client_id: shop, topic: orders}
            exp_annotations: {summary: Records of shop for orders are waiting}
      - eval_time: 13m
        alertname: KafkaRecordsFailing
        exp_alerts:
          - {exp_labels: {client_id: shop}, exp_annotations: {summary: Records of shop fail or are refused}}
          - {exp_labels: {client_id: gateway}, exp_annotations: {summary: Records of gateway fail or are refused}}
