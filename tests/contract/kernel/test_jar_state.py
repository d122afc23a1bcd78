"""What the runner records of a jar's operators, and says of their state, on real session clusters."""

import os
import re
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from sloth.base.errors import Code, Refused
from sloth.features.upgrades.logic.jars import label, without_uid
from sloth.kernel_client.messages import Prepare, RestoreFrom, Runtime
from sloth.kernel_client.state_messages import FindOperatorIds, ReadOperators
from tests.contract.kernel.runs import get, jar, prepare, started
from tests.support.jars import tally_jar
from tests.support.waiting import wait_for

pytestmark = pytest.mark.services
A_HASH = re.compile("[0-9a-f]{32}")


@pytest.fixture(
    scope="module",
    params=["flink_1_20", *(pytest.param(name, marks=pytest.mark.long) for name in ("flink", "flink_2_3"))],
)
def cluster(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def kernel(pool, cluster):
    with pool.lease(Runtime(flink_version=cluster.version), 300) as kernel:
        yield kernel


@dataclass
class Run:
    folder: Path
    call: Prepare

    def recorded(self, kernel):
        return kernel.call(
            ReadOperators(path=f"file://{self.folder}", flink_job_id=self.call.flink_job_id)
        ).run


@pytest.fixture(scope="module")
def tally(toolchain, cluster, tmp_path_factory):
    def run(*options):
        folder = tmp_path_factory.mktemp("a job") / "run"
        fixed = {"execution.checkpointing.dir": f"file://{folder}/checkpoints"}
        program = jar(tally_jar(toolchain, cluster.version), None, *options)
        config = {"execution.checkpointing.interval": "1h"}
        return Run(folder, prepare(program, cluster.url, config=config, fixed_config=fixed))

    return run


def stopped(kernel, run, restore=None):
    with started(kernel, run.call, restore) as job:
        assert job.settle() == "RUNNING", job.failure()
        # Keyed state is there only once a record has come.
        wait_for(lambda: all(v["metrics"]["read-records"] for v in get(job.url)["vertices"][1:3]), 60)
        return job.stop(run.folder / "savepoints" / "stop-1")


@pytest.fixture(scope="module")
def first(kernel, tally):
    run = tally()
    return run, stopped(kernel, run)


def refusal_of(kernel, run, savepoint):
    with pytest.raises(Refused) as refusal, started(kernel, run.call, RestoreFrom(path=savepoint)):
        pass
    assert refusal.value.code is Code.STATE_MISMATCH
    assert refusal.value.detail.endswith("or go back to the older version.")
    return refusal.value.detail


def test_the_recorded_ids_are_those_in_the_savepoint(kernel, first):
    run, savepoint = first
    operators = run.recorded(kernel).operators
    ids = [each.id for each in operators]

    for path in (savepoint, f"{savepoint}/_metadata"):
        assert kernel.call(FindOperatorIds(path=path, ids=[uuid.uuid4().hex, *ids])).names == ids
    assert [label(each) for each in operators if each.has_state] == [
        '"Source: orders" (uid "orders")',
        '"Map" (Tally$Total, no uid)',
    ]


def test_state_without_an_operator_is_refused_by_name_and_recorded_once_it_may_be_dropped(
    kernel, tally, first
):
    _, savepoint = first

    detail = refusal_of(kernel, tally("uid"), savepoint)
    assert 'state for "Map" (Tally$Total, no uid), which' in detail
    assert not A_HASH.search(detail)

    dropping = tally("uid")
    with started(kernel, dropping.call, RestoreFrom(path=savepoint, allow_dropped_state=True)) as job:
        assert job.settle() == "RUNNING"
    assert [label(each) for each in dropping.recorded(kernel).dropped] == ['"Map" (Tally$Total, no uid)']


@pytest.mark.long
def test_the_id_in_the_warning_carries_state_over_to_a_uid(kernel, tally, first):
    run, savepoint = first
    [operator] = without_uid(run.recorded(kernel).operators)

    moved = tally(f"was={operator.id}")
    savepoint = stopped(kernel, moved, RestoreFrom(path=savepoint))

    assert not without_uid(moved.recorded(kernel).operators)
    with started(kernel, tally("uid").call, RestoreFrom(path=savepoint)) as job:
        assert job.settle() == "RUNNING"


@pytest.mark.long
def test_windows_broadcasts_and_sql_have_state_and_many_long_names_leave_room_for_the_advice(kernel, tally):
    run = tally("more", "name=两\n😀" + "x" * 300)
    savepoint = stopped(kernel, run)

    ids = [each.id for each in run.recorded(kernel).operators]
    assert kernel.call(FindOperatorIds(path=savepoint, ids=ids)).names == ids
    names = [each.name for each in without_uid(run.recorded(kernel).operators)]
    assert sorted(name[:6] for name in names) == ["GroupA", "hourly", "rules", "两 😀xxx"]
    detail = refusal_of(kernel, tally("uid"), savepoint)
    assert all(name in detail for name in names)


@pytest.mark.long
@pytest.mark.parametrize("content", [None, "{", '{"operators": [null]}'])
def test_a_snapshot_without_a_usable_record_is_described_from_its_metadata(
    kernel, cluster, tally, first, tmp_path, content
):
    copy = shutil.copytree(first[1].removeprefix("file:"), tmp_path / "savepoints/stop-1/savepoint-1")
    if content:
        (tmp_path / "operators.json").write_text(content)

    detail = refusal_of(kernel, tally("uid"), f"file://{copy}/_metadata")

    unnamed = r"operator [0-9a-f]{32} \(keyed state, parallelism 1, \d+ bytes\)"
    assert re.search(unnamed if cluster.version.startswith("1.") else r'"Map" \(no uid\)', detail)


@pytest.mark.long
def test_a_job_runs_although_its_operators_cannot_be_recorded(kernel, tally):
    run = tally()
    (run.folder / "checkpoints").mkdir(parents=True)
    (run.folder / "operators.json").symlink_to(run.folder / "absent" / "file")

    with started(kernel, run.call) as job:
        assert job.settle() == "RUNNING"
    assert run.recorded(kernel) is None


def test_a_record_that_the_runner_would_not_write_counts_as_none(kernel, first, tmp_path):
    run, file = Run(tmp_path, first[0].call), tmp_path / "operators.json"
    real = (original := first[0].folder / file.name).read_text()
    assert run.recorded(kernel) is None
    for text in (
        real[:-1],
        real.replace(run.call.flink_job_id, "0" * 32),
        real.replace("Map", "M" * 101),
        real.replace("Map", "\\u001b[2J"),
        " " * 2**22 + real,
        "[" * 100_000,
    ):
        file.write_text(text)
        assert run.recorded(kernel) is None
    for make in (os.mkfifo, lambda path: path.symlink_to(original), Path.mkdir):
        file.unlink()
        make(file)
        assert run.recorded(kernel) is None


def test_an_id_is_found_across_two_reads_and_a_missing_snapshot_is_no_empty_answer(kernel, tmp_path):
    wanted = uuid.uuid4()
    call = FindOperatorIds(path=f"file://{tmp_path}", ids=[wanted.hex])
    with pytest.raises(Refused) as refusal:
        kernel.call(call)
    assert refusal.value.code is Code.RESTORE_POINT_MISSING

    for before in (1, 15):
        (tmp_path / "_metadata").write_bytes(bytes(2**20 - before) + wanted.bytes)
        assert kernel.call(call).names == [wanted.hex]
