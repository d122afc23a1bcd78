"""The cluster that the other tests here rely on runs pods, and keeps to itself."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.kubernetes import cgroups
from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.isolation import MACHINE_SYSCTLS
from tests.support.kubernetes.layout import BRIDGE, POD_RANGE, SERVICE_RANGE
from tests.support.kubernetes.prefetch import FLINK_VERSIONS
from tests.support.processes import alive, family
from tests.support.waiting import wait_for


@pytest.fixture
def namespace(kube):
    """The option that names a new one."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    kube.kubectl("create", "namespace", name)
    wait_for(lambda: kube.answer("get", f"--namespace={name}", "serviceaccount/default"))
    yield f"--namespace={name}"
    kube.kubectl("delete", "namespace", name, "--wait=false")


def output_of_pod(kube, namespace, image, script, *options):
    kube.kubectl(
        "run", namespace, "once", f"--image={image}", "--restart=Never", *options, "--", "sh", "-c", script
    )
    phase = ("get", namespace, "pod/once", "--output=jsonpath={.status.phase}")
    wait_for(lambda: kube.kubectl(*phase) in ("Succeeded", "Failed"), 180, "the pod to end")
    return kube.kubectl("logs", namespace, "once")


def machine_sysctls():
    names = [*MACHINE_SYSCTLS, "net/netfilter/nf_conntrack_max", "net/netfilter/nf_conntrack_buckets"]
    return {name: Path("/proc/sys", name).read_text() for name in names}


def test_a_pod_reaches_a_service_by_its_name(kube, namespace):
    serve = "echo hello > /tmp/index.html && httpd -f -p 8080 -h /tmp"
    options = [f"--image={kube.busybox_image}", "--port=8080", "--expose"]
    kube.kubectl("run", namespace, "web", *options, "--", "sh", "-c", serve)

    ask = "until timeout 5 wget -qO- http://web:8080 2>/dev/null; do sleep 1; done"

    assert output_of_pod(kube, namespace, kube.busybox_image, ask) == "hello\n"


def test_the_node_that_pods_send_through_has_no_route_out(kube, namespace):
    on_the_node = json.dumps({"spec": {"hostNetwork": True}})

    routes = output_of_pod(kube, namespace, kube.busybox_image, "ip route", f"--overrides={on_the_node}")

    assert {tuple(route.split()[:3]) for route in routes.splitlines()} == {
        (POD_RANGE, "dev", BRIDGE),
        (SERVICE_RANGE, "dev", BRIDGE),
    }


@pytest.mark.parametrize("version", FLINK_VERSIONS)
def test_the_flink_image_takes_plugins_and_properties_and_runs_as_flink(kube, namespace, version):
    plugin = f"flink-s3-fs-presto-{version}"
    variables = [f"--env=ENABLE_BUILT_IN_PLUGINS={plugin}.jar", "--env=FLINK_PROPERTIES=greeting: hello"]
    script = "id -u; ls plugins/flink-s3*; grep greeting conf/config.yaml; command -v javac; flink --version"

    output = output_of_pod(kube, namespace, kube.flink_image(version), script, *variables)

    lines = [line.partition(",")[0] for line in output.splitlines() if not line.startswith("WARNING")]
    assert lines == ["9999", f"{plugin}.jar", "greeting: hello", f"Version: {version}"]


def test_a_second_cluster_changes_no_sysctl_and_leaves_nothing_when_its_owner_is_killed(kube):
    before = machine_sysctls()
    up = [sys.executable, "-m", "tests.support.kubernetes", "up"]
    with subprocess.Popen(up, stdout=subprocess.PIPE, text=True) as owner:
        try:
            second = Cluster(owner.stdout.readline().strip())
            assert second.is_up()
            processes, during = family(owner.pid), machine_sysctls()
            # The first cluster may already have changed the values, so also see that kubelet has copies.
            [kubelet] = [process for process in processes if is_kubelet(process)]
            mounts = Path(f"/proc/{kubelet.pid}/mounts").read_text().split()
        finally:
            owner.kill()

    wait_for(lambda: not alive(processes), what="its processes to end")
    assert during == before
    assert {f"/proc/sys/{name}" for name in MACHINE_SYSCTLS} <= set(mounts)
    folders = [second.state.path, *cgroups.children_named(second.state.path.name)]
    assert [folder for folder in folders if folder.exists()] == []
    assert kube.kubectl("get", "--raw=/readyz") == "ok"


def is_kubelet(process):
    try:
        return process.name() == "kubelet"
    except psutil.NoSuchProcess:
        return False
