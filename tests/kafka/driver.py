"""kurier's side of the tests: a producer in the program driver.cpp, which $KURIER_DRIVER names."""

import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ["KURIER_DRIVER"]).resolve()
PATIENCE_MS = 120_000

Headers = tuple[tuple[str, bytes | None], ...]
_serial = itertools.count()


@dataclass(frozen=True)
class Record:
    value: bytes | None
    key: bytes | None = None
    headers: Headers = ()
    partition: int = -1
    timestamp: int = -1


@dataclass(frozen=True)
class Outcome:
    error: str
    cause: str
    persistence: str
    partition: int
    offset: int
    timestamp: int
    callbacks: int  # 0 if `send` refused the record.


@dataclass(frozen=True)
class Result:
    error: str
    remedy: str
    cause: str


class ConfigError(Exception):
    pass


def hexed(data: bytes | None) -> str:
    return "-" if data is None else f"x{data.hex()}"


class Producer:
    """Use it in `with`. If the block fails, the end of the producer's log is printed."""

    def __init__(self, folder: Path, settings: dict[str, object], *options: str,
                 env: dict[str, str] | None = None) -> None:
        """`env` is all of the program's environment."""
        self.style = "blocking"  # Or "async", for the twins of the calls.
        name = f"producer-{next(_serial)}"
        self.log = folder / f"{name}.log"
        self.answers: list[str] = []
        (folder / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        with self.log.open("w") as log:
            self.process = subprocess.Popen([PROGRAM, name, *options], cwd=folder, env=env, text=True,
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        if refusal := self.answer()[0]:
            self.__exit__(None)
            raise ConfigError(refusal)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
            print(*self.log.read_text().splitlines()[-25:], sep="\n", file=sys.stderr)
        self.process.communicate()
        assert failure or self.process.returncode == 0, self.log.read_text()[-5000:]

    def tell(self, *words: object) -> None:
        print(*words, file=self.process.stdin, flush=True)

    def answer(self) -> list[str]:
        assert self.process.stdout
        self.answers.append(self.process.stdout.readline())
        assert self.answers[-1], f"the driver has ended:\n{self.log.read_text()[-5000:]}"
        return self.answers[-1].split("\t")[:-1]

    def ask(self, *words: object) -> list[str]:
        self.tell(*words)
        return self.answer()

    def start(self, call: str, *arguments: object, timeout_ms: int = PATIENCE_MS) -> None:
        """Makes a call, and leaves its `result` for later."""
        self.tell(call, self.style, timeout_ms, *arguments)

    def result(self) -> Result:
        return Result(*self.answer())

    def call(self, call: str, *arguments: object, timeout_ms: int = PATIENCE_MS) -> Result:
        self.start(call, *arguments, timeout_ms=timeout_ms)
        return self.result()

    def must(self, call: str, *arguments: object) -> None:
        result = self.call(call, *arguments)
        assert not result.error, f"{call}: {result}"

    def send(self, topic: str, records: Iterable[Record]) -> None:
        for record in records:
            headers = (hexed(part) for name, value in record.headers for part in (name.encode(), value))
            self.tell("send", topic, record.partition, record.timestamp, hexed(record.key), hexed(record.value),
                      *headers)

    def outcomes(self) -> list[Outcome]:
        """Of the records that were sent since the last time, in that order."""
        lines = [self.answer() for _ in range(int(self.ask("outcomes")[0]))]
        return [Outcome(error, cause, persistence, *map(int, numbers)) for error, cause, persistence, *numbers in lines]

    def deliver(self, topic: str, records: Iterable[Record]) -> list[Outcome]:
        self.send(topic, records)
        flushed = self.call("flush")
        outcomes = self.outcomes()
        failures = {outcome.error for outcome in outcomes if outcome.callbacks and outcome.error}
        assert flushed.error in (failures or {""}), (flushed, failures)
        return outcomes

    def stats(self) -> Any:
        return json.loads(self.ask("stats")[0])

    def cut_connections(self) -> int:
        return int(self.ask("cut")[0])
