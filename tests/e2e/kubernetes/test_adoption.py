"""Applications that Flink's own command has launched."""

import shutil

import pytest

from sloth.client.errors import ClientError
from tests.support.jars import jobs_jar
from tests.support.on_kubernetes import BURSTING, SMALL, FlinkCommand
from tests.support.waiting import wait_for

OPTIONS = BURSTING | {
    "jobmanager.memory.process.size": "768m",
    "taskmanager.memory.process.size": "1g",
    "execution.checkpointing.interval": "1s",
}


def test_an_adopted_job_goes_on_under_sloth_and_leaves_none_of_flinks_objects(scene, site, kube, toolchain):
    flink, name = FlinkCommand(site, toolchain), scene.counting(resources=SMALL)
    ha = {"high-availability.type": "kubernetes", "high-availability.storageDir": f"{flink.savepoints}/ha"}
    jar = shutil.copy(jobs_jar(toolchain), site.folder)
    application = flink.run("theirs", OPTIONS | ha, jar, scene.folder / name, 20)
    wait_for(lambda: scene.counted(name), 300, "the job to commit")

    kube.kubectl("create", "configmap", "theirs-operator", "-n", site.namespace)
    uid = kube.kubectl(
        "get", "configmap", "theirs-operator", "-n", site.namespace, "-o", "jsonpath={.metadata.uid}"
    )
    owner = f'[{{"apiVersion": "v1", "kind": "ConfigMap", "name": "theirs-operator", "uid": "{uid}"}}]'
    patch = ["patch", "deployment", "theirs", "-n", site.namespace, "--type=merge", "-p"]
    kube.kubectl(*patch, f'{{"metadata": {{"ownerReferences": {owner}}}}}')
    with pytest.raises(ClientError, match="whose operator would go on managing it"):
        scene.client.adopt(name, application_id=application)
    kube.kubectl(*patch, '{"metadata": {"ownerReferences": null}}')
    for wrong, cause in (
        (f"{site.namespace}/other", "is running no"),
        ("application_1_0001", "NAMESPACE/DEPLOYMENT"),
    ):
        with pytest.raises(ClientError, match=cause):
            scene.client.adopt(name, application_id=wrong)

    scene.client.adopt(name, application_id=application)
    adopted = scene.job(name).run
    assert (scene.job(name).state, adopted.application_id.partition("@")[0]) == ("running", application)

    savepoint = scene.client.restart(name, timeout_s=600).snapshot
    assert scene.job(name).run.restored_from == savepoint.path
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
    site.wait_until_nothing_is_left(scene.runs(name))
    assert kube.answer("get", "configmap", "theirs-operator", "-n", site.namespace)


def test_an_adopted_job_without_high_availability_is_recovered_before_kubernetes_starts_it_over(
    scene, site, toolchain
):
    name, retained = scene.counting(resources=SMALL), "RETAIN_ON_CANCELLATION"
    options = OPTIONS | {"execution.checkpointing.externalized-checkpoint-retention": retained}
    jar = shutil.copy(jobs_jar(toolchain), site.folder)
    application = FlinkCommand(site, toolchain).run("plain", options, jar, scene.folder / name, 20)
    wait_for(lambda: scene.counted(name), 300, "the job to commit")
    scene.client.adopt(name, application_id=application)
    adopted = scene.job(name).run

    site.jvm(application, "jobmanager").kill()

    assert f"{adopted.flink_job_id}/chk-" in scene.recovered(name, adopted).run.restored_from
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
    site.wait_until_nothing_is_left(scene.runs(name))
