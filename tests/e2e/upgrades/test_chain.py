"""State outlives a series of edits, a recovery and a rollback."""

import contextlib
import math
from itertools import pairwise

import pytest

from tests.e2e.upgrades.events import WHOLE
from tests.e2e.upgrades.references import References
from tests.e2e.upgrades.trials import Pipeline
from tests.support.edits import queries as q
from tests.support.edits.scripts import Script, Sink

pytestmark = pytest.mark.long

TOTALS, PEAKS, HOP, JOIN, PATTERN = (
    insert.into(Sink.TRANSACTIONS) for insert in (q.TOTALS, q.PEAKS, q.HOP, q.JOIN, q.PATTERN)
)
FILES = q.COPY.into(Sink.FILES)
RENAMED = TOTALS.edit({"AS total": "AS units"})

ORIGINAL = Script.of(TOTALS, HOP, JOIN, PATTERN)
REORDERED = Script.of(PATTERN, JOIN, HOP, RENAMED)
EXTENDED = Script.of(PEAKS, JOIN, RENAMED, FILES, PATTERN, HOP)


@contextlib.contextmanager
def blocked(folder):
    """A file takes the folder's place, so that a sink fails on its next row."""
    aside = folder.rename(folder.with_suffix(".aside"))
    folder.touch()
    try:
        yield
    finally:
        folder.unlink()
        aside.rename(folder)


def test_rows_are_exact_after_edits_a_recovery_and_a_rollback(pool, scene, broker, cluster):
    reference = References(pool, scene, broker, cluster, [ORIGINAL], WHOLE)
    spans = pairwise([-math.inf, 23, 45, 67, 88, 109, math.inf])

    with Pipeline(scene, broker, cluster, [ORIGINAL, EXTENDED], recovers=True) as pipeline:

        def go_on(script, operation):
            assert not operation.error, operation.model_dump_json(indent=1)
            pipeline.feed(next(spans))
            pipeline.catch_up(script)

        pipeline.save(ORIGINAL)
        go_on(ORIGINAL, pipeline.start())
        pipeline.save(REORDERED)
        go_on(REORDERED, pipeline.restart())
        pipeline.save(EXTENDED, parallelism=2)
        go_on(EXTENDED, pipeline.restart())

        run = pipeline.job.run
        with blocked(scene.folder / f"{pipeline.places.outputs}-{FILES.name}"):
            pipeline.feed(next(spans))
            scene.until(pipeline.name, lambda job: job.state != "running" or job.run.id != run.id)
        assert scene.recovered(pipeline.name, run).run.restored_from
        pipeline.catch_up(EXTENDED)

        plan = pipeline.plan(version=1)
        assert (plan.from_version, plan.verdict) == (3, "loses_state"), plan
        assert {operator.state for operator in plan.operators} == {"kept", "dropped"}, plan
        assert pipeline.restart(version=1).error.code == "state_incompatible"
        go_on(ORIGINAL, pipeline.restart(version=1, allow_dropped_state=True))
        go_on(REORDERED, pipeline.restart(version=2))
        scene.client.stop(pipeline.name)

    for insert in ORIGINAL.inserts:
        assert pipeline.rows(insert) == reference.rows(ORIGINAL, insert), insert.name
