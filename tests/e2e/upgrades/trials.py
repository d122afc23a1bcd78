"""Runs a job through an edit and records what happened. The tests judge the record."""

import contextlib
import itertools
import threading
import uuid
from dataclasses import dataclass, field

from sloth.api.jobs import Operation
from sloth.api.upgrades import UpgradePlan
from sloth.client.errors import ClientError
from tests.e2e.upgrades.events import FIRST_HALF, SECOND_HALF
from tests.support.edits import Places
from tests.support.edits.scripts import Sink
from tests.support.scene import NO_RESTARTS
from tests.support.waiting import wait_for

# A restart would write rows twice to the sinks that have no transactions, so a failure has to show as one.
_CONFIG = NO_RESTARTS | {"execution.checkpointing.interval": "3s"}
_TIMEOUT_S = 240
# When calls queue, Sloth starts more Kernels, which on two cores only makes the queue longer.
_PLANNING = threading.Semaphore(4)


class Pipeline:
    """A job with topics of its own, for all the scripts that it will run."""

    def __init__(self, scene, broker, cluster, scripts, recovers=False):
        self.scene, self.broker, self.client = scene, broker, scene.client
        self.name = f"j{uuid.uuid4().hex[:10]}"
        self.places = Places(broker.address, f"{self.name}-in", self.name, str(scene.folder))
        self._spec = {"cluster": cluster, "recovery": {"enabled": recovers}}
        self._sources = {source for script in scripts for source in script.sources}
        broker.create_inputs(self.places, self._sources)
        broker.create_outputs(self.places, [insert for script in scripts for insert in script.inserts])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ClientError):
            if self.job.state != "stopped":
                self.client.stop(self.name, mode="force")

    @property
    def job(self):
        return self.scene.job(self.name)

    def save(self, script, config=None, **spec):
        config = _CONFIG | (config or {})
        self.scene.save(self.name, sql=script.text(self.places), config=config, **self._spec, **spec)

    def plan(self, version):
        def answered():
            with _PLANNING:
                answer = self.scene.stack.http.get(path, params={"version": version})
            return None if answer.status_code == 503 else answer  # The Kernel is still starting.

        path = self.scene.path(self.name, "/upgrade-plan")
        answer = wait_for(answered, _TIMEOUT_S, f"the upgrade plan of {self.name}")
        assert answer.is_success, answer.text
        return UpgradePlan.model_validate(answer.json())

    def start(self):
        with _PLANNING:
            return self.client.start(self.name)

    def restart(self, **options):
        with _PLANNING:
            return self.client.restart(self.name, check=False, timeout_s=_TIMEOUT_S, **options)

    def feed(self, span):
        self.broker.feed(self.places, self._sources, span)

    def catch_up(self, script):
        ends, asked = self.broker.input_ends(self.places, script.sources), itertools.count(1)

        def caught_up():
            # Asking Sloth as often as Kafka would take a good part of a core from the jobs.
            if next(asked) % 20 == 0:
                assert (job := self.job).state != "failed", job.reason
            return self.broker.checkpointed(self.places, ends)

        wait_for(caught_up, _TIMEOUT_S, f"{self.name} to take a checkpoint after its last row")

    def rows(self, insert, **offsets):
        return self.broker.rows(self.places, insert, **offsets)


@dataclass
class Trial:
    plan: UpgradePlan
    restart: Operation
    """The one that accepts no loss."""
    old_run_went_on: bool
    accepted: Operation | None = None
    """The restart with `allow_dropped_state`, if the first was refused."""
    rows: dict = field(default_factory=dict)
    """By sink, at the end. Empty if the new script never ran."""
    rows_before: dict = field(default_factory=dict)
    """What the old script wrote."""
    rows_after: dict = field(default_factory=dict)
    """What the new script wrote. Like `rows_before`, only for sinks that hold a changelog."""


def run_trial(scene, broker, cluster, pair):
    with Pipeline(scene, broker, cluster, [pair.old, pair.new]) as pipeline:
        pipeline.feed(FIRST_HALF)
        pipeline.save(pair.old, **pair.old_spec)
        old_run = pipeline.start().run_id
        pipeline.catch_up(pair.old)
        changelogs = [each for each in pair.new.inserts if each.sink in (Sink.CHANGELOG, Sink.TRANSACTIONS)]
        cuts = {insert: broker.end(pipeline.places, insert) for insert in changelogs}

        pipeline.save(pair.new, **pair.new_spec)
        plan, restart = pipeline.plan(version=2), pipeline.restart()
        job = pipeline.job
        trial = Trial(plan, restart, old_run_went_on=(job.state, job.run.id) == ("running", old_run))
        if restart.error and restart.error.code == "state_incompatible":
            trial.accepted = pipeline.restart(allow_dropped_state=True)
        if (trial.accepted or restart).error:
            return trial

        pipeline.feed(SECOND_HALF)
        pipeline.catch_up(pair.new)
        scene.client.stop(pipeline.name)
        trial.rows = {insert.name: pipeline.rows(insert) for insert in pair.new.inserts}
        trial.rows_before = {insert.name: pipeline.rows(insert, until=cut) for insert, cut in cuts.items()}
        trial.rows_after = {insert.name: pipeline.rows(insert, since=cut) for insert, cut in cuts.items()}
        return trial
