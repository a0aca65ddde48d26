"""Runs other people's brokers on loopback."""

import subprocess
import sys
from pathlib import Path

import kafka
import programs


class Peer:
    """Three brokers in a child process, which ends with its input. `settings` are what a client needs to get in."""

    def __init__(self, home: Path, command: list[str | Path], settings: dict[str, object]) -> None:
        self.home = home
        self.settings = settings
        self.process = subprocess.Popen(command, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.addresses = self._answer()

    def close(self) -> None:
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()

    def bootstrap(self) -> str:
        return self.addresses

    def create(self, topic: str, partitions: int) -> None:
        self._order("create", topic, partitions)

    def move_leader(self, topic: str, partition: int, broker: int) -> None:
        """Brokers count from 0."""
        self._order("move", topic, partition, broker)

    def _order(self, *words: object) -> None:
        print(*words, file=self.process.stdin, flush=True)
        self._answer()

    def _answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, f"{self.process.args} has ended"
        return line.strip()


def rdkafka_mock(home: Path, library: str | Path) -> Peer:
    return Peer(home, [sys.executable, Path(__file__).resolve().with_name("rdkafka_mock.py"), library], {})


def kfake(home: Path, protocol: str = "PLAINTEXT") -> Peer:
    command: list[str | Path] = [programs.kfake()]
    settings: dict[str, object] = {"security.protocol": protocol}
    if protocol.endswith("SSL"):
        kafka.make_certificates(home)
        command += ["-tls", "broker-store.pem"]
        settings |= {"ssl.ca.location": home / "ca.pem"}
    if protocol.startswith("SASL"):
        command += ["-sasl", f"{kafka.USER}:{kafka.PASSWORD}"]
        settings |= {"sasl.mechanism": "SCRAM-SHA-256", "sasl.username": kafka.USER, "sasl.password": kafka.PASSWORD}
    return Peer(home, command, settings)
