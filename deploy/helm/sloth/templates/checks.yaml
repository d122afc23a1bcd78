{{- /* Makes no object. It names every mistake in the values at once. */ -}}
{{- $mistakes := list -}}

{{- range .Values.jobs.namespaces -}}
  {{- if eq . $.Release.Namespace -}}
    {{- $mistakes = append $mistakes (printf "jobs.namespaces lists %s, the release's own, where a job could read Sloth's secrets. Give jobs another namespace." .) -}}
  {{- else if has . (list "kube-system" "kube-public" "kube-node-lease") -}}
    {{- $mistakes = append $mistakes (printf "jobs.namespaces lists %s, which is Kubernetes' own. Give jobs another namespace." .) -}}
  {{- else if and $.Values.rbac.create $.Values.jobs.requirePodSecurity -}}
    {{- with lookup "v1" "Namespace" "" . -}}
      {{- if not (has (dig "metadata" "labels" "pod-security.kubernetes.io/enforce" "" .) (list "baseline" "restricted")) -}}
        {{- $mistakes = append $mistakes (printf "In the namespace %s a job could make a privileged pod, and take over its node. Give the namespace the label pod-security.kubernetes.io/enforce=restricted or, if something else prevents that, set jobs.requirePodSecurity to false." .metadata.name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if .Values.rbac.only -}}
  {{- if not (and .Values.jobs.namespaces .Values.rbac.create) -}}
    {{- $mistakes = append $mistakes "rbac.only has nothing to grant. List the jobs' namespaces in jobs.namespaces, and leave rbac.create on." -}}
  {{- end -}}
{{- else -}}
  {{- $keys := list "SLOTH_DATABASE_URL" "SLOTH_REDIS_URL" "SLOTH_SECRET_KEY" -}}
  {{- if not .Values.image -}}
    {{- $mistakes = append $mistakes "Set image to one that is built from deploy/docker/Dockerfile." -}}
  {{- end -}}
  {{- if not .Values.existingSecret -}}
    {{- $mistakes = append $mistakes (printf "Set existingSecret to the name of a Secret with the keys %s." (join ", " $keys)) -}}
  {{- else -}}
    {{- /* Without a cluster, as in `helm template`, nothing is found. An empty key would make each pod invent its own. */ -}}
    {{- with lookup "v1" "Secret" .Release.Namespace .Values.existingSecret -}}
      {{- $data := .data | default dict -}}
      {{- range $keys -}}
        {{- if not (get $data .) -}}
          {{- $mistakes = append $mistakes (printf "The Secret %s has no value for %s. Add it." $.Values.existingSecret .) -}}
        {{- end -}}
      {{- end -}}
    {{- else -}}
      {{- if lookup "v1" "ServiceAccount" .Release.Namespace "default" -}}
        {{- $mistakes = append $mistakes (printf "existingSecret names %s, and the namespace %s has no such Secret. Create it first." .Values.existingSecret .Release.Namespace) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if not .Values.settings.zookeeper -}}
    {{- $mistakes = append $mistakes "Set settings.zookeeper to the quorum, as host:port,host:port." -}}
  {{- end -}}
  {{- if eq (empty .Values.files.existingClaim) (empty .Values.files.url) -}}
    {{- $mistakes = append $mistakes "Set either files.existingClaim or files.url, so that all Servers have the same project files." -}}
  {{- else if and .Values.files.url (not (regexMatch "^[a-z0-9]+://[^@?]+$" .Values.files.url)) -}}
    {{- $mistakes = append $mistakes "Write files.url like s3://bucket/files. One with a login belongs in the Secret, as SLOTH_FILES_URL, which overrides it." -}}
  {{- end -}}
  {{- if and .Values.ingress.enabled (not .Values.ingress.host) -}}
    {{- $mistakes = append $mistakes "Set ingress.host to the name at which users reach Sloth." -}}
  {{- end -}}

  {{- $variables := list -}}
  {{- range .Values.extraEnv -}}
    {{- if .value -}}{{- $variables = append $variables (upper .name) -}}{{- end -}}
  {{- end -}}
  {{- range list "database_url" "redis_url" "secret_key" "zookeeper_login" "files_url" "log_store_url" "oidc_client_secret" -}}
    {{- $variable := print "SLOTH_" (upper .) -}}
    {{- if or (hasKey $.Values.settings .) (has $variable $variables) -}}
      {{- $mistakes = append $mistakes (printf "%s can hold a credential, which would show in the pods' specs. Put it in the Secret, as %s." . $variable) -}}
    {{- end -}}
  {{- end -}}
  {{- range list "home" "cache_dir" "host" "port" "admin_port" -}}
    {{- if hasKey $.Values.settings . -}}
      {{- $mistakes = append $mistakes (printf "The chart sets %s itself. Remove it from settings." .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if $mistakes -}}
  {{- fail (print "\n- " (join "\n- " $mistakes)) -}}
{{- end -}}
