# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: only a whole run's failed gates alert
    interval: 1m
    input_series:
      - series: evalfleet_gate_status{suite="s", selection="all", target="t", dataset="d", status="failed", condition="no regression from t@baseline"}
        values: 0x4 1x4 0x4
      - series: evalfleet_gate_status{suite="s", selection="all", target="t", status="failed", condition="signed off"}
        values: 0x9 1x4
      - series: evalfleet_gate_status{suite="s", selection="partial", target="t", status="failed", condition="no regression"}
        values: 1x14
      - series: evalfleet_gate_status{suite="s", selection="all", target="t", status="passed", condition="no regression"}
        values: 1x14
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing", alertname!="EvalfleetMetricsMissing"})', eval_time: 3m}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="EvalfleetGateFailed"}', value: 1}]}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="EvalfleetRegression"}', value: 1}]}
    alert_rule_test:
      - alertname: EvalfleetRegression
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, suite: s, selection: all, target: t, dataset: d, status: failed,
                         condition: no regression from t@baseline}
            exp_annotations: {summary: "s: t got significantly worse on d."}

  - name: an undecided run alerts unless it is being resumed
    interval: 1m
    input_series:
      - {series: 'evalfleet_suite_status{suite="left", selection="all", status="incomplete"}', values: 1x40}
      - {series: 'evalfleet_suite_status{suite="resumed", selection="all", status="incomplete"}', values: 1x40}
      - {series: 'evalfleet_active_runs{suite="resumed", mode="batch"}', values: 0x9 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="EvalfleetUndecided"}', value: 1}]}

  - name: judges' disagreement and a schedule's problems
    interval: 1m
    input_series:
      - {series: 'evalfleet_audit_disagreement_lower_ratio{suite="s", selection="all"}', values: 0.04x4 0.08x4 0x4}
      - {series: 'evalfleet_schedule_problems{schedule="nightly"}', values: 0x9 2x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="EvalfleetJudgeDisagreement"}', value: 1}]}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="EvalfleetScheduleProblem"}', value: 1}]}

  - name: a slot is missed once it is an hour late
    interval: 1m
    input_series:
      - {series: 'evalfleet_schedule_next_due_timestamp_seconds{schedule="missed"}', values: 600x80}
      - {series: 'evalfleet_schedule_next_due_timestamp_seconds{schedule="fired"}', values: 600x10 87000x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 65m}
      - {expr: *firing, eval_time: 75m, exp_samples: [{labels: '{alertname="EvalfleetMissedNightly"}', value: 1}]}

  - name: a run stalls only if neither trials nor calls move, and it is not waiting for a batch
    interval: 1m
    input_series:
      - {series: 'evalfleet_active_runs{suite="stuck", mode="live"}', values: 1x60}
      - {series: 'evalfleet_trials_total{suite="stuck", status="pass"}', values: 0+5x10 50x50}
      - {series: 'evalfleet_active_runs{suite="cached", mode="live"}', values: 1x60}
      - {series: 'evalfleet_trials_total{suite="cached", status="pass"}', values: 0+1x60}
      - {series: 'evalfleet_active_runs{suite="slow", mode="live"}', values: 1x60}
      - {series: 'evalfleet_calls_total{suite="slow"}', values: 0+1x60}
      - {series: 'evalfleet_active_runs{suite="waiting", mode="batch"}', values: 1x60}
      - {series: 'evalfleet_active_runs{suite="idle", mode="live"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="EvalfleetRunStalled"}', value: 1}]}

  - name: errors alert above 5%, during a run or after one
    interval: 1m
    input_series:
      - {series: 'evalfleet_trials_total{suite="bad", status="pass"}', values: 0+80x20}
      - {series: 'evalfleet_trials_total{suite="bad", status="error"}', values: 0+20x20}
      - {series: 'evalfleet_trials_total{suite="fine", status="fail"}', values: 0+99x20}
      - {series: 'evalfleet_trials_total{suite="fine", status="error"}', values: 0+1x20}
      - {series: 'evalfleet_suite_trials{suite="brief", selection="all", status="error"}', values: 3x20}
      - {series: 'evalfleet_suite_trials{suite="brief", selection="all", status="pass"}', values: 1x20}
    alert_rule_test:
      - {alertname: EvalfleetErrorRate, eval_time: 3m}
      - alertname: EvalfleetErrorRate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, suite: bad}
            exp_annotations: {summary: "bad: 20% of trials could not be scored."}
          - exp_labels: {severity: warning, suite: brief}
            exp_annotations: {summary: "brief: 75% of trials could not be scored."}

  - name: spend counts a new model's first calls, and not what was spent before Prometheus came
    interval: 1m
    input_series:
      - {series: evalfleet_build_info, values: 1x30}
      - {series: 'evalfleet_cost_usd_total{model="old"}', values: 5000+0.1x30}
      - {series: 'evalfleet_cost_usd_total{model="new"}', values: _x20 150x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="EvalfleetSpend"}', value: 1}]}

  - name: the fleet's parts may be away for a moment
    interval: 1m
    input_series:
      - {series: evalfleet_redis_up, values: 0x2 1x6 0x9 1x20}
      - {series: 'evalfleet_workers{state="working"}', values: 2x19 0x20}
      - {series: 'evalfleet_workers{state="draining"}', values: 0x40}
      - {series: evalfleet_build_info, values: 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m}
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="EvalfleetRedisDown"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="EvalfleetNoWorkers"}', value: 1}]}
    alert_rule_test:
      - {alertname: EvalfleetMetricsMissing, eval_time: 40m}
      - alertname: EvalfleetMetricsMissing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "evalfleet's metrics are not arriving, so no other alert can fire."}
