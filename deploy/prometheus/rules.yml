groups:
  - name: evalfleet-quality
    rules:
      - alert: EvalfleetRegression
        expr: evalfleet_gate_status{selection="all", status="failed", condition=~"no regression.*"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.suite }}: {{ $labels.target }} got significantly worse on {{ $labels.dataset }}."

      - alert: EvalfleetGateFailed
        expr: evalfleet_gate_status{selection="all", status="failed", condition!~"no regression.*"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.suite }}: {{ $labels.target }} failed the gate '{{ $labels.condition }}'."

      # The wait lets an interrupted run resume.
      - alert: EvalfleetUndecided
        expr: evalfleet_suite_status{selection="all", status="incomplete"} == 1 unless on (suite) evalfleet_active_runs > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: the last run reached no verdict; see `evalfleet runs`."

      # On the lower bound, so that one overturned verdict in a small sample wakes nobody.
      - alert: EvalfleetJudgeDisagreement
        expr: evalfleet_audit_disagreement_lower_ratio{selection="all"} > 0.05
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: the strong judge overturns over 5% of cheap verdicts of {{ $labels.scorer }}."

      - alert: EvalfleetScheduleProblem
        expr: evalfleet_schedule_problems > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.schedule }} reported a problem; see `evalfleet scheduler --list`."

  - name: evalfleet-operations
    rules:
      - alert: EvalfleetMissedNightly
        expr: time() - evalfleet_schedule_next_due_timestamp_seconds > 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.schedule }} is over an hour late: the scheduler is down, or the run before is not done."

      - alert: EvalfleetRunStalled
        expr: |
          evalfleet_active_runs{mode="live"} > 0
            unless on (suite) increase(evalfleet_trials_total[15m]) > 0
            unless on (suite) increase(evalfleet_calls_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: a run makes no progress; `evalfleet status` says what it waits for."

      # The second part sees a run that began and ended between two scrapes.
      - alert: EvalfleetErrorRate
        expr: |
          (
            sum by (suite) (increase(evalfleet_trials_total{status="error"}[15m])) >= 5
          ) / sum by (suite) (increase(evalfleet_trials_total[15m])) > 0.05
          or
          sum by (suite) (evalfleet_suite_trials{selection="all", status="error"})
            / sum by (suite) (evalfleet_suite_trials{selection="all"}) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.suite }}: {{ $value | humanizePercentage }} of trials could not be scored."

      # Summed first, and 0 before any call: increase() cannot see what a new series starts with.
      - record: evalfleet:cost_usd:sum
        expr: sum by (job, instance) (evalfleet_cost_usd_total or 0 * evalfleet_build_info)

      - alert: EvalfleetSpend
        expr: sum(increase(evalfleet:cost_usd:sum[1d])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Evals cost over $100 in the last day."

      - alert: EvalfleetNoWorkers
        expr: evalfleet_workers{state="working"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The fleet has no worker, so no run can start."

      - alert: EvalfleetRedisDown
        expr: evalfleet_redis_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The fleet's Redis cannot be reached."

      - alert: EvalfleetMetricsMissing
        expr: absent(evalfleet_build_info)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "evalfleet's metrics are not arriving, so no other alert can fire."
