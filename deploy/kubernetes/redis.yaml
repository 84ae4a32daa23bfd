# It holds only work in transit and a cache, so it needs no disk.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  replicas: 1
  strategy: {type: Recreate}  # two at once would split the fleet
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4-alpine
          args: [redis-server, --requirepass, "$(REDIS_PASSWORD)", --save, "", --maxmemory, 1gb, --maxmemory-policy, noeviction]
          env:
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: evalfleet, key: REDIS_PASSWORD}}
          ports: [{name: redis, containerPort: 6379}]
          livenessProbe: {tcpSocket: {port: redis}}
          readinessProbe: {tcpSocket: {port: redis}, periodSeconds: 2}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379, targetPort: redis}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector:
    matchLabels: {app: redis}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [store, worker]}]
      ports: [{port: 6379}]
