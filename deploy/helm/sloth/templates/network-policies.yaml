{{- if .Values.jobs.networkPolicy.enabled }}
{{- range .Values.jobs.namespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "sloth.qualifiedName" $ }}
  namespace: {{ . | quote }}
  labels: {{- include "sloth.labels" $ | nindent 4 }}
spec:
  # Only the pods that Sloth launched. Whatever else runs in the namespace is left as it is.
  podSelector:
    matchExpressions: [{key: sloth-installation, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: sloth-installation, operator: Exists}]
    - ports: [{protocol: TCP, port: 8081}]
      {{- with $.Values.jobs.networkPolicy.restFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with $.Values.jobs.networkPolicy.extraIngress }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
{{- end }}
