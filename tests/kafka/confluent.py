"""Confluent's own serializers and deserializers, from their Python package."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import kafka

VERSION = "2.16.2"
HERE = Path(__file__).resolve().parent
PROTOS = HERE / "protos"
EXAMPLES = HERE.parents[1] / "docs" / "examples"


def install(home: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([home / "bin/pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:",
                    f"confluent-kafka[avro,protobuf,json,schemaregistry]=={VERSION}"], check=True)


def environment() -> Path:
    return kafka.cached(f"confluent-kafka-{VERSION}", install)


class Confluent:
    """confluent_client.py, running."""

    def __init__(self, cluster: kafka.Cluster) -> None:
        types = cluster.home / "types.pb"
        subprocess.run(["protoc", f"--proto_path={PROTOS}", f"--proto_path={EXAMPLES}", "--include_imports",
                        f"--descriptor_set_out={types}", "depot/shipment.proto", "order.proto"], check=True)
        self.process = subprocess.Popen(
            [environment() / "bin/python", "-I", HERE / "confluent_client.py", cluster.bootstrap(), types],
            env=os.environ | {"no_proxy": "127.0.0.1"}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def ask(self, *words: object) -> Any:
        assert self.process.stdout
        print(json.dumps(words), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, f"{words[:3]}: {answer['error']}"
        return answer["result"]

    def read(self, url: str, topic: str, key: list[str], value: list[str]) -> list[tuple[Any, Any]]:
        """The committed keys and values, by partition and offset. A reader is a kind, and perhaps its own schema."""
        return [tuple(pair) for pair in self.ask("read", url, topic, key, value)]

    def write(self, url: str, topic: str, kind: str, schema: str, value: object) -> None:
        self.ask("write", url, topic, kind, schema, value)
