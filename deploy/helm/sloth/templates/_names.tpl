{{- define "sloth.name" -}}
{{- contains "sloth" .Release.Name | ternary .Release.Name (print .Release.Name "-sloth") | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "sloth.qualifiedName" -}}
{{ include "sloth.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "sloth.account" -}}
{{ .Values.serviceAccount.name | default (include "sloth.name" .) }}
{{- end -}}

{{- define "sloth.selector" -}}
app.kubernetes.io/name: sloth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "sloth.labels" -}}
{{ include "sloth.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end -}}
