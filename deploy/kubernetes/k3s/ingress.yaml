apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: doorward
  annotations:
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
spec:
  tls:
    - hosts: [brain.example.org]
      secretName: doorward-tls
  rules:
    - host: brain.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: doorward, port: { name: http } }
