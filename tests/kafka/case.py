"""The base of the tests on real Kafka. Classes that follow each other and want the same cluster share it."""

import atexit
import contextlib
import dataclasses
import itertools
import signal
import tempfile
import unittest
from pathlib import Path
from typing import Any, ClassVar

import kafka
from driver import Outcome, Producer, Record
from witnesses import Java, Kcat, Log

_running = contextlib.ExitStack()
atexit.register(_running.close)
signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that brokers are stopped after a timeout too.

_serial = itertools.count()


def unique(prefix: str) -> str:
    return f"{prefix}-{next(_serial)}"


def numbered(count: int, size: int = 0, **fields: Any) -> list[Record]:
    return [Record(str(number).encode().ljust(size), **fields) for number in range(count)]


def as_reported(records: list[Record], outcomes: list[Outcome]) -> Log:
    """The log that the producer says these records have made."""
    return {(told.partition, told.offset): dataclasses.replace(sent, partition=told.partition, timestamp=told.timestamp)
            for sent, told in zip(records, outcomes, strict=True) if not told.error}


class KafkaCase(unittest.TestCase):
    kind: ClassVar[type[kafka.Cluster]] = kafka.Cluster
    options: ClassVar[dict[str, Any]] = {
        "settings": {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 200}}
    java_heap = "256m"

    started: ClassVar[object] = None
    cluster: ClassVar[Any]
    java: ClassVar[Java]
    kcat: ClassVar[Kcat]

    @classmethod
    def setUpClass(cls):
        if KafkaCase.started == (cls.kind, cls.options):
            return
        KafkaCase.started = None
        _running.close()
        scratch = Path(_running.enter_context(tempfile.TemporaryDirectory(prefix="kurier-")))
        KafkaCase.cluster = cls.kind.up(scratch / "kafka", **cls.options)
        _running.callback(cls.cluster.down)
        KafkaCase.java = _running.enter_context(contextlib.closing(Java(cls.cluster, cls.java_heap)))
        KafkaCase.kcat = Kcat(cls.cluster)
        KafkaCase.started = (cls.kind, cls.options)

    def topic(self, partitions: int = 1, settings: dict[str, object] | None = None) -> str:
        name = unique("topic")
        self.java.create(name, partitions, settings)
        return name

    def producer(self, settings: dict[str, Any] | None = None) -> Producer:
        return Producer(self.cluster.home, {"bootstrap.servers": self.cluster.bootstrap()} | (settings or {}))

    def assert_log(self, topic: str, expected: Log, isolation: str = "read_uncommitted") -> None:
        for reader in (self.java, self.kcat):
            found = reader.read(topic, isolation)
            for place in sorted(expected.keys() | found.keys()):
                self.assertEqual(found.get(place), expected.get(place), f"at {place}, for {type(reader).__name__}")

    def assert_stored(self, topic: str, records: list[Record], outcomes: list[Outcome],
                      failing: frozenset[int] | set[int] = frozenset()) -> None:
        """The topic holds all but the records whose indexes are `failing`: as sent, in order, and where reported."""
        self.assertEqual({index for index, outcome in enumerate(outcomes) if outcome.error}, failing,
                         {(outcome.error, outcome.cause) for outcome in outcomes})
        ends: dict[int, int] = {}
        for sent, told in zip(records, outcomes, strict=True):
            self.assertEqual(told.persistence, "not_written" if told.error else "written")
            if not told.error:
                self.assertEqual((told.callbacks, told.offset), (1, ends.get(told.partition, 0)))
                self.assertIn(sent.partition, (-1, told.partition))
                ends[told.partition] = told.offset + 1
        self.assert_log(topic, as_reported(records, outcomes))


class TransactionCase(KafkaCase):
    def transactional(self, settings=None):
        """A producer that has claimed its id. It is closed when the test ends."""
        producer = self.producer({"transactional.id": unique("id")} | (settings or {}))
        self.addCleanup(producer.__exit__, None)
        producer.must("init")
        return producer

    def transact(self, producer, topic, end="commit", count=10):
        """Writes records in a new transaction, and ends it unless `end` is None."""
        producer.must("begin")
        records = numbered(count, key=unique("key").encode())
        outcomes = producer.deliver(topic, records)
        self.assertEqual({(outcome.error, outcome.cause) for outcome in outcomes}, {("", "")})
        if end:
            producer.must(end)
        return as_reported(records, outcomes)

    def assert_committed(self, topic, expected):
        self.assertTrue(self.java.read(topic, "read_committed") == expected)  # Java waits for the markers.
        self.assert_log(topic, expected, "read_committed")

    def assert_result(self, result, error, remedy):
        self.assertRegex(result.error, error, result)
        self.assertEqual(result.remedy, remedy, result)
