"""Runs one driver once, against the sink or against real Kafka, and turns what it says into figures."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import kafka
from programs import compiled, corpus
from workloads import Workload

Figures = dict[str, float]


def on_one_core(words: list[str], work: Workload) -> list[str]:
    """Where single calls are timed, all runs on the last core, but for the sending thread, which moves to the first."""
    if work.measure != "calls":
        return words
    cores = os.sched_getaffinity(0)
    return ["taskset", "-c", str(max(cores)), *words, f"sender_core={min(cores)}"]


def words_for(command: list[str], work: Workload, bootstrap: str, topic: str = "bench",
              ca: Path | str = "") -> list[str]:
    words = [*command, *work.arguments(), f"bootstrap={bootstrap}", f"topic={topic}", f"ca={ca}", f"corpus={corpus()}"]
    return on_one_core(words, work)


def ask(words: list[str]) -> Figures:
    said: Figures = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True, timeout=600).stdout)
    return said


def drive(command: list[str], work: Workload, bootstrap: str, topic: str, ca: Path | str = "") -> Figures:
    said = ask(words_for(command, work, bootstrap, topic, ca))
    if said["acknowledged"] != work.records:
        raise RuntimeError(f"{command[0]}: {said['acknowledged']} of {work.records} records were acknowledged")
    return {
        "cpu_ns": said["cpu_s"] / work.records * 1e9,
        "per_second": work.records / said["wall_s"],
        "peak_mib": said["peak_kib"] / 1024,
    } | {name: value for name, value in said.items() if name.endswith("_ns")}


@contextmanager
def running_sink(work: Workload, check_crc: bool) -> Iterator[tuple[str, Figures]]:
    """Its address, and its totals, which are filled in when it ends."""
    totals: Figures = {}
    words = [str(compiled("sink")), f"partitions={work.partitions}", f"check_crc={int(check_crc)}",
             f"round_trip_ms={work.round_trip_ms}"]
    with subprocess.Popen(on_one_core(words, work), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sink:
        assert sink.stdout
        yield f"127.0.0.1:{int(sink.stdout.readline())}", totals
        totals.update(json.loads(sink.communicate()[0]))


def against_sink(command: list[str], work: Workload, check_crc: bool) -> Figures:
    with running_sink(work, check_crc) as (address, got):
        figures = drive(command, work, address, "bench")
    if got["bad_batches"] or got["records"] != work.records + work.records // 4:
        raise RuntimeError(f"{command[0]}: the sink got {got}")
    return figures | {"wire_bytes": got["bytes"] / got["records"], "batch_records": got["records"] / got["batches"]}


class RealKafka:
    """One broker on this machine, with a plain and a TLS listener."""

    def __init__(self, cluster: kafka.Cluster) -> None:
        self.cluster = cluster
        self.topics: set[str] = set()

    def run(self, command: list[str], work: Workload) -> Figures:
        topic = f"bench-{work.partitions}"
        for name in {f"{topic}-{index}" for index in range(work.topics)} - self.topics:
            create = self.cluster.tool("topics", "--create", "--topic", name, "--partitions", str(work.partitions))
            subprocess.run(create, check=True, stdout=subprocess.DEVNULL)
            self.topics.add(name)
        if work.broker == "tls":
            return drive(command, work, self.cluster.bootstrap("SSL"), topic, self.cluster.home / "ca.pem")
        return drive(command, work, self.cluster.bootstrap(), topic)


@contextmanager
def real_kafka() -> Iterator[RealKafka]:
    # Old segments go at once, so that a long run does not fill the disk.
    settings = {"log.segment.bytes": 64 << 20, "log.retention.bytes": 1, "log.retention.check.interval.ms": 1000,
                "log.initial.task.delay.ms": 0, "log.segment.delete.delay.ms": 0}
    with tempfile.TemporaryDirectory() as scratch:
        cluster = kafka.Cluster.up(Path(scratch) / "kafka", secure=True, tuned=True,
                                   settings={name: str(value) for name, value in settings.items()})
        try:
            yield RealKafka(cluster)
        finally:
            cluster.down()
