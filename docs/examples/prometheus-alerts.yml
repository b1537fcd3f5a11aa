# Prometheus alert rules for the metrics that cumemtrace writes. List this file under rule_files.
# They assume that --report-every is well under 10 minutes.
groups:
  - name: cumemtrace
    rules:
      - alert: CudaMemoryLeak
        # A file outlives its process, so only a running process with a recent report counts.
        expr: |
          cumemtrace_site_live_bytes
            and (cumemtrace_site_leaking == 1)
            and ignoring (site, resource) (cumemtrace_running == 1)
            and ignoring (site, resource) (time() - cumemtrace_report_timestamp_seconds < 600)
        # A cache that is still filling has this long to level off.
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} leaks at {{ $labels.site }}"
          description: >-
            That line keeps allocating ({{ $labels.resource }}), and holds
            {{ $value | humanize1024 }}B. For the stack, run on {{ $labels.host }}:
            cumemtrace report --pid {{ $labels.pid }}

      - alert: CudaBadCall
        expr: |
          (cumemtrace_failing_findings{kind=~".*free.*|context-fault"} > 0)
            and ignoring (kind) (time() - cumemtrace_report_timestamp_seconds < 600)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} has a {{ $labels.kind }}"
          description: "For the stack, run on {{ $labels.host }}: cumemtrace report --pid {{ $labels.pid }}"

      - alert: CudaMetricsStale
        expr: (time() - cumemtrace_report_timestamp_seconds >= 600) and (cumemtrace_running == 1)
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.program }} has stopped writing its CUDA metrics"
          description: >-
            Process {{ $labels.pid }} on {{ $labels.host }} was killed, or can no longer write the
            file. If it is gone, delete the file.
