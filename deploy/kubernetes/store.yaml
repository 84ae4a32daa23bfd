# The scheduler and the web server share one SQLite file, so they share one pod.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 1
  serviceName: serve
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      terminationGracePeriodSeconds: 40  # runs stop within 30 s, and resume in the next pod
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: evalfleet
          args: [scheduler, /evals/schedules.yaml]
          env:
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: evalfleet, key: REDIS_PASSWORD}}
            - {name: EVALFLEET_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
          envFrom: [{secretRef: {name: scheduler, optional: true}}]  # webhooks' URLs; keys for batch runs
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
        - name: serve
          image: evalfleet
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: evalfleet, key: REDIS_PASSWORD}}
            - {name: EVALFLEET_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
            - name: EVALFLEET_TOKEN
              valueFrom: {secretKeyRef: {name: evalfleet, key: EVALFLEET_TOKEN}}
          ports: [{name: http, containerPort: 8000}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]  # a block device: SQLite's locks do not hold on NFS
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: serve
  labels: {app: store}
spec:
  selector: {app: store}
  ports: [{name: http, port: 8000, targetPort: http}]
