"""Numbered records flow into three brokers while these are killed, frozen and restarted. docs/chaos.md describes it."""

import contextlib
import random
import signal
import time
from collections.abc import Iterator
from typing import Any

import kafka
from driver import Producer
from witnesses import Java, Kcat, wait_until

PARTITIONS = 6
COMMON = {"request.timeout.ms": 2000, "socket.connection.setup.timeout.ms": 2000, "batch.size": 16_384}
TEMPERS: dict[str, dict[str, object]] = {
    "patient": {"delivery.timeout.ms": 900_000, "max.block.ms": 900_000, "compression.type": "lz4"},
    "impatient": {"delivery.timeout.ms": 3000, "max.block.ms": 1, "buffer.memory": 1 << 20},
    "transactional": {"delivery.timeout.ms": 8000, "max.block.ms": 2000, "compression.type": "zstd"},
}


def wait_for_replicas(cluster: kafka.Cluster, nodes: set[int]) -> None:
    """Until each of these brokers says that they, and no others, are in sync for every partition."""
    for node in nodes:
        wait_until(lambda asked=node: Kcat(cluster, asked).in_sync_sets() == {frozenset(nodes)},  # type: ignore[misc]
                   f"brokers {nodes} are in sync", 300)


class Load:
    """A producer that floods a topic of its own. flood.hpp is the other side."""

    def __init__(self, java: Java, producer: Producer, topic: str, round_size: int) -> None:
        self.java, self.producer, self.topic, self.round_size = java, producer, topic, round_size
        self.ledger = java.cluster.home / f"{topic}.ledger"
        self.totals: dict[str, int] = {}
        producer.tell("flood", topic, self.ledger, round_size)

    def progress(self) -> dict[str, int]:
        return dict(zip(("succeeded", "failed"), map(int, self.producer.ask("progress")), strict=True))

    def wait_for_more(self, what: str = "succeeded") -> None:
        before = self.progress()[what]
        wait_until(lambda: self.progress()[what] > before, f"more records for {self.topic} have {what}", 300)

    def finish(self) -> None:
        names = ("sent", "retries", "replaced_producers", "losses")
        self.totals = dict(zip(names, map(int, self.producer.ask("finish")), strict=True))

    def audit(self) -> dict[str, Any]:
        """The counts of what happened, and under "violations" the rules that were broken."""
        found = self.java.ask("audit", self.topic, str(self.ledger), self.totals["sent"], self.round_size)
        return self.totals | found["counts"] | {"violations": found["violations"]}


class Storm:
    """One load of each temper. Each fault lasts until it has had its effect, and ends with a whole cluster."""

    FAULTS = ("kill", "stop", "freeze", "freeze_two", "cut")

    def __init__(self, java: Java, loads: dict[str, Load], seed: int) -> None:
        self.java, self.cluster, self.loads = java, java.cluster, loads
        self.chance = random.Random(seed)

    @classmethod
    @contextlib.contextmanager
    def raging(cls, java: Java, name: str, round_size: int, seed: int) -> Iterator["Storm"]:
        with contextlib.ExitStack() as producers:
            loads = {}
            for temper, own in TEMPERS.items():
                topic = f"{name}-{temper}"
                java.create(topic, PARTITIONS)
                settings = COMMON | own | {"bootstrap.servers": java.cluster.bootstrap()}
                if temper == "transactional":
                    settings["transactional.id"] = topic
                producer = producers.enter_context(Producer(java.cluster.home, settings))
                loads[temper] = Load(java, producer, topic, round_size)
            storm = cls(java, loads, seed)
            storm.wait_for_flow()
            yield storm
            for load in loads.values():
                load.finish()

    def strike(self, fault: str) -> None:
        began = time.monotonic()
        nodes = self.chance.sample(self.cluster.nodes(), 3)
        getattr(self, f"_{fault}")(*nodes)
        wait_for_replicas(self.cluster, set(nodes))
        self.java.ask("elect")  # Leaders move back, so that the next victim leads something.
        self.wait_for_flow()
        print(f"{fault}: {time.monotonic() - began:.0f} s", flush=True)

    def wait_for_flow(self) -> None:
        for load in self.loads.values():
            load.wait_for_more()

    def _kill(self, victim: int, *others: int, how: int = signal.SIGKILL) -> None:
        self.cluster.signal(victim, how)
        wait_for_replicas(self.cluster, set(others))
        self.wait_for_flow()
        self.cluster.start(victim)

    def _stop(self, *nodes: int) -> None:
        self._kill(*nodes, how=signal.SIGTERM)

    def _freeze(self, victim: int, *others: int) -> None:
        with self.cluster.frozen(victim):
            wait_for_replicas(self.cluster, set(others))
            self.wait_for_flow()

    def _freeze_two(self, _spared: int, *victims: int) -> None:
        with self.cluster.frozen(*victims):
            for temper in ("impatient", "transactional"):
                self.loads[temper].wait_for_more("failed")

    def _cut(self, *_: int) -> None:
        for _round in range(5):
            for load in self.loads.values():
                wait_until(load.producer.cut_connections, "there is a connection to cut")
            self.wait_for_flow()
