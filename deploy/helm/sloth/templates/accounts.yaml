{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "sloth.account" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sloth.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}
{{- if .Values.serviceAccount.createToken }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ include "sloth.account" . }}-token
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sloth.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ include "sloth.account" . }}
{{- end }}
{{- if .Values.jobs.serviceAccount.create }}
{{- range .Values.jobs.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $.Values.jobs.serviceAccount.name | quote }}
  namespace: {{ . | quote }}
  labels: {{- include "sloth.labels" $ | nindent 4 }}
  annotations: {{- toYaml $.Values.jobs.serviceAccount.annotations | nindent 4 }}
{{- end }}
{{- end }}
