"""`sloth doctor` as a command, on real services that are sound, absent, silent or closed to it."""

import json
import os
import re
import socket
import subprocess
import sys
import uuid
from contextlib import closing

import psycopg
import pytest
from kazoo.client import KazooClient
from kazoo.security import make_acl

from sloth.api.platform import Stray
from sloth.base import schema
from sloth.base.clock import now
from sloth.base.database import Database
from sloth.base.settings import Settings
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.store.platform import installation
from sloth.jobs.store.platform_tables import ClusterRow, FlinkVersionRow
from sloth.jobs.stores import connect_stores
from sloth.local.home import Home
from tests.support.services import CACHE_DIR
from tests.support.stack import Stack
from tests.support.waiting import wait_for

PASSWORD = "hunter2xyz"


def run_doctor(env, *flags):
    command = [sys.executable, "-m", "sloth", "doctor", *flags]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    assert PASSWORD not in done.stdout
    return done


def examine(env):
    """The findings, by check and subject."""
    done = run_doctor(env, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    assert report["ok"] == all(finding["status"] != "broken" for finding in report["findings"])
    assert all(bool(finding["remedy"]) == (finding["status"] != "ok") for finding in report["findings"])
    return {" ".join(filter(None, [f["check"], f["subject"]])): f for f in report["findings"]}


def having(status, findings):
    return {name for name, finding in findings.items() if finding["status"] == status}


@pytest.fixture
def refusing():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def host(tmp_path, refusing):
    """Makes the environment of a host whose stores are down, unless told where they are."""

    def environment(**settings):
        own = {
            "home": tmp_path,
            "cache_dir": CACHE_DIR,
            "zookeeper": refusing,
            "redis_url": f"redis://{refusing}",
        }
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SLOTH_")}
        return inherited | {f"SLOTH_{name.upper()}": str(value) for name, value in (own | settings).items()}

    return environment


def install(home, *rows, observe_only=False):
    with closing(Database(f"sqlite:///{home}/sloth.db")) as database:
        schema.migrate(database)
        with database.write() as session:
            installation(session).observe_only = observe_only
            session.add_all(rows)


def cluster(name, spec, **columns):
    return ClusterRow(name=name, spec=ClusterSpec.model_validate(spec), created_at=now(), **columns)


@pytest.mark.long
def test_a_sound_installation_has_no_complaint_until_its_processes_end(zookeeper, redis, postgres, flink):
    with Stack(
        zookeeper, redis, postgres.create_database(), admins=2, workers=1, share_planners=False
    ) as stack:
        stack.register("local", flink)
        wait_for(lambda: any(kernel["ready"] for kernel in stack.processes("kernel")), 120, "a Kernel")
        wait_for(lambda: len(stack.processes("admin")) == 2 and stack.processes("worker"), 90, "every role")

        sound = examine(stack.role_env)
        assert having("ok", sound) == set(sound)
        assert {"sql", "clock", "zookeeper_session", "flink 2.2.1", "cluster_state_dir local"} < set(sound)
        assert f":{stack.leader().pid} leads" in sound["admin"]["detail"]
        assert not list(stack.home.rglob("doctor-*"))

        assert [role.end() for role in stack.roles] == [0, 0, 0, 0]
        deserted = examine(stack.role_env)
        assert having("broken", deserted) == {"admin", "server", "worker"}
        assert having("warning", deserted) == {"standby"}


def test_each_fault_of_a_broken_installation_is_named(host, tmp_path, toolchain, zookeeper, flink, refusing):
    (tmp_path / "a file").touch()
    session = flink.cluster_spec | {"state_dir": str(tmp_path)}
    stray = Stray(application_id=None, flink_job_id="ab" * 16, name="\x1b[2J[red]orders", seen_at=now())
    install(
        tmp_path,
        FlinkVersionRow(version="2.2.1", home=str(tmp_path)),
        FlinkVersionRow(version="2.1.0", home=str(toolchain.flink_home("2.2.1"))),
        FlinkVersionRow(version="2.0.9"),
        cluster("down", session | {"url": f"http://{refusing}"}, recoveries_paused=True, strays=[stray]),
        cluster("other", session | {"flink": "1.20", "state_dir": str(tmp_path / "a file/state")}),
        observe_only=True,
    )
    env = host(
        zookeeper=f"{zookeeper.address},{refusing}",
        admin_session_timeout_s=0.2,
        files_url=tmp_path / "a file",
    )

    findings = examine(env)

    assert having("broken", findings) == {
        *("observe_only", "redis", "files", "flink 2.2.1", "flink 2.1.0", "admin", "server", "worker"),
        *("cluster down", "cluster other", "cluster_flink other", "cluster_state_dir other"),
    }
    assert having("warning", findings) == {
        *("zookeeper", "zookeeper_session", "flink 2.0.9", "standby"),
        *("cluster_strays down", "cluster_recoveries down"),
    }
    assert "is 0.2 s, but ZooKeeper grants 1 s" in findings["zookeeper_session"]["detail"]
    assert not (CACHE_DIR / "flink-2.0.9").exists()
    text = run_doctor(env).stdout
    assert f"\\x1b[2J[red]orders ({stray.flink_job_id})" in text
    assert "-> Run `sloth cluster resume-recoveries down`." in text


def test_a_yarn_cluster_shows_its_live_nodes(host, tmp_path, yarn):
    install(tmp_path, cluster("yarn", yarn.cluster_spec | {"flink": "2.2"}))

    findings = examine(host())

    assert {"cluster yarn", "cluster_hadoop yarn"} < having("ok", findings)
    assert findings["cluster_capacity yarn"]["detail"] == "Live nodes: 1."


def test_stores_that_answer_but_take_no_writes_are_broken(host, zookeeper, postgres):
    url, root = postgres.create_database(), f"/closed-{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on")
    client = KazooClient(zookeeper.address)
    client.start(60)
    try:
        client.create(root, acl=[make_acl("world", "anyone", read=True)], ephemeral=True)
        findings = examine(host(database_url=url, zookeeper=zookeeper.address, zookeeper_root=root))
    finally:
        client.stop()
        client.close()

    assert {"sql", "schema", "zookeeper_writable"} < having("broken", findings)
    assert "read-only" in findings["sql"]["detail"]
    assert findings["schema"]["remedy"] == "Run `sloth migrate`."
    assert "NoAuthError" in findings["zookeeper_writable"]["detail"]


