# Alert rules for Prometheus: list this file under rule_files. See docs/monitoring.md.
groups:
  - name: durajet
    rules:
      - alert: DurajetDisconnected
        expr: durajet_nats_connected == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.role }} at {{ $labels.instance }} has no connection to NATS."

      - alert: DurajetHubUnreadable
        expr: max by (hub) (durajet_hub_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No process can read hub {{ $labels.hub }}. Check JetStream and its quorum."

      - alert: DurajetNoOrchestrator
        expr: max by (hub) (durajet_hub_orchestrators) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Hub {{ $labels.hub }} has no orchestrator, so no instance moves."

      - alert: DurajetInboxLags
        expr: max by (hub) (durajet_hub_inbox_lag_seconds) > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A message of hub {{ $labels.hub }} has waited {{ $value | humanizeDuration }} for an orchestrator."

      - alert: DurajetActivityUnserved
        expr: >-
          max by (hub, activity) (durajet_hub_backlog_age_seconds) > 60
          and max by (hub, activity) (durajet_hub_workers) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Tasks of {{ $labels.activity }} in hub {{ $labels.hub }} wait, and no worker answers for it."

      - alert: DurajetBacklogIsOld
        expr: >-
          max by (hub, activity) (durajet_hub_backlog_age_seconds) > 300
          and max by (hub, activity) (durajet_hub_workers) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The workers of {{ $labels.activity }} in hub {{ $labels.hub }} are {{ $value | humanizeDuration }} behind."

      - alert: DurajetInstancesBlocked
        expr: sum by (hub, orchestration) (durajet_instances_blocked) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} instances of {{ $labels.orchestration }} in hub {{ $labels.hub }} are blocked. durajet status says why."

      - alert: DurajetInstancesFail
        expr: >-
          sum by (hub, orchestration) (rate(durajet_instances_ended_total{status="Failed"}[15m]))
          / sum by (hub, orchestration) (rate(durajet_instances_ended_total[15m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the instances of {{ $labels.orchestration }} in hub {{ $labels.hub }} fail."

      - alert: DurajetTimersAreLate
        expr: histogram_quantile(0.99, sum by (hub, le) (rate(durajet_timer_lateness_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Timers of hub {{ $labels.hub }} fire {{ $value | humanizeDuration }} late."

      - alert: DurajetBreakerIsOpen
        expr: sum by (hub, activity) (durajet_breakers{state=~"open|probing"}) > 0
        for: 10m
        keep_firing_for: 2m # a new owner can take a minute to count it
        labels: { severity: warning }
        annotations:
          summary: "A breaker of {{ $labels.activity }} in hub {{ $labels.hub }} holds its tasks."

      - alert: DurajetCallsParked
        expr: sum by (hub, orchestration) (increase(durajet_calls_parked_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Calls of {{ $labels.orchestration }} in hub {{ $labels.hub }} were left to an operator in the last hour."

      - alert: DurajetMessagesRejected
        expr: sum by (hub, reason) (increase(durajet_rejections_total{reason=~"invalid|unknown"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Hub {{ $labels.hub }} refused messages as {{ $labels.reason }}. See durajet rejected, and the senders' errors."

      - alert: DurajetTicksLost
        expr: sum by (hub, reason) (increase(durajet_schedule_ticks_skipped_total{reason=~"missed|queue full|refused"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A schedule of hub {{ $labels.hub }} skipped ticks: {{ $labels.reason }}."
