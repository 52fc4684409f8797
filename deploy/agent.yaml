# Vacancy's capture agent. It only reads, and cannot read Secrets.
# Set the image and the server's address, apply this, then give the agent its cluster's token:
#   kubectl -n vacancy-agent create secret generic vacancy-agent --from-literal=token=TOKEN
apiVersion: v1
kind: Namespace
metadata:
  name: vacancy-agent
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vacancy-agent
  namespace: vacancy-agent
---
# Any rule may be removed: reports then name what they could not see.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vacancy-agent
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, events, services, persistentvolumes, persistentvolumeclaims, limitranges, resourcequotas, serviceaccounts]
    verbs: [list]
  - apiGroups: ["apps"]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list]
  - apiGroups: ["batch"]
    resources: [jobs, cronjobs]
    verbs: [list]
  - apiGroups: ["discovery.k8s.io"]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: ["resource.k8s.io"]
    resources: [deviceclasses, devicetaintrules, resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [list]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses, podgroups]
    verbs: [list]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: [verticalpodautoscalers]
    verbs: [list]
  - apiGroups: ["metrics.k8s.io"]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [list]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [list]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools, nodeclaims]
    verbs: [list]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [list]
  - apiGroups: ["eks.amazonaws.com"]
    resources: [nodeclasses]
    verbs: [list]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings, mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [list]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors]
    verbs: [list]
  - apiGroups: ["scheduling.volcano.sh"]
    resources: [podgroups, queues]
    verbs: [list]
  - apiGroups: ["scheduling.x-k8s.io"]
    resources: [podgroups]
    verbs: [list]
  - apiGroups: ["argoproj.io"]
    resources: [rollouts, applications]
    verbs: [list]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: [kustomizations]
    verbs: [list]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: [helmreleases]
    verbs: [list]
  - apiGroups: ["keda.sh"]
    resources: [scaledobjects]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vacancy-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vacancy-agent}
subjects:
  - {kind: ServiceAccount, name: vacancy-agent, namespace: vacancy-agent}
---
# For the log of a failing autoscaler. Bind it only in the autoscaler's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vacancy-agent-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vacancy-agent-logs
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vacancy-agent-logs}
subjects:
  - {kind: ServiceAccount, name: vacancy-agent, namespace: vacancy-agent}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vacancy-agent
  namespace: vacancy-agent
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: vacancy-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: vacancy-agent}
    spec:
      serviceAccountName: vacancy-agent
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: "registry.example.com/vacancy:latest"
          command: [vacancy, capture, --every, 5m, --spool, /spool, --push, "https://vacancy.example.com"]
          env:
            - {name: VACANCY_TOKEN_FILE, value: /token/token}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /spool}
            - {name: token, mountPath: /token, readOnly: true}
      volumes:
        - name: spool
          emptyDir: {sizeLimit: 1Gi}
        - name: token
          secret: {secretName: vacancy-agent}
