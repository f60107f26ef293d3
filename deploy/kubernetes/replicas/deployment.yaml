apiVersion: apps/v1
kind: Deployment
metadata:
  name: doorward
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0 }
  template:
    spec:
      # The pause below, and then the server's own 25 seconds for the calls in flight.
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: doorward }
      containers:
        - name: doorward
          # Lets the ingress stop sending before the server stops accepting.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
      volumes:
        # Only what a replica can make again, such as its search index.
        - name: data
          persistentVolumeClaim: null
          emptyDir: {}
