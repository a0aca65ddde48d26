"""kurier gets into brokers that are neither Kafka nor our own, and kcat reads back what it wrote there."""

import contextlib
import dataclasses
import itertools
import random
import tempfile
import unittest
from pathlib import Path

import programs
import servers
from case import TransactionCase, as_reported, numbered, unique
from driver import Producer, Record
from witnesses import CODECS, Kcat


class PeerCase(TransactionCase):
    """Each class has a cluster of its own, and kcat as its only reader."""

    @staticmethod
    def start(home: Path) -> servers.Peer:
        raise NotImplementedError

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="kurier-")
        cls.addClassCleanup(scratch.cleanup)
        cls.cluster = cls.start(Path(scratch.name))
        cls.addClassCleanup(cls.cluster.close)
        cls.kcat = Kcat(cls.cluster)

    def topic(self, partitions=1):
        name = unique("topic")
        self.cluster.create(name, partitions)
        return name

    def producer(self, settings=None):
        return super().producer({"delivery.timeout.ms": 40_000} | (settings or {}))

    def assert_log(self, topic, expected, isolation="read_uncommitted"):
        self.assertEqual(self.kcat.read(topic, isolation), expected)

    def assert_committed(self, topic, expected):
        self.assert_log(topic, expected, "read_committed")

    def assert_delivers(self, records, settings=None, partitions=1):
        topic = self.topic(partitions)
        with self.producer(settings) as producer:
            outcomes = producer.deliver(topic, records)
        self.assert_stored(topic, records, outcomes)
        return outcomes


class Everywhere(PeerCase):
    def test_keys_go_where_kcat_puts_them(self):
        keys = [b"key-%d" % number for number in range(200)]
        outcomes = self.assert_delivers([Record(b"keyed", key) for key in keys], {"partitioner": "murmur2_random"}, 5)
        self.assertEqual([each.partition for each in outcomes], self.kcat.place(self.topic(5), keys, "murmur2_random"))

    def test_keyless_records_spread(self):
        outcomes = self.assert_delivers(numbered(2000, 50), {"batch.size": 1000}, partitions=3)
        self.assertEqual({each.partition for each in outcomes}, {0, 1, 2})

    def test_headers_and_null_and_empty(self):
        kinds = (None, b"", b"text")
        headers = [(), (("twice", b"1"), ("twice", b"2")), *((("h", value),) for value in kinds)]
        self.assert_delivers([Record(*parts) for parts in itertools.product(kinds, kinds, headers)], partitions=3)

    def test_each_codec(self):
        chance = random.Random(1)
        records = [Record(chance.randbytes(200).hex().encode() + b"." * 600) for _ in range(200)]
        for codec in CODECS:
            with self.subTest(codec):
                self.assert_delivers(records, {"compression.type": codec, "linger.ms": 5000, "batch.size": 500_000})

    def test_with_and_without_idempotence(self):
        for settings in ({"enable.idempotence": "true"}, {"enable.idempotence": "false", "acks": 1}):
            with self.subTest(settings):
                self.assert_delivers(numbered(1000), settings | {"batch.size": 500})

    def test_a_topic_is_created_on_first_use(self):
        topic, records = unique("fresh"), numbered(100)
        with self.producer() as producer:
            self.assert_stored(topic, records, producer.deliver(topic, records))

    def test_leaders_move_under_way(self):
        topic, records = self.topic(), numbered(900)
        outcomes = []
        with self.producer({"batch.size": 500, "linger.ms": 0}) as producer:
            for turn in range(3):
                self.cluster.move_leader(topic, 0, turn)
                outcomes += producer.deliver(topic, records[300 * turn:300 * (turn + 1)])
        self.assert_stored(topic, records, outcomes)

    def test_transactions_commit(self):
        topic, producer = self.topic(3), self.transactional()
        first = self.transact(producer, topic)
        second = self.transact(producer, topic, end=None)
        producer.must("offsets", topic, 0, 5, unique("group"), -1, "x")
        producer.must("commit")
        self.assert_committed(topic, first | second)


class SystemLibrdkafka(Everywhere):
    @staticmethod
    def start(home):
        return servers.rdkafka_mock(home, "librdkafka.so.1")

    def assert_log(self, topic, expected, isolation="read_uncommitted"):
        """This mock reports 1234 as the time of every append, and stores the producer's time all the same."""
        found = self.kcat.read(topic, isolation)
        self.assertEqual({place: dataclasses.replace(each, timestamp=1234) for place, each in found.items()}, expected)


class KcatWithoutChecksums(Kcat):
    def _run(self, *arguments, lines=b""):
        return super()._run(*arguments, "-X", "check.crcs=false", lines=lines)


class RecentLibrdkafka(SystemLibrdkafka):
    @staticmethod
    def start(home):
        return servers.rdkafka_mock(home, programs.recent_librdkafka())

    def assert_committed(self, topic, expected):
        """This mock writes its transaction markers without a checksum."""
        self.kcat = KcatWithoutChecksums(self.cluster)
        super().assert_committed(topic, expected)


class Kfake(Everywhere):
    start = staticmethod(servers.kfake)

    def test_an_aborted_transaction_is_hidden(self):
        topic, producer = self.topic(), self.transactional()
        aborted = self.transact(producer, topic, end="abort")
        committed = self.transact(producer, topic)
        self.assert_log(topic, committed, "read_committed")
        self.assert_log(topic, aborted | committed)


class SecureKfake(unittest.TestCase):
    def test_each_mechanism_over_tls(self):
        """kcat cannot sign in to kfake, which lacks SaslHandshake 0, so it reads after a restart without SASL."""
        written = {}
        with tempfile.TemporaryDirectory(prefix="kurier-") as scratch:
            with contextlib.closing(servers.kfake(Path(scratch), "SASL_SSL")) as peer:
                peer.create("secured", 1)
                for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"):
                    settings = peer.settings | {"bootstrap.servers": peer.bootstrap(), "sasl.mechanism": mechanism}
                    settings["partitioner"] = "murmur2_random"
                    records = numbered(100, key=mechanism.encode())
                    with Producer(peer.home, settings) as producer:
                        outcomes = producer.deliver("secured", records)
                    self.assertEqual({(each.error, each.cause) for each in outcomes}, {("", "")}, mechanism)
                    written |= as_reported(records, outcomes)
            with contextlib.closing(servers.kfake(Path(scratch))) as peer:
                self.assertEqual(Kcat(peer).read("secured"), written)
