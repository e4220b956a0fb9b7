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
---
# Kubernetes does not apply fsGroup to most shared volumes, NFS among them, so this Job does the same once. It runs as root,
# without any capability, to be the folder's owner. Pods that start before it has finished fail, and are replaced.
apiVersion: batch/v1
kind: Job
metadata:
  name: rltrain-volume
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 3600 # its pod would keep the claim from being deleted
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 0
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: permissions
          image: debian:bookworm-slim
          workingDir: /data
          command: [sh, -c, chgrp 65532 . && chmod g+rwxs .]
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 64Mi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: rltrain
