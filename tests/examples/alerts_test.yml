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

  # The spool `late` starts in the trouble, with its counters above 0. An hour later the counters' alerts are over.
  - interval: 1m
    input_series:
      - {series: 'kurier_spool_disk_bytes{client_id="shop"}', values: 700x10 900x5}
      - {series: 'kurier_spool_max_bytes{client_id="shop"}', values: 1000x16}
      - {series: 'kurier_spool_kept_records{client_id="shop"}', values: 0x10 2x5}
      - {series: 'kurier_spool_lost_records_total{client_id="shop"}', values: 0x10 4x70}
      - {series: 'kurier_spool_dropped_records_total{client_id="shop"}', values: 0x81}
      - {series: 'kurier_spool_possible_duplicates_total{client_id="shop"}', values: 0x10 5x70}
      - {series: 'kurier_spool_lost_records_total{client_id="gateway"}', values: 0x81}
      - {series: 'kurier_spool_dropped_records_total{client_id="gateway"}', values: 0x10 8x70}
      - {series: 'kurier_spool_lost_records_total{client_id="late"}', values: _x11 1x70}
      - {series: 'kurier_spool_dropped_records_total{client_id="late"}', values: _x11 0x70}
      - {series: 'kurier_spool_possible_duplicates_total{client_id="late"}', values: _x11 6x70}
    alert_rule_test:
      - {eval_time: 10m, alertname: SpoolNearlyFull}
      - {eval_time: 10m, alertname: SpoolRecordsLost}
      - {eval_time: 10m, alertname: SpoolPossibleDuplicates}
      - {eval_time: 10m, alertname: SpoolRecordsKept}
      - eval_time: 13m
        alertname: SpoolNearlyFull
        exp_alerts:
          - {exp_labels: {client_id: shop}, exp_annotations: {summary: The spool of shop is nearly full}}
      - eval_time: 13m
        alertname: SpoolRecordsLost
        exp_alerts:
          - {exp_labels: {client_id: shop}, exp_annotations: {summary: The spool of shop has lost or dropped records}}
          - {exp_labels: {client_id: late}, exp_annotations: {summary: The spool of late has lost or dropped records}}
          - exp_labels: {client_id: gateway}
            exp_annotations: {summary: The spool of gateway has lost or dropped records}
      - eval_time: 13m
        alertname: SpoolPossibleDuplicates
        exp_alerts:
          - {exp_labels: {client_id: shop}, exp_annotations: {summary: Records of shop may be in Kafka twice}}
          - {exp_labels: {client_id: late}, exp_annotations: {summary: Records of late may be in Kafka twice}}
      - eval_time: 13m
        alertname: SpoolRecordsKept
        exp_alerts:
          - exp_labels: {client_id: shop}
            exp_annotations: {summary: The spool of shop keeps records that Kafka has refused}
      - {eval_time: 75m, alertname: SpoolRecordsLost}
      - {eval_time: 75m, alertname: SpoolPossibleDuplicates}
