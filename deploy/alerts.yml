# Sample Prometheus alerts. docs/operating.md describes the metrics; set the times and sizes to suit your builds.
groups:
  - name: knotary
    rules:
      - alert: KnotaryDown
        expr: up{job=~"knotary.*"} == 0 or knotary_service_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A Knotary process does not answer: {{ $labels.instance }} {{ $labels.service }}"}
      - alert: KnotaryRestarting
        expr: changes(process_start_time_seconds{job=~"knotary.*"}[15m]) > 2 or increase(knotary_restarts_total[15m]) > 2
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} keeps restarting. Read its log, and look at memory."}
      - alert: KnotaryLedgerDamaged
        expr: knotary_ledger_damaged == 1
        labels: {severity: critical}
        annotations: {summary: "A record is lost from both copies. Put the archive's file back from a backup."}
      - alert: KnotaryRepaired
        expr: increase(knotary_repairs_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} mended damage. Run `knotary verify`, and look at the disk."}
      - alert: KnotaryDiskFilling
        expr: knotary_disk_free_bytes / knotary_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Less than a tenth of the disk of {{ $labels.service }} is free."}
      - alert: KnotaryAppendsFailing
        expr: rate(knotary_calls_total{method=~"LedgerService/Append.*", code=~"UNAVAILABLE|INTERNAL|DATA_LOSS"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The ledger is not taking records: {{ $labels.code }}."}
      - alert: KnotaryBuildFailed
        expr: knotary_last_job_failed == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The last job failed. `knotary jobs` says why."}
      - alert: KnotaryQueueStuck
        expr: knotary_job_running_seconds > 2 * 3600 or knotary_jobs_waiting > 20
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A job has run for two hours, or more than 20 wait."}
      - alert: KnotarySnapshotOld
        expr: knotary_snapshot_age_seconds > 26 * 3600
        labels: {severity: warning}
        annotations: {summary: "The graph that is served is {{ $value | humanizeDuration }} old."}
      - alert: KnotaryRowsRejected
        expr: increase(knotary_rejected_rows_total[1h]) > 0
        labels: {severity: info}
        annotations: {summary: "Builds set rows aside. `knotary rejects` lists them."}
      - alert: KnotaryReadsSlow
        expr: >
          histogram_quantile(0.99, sum by (instance, method, le) (
            rate(knotary_call_seconds_bucket{method=~"GraphService/(GetNode|Expand|Search|Ground)"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One {{ $labels.method }} in a hundred takes more than half a second."}
      - alert: KnotaryOverloaded
        expr: sum by (instance, service) (rate(knotary_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} is refusing calls that pass its limits."}
