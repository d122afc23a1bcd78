import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from sloth.base.errors import Code, Refused
from sloth.flink.causes import explain_failure
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Resources
from sloth.kernel_client.messages import (
    ClaimFolders,
    FindSnapshots,
    ListDirectory,
    OpenGate,
    Remove,
    RestoreFrom,
    Runtime,
    YarnTarget,
)
from sloth.kernel_client.warm_messages import LaunchWarmCluster
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.kernel.runs import AWKWARD, GROUPING, Job, artifact, get, jar, prepare, submit
from tests.support.jars import jobs_jar, library_jar
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def kernel(pool, yarn):
    runtime = Runtime(flink_version=DEFAULT_FLINK, hadoop=ClusterSpec(**yarn.cluster_spec).hadoop)
    pool.warm([Runtime(flink_version=DEFAULT_FLINK), runtime])
    with pool.lease(runtime, 300) as kernel:
        yield kernel


@pytest.fixture
def folder(kernel, yarn, tmp_path):
    path = f"{yarn.state_dir}/{tmp_path.parent.name}-{kernel.pid}"
    # As a Server does. Flink would make every folder above its staging folder private.
    kernel.call(ClaimFolders(user=None, root=path, folders=[]))
    yield path
    kernel.call(Remove(path=path))


def on_yarn(program, yarn, folder, resources=None, config=None, **fields):
    sizes = Resources(**{"taskmanager_memory": "1g"} | (resources or {}))
    target = YarnTarget(
        tags=["test"],
        client_options=yarn.cluster_spec["config"],
        resources=sizes,
        staging_dir=f"{folder}/stage",
        gate_path=f"{folder}/gate",
    )
    return prepare(program, target, config=yarn.cluster_spec["config"] | (config or {}), **fields)


@contextmanager
def deployed(kernel, yarn, run):
    kernel.call(run)
    submitted = kernel.call(submit(run))
    application = f"{yarn.resource_manager_url}/ws/v1/cluster/apps/{submitted.application_id}"
    try:
        yield submitted, application
    finally:
        httpx.put(f"{application}/state?user.name={yarn.user}", json={"state": "KILLED"}, timeout=60)


def test_a_kernel_with_hadoop_also_serves_the_runtime_without(pool, kernel):
    with pool.lease(Runtime(flink_version=DEFAULT_FLINK), 300) as plain:
        assert [plain.pid] == [kernel.pid] == [process.pid for process in pool.deploying.processes()]


@pytest.mark.parametrize(
    ("script", "resources", "code", "words"),
    [
        (GROUPING, {"queue": "nope"}, Code.UNKNOWN_QUEUE, "no queue nope.*default"),
        (GROUPING, {"queue": "root"}, Code.UNKNOWN_QUEUE, "parent queue root"),
        (
            GROUPING,
            {"taskmanager_memory": "900g"},
            Code.INVALID_RESOURCES,
            "Lower resources.taskmanager_memory",
        ),
        (GROUPING, {"jobmanager_memory": "100m"}, Code.INVALID_RESOURCES, "cannot lay out this memory"),
        ("INSERT INTO nowhere VALUES (1)", {}, Code.INVALID_SQL, "nowhere"),
    ],
)
def test_what_cannot_run_is_refused_before_yarn_is_touched(
    kernel, yarn, folder, script, resources, code, words
):
    with pytest.raises(Refused, match=words) as refusal:
        kernel.call(on_yarn(script, yarn, folder, resources))
    assert refusal.value.code is code
    assert kernel.call(ListDirectory(path=folder)).names == []


@pytest.mark.long
def test_jobmanagers_that_cannot_start_leave_no_staging_folder_and_do_not_disturb_each_other(
    kernel, yarn, folder, tmp_path
):
    broken = {"env.java.opts": "-javaagent:no-such.jar"}
    for number in range(100):
        (tmp_path / f"{number}.txt").write_text(str(number))
    many = [artifact(file) for file in tmp_path.glob("*.txt")]
    runs = [
        on_yarn(GROUPING, yarn, f"{folder}/a", config=broken, ship_files=many),
        on_yarn(GROUPING, yarn, f"{folder}/b", config=broken),
    ]
    for run in runs:
        kernel.call(run)
    with ThreadPoolExecutor() as threads:
        # The first is still uploading when the second is done with HDFS.
        outcomes = [threads.submit(kernel.call, submit(run)) for run in runs]
    for name, outcome in zip("ab", outcomes, strict=True):
        with pytest.raises(
            Refused, match=r"before Flink came up.*exitCode: 1.* Check the job's env\.java\.opts,"
        ):
            outcome.result()
        assert kernel.call(ListDirectory(path=f"{folder}/{name}")).names == []


