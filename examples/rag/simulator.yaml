# Stand-in judges. Their verdicts are scripted, and say nothing about a real model.
models:
  "*":
    latency_ms: 40
    verdicts:
      - {when: "(?s)factual claims.*It takes 3 days", passes: false, reason: The repair takes 3 days.}
