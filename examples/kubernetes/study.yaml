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
  # A pod on a lost node stays Terminating for as long as the node is listed, so its replacement must not wait for it.
  # That rules out a podFailurePolicy. A replacement that finds the old pod's locks still held exits 75, and is replaced.
  podReplacementPolicy: TerminatingOrFailed
  backoffLimitPerIndex: 20 # evictions count too; a shard that runs out stops no other
  template:
    spec:
      restartPolicy: Never # backoffLimitPerIndex requires it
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
          env:
            # Go would otherwise start a thread for each of the node's cores.
            - name: GOMAXPROCS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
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
