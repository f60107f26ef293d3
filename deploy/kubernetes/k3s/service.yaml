apiVersion: v1
kind: Service
metadata:
  name: doorward
spec:
  ports:
    - { name: http, port: 80, targetPort: http }
