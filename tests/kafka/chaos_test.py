"""Three real brokers that fail. The command beside this file, chaos, runs the class Long."""

import itertools
import os
import random
import signal
import struct
from typing import Any

from case import KafkaCase, TransactionCase, unique
from driver import Record
from storm import Load, Storm, wait_for_replicas
from witnesses import segment, wait_until

THREE_BROKERS: dict[str, Any] = KafkaCase.options | {"brokers": 3}


class StormCase(KafkaCase):
    options = THREE_BROKERS

    def weather(self, protocol, faults, records=0, round_size=100, seed=1):
        print(f"\ntransactions v{protocol}, seed {seed}")
        self.java.use_transaction_protocol(protocol)
        with Storm.raging(self.java, unique("storm"), round_size, seed) as storm:
            for done, fault in enumerate(faults, 1):
                storm.strike(fault)
                while sum(load.progress()["succeeded"] for load in storm.loads.values()) < records * done / len(faults):
                    storm.wait_for_flow()
        reports = {temper: load.audit() for temper, load in storm.loads.items()}
        for temper, report in reports.items():
            print(temper, report, flush=True)
        for temper, report in reports.items():
            self.assertEqual((report["violations"], report["losses"]), ({}, 0), temper)
            self.assertGreater(report["retries"], 0, temper)
        self.assertEqual(reports["patient"]["written"], reports["patient"]["sent"])
        self.assertLess(reports["impatient"]["written"], reports["impatient"]["sent"])
        self.assertGreater(reports["transactional"]["aborted"], 0)


class Short(StormCase):
    def test_v2(self):
        self.weather(2, ["cut", "kill", "freeze_two"])

    def test_v1(self):
        self.weather(1, ["cut", "freeze", "freeze_two"])


class Long(StormCase):
    java_heap = "2g"

    def test_both_protocols(self):
        records, faults, seed = (int(os.environ[f"KURIER_CHAOS_{name}"]) for name in ("RECORDS", "FAULTS", "SEED"))
        for protocol in (2, 1):
            kinds = list(itertools.islice(itertools.cycle(Storm.FAULTS), max(-(-faults // 2), len(Storm.FAULTS))))
            random.Random(seed + protocol).shuffle(kinds)
            self.weather(protocol, kinds, records / 2, round_size=1000, seed=seed + protocol)


class Coordinator(TransactionCase):
    options = THREE_BROKERS

    def test_killed_during_a_commit(self):
        """It has passed its decision to one follower, and cannot answer because the other is frozen."""
        for protocol in (2, 1):
            self.java.use_transaction_protocol(protocol)
            name, topic = unique("id"), self.topic(6)
            producer = self.transactional({"transactional.id": name, "transaction.timeout.ms": 600_000})
            committed = self.transact(producer, topic, end=None)
            coordinator = self.java.ask("coordinator", name)
            quick, slow = set(self.cluster.nodes()) - {coordinator}
            wait_for_replicas(self.cluster, {coordinator, quick, slow})
            with self.cluster.frozen(slow):
                grown = self.growth_of(segment(self.cluster, "__transaction_state", 0, quick))
                producer.start("commit", timeout_ms=300_000)
                wait_until(grown, "the decision is copied")
                self.cluster.signal(coordinator, signal.SIGKILL)
            self.assertEqual(producer.result().error, "")
            self.cluster.start(coordinator)
            wait_for_replicas(self.cluster, {coordinator, quick, slow})
            self.transact(producer, topic, end="abort")
            self.assert_committed(topic, committed | self.transact(producer, topic))

    @staticmethod
    def growth_of(file):
        before = file.stat().st_size
        return lambda: file.stat().st_size > before


class Audit(KafkaCase):
    """The audit finds each kind of lie, in a ledger that was true."""

    options = THREE_BROKERS
    ENTRY = struct.Struct("=ihhq")  # Number, fate, partition and offset, as in flood.hpp.
    NOT_WRITTEN, WRITTEN, COMMITTED, ABORTED = 1, 3, 5, 6

    def test_lies(self):
        topic = self.topic(2)
        with self.producer({"transactional.id": unique("id")}) as producer:
            load = Load(self.java, producer, topic, round_size=4)
            wait_until(lambda: load.progress()["succeeded"] >= 7 * 4, "a transaction has been aborted")
            load.finish()
        self.assertEqual(load.audit()["violations"], {})

        true = list(self.ENTRY.iter_unpack(load.ledger.read_bytes()))
        (number, _, partition, offset), *rest = true
        flipped = {self.COMMITTED: self.ABORTED, self.ABORTED: self.COMMITTED}
        for lies, rules in (
            (rest, {"never reported"}),
            ([true[0], *true], {"reported twice"}),
            (true[::-1], {"reported out of order"}),
            ([(number, self.WRITTEN, partition, offset + 1), *rest], {"not at its reported offset"}),
            ([(number, self.NOT_WRITTEN, partition, -1), *rest], {"stored though reported absent"}),
            ([(each, flipped.get(fate, fate), *place) for each, fate, *place in true],
             {"aborted transaction visible", "committed transaction invisible"}),
        ):
            with self.subTest(rules):
                load.ledger.write_bytes(b"".join(self.ENTRY.pack(*entry) for entry in lies))
                self.assertEqual(set(load.audit()["violations"]), rules)

        load.ledger.write_bytes(b"".join(self.ENTRY.pack(*entry) for entry in true))
        with self.producer() as producer:
            producer.deliver(topic, [Record(b"0", partition=next(place for each, _, place, _ in true if each == 0))])
        self.assertEqual(set(load.audit()["violations"]), {"stored twice", "transaction torn"})
        load.topic = self.topic(2)
        self.assertEqual(set(load.audit()["violations"]), {"lost", "committed transaction invisible"})
