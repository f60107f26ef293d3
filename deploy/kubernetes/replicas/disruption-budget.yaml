apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: doorward
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: doorward }
