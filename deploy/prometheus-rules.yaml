# Alerting rules for Prometheus. docs/integrations.md says how to load them.
# They watch crowdwatch itself. Its own notifications tell of a crowd sooner than a scrape can.
groups:
  - name: crowdwatch
    rules:
      - alert: CrowdwatchDown
        expr: up{job="crowdwatch"} == 0 or absent(up{job="crowdwatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: crowdwatch does not answer, so nobody may be watching the crowd.

      - alert: CrowdwatchCameraBlind
        expr: crowdwatch_camera_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.camera }} gives no count, because it is down or cannot see."

      - alert: CrowdwatchAlertOpen
        expr: crowdwatch_alerts_open > 0 or crowdwatch_group_alerts_open > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }}{{ $labels.group }} has an open alert."

      - alert: CrowdwatchOutputFailing
        expr: crowdwatch_sink_faults > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An output of crowdwatch is failing, so its alerts may not arrive.

      - alert: CrowdwatchOverloaded
        expr: >
          rate(crowdwatch_frames_skipped_total[5m]) > 0.1 *
          (rate(crowdwatch_frames_skipped_total[5m]) + rate(crowdwatch_frames_analysed_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} loses over a tenth of its frames to overload."
