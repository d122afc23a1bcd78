"""An edit of SQL keeps the state that still means the same, and loses the rest only when that is accepted."""

import shutil

import httpx
import pytest

from sloth.client.errors import ApiError
from tests.support.jars import jar_of, jobs_jar
from tests.support.running_totals import (
    CHECKPOINTS,
    assert_sums_went_on,
    commits_more,
    figures,
    totals_script,
)
from tests.support.scene import NO_CHECKPOINTS, NO_RESTARTS

SUM, MAX = "SUM(two)", "MAX(two)"


def save(scene, where="", spec=None, before="", **functions):
    sql = before + totals_script(scene.folder, where, **functions)
    return scene.save("totals", sql=sql, **{"config": CHECKPOINTS} | (spec or {}))


def start(scene, **options):
    name = save(scene, **{"sums": SUM} | options)
    scene.client.start(name)
    commits_more(scene.folder / "sums")
    return name


def finish(scene, name):
    commits_more(scene.folder / "sums")
    scene.client.stop(name)


def fates(plan):
    return {operator.name.partition("(")[0]: operator.state for operator in plan.operators}


def test_a_second_insert_keeps_the_state_and_another_function_is_refused_until_accepted(scene):
    name, client = start(scene), scene.client
    save(scene, peaks=MAX, sums=SUM)
    assert client.restart(name).upgrade_plan.notes
    commits_more(scene.folder / "sums")
    run = scene.job(name).run

    save(scene, peaks="MIN(n)", sums=SUM)
    plan, refused = client.upgrade_plan(name), client.restart(name, check=False)

    assert (plan.verdict, plan.from_version, refused.error.code) == ("loses_state", 2, "state_incompatible")
    assert [(each.line, each.state) for each in plan.operators if each.state != "kept"] == [(10, "changed")]
    assert (refused.upgrade_plan, scene.job(name).run) == (plan, run)
    assert client.restart(name, allow_unknown_state=True, check=False).error.code == "state_incompatible"

    assert client.restart(name, allow_dropped_state=True).upgrade_plan == plan
    finish(scene, name)
    assert_sums_went_on(scene.folder / "sums")
    since = [row for row in figures(scene.folder / "peaks") if row[1] != 2]
    assert {least for _, least in since} == {since[0][0]}


@pytest.mark.long
def test_a_start_is_refused_like_a_restart_and_an_older_snapshot_is_judged_by_its_own_version(scene):
    name, client = start(scene), scene.client
    first = client.stop(name).snapshot
    save(scene, sums=MAX)

    assert client.start(name, check=False).error.code == "state_incompatible"
    assert (scene.job(name).restore_point, scene.job(name).next_recovery_at) == (first, None)
    client.start(name, allow_dropped_state=True)

    assert client.upgrade_plan(name, snapshot_id=first.id).verdict == "loses_state"
    assert client.upgrade_plan(name, version=1, snapshot_id=first.id).verdict == "keeps_state"
    assert client.restart(name, snapshot_id=first.id, check=False).error.code == "state_incompatible"
    client.restart(name, version=1, snapshot_id=first.id)


@pytest.mark.long
def test_a_recovery_before_the_first_checkpoint_has_the_same_leave_to_drop_state(scene, tmp_path):
    name = start(scene)
    scene.client.stop(name)
    (scene.folder / "peaks").mkdir()
    save(scene, spec={"config": NO_CHECKPOINTS | NO_RESTARTS}, peaks=MAX)
    scene.client.start(name, allow_dropped_state=True)
    run = scene.job(name).run

    (scene.folder / "peaks").rename(tmp_path / "aside")
    (scene.folder / "peaks").touch()
    scene.until(name, lambda job: job.recovery_attempts)
    (scene.folder / "peaks").unlink()

    assert scene.recovered(name, run).run.restored_from == run.restored_from


_TWICE = """public class Twice2 extends org.apache.flink.table.functions.ScalarFunction {
  public Integer eval(Integer n) { return %s; } }"""


@pytest.mark.long
@pytest.mark.parametrize("choice", ["allow_unknown_state", "allow_dropped_state"])
def test_the_state_behind_a_changed_function_is_restored_or_dropped_as_the_user_says(
    scene, toolchain, choice
):
    def upload(folder, result):
        scene.client.upload_file(jar_of(toolchain, scene.folder / folder, Twice2=_TWICE % result), "own.jar")

    script = {"before": "CREATE FUNCTION twice AS 'Twice2';", "sums": "SUM(twice(n))"}
    upload("old", "2")
    name = start(scene, spec={"libraries": ["own.jar"]}, **script)
    upload("new", "n / n * 2")
    save(scene, spec={"libraries": ["own.jar"]}, **script)

    assert scene.client.upgrade_plan(name).verdict == "unknown"
    assert scene.client.restart(name, check=False).error.code == "state_incompatible"
    scene.client.restart(name, **{choice: True})
    commits_more(scene.folder / "sums")
    scene.client.restart(name)
    finish(scene, name)

    rows = figures(scene.folder / "sums")
    assert [n for n, _ in rows] == list(range(1, len(rows) + 1))
    assert [total for _, total in rows].count(2) == (1 if choice == "allow_unknown_state" else 2)


