{{- define "sloth.settings" -}}
{{- $defaults := dict -}}
{{- with .Values.ingress -}}
  {{- if .enabled -}}
    {{- $defaults = dict "public_url" (print (empty .tlsSecret | ternary "http" "https") "://" .host) -}}
  {{- end -}}
{{- end -}}
{{- $own := dict "host" "0.0.0.0" "admin_port" 8479 "files_url" (.Values.files.url | default "/srv/sloth/files") -}}
{{- mergeOverwrite $defaults .Values.settings $own | toToml -}}
{{- end -}}

{{/*
The template of a pod. It takes `root`, and `role`, which is server, admin, worker, migration or maintenance.

The settings file is an annotation rather than a ConfigMap. So a change rolls the pods, an old pod that restarts keeps
its old settings, and the migration, which runs before any ConfigMap is updated, finds a mistake in the new ones.
*/}}
{{- define "sloth.pod" -}}
{{- $role := .role -}}
{{- with .root -}}
{{- $likeServer := has $role (list "server" "maintenance") -}}
{{- $claims := $likeServer | ternary (dict "files" .Values.files.existingClaim "state" .Values.state.existingClaim "cache" .Values.cache.existingClaim) dict -}}
metadata:
  labels:
    {{- include "sloth.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
    {{- with .Values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    sloth-settings: |
      {{- include "sloth.settings" . | trim | nindent 6 }}
    {{- with .Values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- if eq $role "migration" }}
  # Sloth's account does not exist before the first install, and this needs none.
  automountServiceAccountToken: false
  restartPolicy: Never
  {{- else }}
  serviceAccountName: {{ include "sloth.account" . }}
  automountServiceAccountToken: true
  {{- end }}
  # A Service named sloth would set SLOTH_PORT.
  enableServiceLinks: false
  {{- if eq $role "server" }}
  # 5 s in preStop, 10 s for open requests, shutdown_grace_s for its steps, and 15 s to spare.
  terminationGracePeriodSeconds: {{ dig "shutdown_grace_s" 60 .Values.settings | ceil | int | add 30 }}
  {{- else }}
  terminationGracePeriodSeconds: {{ eq $role "worker" | ternary 90 45 }}
  {{- end }}
  securityContext: {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $.root.Values $field }}
  {{ $field }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "sloth.selector" . | nindent 10 }}
          app.kubernetes.io/component: {{ $role }}
  containers:
    - name: {{ $role }}
      image: {{ .Values.image | quote }}
      imagePullPolicy: {{ .Values.imagePullPolicy }}
      {{- if eq $role "maintenance" }}
      command: [tini, --, sleep, infinity]
      {{- else if eq $role "migration" }}
      args: [migrate, --if-stopped]
      {{- else }}
      args: [{{ $role }}]
      {{- end }}
      envFrom:
        - secretRef: {name: {{ .Values.existingSecret | quote }}}
      env:
        - {name: SLOTH_CONFIG, value: /etc/sloth/sloth.toml}
        - {name: HOME, value: /var/lib/sloth}
        # Named one by one, so that no pod starts without them.
        {{- range list "SLOTH_DATABASE_URL" "SLOTH_REDIS_URL" "SLOTH_SECRET_KEY" }}
        - name: {{ . }}
          valueFrom:
            secretKeyRef: {name: {{ $.root.Values.existingSecret | quote }}, key: {{ . }}}
        {{- end }}
        {{- with .Values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      resources: {{- (get .Values (eq $role "maintenance" | ternary "migration" $role)).resources | toYaml | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- with get (dict "server" 8470 "admin" 8479) $role }}
      ports:
        - {name: http, containerPort: {{ . }}}
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 150
      # This one asks no store, since a restart would not bring a store back.
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        timeoutSeconds: 10
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 10
      {{- end }}
      {{- if eq $role "server" }}
      # Requests go on arriving until every node has heard that the pod is ending.
      lifecycle:
        preStop:
          exec: {command: [sleep, "5"]}
      {{- end }}
      volumeMounts:
        - {name: settings, mountPath: /etc/sloth, readOnly: true}
        - {name: home, mountPath: /var/lib/sloth}
        - {name: cache, mountPath: /var/cache/sloth}
        - {name: tmp, mountPath: /tmp}
        {{- if $claims.files }}
        - {name: files, mountPath: /srv/sloth/files}
        {{- end }}
        {{- if $claims.state }}
        - {name: state, mountPath: {{ .Values.state.mountPath | quote }}}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - name: settings
      downwardAPI:
        items:
          - path: sloth.toml
            fieldRef: {fieldPath: "metadata.annotations['sloth-settings']"}
    - {name: home, emptyDir: {}}
    - {name: tmp, emptyDir: {}}
    {{- if not $claims.cache }}
    - {name: cache, emptyDir: {}}
    {{- end }}
    {{- range $name, $claim := $claims }}
    {{- if $claim }}
    - {name: {{ $name }}, persistentVolumeClaim: {claimName: {{ $claim | quote }}}}
    {{- end }}
    {{- end }}
    {{- with .Values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}
{{- end -}}