def test_it_says_whether_the_nodes_are_protected_and_names_a_wrong_login(host, tmp_path, zookeeper, refusing):
    install(tmp_path)
    root, login = f"/login-{uuid.uuid4().hex}", f"sloth:{PASSWORD}"

    def finding(login):
        env = host(zookeeper=zookeeper.address, zookeeper_root=root, zookeeper_login=login)
        found = examine(env)["zookeeper_writable"]
        return f"{found['status']}: {found['detail']}"

    assert re.match("ok: .* not protected, because zookeeper_login is not set", finding(""))
    assert re.match("ok: .* not protected yet", finding(login))
    place = {"zookeeper": zookeeper.address, "zookeeper_root": root, "redis_url": f"redis://{refusing}"}
    with connect_stores(Settings(home=tmp_path, zookeeper_login=login, **place), 30) as stores:
        assert stores.zookeeper.wait_until_connected(60)

    assert re.match("ok: .* are protected", finding(login))
    assert re.match("broken: .* denies access to zookeeper_login", finding(f"{login}-wrong"))
    assert re.match("broken: .* zookeeper_login is not set", finding(""))
    assert re.match("broken: zookeeper_login lacks a user", finding(PASSWORD))


@pytest.mark.services
def test_stores_that_never_answer_end_in_findings_without_their_passwords(host, silent):
    urls = {"database_url": "postgresql://sloth:{}@{}/sloth", "redis_url": "redis://:{}@{}/0"}

    findings = examine(host(zookeeper=silent, **{k: url.format(PASSWORD, silent) for k, url in urls.items()}))

    assert having("broken", findings) == {"sql", "zookeeper", "redis"}
    assert having("unchecked", findings) == {"flink", "cluster", "admin", "standby", "server", "worker"}


def test_a_password_that_a_driver_quotes_is_masked(host, refusing):
    findings = examine(host(redis_url=f"redis://sloth:{PASSWORD}/1@{refusing}"))

    assert "***" in findings["redis"]["detail"]


def test_it_creates_no_home_and_no_database(host, tmp_path):
    findings = examine(host(home=tmp_path / "new"))

    assert "There is no database" in findings["sql"]["detail"]
    assert not list(tmp_path.iterdir())


def test_bad_settings_are_the_one_finding(host):
    findings = examine(host(port=PASSWORD))

    assert set(findings) == having("broken", findings) == {"settings"}


def test_the_home_of_sloth_up_names_its_own_stores_while_that_runs(host, tmp_path, zookeeper, redis):
    ports = json.loads((zookeeper.folder / "ports.json").read_text())
    (tmp_path / "ports.json").write_text(
        json.dumps(ports | json.loads((redis.folder / "ports.json").read_text()))
    )

    with Home(tmp_path).owned():
        assert {"zookeeper", "redis"} < having("ok", examine(host()))

    findings = examine(host(zookeeper=""))
    assert set(findings) == {"home"}
    assert "not running" in findings["home"]["detail"]
