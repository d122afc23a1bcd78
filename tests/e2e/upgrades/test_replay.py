"""`from_time` starts a script's Kafka sources at a time, with empty state."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Producer

from tests.support.running_totals import CHECKPOINTS, figures
from tests.support.scene import NO_CHECKPOINTS, NO_RESTARTS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.long

START = datetime(2026, 1, 1, tzinfo=UTC)
_SCRIPT = """
CREATE TABLE numbers (n INT, seen AS PROCTIME()) WITH (
  'connector' = 'kafka', 'topic' = '{topic}', 'properties.bootstrap.servers' = '{broker}', 'format' = 'json',
  'scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:0');
CREATE TABLE sums (n INT, total INT) WITH (
  'connector' = 'filesystem', 'path' = 'file://{folder}', 'format' = 'csv', 'sink.rolling-policy.file-size' = '1b');
INSERT INTO sums SELECT n, SUM(n) OVER (ORDER BY seen) FROM numbers;
"""


class Numbers:
    """The number n is written n minutes after the start."""

    def __init__(self, scene, broker):
        self.topic, self.folder = uuid.uuid4().hex, scene.folder / uuid.uuid4().hex
        self.script = _SCRIPT.format(topic=self.topic, broker=broker.address, folder=self.folder)
        broker.create([self.topic], partitions=1)
        self._producer = Producer({"bootstrap.servers": broker.address})

    def write(self, *numbers):
        for n in numbers:
            at_ms = int((START + timedelta(minutes=n)).timestamp() * 1000)
            self._producer.produce(self.topic, json.dumps({"n": n}), timestamp=at_ms)
        assert self._producer.flush(60) == 0

    def rows(self, count):
        return wait_for(lambda: len(rows := figures(self.folder)) >= count and rows, 120, f"{count} rows")


def test_a_restart_replays_from_the_time_and_later_ones_go_on_from_their_snapshot(scene, broker, cluster):
    numbers, client, time = Numbers(scene, broker), scene.client, START + timedelta(minutes=3)
    numbers.write(1, 2, 3, 4)
    name = scene.save(sql=numbers.script, cluster=cluster, config=CHECKPOINTS)
    client.start(name)
    first = numbers.rows(4)

    assert client.restart(name, from_time=time).version == 1
    assert (scene.job(name).run.from_time, scene.job(name).run.restored_from) == (time, None)
    assert numbers.rows(6) == sorted([*first, (3, 3), (4, 7)])

    client.restart(name)
    numbers.write(5)
    assert numbers.rows(7) == sorted([*first, (3, 3), (4, 7), (5, 12)])
    client.stop(name)


def test_a_replay_that_fails_before_its_first_checkpoint_is_recovered_from_the_same_time(
    scene, broker, cluster
):
    numbers, time = Numbers(scene, broker), START + timedelta(minutes=3)
    numbers.write(1, 2)
    name = scene.save(sql=numbers.script, cluster=cluster, config=NO_CHECKPOINTS | NO_RESTARTS)
    numbers.folder.touch()
    scene.client.start(name, from_time=time)
    run = scene.job(name).run

    numbers.write(3, 4)
    scene.until(name, lambda job: job.recovery_attempts)
    numbers.folder.unlink()

    assert scene.recovered(name, run).run.from_time == time
    # Flink 2 writes CSV to one file until a checkpoint. Both rows were in the topic, so they come in one fetch.
    wait_for(lambda: list(numbers.folder.glob(".part-*")), 120, "the rows to be written")
    scene.client.stop(name)
    assert figures(numbers.folder) == [(3, 3), (4, 7)]
