"""A spool in the program spool_driver.cpp, which $KURIER_SPOOL_DRIVER names, and the audit of what it has sent."""

import os
import signal
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from driver import PATIENCE_MS
from witnesses import Log


class Stats(NamedTuple):
    next_number: int
    waiting: int
    delivered: int
    retries: int
    repeated: int
    possible_duplicates: int
    lost: int
    refused: int


class Spool:
    """Use it in `with`. Its log goes to the test's."""

    def __init__(self, directory: Path, settings: dict[str, object], max_bytes: int = 4 << 20) -> None:
        self.process = subprocess.Popen(
            [os.environ["KURIER_SPOOL_DRIVER"], directory, str(max_bytes), *(f"{k}={v}" for k, v in settings.items())],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: Any) -> None:
        self.process.kill()
        self.process.__exit__(None, None, None)

    def tell(self, *words: object) -> None:
        print(*words, file=self.process.stdin, flush=True)

    def hear(self) -> list[str]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, f"the driver has ended with status {self.process.wait()}"
        return line.split("\t")[:-1]

    def ask(self, *words: object) -> list[str]:
        self.tell(*words)
        return self.hear()

    def append(self, topic: str, count: int, size: int = 20, age_hours: int = 0) -> list[str]:
        """Stops at the first refusal. Returns that error and its cause."""
        return self.ask("append", topic, count, size, age_hours)

    def flush(self) -> str:
        return ": ".join(filter(None, self.ask("flush", PATIENCE_MS)))

    def stats(self) -> Stats:
        self.tell("stats")
        return self.hear_stats()

    def hear_stats(self) -> Stats:
        return Stats(*map(int, self.hear()))

    def refused(self) -> dict[bytes, str]:
        """The values that the handler has had, with their errors."""
        return {value.encode(): error for value, error in (each.split("=") for each in self.ask("refused")[0].split())}

    def kill(self) -> list[Stats]:
        """Returns what a flood had told, and was not yet heard."""
        assert self.process.stdout
        self.process.kill()
        lines = self.process.stdout.read().split("\n")[:-1]
        assert self.process.wait() == -signal.SIGKILL, "the driver had ended by itself"
        return [Stats(*map(int, line.split())) for line in lines]


def number_of(value: bytes | None) -> int:
    assert value
    return int(value.rstrip(b"."))


def audit(log: Log, numbers: range | set[int]) -> dict[str, int]:
    """How often each rule is broken, if the log should hold the records with these numbers."""
    broken: Counter[str] = Counter()
    seen: set[int] = set()
    last: dict[int, int] = {}
    homes: dict[bytes, int] = {}
    for (partition, _), record in sorted(log.items()):
        number = number_of(record.value)
        if number in seen:
            broken["doubled"] += 1
            continue
        seen.add(number)
        broken["out of order"] += number < last.get(partition, 0)
        last[partition] = number
        broken["never appended"] += number not in numbers
        broken["wrong key"] += record.key != (b"key-%d" % (number % 50) if number % 3 else None)
        if record.key:
            broken["key in two partitions"] += homes.setdefault(record.key, partition) != partition
    broken["lost"] = sum(number not in seen for number in numbers)
    return dict(+broken)
