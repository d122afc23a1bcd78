import pytest

from sloth.base.errors import Code, Refused
from sloth.flink.reserved_options import check_options


@pytest.mark.parametrize(
    "key",
    [
        "execution.target",
        " rest.address ",
        "yarn.application.queue",
        "yarn.tags",
        "external-resource.gpu.kubernetes.config-key",
        "yarn.ship-files",
        "yarn.ship-directories",
        "pipeline.jars",
        "flink.yarn.resourcemanager.address",
        "flink.hadoop.fs.defaultFS",
        "security.kerberos.login.keytab",
        "containerized.master.env.HADOOP_USER_NAME",
        "containerized.taskmanager.env.HADOOP_PROXY_USER",
        "containerized.master.env._APP_ID",
        "$internal.pipeline.job-id",
        "execution.checkpointing.dir",
        "state.checkpoints.dir",
        "execution.savepoint.path",
        "execution.state-recovery.path",
        "execution.savepoint-restore-mode",
        "high-availability",
        "high-availability.storageDir",
        "yarn.application-attempts",
        "execution.shutdown-on-application-finish",
        "job-result-store.delete-on-commit",
    ],
)
def test_a_reserved_option_is_refused_by_name_without_its_value(key):
    with pytest.raises(Refused) as refusal:
        check_options({"pipeline.name": "fine", key: "hunter2"})
    assert refusal.value.code is Code.INVALID_CONFIG
    assert key in refusal.value.detail
    assert "hunter2" not in refusal.value.detail


def test_the_user_cannot_be_changed_through_jvm_options():
    with pytest.raises(Refused, match=r"HADOOP_USER_NAME through env\.java\.opts\.all"):
        check_options({"env.java.opts.all": "-Xss1m -DHADOOP_USER_NAME=hdfs"})


def test_tuning_options_are_allowed():
    keys = [
        "execution.checkpointing.interval",
        "execution.checkpointing.num-retained",
        "execution.runtime-mode",
        "state.backend.type",
        "restart-strategy.type",
        "env.java.opts",
        "env.java.opts.taskmanager",
        "containerized.taskmanager.env.TZ",
        "flink.hadoop.dfs.replication",
        "taskmanager.memory.managed.fraction",
        "table.exec.state.ttl",
    ]
    assert check_options(dict.fromkeys(keys, "1")) is None