@pytest.mark.long
def test_state_moves_in_from_plain_flink_through_an_edit_and_out_again(scene, flink):
    statements = [each for each in totals_script(scene.folder, sums=SUM).split(";\n") if each]
    outside = scene.jar("Statements", *statements, config=CHECKPOINTS)
    scene.client.start(outside)
    commits_more(scene.folder / "sums")
    name = save(scene, sums=SUM)

    scene.client.start(name, restore_path=foreign(scene, scene.client.stop(outside).snapshot.path))
    save(scene, "WHERE n > 0", sums=SUM)
    scene.client.restart(name)
    scene.client.restart(name, version=1)
    save(scene, spec={"config": CHECKPOINTS | {"sloth.operator-uids": "false"}}, sums=SUM)
    scene.client.restart(name)
    scene.client.start(outside, restore_path=scene.client.stop(name).snapshot.path)

    finish(scene, outside)
    assert_sums_went_on(scene.folder / "sums")


def foreign(scene, path):
    """A copy that Sloth knows nothing of."""
    return f"file://{shutil.copytree(path.removeprefix('file:'), scene.folder / 'their-savepoint')}"


def adopt(scene, flink, toolchain, **spec):
    """A job that sums without Sloth, under a spec that is said to describe it."""
    statements = [each for each in totals_script(scene.folder, sums=SUM).split(";\n") if each]
    options = CHECKPOINTS | {"execution.checkpointing.dir": f"file://{scene.folder}/their-checkpoints"}
    with httpx.Client(base_url=flink.url, timeout=120) as api:
        upload = api.post("/jars/upload", files={"jarfile": ("jobs.jar", jobs_jar(toolchain).read_bytes())})
        jar = upload.json()["filename"].rpartition("/")[2]
        body = {"entryClass": "Statements", "programArgsList": statements, "flinkConfiguration": options}
        flink_job_id = api.post(f"/jars/{jar}/run", json=body).json()["jobid"]
        api.delete(f"/jars/{jar}")
    commits_more(scene.folder / "sums")
    scene.client.adopt(name := save(scene, **spec), flink_job_id=flink_job_id)
    return name


@pytest.mark.long
def test_state_is_not_dropped_unlisted_if_an_adopted_jobs_spec_was_wrong(scene, flink, toolchain):
    name = adopt(scene, flink, toolchain, peaks=MAX, sums=SUM)
    scene.client.stop(name)
    save(scene, sums=SUM)

    error = scene.client.start(name, allow_dropped_state=True, check=False).error

    assert (error.code, "has no state for" in error.detail) == ("state_incompatible", True)


@pytest.mark.long
def test_an_adopted_job_keeps_its_state_through_an_edit_and_another_parallelism(scene, flink, toolchain):
    name = adopt(scene, flink, toolchain, sums=SUM)

    save(scene, sums=MAX)
    assert scene.client.restart(name, check=False).error.code == "state_incompatible"
    save(scene, spec={"parallelism": 2}, peaks=MAX, sums=SUM)
    scene.client.restart(name)

    finish(scene, name)
    assert_sums_went_on(scene.folder / "sums")


@pytest.mark.long
def test_a_jobmanager_that_prunes_partitions_keeps_state_through_new_filters(scene):
    """The Server sees neither the partitions nor the plan that runs. Flink would refuse state that nothing claims."""
    for day in ("mon", "tue"):
        (partition := scene.folder / "sales" / f"dt={day}").mkdir(parents=True)
        (partition / "rows.csv").write_text("tea,north,1\nrye,south,2\n")

    def save(where, having=""):
        sql = f"""CREATE TABLE sales (item STRING, shop STRING, qty INT, dt STRING) PARTITIONED BY (dt) WITH (
            'connector' = 'filesystem', 'path' = 'file://{scene.folder}/sales', 'format' = 'csv',
            'source.monitor-interval' = '1s');
          CREATE TABLE totals (item STRING, shop STRING, n INT) WITH ('connector' = 'blackhole');
          INSERT INTO totals SELECT item, shop, SUM(qty) FROM sales WHERE {where} GROUP BY item, shop {having}"""
        return scene.save("sales", sql=sql, config=CHECKPOINTS)

    scene.client.start(name := save("dt = 'mon'"))
    save("dt >= 'mon' AND qty > 0")
    assert scene.client.restart(name).upgrade_plan.verdict == "keeps_state"
    save("dt >= 'mon' AND qty > 0", "HAVING shop = 'north'")
    assert scene.client.restart(name).upgrade_plan.verdict == "keeps_state"
    scene.client.restart(name, allow_dropped_state=True)


@pytest.mark.long
def test_another_flink_alone_goes_ahead(scene, flink_1_20, toolchain):
    home, java = toolchain.flink_home(flink_1_20.version), toolchain.java_home()
    scene.client.save_flink_version(flink_1_20.version, home=str(home), java_home=str(java))
    scene.stack.register("older", flink_1_20)
    name = start(scene, spec={"cluster": "older"})
    save(scene, sums=SUM)

    plan = scene.client.upgrade_plan(name)
    assert (plan.verdict, plan.needs_acceptance, set(fates(plan).values())) == ("unknown", False, {"kept"})
    scene.client.restart(name)

    finish(scene, name)
    assert_sums_went_on(scene.folder / "sums")


def test_a_script_that_is_not_saved_has_a_plan_too_and_a_replay_needs_kafka(scene):
    name, client = save(scene, sums=SUM), scene.client

    plan = client.upgrade_plan_for_sql(name, totals_script(scene.folder, peaks=MAX))
    assert (plan.verdict, plan.version, set(fates(plan).values())) == ("keeps_state", None, {"new"})
    with pytest.raises(ApiError, match="Line 1, column 1"):
        client.upgrade_plan_for_sql(name, "SELEC 1")
    assert "reads none" in client.start(name, from_time="1h", check=False).error.detail
    with pytest.raises(ApiError, match="between 1970 and now"):
        client.start(name, from_time="2999-01-01T00:00Z")
