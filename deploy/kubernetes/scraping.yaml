apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: evalfleet}
spec:
  selector:
    matchLabels: {app: store}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: evalfleet, key: EVALFLEET_TOKEN}
