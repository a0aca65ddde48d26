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

  - name: kurier-spool
    rules:
      - alert: SpoolNearlyFull
        expr: kurier_spool_disk_bytes / kurier_spool_max_bytes > 0.8
        for: 1m
        annotations:
          summary: "The spool of {{ $labels.client_id }} is nearly full"

      # A spool finds damage and repeats batches as it starts, so the first sample of a counter may be above 0.
      # `increase` would miss that.
      - alert: SpoolRecordsLost
        expr: >
          increase(kurier_spool_lost_records_total[1h]) + increase(kurier_spool_dropped_records_total[1h]) > 0
          or (kurier_spool_lost_records_total > 0 unless kurier_spool_lost_records_total offset 1h)
        annotations:
          summary: "The spool of {{ $labels.client_id }} has lost or dropped records"

      - alert: SpoolPossibleDuplicates
        expr: >
          increase(kurier_spool_possible_duplicates_total[1h]) > 0
          or (kurier_spool_possible_duplicates_total > 0 unless kurier_spool_possible_duplicates_total offset 1h)
        annotations:
          summary: "Records of {{ $labels.client_id }} may be in Kafka twice"

      - alert: SpoolRecordsKept
        expr: kurier_spool_kept_records > 0
        annotations:
          summary: "The spool of {{ $labels.client_id }} keeps records that Kafka has refused"
