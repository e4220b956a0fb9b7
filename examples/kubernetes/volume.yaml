# The folder that all shards share. Its file system must honour fcntl locks across nodes, as NFSv4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rltrain
spec:
  accessModes: [ReadWriteMany]
  # storageClassName: set it if the default class cannot be shared
  resources:
    requests:
      storage: 20Gi
