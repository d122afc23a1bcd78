{{- /* A role and its binding. Without a namespace, they are the cluster's. */ -}}
{{- define "sloth.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "sloth.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $metadata = set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects: {{- toYaml .subjects | nindent 2 }}
{{- end }}

{{- if and .Values.rbac.create .Values.jobs.namespaces }}
{{- $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $name := include "sloth.qualifiedName" . }}
{{- $account := dict "kind" "ServiceAccount" "name" (include "sloth.account" .) "namespace" .Release.Namespace }}
{{- $toSloth := dict "root" . "name" $name "subjects" (prepend .Values.rbac.extraSubjects $account) }}
{{- include "sloth.grant" (merge (dict "rules" $rights.inTheCluster) $toSloth) }}
{{- include "sloth.grant" (merge (dict "rules" $rights.onNodeLeases "namespace" "kube-node-lease") $toSloth) }}
{{- range .Values.jobs.namespaces }}
{{- include "sloth.grant" (merge (dict "rules" $rights.inEachNamespace "namespace" .) $toSloth) }}
{{- $jobs := dict "kind" "ServiceAccount" "name" $.Values.jobs.serviceAccount.name "namespace" . }}
{{- include "sloth.grant" (dict "root" $ "name" (print $name ".jobs") "subjects" (list $jobs) "rules" $rights.ofAJob "namespace" .) }}
{{- end }}
{{- end }}
