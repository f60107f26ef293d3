# SQLite needs a local disk, which k3s's default class gives. Do not use NFS for it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: doorward
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
