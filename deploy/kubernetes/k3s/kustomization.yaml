# One server on SQLite, with its data on a persistent volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: doorward
resources: [deployment.yaml, volume.yaml, service.yaml, ingress.yaml]
labels:
  - pairs: { app.kubernetes.io/name: doorward }
    includeSelectors: true
images:
  - name: doorward
    newTag: 0.2.0
configMapGenerator:
  - name: doorward
    files: [doorward.toml]
