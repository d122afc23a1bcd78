#!/usr/bin/env bash
# Starts a JobManager or a TaskManager in a pod of Flink's own image. It takes the place of the image's entrypoint
# and of Flink's scripts, which start four JVMs only to read the options.
set -euo pipefail
shopt -s nullglob

conf=/sloth/conf local=/sloth/local
export FLINK_HOME=${FLINK_HOME:-/opt/flink}
java=${JAVA_HOME:+$JAVA_HOME/bin/}java

# A container's first process ignores every signal that it has no handler for.
trap 'exit 143' TERM
interruptibly() {
    "$@" &
    wait $!
}

# Kubernetes shows the message in the pod's status. drivers/kubernetes/causes.py knows the codes.
give_up() {
    echo "$2" | tee /dev/termination-log >&2
    exit "$1"
}

if [ "$1" = jobmanager ]; then
    role=jobmanager
    set -- "-Djobmanager.rpc.address=$_POD_IP_ADDRESS" "-Drest.address=$_POD_IP_ADDRESS"
else
    # Flink gives a TaskManager: bash -c 'kubernetes-taskmanager.sh ARGUMENTS'
    role=taskmanager
    eval "set -- $3"
    set -- --configDir $conf "${@:2}"
fi
# shellcheck source=/dev/null
. $conf/$role.env

if [ "$SLOTH_ONE_LIFE" = true ] && [ -e $local/started ]; then
    echo "This pod has run a JobManager before. Without high availability, another cannot take the job up."
    while true; do interruptibly sleep 3600; done
fi
mkdir -p $local/{files,lib,log,plugins}
touch $local/started

# Otherwise its snapshots would go where Sloth cannot find them.
if [ -n "$SLOTH_STAGED" ] && [ ! -d "$SLOTH_STAGED" ]; then
    give_up 75 "Its state_volume lacks $SLOTH_STAGED, which Sloth has made. Give the pod the Servers' storage: a claim must hold just ${SLOTH_STAGED%/launch/*}."
fi

dist=("$FLINK_HOME"/lib/flink-dist*.jar)
case ${dist[0]:-} in
*-"$SLOTH_FLINK".*) ;;
'') give_up 78 "The image has no Flink in $FLINK_HOME. Name another in the cluster's kubernetes.images." ;;
*) give_up 78 "The image has ${dist[0]##*/}, and the job is for Flink $SLOTH_FLINK. Correct the cluster's kubernetes.images." ;;
esac

link_plugin() {
    mkdir -p "$local/plugins/$1"
    ln -sf "${@:2}" "$local/plugins/$1/"
}
for folder in "$FLINK_HOME"/plugins/*/; do
    jars=("$folder"*.jar)
    [ ${#jars[@]} = 0 ] || link_plugin "$(basename "$folder")" "${jars[@]}"
done
IFS=';' read -ra built_in <<<"${ENABLE_BUILT_IN_PLUGINS:-}"
for name in "${built_in[@]}"; do
    [ -e "$FLINK_HOME/opt/$name" ] || give_up 78 "The image has no opt/$name, which ENABLE_BUILT_IN_PLUGINS names."
    link_plugin "${name%.jar}" "$FLINK_HOME/opt/$name"
done
enabled=($local/plugins/*/flink-s3-fs-*.jar)
if [ "$SLOTH_S3" = true ] && [ ${#enabled[@]} = 0 ]; then
    jars=("$FLINK_HOME"/opt/flink-s3-fs-presto*.jar)
    [ ${#jars[@]} != 0 ] || give_up 78 "The image has no flink-s3-fs-presto in opt or plugins, as Flink's official one does."
    link_plugin s3-fs-presto "${jars[0]}"
fi

export FLINK_CONF_DIR=$conf FLINK_LIB_DIR=$FLINK_HOME/lib FLINK_OPT_DIR=$FLINK_HOME/opt FLINK_PLUGINS_DIR=$local/plugins
export FLINK_LOG_DIR=$local/log FLINK_LOG_PREFIX=$local/log/$role
class_path() {
    local jar
    for jar in "$local"/lib/*.jar "$FLINK_HOME"/lib/{*,*/*}.jar; do
        [ "$jar" = "${dist[0]}" ] || printf '%s:' "$jar"
    done
    printf '%s' "${dist[0]}:$conf/sloth-pod.jar${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}${HADOOP_CONF_DIR:+:$HADOOP_CONF_DIR}"
}

if [ -s $conf/$role.files ]; then
    interruptibly "$java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -classpath "$(class_path)" \
        sloth.runner.PodFiles $conf/$role.files /dev/termination-log
fi
path=$(class_path)
if [ $role = jobmanager ] && [ -d /sloth/run ]; then
    cat /sloth/run/part-* >$local/run.jar
    path=$path:$local/run.jar
fi

# As the official entrypoint does, since glibc's allocator lets RocksDB's memory grow.
if [ "${DISABLE_JEMALLOC:-false}" != true ]; then
    for library in /usr/lib/*/libjemalloc.so; do
        export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$library
    done
fi

set +u -f
eval "options=($FLINK_TM_JVM_MEM_OPTS $SLOTH_JVM_OPTIONS)"
logging=$FLINK_HOME/conf/log4j-console.properties
cd $local/files
# A node reads two pipes apart, and would mix the lines of a printed stack trace with those of a logged one.
exec 2>&1
exec "$java" "${options[@]}" "-Dlog.file=$FLINK_LOG_PREFIX.log" "-Dlog4j.configuration=file:$logging" \
    "-Dlog4j.configurationFile=file:$logging" -classpath "$path" "$SLOTH_MAIN" "$@"
