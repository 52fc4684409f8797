# No image is published. Build the repository's Dockerfile, push it, and name it here with its tag.
image: ""
imagePullSecrets: []
nodeSelector: {}
tolerations: []
# Both parts matter most when the cluster is full, so consider a high priority.
priorityClassName: ""

agent:
  enabled: false
  # The address of the server that it reports to.
  url: ""
  # A Secret whose `token` is the cluster's token. A change takes effect without a restart.
  tokenSecret: vacancy-agent
  every: 5m
  # Where it may read the log of a failing autoscaler.
  autoscalerNamespace: kube-system
  autoscalerStatusConfigMap: cluster-autoscaler-status
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 2Gi}

server:
  enabled: false
  # The address that people use.
  url: ""
  # A Secret with VACANCY_SECRET_KEY, VACANCY_DATABASE_URL, VACANCY_REDIS_URL and any other private setting.
  secret: vacancy
  # Where snapshots are kept: a bucket, or an existing ReadWriteMany claim.
  s3Bucket: ""
  existingClaim: ""
  # Further settings, such as VACANCY_OIDC_ISSUER.
  env: {}
  serviceAccountAnnotations: {}
  ingress:
    enabled: false
    className: ""
    annotations: {}
    tlsSecret: ""
  web:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 512Mi}
  worker:
    replicas: 1
    resources:
      requests: {cpu: 500m, memory: 1Gi}
  workerLarge:
    replicas: 1
    resources:
      requests: {cpu: 500m, memory: 2Gi}
  beat:
    resources:
      requests: {cpu: 20m, memory: 192Mi}
