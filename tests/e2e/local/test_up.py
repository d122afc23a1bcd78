"""`sloth up` from the outside. A start is slow, so each long test tells a whole story."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from kazoo.exceptions import NoAuthError, SessionClosedRequireSaslError
from redis import AuthenticationError, Redis

from sloth.base.errors import Refused
from sloth.client import Client
from sloth.local.disk import require_room
from tests.e2e.connectors.outside import consume, produce
from tests.e2e.local.running import Terminal
from tests.support.container import without_namespaces
from tests.support.jars import jobs_jar
from tests.support.processes import listening_hosts
from tests.support.waiting import wait_for
from tests.support.zookeeper_client import connected

CHECKOUT = Path(__file__).parents[3]
RUN_COUNTER = ("run", "counter.sql", "-D", "execution.checkpointing.interval=1s")


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr


def install(requirement, folder):
    """A terminal with only this package and its declared dependencies, and the example to run."""
    venv = folder / "a venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    run(*pip, "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", requirement)
    shutil.copy(CHECKOUT / "examples" / "counter.sql", folder)
    return Terminal(folder, [venv / "bin" / "sloth"])


def commit_working_tree(repository):
    shutil.copytree(
        CHECKOUT,
        repository,
        ignore=shutil.ignore_patterns(".git", ".venv", "node_modules", ".node", ".*cache"),
    )
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--all"], [*identity, "commit", "--message", "Everything"]):
        run("git", *command, cwd=repository)
    return repository


def assert_signs_in_to_the_console(url, banner):
    code = re.search(rf"{url}/login#code=(\S+)", banner)[1]
    with httpx.Client(base_url=url) as browser:
        assert 'src="/assets/' in browser.get("/login").text
        browser.post("/api/v1/login", json={"code": code}).raise_for_status()
        assert browser.get("/api/v1/me").json()["admin"]


def assert_resumed_from_savepoint(later, earlier):
    assert f"{earlier['id']}/savepoints/stop-" in later["restored_from"]


def assert_a_job_reads_no_secret(terminal, up, jar, cluster, outside=()):
    with Client(**up.client) as client:
        client.set_secret("makes-the-key", "a value")
    ordinary = terminal.work / f"made later for {cluster}" / "data"
    ordinary.parent.mkdir()
    ordinary.touch()
    server = next(process["pid"] for process in up.get("/system")["processes"] if process["role"] == "server")
    secrets = [terminal.home / name for name in ("secret.key", "token", "client.json", "passwords.json")]
    secrets += [terminal.home / "redis" / "redis.conf", *(outside or [terminal.home / "sloth.db"])]
    secrets += [Path(f"/proc/{server}/environ"), Path(f"/proc/{server}/root{terminal.home}/token")]
    assert all(secret.exists() for secret in secrets)
    report = ordinary.with_name("report")

    job = ("run", jar, "--name", f"reading-{cluster}", "--main-class", "Reading", "--cluster", cluster)
    terminal.sloth(*job, "--", report, ordinary, *secrets)

    wait_for(report.exists, 120, "the job's report")
    assert report.read_text().splitlines() == [str(ordinary)]


def assert_the_stores_ask_for_logins_that_are_shown_nowhere(terminal, up):
    ports = json.loads((terminal.home / "ports.json").read_text())
    with Redis("127.0.0.1", ports["redis"], retry=None) as client, pytest.raises(AuthenticationError):
        client.ping()
    for login, refusal in ((None, SessionClosedRequireSaslError), ("sloth:guess", NoAuthError)):
        for path in ("/", "/sloth"):
            with connected(f"127.0.0.1:{ports['zookeeper']}", login) as client, pytest.raises(refusal):
                client.get_children(path)

    doctor = terminal.sloth("doctor").stdout
    assert "Sloth's nodes are protected" in doctor
    shown = [doctor, up.output, str(up.get("/system"))]
    shown += [log.read_text() for log in (terminal.home / "logs").iterdir()]
    for process in up.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            shown += process.cmdline()
    passwords = terminal.home / "passwords.json"
    assert stat.S_IMODE(passwords.stat().st_mode) == 0o600
    for login in json.loads(passwords.read_text()).values():
        assert not any(login.rpartition(":")[2] in text for text in shown)


@pytest.mark.services
def test_it_runs_a_job_signs_in_to_the_console_and_keeps_to_loopback_and_its_secrets(terminal, toolchain):
    with terminal.up() as up:
        up.wait_until_ready()
        terminal.sloth("run", str(terminal.home / "hello.sql"))

        assert up.client["token"] not in up.output
        assert_signs_in_to_the_console(up.client["url"], up.output)
        assert stat.S_IMODE((terminal.home / "client.json").stat().st_mode) == 0o600
        assert listening_hosts(up.processes()) == {"127.0.0.1"}
        assert f"already running at {up.client['url']}" in terminal.refusal_of_up()
        assert (terminal.home / "client.json").exists()
        assert_a_job_reads_no_secret(terminal, up, jobs_jar(toolchain), "local")
        assert_the_stores_ask_for_logins_that_are_shown_nowhere(terminal, up)
        up.end(signal.SIGINT)

    assert len(list(terminal.home.glob("state/jobs/*/*/savepoints/stop-*/*/_metadata"))) == 1


@pytest.mark.long
@pytest.mark.services
@pytest.mark.timeout(1200)
def test_after_ctrl_c_and_after_a_kill_it_resumes_what_ran_as_it_was_and_keeps_edits(terminal):
    shutil.copy(CHECKOUT / "examples" / "counter.sql", terminal.folder)
    with terminal.up() as first:
        first.wait_until_ready()
        terminal.sloth(*RUN_COUNTER)
        earlier = first.job("counter")["run"]
        with Client(**first.client) as client:
            client.save_job("idle", {"sql": (terminal.home / "hello.sql").read_text()})
            client.start("idle")
            client.stop("idle")
            client.save_job("counter", client.get_job("counter").spec.model_copy(update={"parallelism": 2}))
            edited = {"kind": "session", "url": client.get_cluster("local").url, "config": {"mine": "1"}}
            client.save_cluster("local", edited)
        first.end(signal.SIGINT)

    with terminal.up() as second:
        second.wait_until_ready()
        assert_resumed_from_savepoint(second.wait_for_run_after("counter", earlier), earlier)
        earlier = second.wait_for_checkpoint("counter")
        second.end(signal.SIGKILL)

    with terminal.up() as third:
        at_first = third.wait_for_first_answer("counter")
        assert at_first["state"] != "running" or at_first["run"]["id"] != earlier["id"]
        third.wait_until_ready()
        later = third.wait_for_run_after("counter", earlier)
        assert f"{earlier['flink_job_id']}/chk-" in later["restored_from"]
        job = third.job("counter")
        assert (later["version"], job["intended_version"], job["recovery_attempts"]) == (1, 2, 0)
        history = third.get("/projects/default/jobs/counter/events")["items"]
        assert {event["to"] for event in history} == {None, "starting", "running", "stopping", "stopped"}
        assert third.job("idle")["state"] == "stopped"
        assert third.get("/clusters/local")["config"] == {"mine": "1"}
        third.end(signal.SIGKILL)


@pytest.mark.long
@pytest.mark.services
@pytest.mark.timeout(1200)
def test_installed_from_git_it_runs_a_job_and_brings_it_back_after_ctrl_c(tmp_path):
    terminal = install(f"git+{commit_working_tree(tmp_path / 'repository').as_uri()}", tmp_path)

    with terminal.up("--admins", "2", "--servers", "2", "--kafka") as first:
        first.wait_until_ready()
        kafka = SimpleNamespace(address=first.get("/projects/default/variables/kafka")["value"])
        assert kafka.address in first.output
        produce(kafka, "kept", [{"n": 1}])
        terminal.sloth(*RUN_COUNTER)
        earlier = first.wait_for_checkpoint("counter")

        assert f"'{terminal.program[0]}' run " in first.output
        assert_signs_in_to_the_console(first.client["url"], first.output)
        roles = [process["role"] for process in first.get("/system")["processes"]]
        assert (roles.count("admin"), roles.count("server")) == (2, 2)
        assert listening_hosts(first.processes()) == {"127.0.0.1"}
        first.end(signal.SIGINT)

    with terminal.up("--kafka") as second:
        second.wait_until_ready()
        assert consume(kafka, "kept", 1) == [{"n": 1}]
        assert second.client == first.client
        assert_resumed_from_savepoint(second.wait_for_run_after("counter", earlier), earlier)
        second.end(signal.SIGKILL)


@pytest.mark.long
@pytest.mark.yarn
@pytest.mark.timeout(1200)
def test_installed_from_a_wheel_it_stops_starts_and_brings_back_a_job_on_yarn(tmp_path, toolchain):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        sources = {str(source.relative_to(CHECKOUT)) for source in CHECKOUT.glob("sloth/**/*.java")}
        assert {name for name in archive.namelist() if name.endswith(".java")} == sources
    terminal = install(wheel, tmp_path)
    terminal.env["SLOTH_DATABASE_URL"] = f"sqlite:///{tmp_path}/outside.db"

    with terminal.up("--yarn") as first:
        first.wait_until_ready()
        database = [tmp_path / f"outside.db{ending}" for ending in ("", "-wal", "-shm")]
        assert_a_job_reads_no_secret(terminal, first, jobs_jar(toolchain), "yarn", outside=database)
        terminal.sloth(*RUN_COUNTER, "--cluster", "yarn")
        assert listening_hosts(first.processes()) == {"127.0.0.1"}
        stopped = terminal.sloth("job", "stop", "counter")
        savepoint = first.job("counter")["restore_point"]["path"]
        assert savepoint.startswith("hdfs://sloth-local/")
        assert savepoint in stopped.stdout

        terminal.sloth("job", "start", "counter")
        earlier = first.wait_for_checkpoint("counter")
        assert earlier["restored_from"] == savepoint
        terminal.sloth("cluster", "pool", "yarn", "--count", "1")
        first.end(signal.SIGTERM)

    # Snapshots on HDFS must be found again even if every port has changed.
    (terminal.home / "ports.json").unlink()
    with terminal.up("--yarn") as second:
        second.wait_until_ready()
        assert_resumed_from_savepoint(second.wait_for_run_after("counter", earlier), earlier)
        assert "keeps 1 warm cluster" in terminal.sloth("cluster", "pool", "yarn").stdout
        second.end(signal.SIGKILL)


@pytest.mark.long
@pytest.mark.yarn
@pytest.mark.timeout(1200)
def test_without_namespaces_both_clusters_run_jobs_and_keep_them_from_its_secrets(terminal, toolchain):
    terminal.program = [*without_namespaces(), *terminal.program]

    with terminal.up("--yarn") as up:
        up.wait_until_ready()
        assert "allows no mount namespace" in up.output
        for cluster in ("local", "yarn"):
            assert_a_job_reads_no_secret(terminal, up, jobs_jar(toolchain), cluster)
        up.end(signal.SIGINT)


def test_a_taken_port_is_one_line(terminal):
    with terminal.occupy_port():
        line = terminal.refusal_of_up()

    assert f"port {terminal.port}" in line
    assert "--port" in line


def test_a_stale_client_file_is_removed_and_its_token_kept(terminal):
    terminal.home.mkdir()
    (terminal.home / "client.json").write_text('{"url": "http://127.0.0.1:1", "token": "kept"}')

    with terminal.occupy_port():
        terminal.refusal_of_up()

    assert not (terminal.home / "client.json").exists()
    assert (terminal.home / "token").read_text() == "kept\n"
    assert stat.S_IMODE((terminal.home / "token").stat().st_mode) == 0o600


def test_a_home_that_is_a_file_is_one_line(terminal):
    terminal.home.touch()

    assert "--home" in terminal.refusal_of_up()


def test_a_disk_with_too_little_room_is_named_even_before_the_home_exists(tmp_path):
    require_room(tmp_path / "home", "move", needed_mb=1)

    with pytest.raises(Refused, match=r"The disk that holds .*home is full: .* Free some space, or move\."):
        require_room(tmp_path / "home", "move", needed_mb=2**50)


@pytest.fixture
def terminal_without_flink(terminal, toolchain):
    """Its cache is empty, and the machine has all but Flink."""
    (terminal.folder / "no packages").mkdir()
    terminal.env |= {
        "SLOTH_CACHE_DIR": "empty cache",
        "JAVA_HOME": str(toolchain.java_home()),
        "PATH": f"{toolchain.redis_server().parent}{os.pathsep}{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": (terminal.folder / "no packages").as_uri(),
    }
    return terminal


def test_a_failed_download_is_one_line(terminal_without_flink):
    assert "Cannot fetch Flink 2.2.1" in terminal_without_flink.refusal_of_up()


def test_closing_the_terminal_during_a_download_leaves_nothing(terminal_without_flink):
    terminal = terminal_without_flink
    with socket.create_server(("127.0.0.1", 0)) as silent_index:
        silent_index.settimeout(120)
        terminal.env["PIP_FIND_LINKS"] = f"http://127.0.0.1:{silent_index.getsockname()[1]}/"
        with terminal.up() as up, silent_index.accept()[0]:
            wait_for(lambda: "Fetching Flink" in up.output, 60, "the download to be announced")

            up.end(signal.SIGHUP)

    assert not (terminal.folder / "empty cache" / "flink-2.2.1").exists()
