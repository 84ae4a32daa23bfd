# See docs/fleet.md for the image and the secrets that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evalfleet
resources:
  - redis.yaml
  - store.yaml
  - workers.yaml
  - scraping.yaml  # needs the Prometheus Operator
  - scaling.yaml   # needs KEDA
images:
  - {name: evalfleet, newName: registry.example.com/evals, newTag: "1"}
