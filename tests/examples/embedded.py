"""Runs the examples against embedded_cluster. KURIER_EXAMPLES names the folder in which they were built."""

import ast
import os
import re
import socket
import subprocess
import unittest
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(os.environ["KURIER_EXAMPLES"])
PATIENCE = 60
BYTES = r'(null|"(?:[^"\\]|\\.)*")'
RECORD = re.compile(rf" +offset (\d+): (?:key {BYTES}, )?value {BYTES}((?:, header {BYTES}={BYTES})*)(?:, (\w+))?")


@dataclass
class Record:
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[bytes, bytes | None]] = field(default_factory=list)
    codec: str = "none"
    topic: str = field(default="", compare=False)


def to_bytes(shown):
    return None if shown in (None, "null") else ast.literal_eval("b" + shown)


def parse_records(listing):
    records, topic, partition = [], "", -1
    for line in listing.splitlines():
        if heading := re.fullmatch(r"(\S+), partition (\d+), on broker \d+", line):
            topic, partition = heading[1], int(heading[2])
        elif found := RECORD.fullmatch(line):
            headers = [(to_bytes(name), to_bytes(value)) for name, value in re.findall(f"{BYTES}={BYTES}", found[4])]
            records.append(Record(partition, int(found[1]), to_bytes(found[2]), to_bytes(found[3]), headers,
                                  found[7] or "none", topic))
        else:
            raise AssertionError(f"not a record: {line}")
    return records


class Cluster:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()

    def stop(self):
        """Returns what its topics hold."""
        return parse_records(self.process.communicate(timeout=PATIENCE)[0])


class ExampleTest(unittest.TestCase):
    def start(self, program, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.enterContext(subprocess.Popen([PROGRAMS / program, *arguments], **(pipes | options)))
        self.addCleanup(process.kill)
        return process

    def cluster(self, *topics):
        return Cluster(self.start("embedded_cluster", "--all", *topics, text=True))

    def dead_address(self):
        """A port of our own, on which nothing listens."""
        holder = self.enterContext(socket.socket())
        holder.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{holder.getsockname()[1]}"

    def finish(self, process, given=None, status=0):
        """Returns what the process wrote to its output and to its errors."""
        out, errors = (text.decode() for text in process.communicate(given, timeout=PATIENCE))
        self.assertEqual(process.returncode, status, errors)
        return out, errors

    def output_of(self, program, *arguments):
        out, errors = self.finish(self.start(program, *arguments))
        self.assertEqual(errors, "")
        return out
