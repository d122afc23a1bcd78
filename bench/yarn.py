"""Starts and upgrades on YARN, against `flink run` and `flink stop` with the same options and sizes.

`applications.py` has the method. The first start also puts Flink's jars on HDFS.
"""

import os
import re
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx

from bench.applications import ColdRun, Rounds
from bench.cold import JobManager, await_every_task, runner_jar
from bench.figures import Figure
from bench.rig import Rig
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.options import DEFAULTS
from sloth.local.service import service_environment
from sloth.toolchain import Toolchain
from tests.support import on_yarn
from tests.support.services import CACHE_DIR
from tests.support.waiting import wait_for

ROUNDS = 3

_TIMEOUT_S = 300


class _OnYarn:
    name, zone = "yarn", None
    pool_entry: dict[str, Any] = {}

    def __init__(self, toolchain: Toolchain, version: str, yarn: Any, folder: Path) -> None:
        home, java, size = toolchain.flink_home(version), toolchain.java_home(), Resources()
        self._yarn, self._folder, self._flink = yarn, folder, home / "bin/flink"
        self._jar = runner_jar(home, java, folder)
        self._environment = service_environment(
            JAVA_HOME=str(java),
            FLINK_LOG_DIR=str(folder),
            HADOOP_CONF_DIR=str(yarn.conf_dir),
            HADOOP_CLASSPATH=os.pathsep.join(toolchain.hadoop_client_class_path()),
        )
        self._options = {
            **DEFAULTS,
            **yarn.cluster_spec["config"],
            "execution.checkpointing.dir": f"{yarn.state_dir}-cold",
            "jobmanager.memory.process.size": size.jobmanager_memory,
            "taskmanager.memory.process.size": size.taskmanager_memory,
            "parallelism.default": 1,
        }

    def run(self, script: str, savepoint: str | None = None) -> ColdRun:
        name, path = f"cold-{uuid.uuid4().hex}", self._folder / "job.sql"
        path.write_text(script)
        flags = [f"-D{key}={value}" for key, value in (self._options | {"pipeline.name": name}).items()]
        restore = ["-s", savepoint] if savepoint else []
        began = time.monotonic()
        said = self._call("run", "-d", "-t", "yarn-application", *flags, *restore, self._jar, path)
        application_id = re.findall(r"application_\d+_\d+", said)[-1]
        url = f"http://{on_yarn.application(self._yarn, application_id)['amRPCAddress']}"
        flink_job_id = await_every_task(url, name)
        return ColdRun(application_id, url, flink_job_id, time.monotonic() - began)

    def stop(self, run: ColdRun) -> str:
        target = ["-t", "yarn-application", f"-Dyarn.application.id={run.application_id}"]
        said = self._call("stop", *target, "-p", f"{self._yarn.state_dir}-cold", run.flink_job_id)
        return str(re.findall(r"Path: (\S+)", said)[-1])

    def kill(self, run: ColdRun) -> None:
        on_yarn.kill(self._yarn, run.application_id)
        wait_for(lambda: on_yarn.has_ended(on_yarn.application(self._yarn, run.application_id)), _TIMEOUT_S)

    def job(self, run: Any) -> dict[str, Any]:
        with closing((jobmanager := JobManager(run.flink_url)).http):
            return jobmanager.job(run.flink_job_id) or {}

    def log(self, application_id: str, component: str) -> str:
        logs = self._yarn.folder / "yarn" / "tmp" / "container-logs" / application_id
        name = "jobmanager.log" if component == "jobmanager" else "taskmanager.out"
        return "".join(file.read_text() for file in logs.glob(f"*/{name}"))

    def await_quiet(self) -> None:
        url = f"{self._yarn.resource_manager_url}/ws/v1/cluster/metrics"
        wait_for(
            lambda: not httpx.get(url).json()["clusterMetrics"]["containersAllocated"], 120, "an empty YARN"
        )

    def _call(self, *arguments: str | Path) -> str:
        command = [self._flink, *arguments]
        done = subprocess.run(
            command, env=self._environment, capture_output=True, text=True, timeout=_TIMEOUT_S
        )
        if done.returncode:
            raise SystemExit(f"`flink {arguments[0]}` failed:\n{done.stdout}{done.stderr}")
        return done.stdout


def measure(rig: Rig, rounds: int) -> list[Figure]:
    yarn = rig.service("yarn")
    with rig.sloth() as (stack, client), tempfile.TemporaryDirectory(prefix="sloth-bench-") as folder:
        stack.register("yarn", yarn)
        place = _OnYarn(Toolchain(CACHE_DIR), rig.flink.version, yarn, Path(folder))
        return Rounds(client, place).measure(rounds, start=0.6, pool=0.03, pause=0.04)
