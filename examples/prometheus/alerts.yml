# Each projector holds a full copy, so with several services on one log the
# fleet's rules take the maximum, and not the sum.
groups:
  - name: mcpx-fleet
    rules:
      - alert: MCPServersFailing
        expr: max by (job) (mcpx_servers{status="failing"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Failing MCP servers: {{ $value }}"
          description: "'mcpx-report --status failing' says which, and why."

      - alert: MCPServersNeedAPerson
        expr: max by (job) (mcpx_servers{status="needs_user"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "MCP servers that wait for a person: {{ $value }}"
          description: "'mcpx-report --status needs_user' says what each needs."

      - alert: MCPProxiesSilent
        expr: max by (job) (mcpx_proxies{state="stale"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Proxies whose heartbeats have stopped: {{ $value }}"
          description: "The state of their servers may be out of date. 'mcpx status' names them."

      - alert: MCPFixesFailing
        expr: max by (job) (increase(mcpx_fixes_total{outcome="failed"}[30m])) > 3
        labels:
          severity: warning
        annotations:
          summary: Fixes keep failing
          description: "'mcpx-report fixes' says why."

  - name: mcpx-pipeline
    rules:
      - alert: MCPXDown
        expr: up{job="mcpx"} == 0 or mcpx_component_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "mcpx on {{ $labels.instance }} does not answer, or cannot reach its log or database"

      - alert: MCPXProblem
        expr: mcpx_pipeline_problems > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "mcpx on {{ $labels.instance }} has a problem, such as a full disk"
          description: "'mcpx status' names it."

      - alert: MCPXStageBehind
        expr: mcpx_stage_lag_messages > 1000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.stage }} is {{ $value }} messages behind"

      - alert: MCPXRejectingEvents
        expr: max by (job) (increase(mcpx_rejected_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A proxy sends what cannot be read as events
          description: "'mcpx-report rejected' gives the reasons."

      - alert: MCPXDroppingEvents
        expr: max by (job) (delta(mcpx_spool_dropped_events[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: An emitter has had to drop events
          description: "'mcpx status' names the proxy."
