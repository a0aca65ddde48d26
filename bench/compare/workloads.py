"""What is sent, to which broker, and by whom."""

import json
import random
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

PEERS = ("librdkafka", "java", "franz-go")
VARIANTS = ("kurier-bulk", "kurier-loop", "kurier-single", "kurier-writer", "kurier-shared")
CALL_FLOORS = ("ring", "quill")
CALLERS = ("kurier", "kurier-writer", "librdkafka", *CALL_FLOORS)
WITH_SCHEMAS = ("kurier", "kurier-by-hand", "librdkafka")
ON_DISK = ("spool", "spool-idle", "spool-50x", "writes")
CLIENTS = ("kurier", *VARIANTS, "kurier-by-hand", *PEERS, "floor", *CALL_FLOORS, *ON_DISK)


@dataclass(frozen=True)
class Workload:
    records: int  # Timed; a quarter as many go first, untimed.
    size: int = 100  # Of each value, in bytes.
    drift: int = 0  # Whether the sizes keep changing, up to that one.
    shared: int = 0  # Whether librdkafka is lent each value.
    keyed: int = 1  # Keys have 16 bytes.
    codec: str = "none"
    schema: Literal["", "json", "protobuf"] = ""  # Of the values.
    threads: int = 1
    batch: int = 256 << 10
    partitions: int = 12  # Of each topic.
    topics: int = 1
    linger_ms: int = 5
    measure: Literal["throughput", "latency", "calls"] = "throughput"
    rate: int = 0  # Records a second; for latency, 0 to wait for each record before sending the next.
    round_trip_ms: int = 0  # What the sink adds.
    rdkafka_queue: int = 20_000  # These two peers limit records, not bytes; each gets the best value found for it.
    franz_queue: int = 50_000
    spool: Literal["", "append", "deliver", "write", "fill", "drain", "start"] = ""  # See drivers/kurier_spool.cpp.
    broker: Literal["sink", "kafka", "tls"] = "sink"
    clients: tuple[str, ...] = ("kurier", *PEERS, "floor")  # Unless others are asked for.

    @property
    def record_bytes(self) -> int:
        return self.size + 16 * self.keyed

    def scaled(self, factor: float) -> "Workload":
        return replace(self, records=max(int(self.records * factor), 4))

    def arguments(self) -> list[str]:
        return [f"{name}={value}" for name, value in asdict(self).items() if name not in ("broker", "clients")]

    def suits(self, client: str) -> bool:
        if self.spool or client in ON_DISK:
            return client in self.clients and self.broker == "sink"
        if self.schema or client == "kurier-by-hand":
            return bool(self.schema) and client in WITH_SCHEMAS and self.broker == "sink"
        if self.measure == "calls" or client in CALL_FLOORS:
            return self.measure == "calls" and client in CALLERS
        if self.drift and not client.startswith("kurier"):
            return False
        plain_throughput = self.measure == "throughput" and self.broker != "tls"
        if client == "floor":
            return plain_throughput and self.broker == "sink" and self.topics == 1
        if client in ("kurier-loop", "kurier-single"):
            return plain_throughput and self.threads == 1
        return client not in VARIANTS or plain_throughput


SMALL = Workload(8_000_000)
WIDE = Workload(4_000_000, batch=16 << 10, partitions=1000, rdkafka_queue=250_000, franz_queue=100_000)
PING = Workload(40_000, measure="latency", linger_ms=0)
CALL = Workload(200_000, measure="calls", rate=100_000, clients=CALLERS)
HUGE = Workload(60_000, size=32 << 10, shared=1, rdkafka_queue=300, franz_queue=100,
                clients=("kurier", "kurier-shared", *PEERS))
ALONE = replace(SMALL, clients=("kurier",))
SPREAD = replace(WIDE, records=8_000_000, clients=("kurier",))

