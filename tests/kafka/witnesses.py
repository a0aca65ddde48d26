"""Three views of a topic that share nothing with kurier: Apache's Java clients, kcat, and the broker's own files."""

import base64
import io
import json
import struct
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kafka
from driver import Record

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")

Log = dict[tuple[int, int], Record]  # By partition and offset.


def wait_until(condition: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s in vain until {what}")
        time.sleep(0.1)


class JavaError(Exception):
    pass


class Java:
    """Witness.java, running."""

    def __init__(self, cluster: kafka.Cluster, heap: str = "256m") -> None:
        self.cluster = cluster
        classes = cluster.home / "classes"
        subprocess.run(["javac", *(f"-J{option}" for option in kafka.QUICK_START), "-proc:none", "-d", classes,
                        "-cp", kafka.classpath(), *Path(__file__).parent.glob("*.java")], check=True)
        self.process = subprocess.Popen(
            [*kafka.JAVA, *kafka.QUICK_START, f"-Xmx{heap}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
             "-cp", f"{classes}:{kafka.classpath()}", "Witness", cluster.bootstrap()],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def ask(self, *words: object) -> Any:
        assert self.process.stdout
        print(json.dumps(words), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise JavaError(f"{words[:2]}: {answer['error']}")
        return answer["result"]

    def create(self, topic: str, partitions: int = 1, settings: dict[str, object] | None = None) -> None:
        """Returns once every partition can be read, so that even a producer that never retries can use it."""
        self.ask("create", topic, partitions, min(3, len(self.cluster.nodes())), settings or {})
        self.read(topic)

    def read(self, topic: str, isolation: str = "read_uncommitted") -> Log:
        def raw(text: str | None) -> bytes | None:
            return None if text is None else base64.b64decode(text)

        return {(partition, offset): Record(raw(value), raw(key), tuple((name, raw(text)) for name, text in headers),
                                            partition, timestamp)
                for partition, offset, timestamp, key, value, headers in self.ask("read", topic, isolation)}

    def place(self, topic: str, keys: list[bytes]) -> list[int]:
        return self.ask("place", topic, [base64.b64encode(key).decode() for key in keys])

    def use_transaction_protocol(self, version: int) -> None:
        self.ask("set_feature", "transaction.version", version)
        wait_until(lambda: self.ask("feature", "transaction.version") == version, "a broker has the new level")


class Kcat:
    """librdkafka. It prints headers as text, so their values cannot be "NULL", or hold a comma or a line break."""

    def __init__(self, cluster: kafka.Cluster, node: int = 1) -> None:
        self.command = ["kcat", "-q", "-m", "60", "-b", cluster.bootstrap().split(",")[node - 1]]

    def in_sync_sets(self) -> set[frozenset[int]]:
        """Those that occur among all partitions. A partition without a leader has none in sync."""
        return {frozenset(replica["id"] for replica in partition["isrs"] if partition["leader"] >= 0)
                for topic in json.loads(self._run("-L", "-J"))["topics"] for partition in topic["partitions"]}

    def read(self, topic: str, isolation: str = "read_uncommitted") -> Log:
        output = io.BytesIO(self._run("-C", "-e", "-t", topic, "-X", "fetch.wait.max.ms=10", "-X", "check.crcs=true",
                                      "-X", f"isolation.level={isolation}", "-f", r"%p %o %T %K %S\n%k%s%h\n"))
        log = {}
        while line := output.readline():
            partition, offset, timestamp, *sizes = map(int, line.split())
            key, value = (None if size < 0 else output.read(size) for size in sizes)
            pairs = (header.split(b"=", 1) for header in output.readline()[:-1].split(b",") if header)
            headers = tuple((name.decode(), None if text == b"NULL" else text) for name, text in pairs)
            log[partition, offset] = Record(value, key, headers, partition, timestamp)
        return log

    def place(self, topic: str, keys: list[bytes], partitioner: str) -> list[int]:
        """Sends a record for each key, which cannot hold a tab or a line break, to an empty topic."""
        self._run("-P", "-t", topic, "-K", "\t", "-X", f"partitioner={partitioner}", "-X", "enable.idempotence=true",
                  lines=b"".join(key + b"\tkcat\n" for key in keys))
        found = {record.key: record.partition for record in self.read(topic).values()}
        return [found[key] for key in keys]

    def _run(self, *arguments: str, lines: bytes = b"") -> bytes:
        return subprocess.run([*self.command, *arguments], input=lines, stdout=subprocess.PIPE, check=True,
                              timeout=120).stdout


@dataclass(frozen=True)
class Batch:
    size: int
    codec: str
    records: int
    producer_id: int
    epoch: int


def segment(cluster: kafka.Cluster, topic: str, partition: int, node: int) -> Path:
    return cluster.home / f"data-{node}" / f"{topic}-{partition}" / f"{0:020}.log"


def stored_batches(cluster: kafka.Cluster, topic: str, partition: int = 0) -> list[Batch]:
    """The headers in the first broker's segment file, without those of transaction markers."""
    data = segment(cluster, topic, partition, 1).read_bytes()
    batches, at = [], 0
    while at < len(data):
        length, attributes, producer_id, epoch, records = struct.unpack_from(">8xi9xh20xqh4xi", data, at)
        at += 12 + length
        if not attributes & 0x20:
            batches.append(Batch(12 + length, CODECS[attributes & 7], records, producer_id, epoch))
    return batches
