"""`sloth up` and the `sloth` command, run as a user would, from any installation of the package."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import httpx

from sloth.local.ports import LOOPBACK, Ports
from tests.support.processes import alive, family
from tests.support.services import CACHE_DIR
from tests.support.waiting import wait_for

HOME = "my sloth home"
"""Relative and with spaces, as a hurried user might write it."""


class Terminal:
    """A folder outside the checkout, and a way to type `sloth ...` in it."""

    def __init__(self, folder, program=(sys.executable, "-m", "sloth")):
        self.folder = folder
        self.home = folder / HOME
        self.work = folder / "work"
        self.work.mkdir(exist_ok=True)
        self.program = list(program)
        self.port = Ports(folder / "test-ports.json")["server"]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("SLOTH_", "PYTHON"))}
        self.env["SLOTH_CACHE_DIR"] = str(CACHE_DIR)

    def sloth(self, *arguments, status=0):
        done = subprocess.run(
            [*self.program, *arguments],
            cwd=self.folder,
            env={**self.env, "SLOTH_HOME": HOME},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def refusal_of_up(self):
        """The one line with which `sloth up` fails."""
        (line,) = self.sloth("up", "--port", str(self.port), status=1).stderr.splitlines()
        return line

    @contextlib.contextmanager
    def up(self, *flags):
        output = self.folder / "up.out"
        with output.open("w") as file:
            process = subprocess.Popen(
                [*self.program, "up", "--home", HOME, "--port", str(self.port), *flags],
                cwd=self.folder,
                env=self.env,
                stdout=file,
                stderr=file,
                process_group=0,
                # The tests themselves may be running under nohup.
                preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
            )
        try:
            yield Up(process, self.home, output)
        finally:
            process.kill()
            process.wait(60)

    def occupy_port(self):
        return socket.create_server((LOOPBACK, self.port))


class Up:
    def __init__(self, process, home, output):
        self._process = process
        self._client_file = home / "client.json"
        self._output = output

    @property
    def output(self):
        return self._output.read_text()

    def wait_until_ready(self):
        def is_ready():
            assert self._process.poll() is None, self.output
            return "Sloth is ready" in self.output

        wait_for(is_ready, 400, "the banner")
        self.client = json.loads(self._client_file.read_text())

    def wait_for_first_answer(self, name):
        """The job as a console that was left open sees it, well before the banner."""
        port = self._process.args[self._process.args.index("--port") + 1]
        token = (self._client_file.parent / "token").read_text().strip()
        self.client = {"url": f"http://{LOOPBACK}:{port}", "token": token}

        def answer():
            with contextlib.suppress(httpx.HTTPError):
                return self.job(name)

        return wait_for(answer, 400, "the Server's first answer")

    def processes(self):
        return family(self._process.pid)

    def end(self, ending):
        """Signals the process group, as a terminal does, and sees to it that no process is left."""
        members = self.processes()
        os.killpg(self._process.pid, ending)
        status = self._process.wait(120)
        if ending == signal.SIGKILL:
            wait_for(lambda: not alive(members), 60, "every process to end")
        else:
            assert (status, alive(members)) == (0, []), self.output
            assert not self._client_file.exists()
        assert "Traceback" not in self.output

    def get(self, path):
        headers = {"Authorization": f"Bearer {self.client['token']}"}
        answer = httpx.get(f"{self.client['url']}/api/v1{path}", headers=headers, timeout=60)
        return answer.raise_for_status().json()

    def job(self, name):
        return self.get(f"/projects/default/jobs/{name}")

    def wait_for_checkpoint(self, name):
        """Gives the run that took it."""
        run = self.job(name)["run"]
        flink = self.get(f"/clusters/{run['cluster']}")["url"]
        if run["application_id"]:
            flink += f"/proxy/{run['application_id']}"

        def completed():
            answer = httpx.get(f"{flink}/jobs/{run['flink_job_id']}/checkpoints", timeout=60)
            return answer.is_success and answer.json()["counts"]["completed"]

        wait_for(completed, 120, "a checkpoint")
        return run

    def wait_for_run_after(self, name, earlier):
        def later_run():
            job = self.job(name)
            return job["state"] == "running" and job["run"]["id"] != earlier["id"] and job["run"]

        return wait_for(later_run, 300, f"{name} to run again")
