{{- if not .Values.rbac.only }}
{{- range $role := .Values.maintenance | ternary (list "maintenance") (list "server" "admin" "worker") }}
{{- $own := $.Values.maintenance | ternary (dict "replicas" 1 "minReadySeconds" 0) (get $.Values $role) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "sloth.name" $ }}-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "sloth.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  replicas: {{ $own.replicas }}
  minReadySeconds: {{ $own.minReadySeconds }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "sloth.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template: {{- include "sloth.pod" (dict "root" $ "role" $role) | nindent 4 }}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sloth.name" $ }}-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sloth.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "sloth.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
{{- end }}
{{- end }}
