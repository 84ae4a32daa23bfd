apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1  # a run waits only two minutes for its first worker
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: max(evalfleet_queue_depth{namespace="evalfleet"})
        threshold: "2000"  # cases for each worker
        ignoreNullValues: "false"  # while the depth is unknown, keep the workers there are
