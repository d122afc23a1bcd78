{{- if not (or .Values.rbac.only .Values.maintenance) }}
# It runs before any pod is replaced. It fails, and so leaves them alone, if a setting is wrong, if the schema is a
# newer Sloth's, or if the schema has to change while Sloth runs.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "sloth.name" . }}-migration
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sloth.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 1
  # Helm does not remove a hook that failed, not even with its release.
  ttlSecondsAfterFinished: 3600
  template: {{- include "sloth.pod" (dict "root" . "role" "migration") | nindent 4 }}
{{- end }}
