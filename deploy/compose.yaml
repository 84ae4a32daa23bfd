# A whole fleet on one machine. See docs/fleet.md.
name: evalfleet

x-evalfleet: &evalfleet
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s  # a drain takes up to 30 s
  networks: [default, fleet]
  depends_on:
    redis: {condition: service_healthy}

x-fleet: &fleet
  EVALFLEET_REDIS_URL: "redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0"

services:
  redis:
    image: redis:7.4-alpine
    # Nothing in Redis needs to survive a restart.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --requirepass, "${REDIS_PASSWORD:?set it in deploy/.env}",
              --save, "", --maxmemory, 1gb, --maxmemory-policy, noeviction]
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?set it in deploy/.env}"
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
    restart: unless-stopped
    networks: [fleet]

  scheduler:
    <<: *evalfleet
    command: [scheduler, /evals/schedules.yaml]
    environment: *fleet
    env_file: [{path: scheduler.env, required: false}]  # webhooks' URLs; keys for batch runs
    volumes: ["store:/data", "${EVALS:-./evals}:/evals:ro"]

  serve:
    <<: *evalfleet
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *fleet
      EVALFLEET_TOKEN: "${EVALFLEET_TOKEN:?set it in deploy/.env}"
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["store:/data", "${EVALS:-./evals}:/evals:ro"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *evalfleet
    command: [worker, --allow-code, /evals, --health-port, "8001"]
    environment: *fleet
    env_file: [{path: worker.env, required: false}]  # the providers' keys
    volumes: [/data, "${EVALS:-./evals}:/evals:ro"]  # a cache of its own, and no way to the store
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8001/readyz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=0.0.0.0:9090
    secrets: [token]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: "${GRAFANA_PASSWORD:?set it in deploy/.env}"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/evalfleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

networks:
  fleet: {internal: true}

secrets:
  token: {environment: EVALFLEET_TOKEN}

volumes:
  store:
  prometheus:
  grafana:
