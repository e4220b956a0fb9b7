# A study as an Indexed Job, a shard in each pod. A pod that is evicted saves, and its replacement continues.
# It needs Kubernetes 1.31 or later, and the claim of volume.yaml. See docs/clusters.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: rltrain-study
spec:
  completionMode: Indexed
  completions: 8 # the N of --shard, below
  parallelism: 8 # how many run at once
  backoffLimit: 6
  # A replacement waits until the old pod has saved and let go of its locks.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules: # the first that matches decides
      # Preemption, a drain or a lost node is no failure, even if the pod was killed before it could save.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # rltrain asks to be run again.
      - action: Ignore
        onExitCodes:
          containerName: rltrain
          operator: In
          values: [75]
      # A bad study would fail in the same way every time.
      - action: FailJob
        onExitCodes:
          containerName: rltrain
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never # a pod failure policy requires it
      terminationGracePeriodSeconds: 60 # for the save
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: rltrain
          image: registry.example.com/rltrain:latest # built from Dockerfile.cuda
          args:
            - study
            - /study/study.toml # or a built-in study's name
            - --out=/data/study
            - --shard=$(JOB_COMPLETION_INDEX)/8
            - --backend=cuda
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 4Gi
              nvidia.com/gpu: 1
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: study
              mountPath: /study
              readOnly: true
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: rltrain
        - name: study
          configMap:
            name: rltrain-study
            optional: true # a built-in study needs no file
