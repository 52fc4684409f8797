{{- define "vacancy.labels" -}}
app.kubernetes.io/name: vacancy
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* What every pod shares. It meets the restricted Pod Security Standard. */}}
{{- define "vacancy.pod" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "vacancy.container" -}}
image: {{ required "Set image: build the repository's Dockerfile and push it." .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "vacancy.serverPod" -}}
{{ include "vacancy.pod" . }}
serviceAccountName: {{ .Release.Name }}-server
# Links would set VACANCY_ variables for any Service whose name starts with vacancy.
enableServiceLinks: false
volumes:
  - {name: tmp, emptyDir: {}}
  - name: data
    {{- if .Values.server.existingClaim }}
    persistentVolumeClaim: {claimName: {{ .Values.server.existingClaim | quote }}}
    {{- else if .Values.server.s3Bucket }}
    emptyDir: {}
    {{- else }}
    {{- fail "Set server.s3Bucket or server.existingClaim, or snapshots would be lost with their pod." }}
    {{- end }}
{{- end }}

{{- define "vacancy.serverContainer" -}}
{{- $server := .Values.server }}
{{- $own := dict "VACANCY_URL" (required "Set server.url." $server.url) "VACANCY_S3_BUCKET" $server.s3Bucket }}
{{- $_ := set $own "VACANCY_AGENT_IMAGE" .Values.image }}
{{- $_ := set $own "VACANCY_PROXY_COUNT" (ternary 1 0 $server.ingress.enabled) }}
{{- include "vacancy.container" . }}
envFrom:
  - secretRef: {name: {{ $server.secret | quote }}}
env:
  # Named here so that no pod starts without them: each would make its own key, database and queue.
  {{- range list "VACANCY_SECRET_KEY" "VACANCY_DATABASE_URL" "VACANCY_REDIS_URL" }}
  - name: {{ . }}
    valueFrom: {secretKeyRef: {name: {{ $server.secret | quote }}, key: {{ . }}}}
  {{- end }}
  {{- range $name, $value := mergeOverwrite $own $server.env }}
  - {name: {{ $name | quote }}, value: {{ $value | toString | quote }}}
  {{- end }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: data, mountPath: /data}
{{- end }}
