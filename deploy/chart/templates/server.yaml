{{- if .Values.server.enabled }}
{{- $server := .Values.server }}
{{- $celery := "celery --quiet --app apps.site.celery" }}
{{- $processes := dict
  "web" (list $server.web "gunicorn --config python:apps.site.gunicorn --bind 0.0.0.0:8000")
  "worker" (list $server.worker (printf "%s worker --queues small --concurrency 2" $celery))
  "worker-large" (list $server.workerLarge (printf "%s worker --queues large --concurrency 1" $celery))
  "beat" (list $server.beat (printf "%s beat" $celery)) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-server
  annotations: {{ toJson $server.serviceAccountAnnotations }}
automountServiceAccountToken: false
---
{{- /* A Job cannot be changed, so it is named after its pod. As a hook it would precede its account. */}}
{{- $pod := printf "%s%s" (include "vacancy.serverPod" .) (include "vacancy.serverContainer" .) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name | trunc 45 | trimSuffix "-" }}-migrate-{{ sha256sum $pod | trunc 8 }}
spec:
  template:
    metadata:
      labels: {{- include "vacancy.labels" (dict "root" . "component" "migrate") | nindent 8 }}
    spec:
      {{- include "vacancy.serverPod" . | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: migrate
          {{- include "vacancy.serverContainer" . | nindent 10 }}
          command: [vacancy-manage, migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
{{- range $component, $process := $processes }}
{{- $settings := first $process }}
{{- $labels := include "vacancy.labels" (dict "root" $ "component" $component) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
spec:
  {{- if eq $component "beat" }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "vacancy.serverPod" $ | nindent 6 }}
      initContainers:
        - name: await-migration
          {{- include "vacancy.serverContainer" $ | nindent 10 }}
          command: [sh, -c, "until vacancy-manage migrate --check; do sleep 5; done"]
          resources: {{ toJson $settings.resources }}
      containers:
        - name: {{ $component }}
          {{- include "vacancy.serverContainer" $ | nindent 10 }}
          command: {{ splitList " " (last $process) | toJson }}
          resources: {{ toJson $settings.resources }}
          {{- if eq $component "web" }}
          ports:
            - {name: http, containerPort: 8000}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
spec:
  selector: {{- include "vacancy.labels" (dict "root" . "component" "web") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- if $server.ingress.enabled }}
{{- $host := (urlParse $server.url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
  annotations: {{ toJson $server.ingress.annotations }}
spec:
  {{- with $server.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with $server.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ .Release.Name }}-web, port: {name: http}}
{{- end }}
{{- end }}
