# Three replicas on a Postgres of yours. The volume now holds only notes, and all replicas mount it.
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
