"""The wrapper around the clusters of `sloth up`, on the real kernel, with a shell in the place of a job."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import sloth
from sloth.base.settings import Settings
from sloth.confinement.access import Access
from sloth.confinement.wrapper import Method, wrapped
from sloth.local.confinement import Confinement, confinement_for
from sloth.local.service import service_environment
from tests.support.container import without_namespaces

NOBODY = 65534
# The user is changed after the imports, since root's Python may be out of anyone else's reach.
AS_NOBODY = f"""
import os, sys
sys.path.append(sys.argv[1])
from sloth.confinement import libc, wrapper
os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
libc.call("prctl", 4, 1, 0, 0, 0)  # Dumpable again, as after an exec.
wrapper.main()
"""


class Machine:
    """A user's folder with a home in it, which holds the cache."""

    def __init__(self, folder, method, user):
        self.folder, self.method, self.user = folder, method, user
        self.home = folder / "above" / "a home"
        for name in ("state", "flink", "cache", "../../work"):
            (self.home / name).mkdir(parents=True)
        for name in ("secret.key", "cache/flink.jar", "../../sloth.toml"):
            (self.home / name).write_text("text")
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user, -1)
        self.places = {
            self.home: Access.NONE,
            self.home / "state": Access.FULL,
            self.home / "flink": Access.FULL,
            self.home / "cache": Access.READ,
            folder / "sloth.toml": Access.NONE,
            folder / "absent": Access.NONE,
        }

    def start(self, script):
        command = wrapped(["/bin/sh", "-c", f"echo; read go; {script}"], self.method, self.places)
        if self.user != os.getuid():
            command[command.index("-c") + 1] = AS_NOBODY
        environment = {"PATH": os.defpath, "H": str(self.home), "F": str(self.folder)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        shell = subprocess.Popen(command, cwd=self.home / "flink", env=environment, **pipes)
        assert shell.stdout.readline() == b"\n", "The wrapper failed."
        return shell

    def can(self, script, meanwhile=lambda: None):
        with self.start(script) as shell:
            meanwhile()
            shell.communicate(b"\n", timeout=60)
        return shell.returncode == 0


@pytest.fixture(params=Method)
def method(request):
    trial = subprocess.run(wrapped([], request.param, {}), capture_output=True, text=True, timeout=60)
    if "confined by" in trial.stderr:
        pytest.fail(trial.stderr)
    return request.param


@pytest.fixture(params=["root", "ordinary"])
def machine(request, method):
    if request.param == "root" and os.getuid():
        pytest.skip("The tests do not run as root.")
    user = 0 if request.param == "root" else os.getuid() or NOBODY
    # Not tmp_path, whose parents only their owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        yield Machine(Path(folder).resolve(), method, user)


def test_secrets_cannot_be_read_and_code_cannot_be_changed(machine):
    def sign_in():
        (machine.home / "login.json").write_text("text")

    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, user=machine.user) as server:
        attempts = [
            'cat "$H/secret.key"',
            "cat ../secret.key",
            'cat "$F/sloth.toml"',
            'echo > "$H/sloth.toml"',
            'echo > "$H/cache/flink.jar"',
            'ln "$H/secret.key" link',
            'umount -l "$H"; cat "$H/secret.key"',
            """unshare -Urm sh -c 'umount -l "$H"; cat "$H/secret.key"'""",
            'mv "$F/above" "$F/moved"',
            f"cat /proc/{server.pid}/environ",
            f'cat "/proc/{server.pid}/root$H/secret.key"',
        ]
        assert [attempt for attempt in attempts if machine.can(attempt)] == []
    assert not machine.can('cat "$H/login.json"', meanwhile=sign_in)


def test_the_cluster_keeps_its_own_folders_and_the_users_files(machine):
    def make_folder(path):
        path.mkdir()
        os.chown(path, machine.user, -1)

    assert machine.can('cat "$H/cache/flink.jar" && mkdir a && echo > a/b && ln a/b c && mv c "$H/state"')
    assert (machine.home / "state" / "c").stat().st_uid == machine.user
    assert machine.can('echo > "$F/work/new/file"', lambda: make_folder(machine.folder / "work" / "new"))
    beside_the_home = machine.can('echo > "$F/new/file"', lambda: make_folder(machine.folder / "new"))
    assert beside_the_home == (machine.method is Method.NAMESPACE)


def test_stores_and_logins_outside_the_home_are_hidden_too(tmp_path, method, monkeypatch):
    secrets = [
        "sloth.toml",
        "my.db",
        "my.db-wal",
        "files/a",
        "client/login.json",
        "user/.pgpass",
        "linked.key",
    ]
    for name in (*secrets, "user/data", "home/flink/own", "home/snapshots/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    (tmp_path / "home" / "secret.key").symlink_to(tmp_path / "linked.key")
    monkeypatch.setenv("SLOTH_CONFIG", str(tmp_path / "sloth.toml"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    settings = Settings(
        home=tmp_path / "home",
        database_url=f"sqlite:///{tmp_path}/my.db",
        files_url=f"file://{tmp_path}/files",
        state_dir=f"file://{tmp_path}/home/snapshots",
    )
    confinement = Confinement(method, confinement_for(settings, tmp_path / "client").places)
    script = f'cat "$@"; true >> {sloth.__file__} && echo "code"'
    command = ["/bin/sh", "-c", script, "sh", *secrets, "user/data", "home/flink/own", "home/snapshots/a"]

    done = subprocess.run(
        confinement.wrap(command, settings.home / "flink", []), cwd=tmp_path, capture_output=True, timeout=60
    )

    assert done.stdout.split() == [b"user/data", b"home/flink/own", b"home/snapshots/a"]


def test_without_namespaces_it_falls_back_on_landlock_and_says_so(tmp_path):
    container = without_namespaces()
    script = (
        "from sloth.base.settings import Settings; from sloth.local.confinement import confinement_for;"
        "found = confinement_for(Settings(), Settings().home); print(found.method, found.caveat)"
    )
    run = {"env": os.environ | {"SLOTH_HOME": str(tmp_path)}, "capture_output": True, "text": True}

    chosen = subprocess.run([*container, sys.executable, "-c", script], timeout=60, **run)
    forced = subprocess.run([*container, *wrapped(["/bin/echo"], Method.NAMESPACE, {})], timeout=60, **run)

    assert chosen.stdout.startswith("landlock This machine allows no mount namespace")
    assert (forced.returncode, forced.stdout) == (1, "")


def test_with_no_method_the_command_is_unchanged_and_the_banner_warns(tmp_path):
    confinement = Confinement(None, {tmp_path: Access.NONE})

    assert confinement.wrap(["java"], tmp_path, []) == ["java"]
    assert "jobs can read the home" in confinement.caveat


def test_passwords_are_withheld_from_the_environment(monkeypatch):
    for name in ("PGPASSWORD", "REDISCLI_AUTH", "SLOTH_ZOOKEEPER_LOGIN", "sloth_secret_key"):
        monkeypatch.setenv(name, "hunter2xyz")

    assert "hunter2xyz" not in service_environment().values()
