# Three replicas on a Postgres of yours. It holds the notes too, so they share no volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: doorward
resources: [../k3s, disruption-budget.yaml]
configMapGenerator:
  - name: doorward
    behavior: replace
    files: [doorward.toml]
patches:
  - path: deployment.yaml
  - path: volume.yaml
