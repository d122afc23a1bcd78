# Written for these tests, with most of what the operator's resource can hold.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
  namespace: streaming
  labels:
    app.kubernetes.io/managed-by: Helm
spec:
  image: registry.example.com/orders:1.4
  imagePullPolicy: Always
  flinkVersion: v1_20
  serviceAccount: flink
  mode: standalone
  restartNonce: 3
  ingress:
    template: "{{name}}.{{namespace}}.example.com"
  logConfiguration:
    log4j-console.properties: |
      rootLogger.level = DEBUG
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "2"
    state.backend.type: rocksdb
    execution.checkpointing.interval: 1 min
    execution.checkpointing.unaligned.enabled: "true"
    state.checkpoints.dir: s3://old/checkpoints
    state.savepoints.dir: s3://old/savepoints
    high-availability.type: kubernetes
    job.autoscaler.enabled: "true"
    job.autoscaler.target.utilization: "0.6"
    kubernetes.operator.periodic.savepoint.interval: 6h
  podTemplate:
    apiVersion: v1
    kind: Pod
    metadata:
      labels:
        team: ads
        app: orders
      annotations:
        prometheus.io/scrape: "true"
    spec:
      nodeSelector:
        pool: streaming
      tolerations:
        - key: dedicated
          operator: Equal
          value: flink
          effect: NoSchedule
        - key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 30
      initContainers:
        - name: fetch
          image: busybox
      containers:
        - name: flink-main-container
          env:
            - name: REGION
              value: "010"
            - name: DB_PASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
        - name: fluentbit
          image: fluent/fluent-bit
      volumes:
        - name: scratch
          emptyDir: {}
  jobManager:
    replicas: 2
    resource:
      memory: 2048m
      cpu: 0.5
  taskManager:
    resource:
      memory: 4Gi
      cpu: 2
      ephemeralStorage: 10G
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
            env:
              - name: MALLOC_ARENA_MAX
                value: "2"
  job:
    jarURI: local:///opt/flink/usrlib/orders-1.4.jar
    entryClass: com.acme.Orders
    args: ["--topic", "订单", "--rate", "1.10"]
    parallelism: 4
    upgradeMode: last-state
    state: suspended
    initialSavepointPath: s3://old/savepoints/savepoint-1
    allowNonRestoredState: true
