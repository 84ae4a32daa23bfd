# No `replicas`: scaling.yaml sets them.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 40  # SIGTERM drains a worker within 30 s
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: evalfleet
          args: [worker, --allow-code, /evals, --health-host, 0.0.0.0, --health-port, "8001"]
          env:
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: evalfleet, key: REDIS_PASSWORD}}
            - {name: EVALFLEET_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
          envFrom: [{secretRef: {name: worker}}]  # the providers' keys
          ports: [{name: health, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: health}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker}
spec:
  maxUnavailable: 50%
  selector:
    matchLabels: {app: worker}
