# Needs a storage class that can be shared. With the notes in Gitea, an emptyDir will do instead.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: doorward
spec:
  accessModes: [ReadWriteMany]
