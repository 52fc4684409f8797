{{- if not (or .Values.agent.enabled .Values.server.enabled) }}
{{- fail "Set agent.enabled, server.enabled or both." }}
{{- end }}
{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- $name := printf "%s-agent" .Release.Name }}
{{- $role := printf "%s-%s" .Release.Namespace $name }}
{{- $labels := include "vacancy.labels" (dict "root" . "component" "agent") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
{{ .Files.Get "agent-rules.yaml" | trimSuffix "\n" }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $agent.autoscalerStatusConfigMap | quote }}]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}-logs
  namespace: {{ $agent.autoscalerNamespace | quote }}
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}-logs
  namespace: {{ $agent.autoscalerNamespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}-logs}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "vacancy.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - name: agent
          {{- include "vacancy.container" . | nindent 10 }}
          command: [vacancy, capture, --spool, /spool]
          args: [--every, {{ $agent.every | quote }}, --push, {{ required "Set agent.url." $agent.url | quote }}]
          env:
            - {name: VACANCY_TOKEN_FILE, value: /token/token}
          resources: {{ toJson $agent.resources }}
          volumeMounts:
            - {name: spool, mountPath: /spool}
            - {name: token, mountPath: /token, readOnly: true}
      volumes:
        - name: spool
          emptyDir: {sizeLimit: 1Gi}
        - name: token
          secret: {secretName: {{ $agent.tokenSecret | quote }}}
{{- end }}
