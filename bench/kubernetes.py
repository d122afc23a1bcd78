"""Starts, upgrades and dead pods on a one-node Kubernetes, against `flink run` and `flink stop`. Needs root.

`applications.py` has the method. Both sides use one image, a volume for state, and Flink's default of one core for
each pod. A dead pod is timed from the kill of its JVM, or from its deletion, until the job no longer shows as running.
"""

import json
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack
from datetime import UTC
from pathlib import Path
from typing import Any

from bench.applications import ColdRun, Rounds
from bench.cold import await_every_task, runner_jar
from bench.figures import Figure
from bench.rig import WARM_UP, Rig
from sloth.client import Client
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.options import DEFAULTS
from sloth.toolchain import Toolchain
from tests.support.kubernetes.cluster import Cluster
from tests.support.on_kubernetes import BURSTING, FlinkCommand, Site
from tests.support.services import CACHE_DIR
from tests.support.waiting import wait_for

ROUNDS = 3

_IN_UTC = {"table.local-time-zone": "UTC"}
_POLL_S = 0.05


class _OnKubernetes:
    name, zone = "kubernetes", UTC

    def __init__(self, site: Site, version: str, cleanup: ExitStack) -> None:
        toolchain, size = Toolchain(CACHE_DIR), Resources()
        self._site, self._cleanup, self._flink = site, cleanup, FlinkCommand(site, toolchain)
        self._jar = runner_jar(toolchain.flink_home(version), toolchain.java_home(), site.folder)
        self._options = DEFAULTS | _IN_UTC
        self._options["jobmanager.memory.process.size"] = size.jobmanager_memory
        self._options["taskmanager.memory.process.size"] = size.taskmanager_memory
        self.pool_entry: dict[str, Any] = {"user": site.namespace}

    def run(self, script: str, savepoint: str | None = None) -> ColdRun:
        name, path = f"cold-{uuid.uuid4().hex}", self._site.folder / "job.sql"
        path.write_text(script)
        began, options = time.monotonic(), self._options | {"pipeline.name": name}
        application_id = self._flink.run(name, options, self._jar, path, savepoint=savepoint)
        address = self._kubectl("get", "service", f"{name}-rest", "-o", "jsonpath={.spec.clusterIP}")
        flink_job_id = await_every_task(url := f"http://{address}:8081", name)
        return ColdRun(application_id, url, flink_job_id, time.monotonic() - began)

    def stop(self, run: ColdRun) -> str:
        return str(self._flink.stop(run.application_id.partition("/")[2], run.flink_job_id))

    def kill(self, run: ColdRun) -> None:
        self._kubectl("delete", "deployment", run.application_id.partition("/")[2])

    def job(self, run: Any) -> dict[str, Any]:
        pod = self._pod(run.application_id, "jobmanager")
        jobs = json.loads(self._kubectl("exec", pod, "--", "curl", "-s", "127.0.0.1:8081/jobs/overview"))[
            "jobs"
        ]
        return next(dict(job) for job in jobs if job["jid"] == run.flink_job_id)

    def log(self, application_id: str, component: str) -> str:
        file: Path = self._site.folder / f"{application_id.partition('/')[2]}.{component}"
        if not file.exists():
            with file.open("w") as copy:
                self._follow("logs", "-f", self._pod(application_id, component), stdout=copy)
        return file.read_text()

    def await_quiet(self) -> None:
        wait_for(lambda: not self._kubectl("get", "pods", "-o", "name"), 120, "an empty namespace")

    def dead_pod(self, client: Client, name: str, component: str, is_killed: bool) -> tuple[float, float]:
        """The seconds until Sloth shows it, and until a watch on Kubernetes does."""

        def runs() -> Any:
            job = client.get_job(name)
            return job.state == "running" and not job.operation and job.run

        application_id = wait_for(runs, 300, "the job to run").application_id
        pod, jvm = self._pod(application_id, component), self._site.jvm(application_id, component)
        watch = self._follow("get", "pod", pod, "--watch", "--no-headers", stdout=subprocess.PIPE)
        heard_at: list[float] = []
        watch.stdout.readline()
        listener = threading.Thread(
            target=lambda: watch.stdout.readline() and heard_at.append(time.monotonic())
        )
        listener.start()
        time.sleep(5)  # Until the Admin has handed the job to its poller.
        began = time.monotonic()
        jvm.kill() if is_killed else self._kubectl("delete", "pod", pod, "--wait=false")
        while client.get_job(name).state == "running":
            time.sleep(_POLL_S)
        took_s = time.monotonic() - began
        listener.join(60)
        watch.terminate()
        return took_s, heard_at[0] - began

    def _pod(self, application_id: str, component: str) -> str:
        return str(self._site.pod(application_id, component)["metadata"]["name"])

    def _kubectl(self, *arguments: str) -> str:
        return str(self._site.kube.kubectl("-n", self._site.namespace, *arguments))

    def _follow(self, *arguments: str, stdout: Any) -> Any:
        command = self._site.kube.inside("kubectl", "-n", self._site.namespace, *arguments)
        process = self._cleanup.enter_context(subprocess.Popen(command, stdout=stdout))
        self._cleanup.callback(process.terminate)
        return process


def _dead_pods(client: Client, place: _OnKubernetes, rounds: int) -> list[Figure]:
    spec = {"sql": WARM_UP, "cluster": place.name, "recovery": {"max_attempts": 1000}}
    spec["config"] = {"restart-strategy.type": "fixed-delay", "restart-strategy.fixed-delay.attempts": 1000}
    client.start(name := client.save_job("mortal", spec).name)
    figures = []
    for component in ("taskmanager", "jobmanager"):
        for how in ("killed", "deleted"):
            samples = [place.dead_pod(client, name, component, how == "killed") for _ in range(rounds)]
            ours, theirs = zip(*samples, strict=True)
            what = f"kubernetes: a {how} {component} is shown"
            figures.append(Figure(what, ours, "kubectl --watch", theirs, most_s=2))
    client.stop(name, mode="force")
    return figures


def measure(rig: Rig, rounds: int) -> list[Figure]:
    with rig.sloth() as (stack, client), Site(Cluster.current()) as site, ExitStack() as cleanup:
        site.register(stack, "kubernetes", config=dict.fromkeys(BURSTING, "1") | _IN_UTC)
        place = _OnKubernetes(site, rig.flink.version, cleanup)
        figures = Rounds(client, place).measure(rounds, start=0.7, pool=0.05, pause=0.06)
        return [*figures, *_dead_pods(client, place, rounds)]
