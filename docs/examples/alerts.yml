# Prometheus alerts for the metrics of kurier::to_prometheus. docs/operating.md explains them.
groups:
  - name: kurier
    rules:
      - alert: KafkaUnreachable
        expr: kurier_reachable == 0
        for: 1m
        annotations:
          summary: "{{ $labels.client_id }} can reach no broker"

      - alert: KafkaRecordsStuck
        expr: kurier_topic_oldest_record_age_seconds > 30
        annotations:
          summary: "Records of {{ $labels.client_id }} for {{ $labels.topic }} are waiting"

      - alert: KafkaRecordsFailing
        expr: increase(kurier_failed_records_total[5m]) + increase(kurier_refused_sends_total[5m]) > 0
        annotations:
          summary: "Records of {{ $labels.client_id }} fail or are refused"
