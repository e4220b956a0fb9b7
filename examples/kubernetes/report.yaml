# Gathers the shards of study.yaml into the study's results and report, on the volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: rltrain-report
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rltrain
          image: registry.example.com/rltrain:latest
          args: [report, /data/study]
          env:
            # The image asks for every GPU, and a pod that requests none could be given them.
            - name: NVIDIA_VISIBLE_DEVICES
              value: void
            # Go would otherwise start a thread for each of the node's cores.
            - name: GOMAXPROCS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              memory: 2Gi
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
