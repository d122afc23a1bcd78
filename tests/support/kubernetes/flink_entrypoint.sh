#!/bin/bash
# Takes the variables and the commands that the entrypoint of Flink's official image takes.

for jar in ${ENABLE_BUILT_IN_PLUGINS//;/ }; do
    if [[ ! -e $FLINK_HOME/opt/$jar ]]; then
        echo "Plugin $jar does not exist. Exiting."
        exit 1
    fi
    folder=$FLINK_HOME/plugins/${jar%.jar}
    mkdir -p "$folder" && ln -sf "$FLINK_HOME/opt/$jar" "$folder/"
done

options=(
    "-Djobmanager.rpc.address=${JOB_MANAGER_RPC_ADDRESS:-$(hostname -f)}"
    -Dblob.server.port=6124
    -Dquery.server.port=6125
    ${TASK_MANAGER_NUMBER_OF_TASK_SLOTS:+"-Dtaskmanager.numberOfTaskSlots=$TASK_MANAGER_NUMBER_OF_TASK_SLOTS"}
)
while read -r line; do
    [[ $line ]] || continue
    read -r value < <(envsubst <<<"${line#*:}")
    options+=("-D${line%%:*}=$value")
done <<<"$FLINK_PROPERTIES"
# Flink's native mode mounts conf read-only. As in the official image, this then complains and has no effect.
"$FLINK_HOME/bin/config-parser-utils.sh" "$FLINK_HOME"/{conf,bin,lib} "${options[@]}"

if [[ ${DISABLE_JEMALLOC:-false} == false ]]; then
    LD_PRELOAD=$LD_PRELOAD:/usr/lib/$(uname -m)-linux-gnu/libjemalloc.so.2
    export LD_PRELOAD
fi

case $1 in
help)
    echo "Usage: $0 jobmanager|standalone-job|taskmanager|history-server|COMMAND [ARGUMENT...]"
    exit
    ;;
jobmanager | standalone-job | taskmanager) set -- "$FLINK_HOME/bin/$1.sh" start-foreground "${@:2}" ;;
history-server) set -- "$FLINK_HOME/bin/historyserver.sh" start-foreground "${@:2}" ;;
esac

# Only Flink 1's image steps down from root. Flink 2's names its user, and stays root if a pod asks for that.
if ((EUID == 0)) && compgen -G "$FLINK_HOME/lib/flink-dist-1.*" >/dev/null; then
    exec gosu flink "$@"
fi
exec "$@"
