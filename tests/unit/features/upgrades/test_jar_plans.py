"""What is said of a JAR job's upgrade, and what is left unsaid."""

import pytest

from sloth.features.inspection.logic.facts import JarOperators
from sloth.features.inspection.logic.items import Subject
from sloth.features.inspection.logic.runner import judge
from sloth.features.upgrades.logic.jars import JarVersion, plan_jar_upgrade
from sloth.jobs.spec.job import Definition, Pins
from sloth.jobs.spec.size import Size, size_of
from sloth.kernel_client.state_messages import RecordedOperator, RunOperators

SOURCE = RecordedOperator(id="a" * 32, name="Source: orders", uid="orders", has_state=True)
FILTER = RecordedOperator(id="b" * 32, name="Filter", has_state=False)
TOTALS = RecordedOperator(id="c" * 32, name="Map", function="Total", has_state=True)
FILES = {"a.jar": "1", "copy.jar": "1", "b.jar": "2"}


def version(flink="2.2.1", files=FILES, pinned=(), size=None, **fields):
    spec = Definition(**{"jar": {"file": "a.jar"}} | fields)
    return JarVersion(1, spec, Pins(flink=flink, files=files, variables=dict(pinned)), size_of(spec, size))


def run(*operators, **fields):
    return RunOperators(job_id="0" * 32, operators=list(operators), **fields)


@pytest.mark.parametrize(
    "new",
    [
        version(),
        version(jar={"file": "copy.jar"}),
        version(resources={"taskmanager_memory": "8g"}),
        version(config={"execution.checkpointing.interval": "1s", "restart-strategy.type": "none"}),
    ],
)
def test_the_same_program_keeps_its_state_and_is_still_warned(new):
    plan = plan_jar_upgrade(version(), new, run(SOURCE, FILTER, TOTALS))

    assert (plan.verdict, [each.state for each in plan.operators]) == ("keeps_state", ["kept", "kept"])
    [warning] = plan.warnings
    assert '"Map" (Total, no uid)' in warning
    assert f'setUidHash("{TOTALS.id}")' in warning


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (version(files={"a.jar": "9"}), "another jar"),
        (version(jar={"file": "a.jar", "main_class": "B"}), "another main class"),
        (version(jar={"file": "a.jar", "args": ["1"]}, flink="2.3.0"), "other arguments and another Flink"),
        (version(pinned={"topic": "b"}), "other variables"),
        (version(libraries=["b.jar"]), "other libraries"),
        (version(ship_files=["b.jar"]), "other shipped files"),
        (version(config={"pipeline.operator-chaining.enabled": "false"}), "other options"),
        (version(cluster="other"), "another cluster"),
    ],
)
def test_whatever_main_can_see_makes_it_unknown_and_needs_no_acceptance(new, words):
    plan = plan_jar_upgrade(version(), new, run(SOURCE))

    assert (plan.verdict, plan.needs_acceptance, plan.operators) == ("unknown", False, [])
    assert words in plan.summary


@pytest.mark.parametrize(
    ("new", "recorded", "verdict"),
    [
        (version(parallelism=128), run(SOURCE, FILTER), "keeps_state"),
        (version(parallelism=129), run(SOURCE), "unknown"),
        (version(parallelism=5), run(SOURCE.model_copy(update={"max_parallelism": 4})), "unknown"),
        (version(parallelism=2), run(SOURCE, TOTALS), "unknown"),
        (version(size=Size(2, "2g")), run(SOURCE, TOTALS), "unknown"),
        (version(parallelism=2), run(SOURCE, FILTER, is_unaligned=True), "unknown"),
        (version(parallelism=2), None, "unknown"),
    ],
)
def test_another_parallelism_keeps_state_only_where_no_id_can_move(new, recorded, verdict):
    assert plan_jar_upgrade(version(), new, recorded).verdict == verdict


def test_a_run_without_a_record_is_not_passed_off_as_free_of_warnings():
    assert "are not known" in plan_jar_upgrade(version(), version(), None).summary


def test_an_inspection_lists_only_state_that_has_no_uid():
    assert not judge(JarOperators(Subject("p", "j"), [SOURCE, FILTER])).items
    [item] = judge(JarOperators(Subject("p", "j"), [SOURCE, *[TOTALS] * 7])).items
    assert item.check == "no_uid"
    assert item.finding.summary.endswith('"Map" (Total, no uid) and 2 more.')
