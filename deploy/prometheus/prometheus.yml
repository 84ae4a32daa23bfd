global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [rules.yml]

scrape_configs:
  - job_name: evalfleet
    authorization: {credentials_file: /run/secrets/token}
    static_configs:
      - targets: ["serve:8000"]