GROUPS = {
    "throughput": {
        "small": SMALL,
        "keyless": replace(SMALL, keyed=0),
        "threads": replace(SMALL, threads=4),
        "wide": WIDE,
        "large": Workload(2_000_000, size=1024, rdkafka_queue=3_000, franz_queue=10_000),
        "lz4": Workload(4_000_000, codec="lz4"),
        "snappy": Workload(4_000_000, codec="snappy"),
        "zstd": Workload(400_000, size=1024, codec="zstd", rdkafka_queue=10_000, franz_queue=10_000),
        "gzip": Workload(100_000, size=1024, codec="gzip", rdkafka_queue=10_000, franz_queue=10_000),
    },
    "latency": {
        "one-at-a-time": PING,
        "trickle-1k": replace(PING, records=3_000, rate=1_000),
        "trickle-20k": replace(PING, records=60_000, rate=20_000),
        "trickle-20k-linger": replace(PING, records=60_000, rate=20_000, linger_ms=5),
        "steady": replace(PING, records=400_000, rate=100_000),
        "steady-linger": replace(PING, records=400_000, rate=100_000, linger_ms=5),
    },
    "calls": {
        "call-100k": replace(CALL, linger_ms=0),
        "call-100k-linger": CALL,
        "call-1m-linger": replace(CALL, records=1_000_000, rate=1_000_000),
    },
    "huge": {
        "huge-32k": HUGE,
        "huge-512k": replace(HUGE, records=4_000, size=512 << 10, batch=1_000_000, rdkafka_queue=60, franz_queue=30),
    },
    "real": {
        "kafka": replace(SMALL, broker="kafka"),
        "kafka-tls": replace(SMALL, broker="tls"),
    },
    "growth": {
        "records-1x": ALONE,
        "records-10x": ALONE.scaled(10),
        "sizes": replace(ALONE, records=200_000, size=256 << 10, drift=1),
        **{f"partitions-{count}": replace(SPREAD, partitions=count) for count in (12, 100, 1000)},
        "partitions-10000": replace(WIDE, partitions=10_000, clients=("kurier", *PEERS)),
        **{f"topics-{count}": replace(SPREAD, topics=count, partitions=1) for count in (1, 30, 1000)},
        "far": Workload(2_000_000, partitions=1, batch=1_000_000, round_trip_ms=20, rdkafka_queue=250_000,
                        franz_queue=100_000, clients=("kurier", *PEERS)),
        **{f"threads-{count}": replace(SMALL, threads=count, clients=("kurier", "kurier-writer"))
           for count in (2, 16, 64)},
    },
    "schemas": {
        "protobuf": replace(SMALL, schema="protobuf", clients=WITH_SCHEMAS),
        "json": replace(SMALL, schema="json", clients=WITH_SCHEMAS),
        "json-topics": replace(SMALL, schema="json", topics=30, partitions=1, clients=WITH_SCHEMAS),
    },
    "spool": {  # The first client of each is the peer, to which the others are compared.
        "spool-append": Workload(4_000_000, spool="append", clients=("kurier", "spool")),
        "spool-deliver": Workload(4_000_000, spool="deliver", clients=("librdkafka", "kurier", "spool")),
        "spool-wide": Workload(2_000_000, partitions=1000, spool="deliver", clients=("librdkafka", "kurier", "spool")),
        "spool-write": Workload(1_000_000, size=1024, spool="write", clients=("writes", "spool")),
        "spool-drain": Workload(8_000_000, rate=100_000, spool="drain", clients=("spool-idle", "spool")),
        "spool-start": Workload(862_000, spool="start", clients=("spool", "spool-50x")),
    },
    "variants": {
        "apis": replace(SMALL, clients=("kurier", "kurier-bulk", "kurier-writer", "kurier-loop", "kurier-single")),
    },
}
WORKLOADS = {name: workload for group in GROUPS.values() for name, workload in group.items()}


def write_corpus(out: Path) -> None:
    """6 MiB of seeded JSON events, which compress about as logs do. Values are slices of it."""
    rng = random.Random(1)
    events = ({
        "ts": 1_790_000_000_000 + 7 * i + rng.randrange(7),
        "user": f"u{rng.randrange(50_000)}",
        "event": rng.choice(["view", "click", "search", "cart", "buy"]),
        "path": f"/shop/{rng.choice(['books', 'music', 'tools', 'garden'])}/{rng.randrange(9_000)}",
        "ms": rng.randrange(900),
        "trace": f"{rng.getrandbits(64):016x}",
    } for i in range(56_000))
    out.write_text("\n".join(json.dumps(event, separators=(",", ":")) for event in events))
