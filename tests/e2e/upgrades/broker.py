"""Feeds the sources and reads the sinks with Kafka's own client, so that no result rests on Sloth's word."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from tests.e2e.upgrades.events import PARTITIONS, events
from tests.support.edits.scripts import Sink
from tests.support.waiting import wait_for

_TIMEOUT_S = 120


def _text(row):
    return json.dumps(row, sort_keys=True)


def added(*tables):
    """Unlike `+`, it keeps a negative count, which is the retraction of a row that was never written."""
    total = Counter()
    for table in tables:
        total.update(table)
    return {row: count for row, count in total.items() if count}


class Broker:
    """Threads may share one."""

    def __init__(self, address):
        self.address = address
        self._options = {"bootstrap.servers": address}
        self._admin = AdminClient(self._options)

    def create_inputs(self, places, sources):
        self.create([f"{places.inputs}-{source}" for source in sources], PARTITIONS)

    def create_outputs(self, places, inserts):
        self.create({_topic(places, insert) for insert in inserts if insert.sink is not Sink.FILES}, 1)

    def create(self, topics, partitions):
        if topics:
            for created in self._admin.create_topics(
                [NewTopic(topic, partitions) for topic in topics]
            ).values():
                created.result(_TIMEOUT_S)
            self._ends([(topic, n) for topic in topics for n in range(partitions)])

    def feed(self, places, sources, span):
        # Idempotence keeps the order, and writes no row twice, if a request has to be repeated.
        producer, errors = Producer(self._options | {"enable.idempotence": True}), []
        for source in sources:
            for event in events(source, span):
                producer.produce(
                    f"{places.inputs}-{source}",
                    json.dumps(event.value),
                    event.key and json.dumps(event.key),
                    event.partition,
                    on_delivery=lambda error, _: errors.append(error),
                )
        assert (producer.flush(_TIMEOUT_S), list(filter(None, errors))) == (0, [])

    def input_ends(self, places, sources):
        return self._ends([(f"{places.inputs}-{source}", n) for source in sources for n in range(PARTITIONS)])

    def checkpointed(self, places, ends):
        """Flink commits offsets when a checkpoint is complete, and by then the sinks have all that came before."""
        asked = ConsumerGroupTopicPartitions(places.outputs, [TopicPartition(*each) for each in ends])
        (answer,) = self._admin.list_consumer_group_offsets([asked]).values()
        try:
            committed = answer.result(_TIMEOUT_S).topic_partitions
        except KafkaException as error:
            # A new broker makes its topic of offsets when it is first asked.
            if "COORDINATOR" in error.args[0].name():
                return False
            raise
        return all(max(each.offset, 0) == ends[each.topic, each.partition] for each in committed)

    def _ends(self, partitions, isolation=IsolationLevel.READ_UNCOMMITTED):
        def answered():
            asked = {TopicPartition(*each): OffsetSpec.latest() for each in partitions}
            answers = self._admin.list_offsets(asked, isolation_level=isolation)
            try:
                return {
                    (at.topic, at.partition): end.result(_TIMEOUT_S).offset for at, end in answers.items()
                }
            except KafkaException:
                # A new topic has no leader for a moment, and the client remembers that until it asks again.
                for topic in {topic for topic, _ in partitions}:
                    self._admin.list_topics(topic, _TIMEOUT_S)
                return None

        return wait_for(answered, _TIMEOUT_S, f"the end offsets of {partitions}")

    def end(self, places, insert, isolation=IsolationLevel.READ_UNCOMMITTED):
        (offset,) = self._ends([(_topic(places, insert), 0)], isolation).values()
        return offset

    def rows(self, places, insert, since=0, until=None):
        """How many times each row is in the sink's table, counting committed changes between those offsets."""
        if insert.sink is Sink.FILES:
            files = Path(places.folder, _topic(places, insert)).glob("part-*")
            return added(_text(json.loads(line)) for file in files for line in file.read_text().splitlines())
        messages = [
            message
            for message in self._committed(places, insert)
            if since <= message.offset() and (until is None or message.offset() < until)
        ]
        if insert.sink is Sink.UPSERT:
            latest = {message.key(): message.value() for message in messages}
            return added(_text(json.loads(value)) for value in latest.values() if value)
        changes = [json.loads(message.value()) for message in messages]
        return added(
            *({_text(one["after"] or one["before"]): {"c": 1, "d": -1}[one["op"]]} for one in changes)
        )

    def _committed(self, places, insert):
        topic, messages = _topic(places, insert), []
        wait_for(
            lambda: self.end(places, insert, IsolationLevel.READ_COMMITTED) == self.end(places, insert),
            _TIMEOUT_S,
            f"the transactions in {topic} to end",
        )
        options = {"group.id": "outside", "enable.auto.commit": False, "enable.partition.eof": True}
        options |= {"isolation.level": "read_committed", "fetch.wait.max.ms": 10}
        with closing(Consumer(self._options | options)) as consumer:
            consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
            while (message := consumer.poll(_TIMEOUT_S)) is not None and not message.error():
                messages.append(message)
            assert message is not None, f"{topic} could not be read to its end."
            assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
        return messages


def _topic(places, insert):
    return f"{places.outputs}-{insert.name}"