def test_main_waits_for_the_gate_and_takes_its_restore_path(kernel, yarn, folder, toolchain, tmp_path):
    (tmp_path / "shipped.txt").write_text("运送")
    config = {f"echo.{number}": value for number, value in enumerate(AWKWARD)}
    program = jar(jobs_jar(toolchain), "Echo", f"file://{tmp_path}/report", *AWKWARD)
    files = {
        "libraries": [artifact(library_jar(toolchain))],
        "ship_files": [artifact(tmp_path / "shipped.txt")],
    }
    jvm = {"env.java.opts.all": '-XX:+UseG1GC -Dteam.label="risk team"'}
    run = on_yarn(program, yarn, folder, config=config | jvm, **files)
    with deployed(kernel, yarn, run) as (submitted, application):
        wait_for(
            lambda: "Waiting for the gate" in httpx.get(f"{submitted.flink_url}/jobmanager/log").text, 120
        )
        assert not (tmp_path / "report").exists()
        flags = get(f"{submitted.flink_url}/jobmanager/environment")["jvm"]["options"]
        assert {"-XX:+UseG1GC", "-Dteam.label=risk team"} <= set(flags)

        restore = RestoreFrom(path=f"{folder}/no such savepoint")
        gate = OpenGate(
            gate_path=run.target.gate_path, application_id=submitted.application_id, restore=restore
        )
        kernel.call(gate)
        kernel.call(gate)
        with pytest.raises(Refused, match="already open"):
            kernel.call(gate.model_copy(update={"application_id": "application_1_0001"}))

        job = Job(submitted.flink_url, run)
        assert job.settle() == "FAILED"
        assert explain_failure(job.failure()).code is Code.RESTORE_POINT_MISSING
        assert get(application)["app"]["state"] == "RUNNING"
    report = json.loads((tmp_path / "report").read_text())
    assert report == {"args": AWKWARD, "config": config, "library": True, "shipped": "运送"}
    assert kernel.call(ListDirectory(path=folder)).names == ["gate", "gate.passed", "stage"]
    assert kernel.call(FindSnapshots(path=folder, depth=1)).snapshots == []


def test_an_application_whose_gate_names_another_ends_itself(kernel, yarn, folder):
    run = on_yarn(GROUPING, yarn, folder)
    kernel.call(OpenGate(gate_path=run.target.gate_path, application_id="application_1_0001", restore=None))
    with (
        pytest.raises(Refused, match="belongs to application_1_0001"),
        deployed(kernel, yarn, run) as (_, url),
    ):
        wait_for(lambda: get(url)["app"]["finalStatus"] == "FAILED", 120)
        # It may also end before its deployment returns, which then fails with the same words.
        raise Refused(Code.SUBMISSION_REFUSED, get(url)["app"]["diagnostics"])
    wait_for(lambda: not kernel.call(ListDirectory(path=f"{folder}/stage/.flink")).names)
    assert "gate.passed" not in kernel.call(ListDirectory(path=folder)).names


@pytest.mark.long
def test_flinks_jars_are_shared_unless_their_copy_is_damaged_and_a_forgotten_spare_ends_itself(
    kernel, yarn, folder
):
    def listed(path):
        return kernel.call(ListDirectory(path=f"{folder}/{path}")).names

    def ships_flink():
        run = on_yarn("", yarn, folder)
        like = run.model_copy(
            update={"target": run.target.model_copy(update={"shared_dir": f"{folder}/shared"})}
        )
        warm_cluster = kernel.call(
            LaunchWarmCluster(like=like, slots=1, key_digest="none", idle_limit_s=15), 300
        )
        shipped = listed(f"stage/.flink/{warm_cluster.application_id}")
        assert "sloth-door.jar" in shipped
        url = f"{yarn.resource_manager_url}/ws/v1/cluster/apps/{warm_cluster.application_id}"
        wait_for(lambda: "no run in 15 s" in get(url)["app"]["diagnostics"], 120, "the spare to end itself")
        return any(name.startswith("flink-dist") for name in shipped)

    assert not ships_flink()
    (copy,) = listed("shared")
    assert listed(f"shared/{copy}") == ["lib", "plugins"]

    kernel.call(Remove(path=f"{folder}/shared/{copy}/lib/{listed(f'shared/{copy}/lib')[0]}"))
    assert ships_flink()
