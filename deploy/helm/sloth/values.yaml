# docs/how-to/deploy-on-kubernetes.md explains how to use these.

# Required. Built from deploy/docker/Dockerfile, such as registry.example.com/sloth:0.1.0.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Required. A Secret in the release's namespace, whose keys become variables. It must have SLOTH_DATABASE_URL,
# SLOTH_REDIS_URL and SLOTH_SECRET_KEY, and may have others, such as SLOTH_ZOOKEEPER_LOGIN.
existingSecret: ""

# Those of docs/reference/settings.md that hold no credential. `zookeeper` is required.
settings: {}

files:
  # A ReadWriteMany claim for project files. Required, unless `url` is set.
  existingClaim: ""
  # An fsspec URL instead, such as s3://bucket/files. Put its credentials in the Secret.
  url: ""

state:
  # Only for a cluster whose state_dir is a folder: a claim on the storage that its jobs' pods mount.
  existingClaim: ""
  # Register the cluster with this as its state_dir.
  mountPath: /srv/sloth/state

cache:
  # Keeps what Servers fetch and compile. It must be ReadWriteMany, with file locks. Without it, each pod starts
  # with only what the image bundles.
  existingClaim: ""

# Stops every role, and runs one idle pod for commands such as `sloth migrate`. Jobs keep running.
maintenance: false

server:
  replicas: 2
  # Room for the Server, one deploying Kernel, and planners_memory_mb.
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 6Gi}
  # A new Server needs about this long to warm up its Kernels, so the next old one stays until then.
  minReadySeconds: 20
admin:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  minReadySeconds: 0
worker:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  # A Worker has no probe. One that cannot start exits within this time, and so does not replace an old one.
  minReadySeconds: 15
migration:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

service:
  type: ClusterIP
  port: 8470
  annotations: {}

ingress:
  enabled: false
  # It also gives settings.public_url its default.
  host: ""
  className: ""
  tlsSecret: ""
  # The controller must allow waits of an hour, unbuffered events and uploads of 1 GiB.
  annotations: {}

# These apply to every pod of Sloth's, the migration's included.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# Set an id to null where the cluster assigns it.
podSecurityContext:
  runAsUser: 8470
  runAsGroup: 8470
  fsGroup: 8470
  # Otherwise each new pod would walk every snapshot, and open its folder to the group.
  fsGroupChangePolicy: OnRootMismatch
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

serviceAccount:
  create: true
  # Default: the release's name, followed by -sloth unless it has that word.
  name: ""
  annotations: {}
  # Makes the Secret NAME-token, with a token that never expires, for a Sloth outside the cluster.
  createToken: false

rbac:
  create: true
  # Installs only accounts, roles and network policies, for a Sloth outside the cluster. No other value is required.
  only: false
  # Others who get Sloth's rights, such as {kind: User, name: sloth}.
  extraSubjects: []

jobs:
  # The namespaces that jobs run in. They must exist, and the release's own cannot be one.
  namespaces: []
  # Refuses a namespace that enforces no Pod Security Standard, because a job may make pods there.
  requirePodSecurity: true
  serviceAccount:
    create: true
    name: flink
    annotations: {}
  # Lets only jobs of the same namespace reach a job's RPC, blob and data ports, which have no login.
  networkPolicy:
    enabled: true
    # Who may reach Flink's REST port, which has a login, as a policy's `from`. It must include the address from which
    # the API server reaches pods. Default: anyone.
    restFrom: []
    # More ingress rules, such as one that lets Prometheus reach ports 9250 to 9299.
    extraIngress: []
