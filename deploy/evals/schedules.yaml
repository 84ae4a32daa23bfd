nightly:
  suite: suite.yaml
  cron: "0 2 * * *"
  timezone: UTC
  budget: 1
