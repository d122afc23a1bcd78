"""The units, the example settings and the container files, checked by their own tools without running them."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from sloth.base.settings import Settings
from sloth.toolchain import DEFAULT_FLINK
from tests.e2e.deploy.nginx import DEPLOY, conda_program

UNITS = {"server": "sloth-server@.service", "admin": "sloth-admin.service", "worker": "sloth-worker.service"}
PASSWORDS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second", "SECRET_KEY": "third" * 8}
LONGEST_STOP_S = 10 + Settings.model_fields["shutdown_grace_s"].default


def service_of(role):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(DEPLOY / "systemd" / UNITS[role])
    return unit["Service"]


@pytest.mark.services
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    assert shutil.which("systemd-analyze"), "This needs systemd-analyze: install the package systemd."
    for name in UNITS.values():
        text = (DEPLOY / "systemd" / name).read_text().replace("/opt/sloth/bin/sloth", f'"{sys.executable}"')
        (tmp_path / name.replace("@", "@8470")).write_text(text)

    command = ["systemd-analyze", "verify", "--man=no", *tmp_path.glob("*.service")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)

    # It only warns of a key that it does not know, and also speaks of the machine's own units.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "sloth-" in line]) == (0, [])


@pytest.mark.parametrize("role", UNITS)
def test_a_unit_runs_its_role_without_root_and_signals_only_that_process(role):
    service = service_of(role)

    assert service["ExecStart"].endswith(f"/sloth {role}")
    assert (service["User"], service["KillMode"]) == ("sloth", "mixed")


def test_the_example_settings_are_valid_and_systemd_waits_out_their_grace():
    example = Settings(**tomllib.loads((DEPLOY / "sloth.toml").read_text()))

    assert example.host == "127.0.0.1"
    assert int(service_of("server")["TimeoutStopSec"]) > max(example.shutdown_grace_s + 10, LONGEST_STOP_S)


def compose_config(variables):
    program = conda_program("docker-compose", "bin/docker-compose", "lib/docker/cli-plugins/docker-compose")
    command = [program, "--file", DEPLOY / "docker/compose.yaml", "--env-file", os.devnull, "config"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(
        [*command, "--format=json"], env=environment, capture_output=True, text=True, timeout=60
    )


@pytest.mark.services
def test_compose_publishes_only_nginx_on_loopback_and_gives_the_roles_valid_settings():
    done = compose_config(PASSWORDS)
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]

    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("nginx", "127.0.0.1")]
    roles = [service for service in services.values() if "build" in service]
    commands = sorted(role["command"][0] for role in roles)
    assert commands == ["admin", "admin", "migrate", "server", "server", "worker"]
    for role in roles:
        given = {k.removeprefix("SLOTH_").lower(): v for k, v in role["environment"].items() if "SLOTH_" in k}
        assert {member.partition(":")[0] for member in Settings(**given).zookeeper.split(",")} < set(services)
    assert not any(word in str(s.get("command")) for s in services.values() for word in PASSWORDS.values())


@pytest.mark.services
@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing):
    done = compose_config(PASSWORDS | {missing: ""})

    assert done.returncode != 0
    assert f"Set {missing}" in done.stderr


def test_the_image_is_given_exactly_what_it_copies():
    copies = re.findall(r"^COPY (.+) \S+$", (DEPLOY / "docker/Dockerfile").read_text(), re.MULTILINE)
    let_in = re.findall(r"^!(.+)$", (DEPLOY.parent / ".dockerignore").read_text(), re.MULTILINE)

    assert sorted(" ".join(copies).split()) == sorted(let_in)
    assert all((DEPLOY.parent / path).exists() for path in let_in)


def test_the_image_bundles_the_default_flink_with_a_script_that_runs():
    names = re.search(r'^ARG BUNDLE="(.*)"', (DEPLOY / "docker/Dockerfile").read_text(), re.MULTILINE)[1]

    assert DEFAULT_FLINK in names.split()
    subprocess.run([sys.executable, DEPLOY / "docker/bundle.py", "--help"], check=True, timeout=120)
