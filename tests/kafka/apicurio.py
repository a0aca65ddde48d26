"""Runs real Apicurio Registry on loopback, in memory, from its release on Maven Central."""

import contextlib
import json
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kafka
from keycloak import DIRECT
from web_service import Reply, Request
from witnesses import wait_until

VERSION = "2.3.1.Final"
CONTENT_TYPE = "application/vnd.schemaregistry.v1+json"


def install(home: Path) -> None:
    subprocess.run(["mvn", "-q", "-B", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy",
                    f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all", "-DoutputDirectory=."],
                   cwd=home, check=True, stdout=sys.stderr)
    [archive] = home.glob("*.tar.gz")
    subprocess.run(["tar", "xf", archive], cwd=home, check=True)
    archive.unlink()


def escaped(subject: str) -> str:
    return urllib.parse.quote(subject, safe="")


class Apicurio:
    """`url` is that of its Confluent-compatible API."""

    def __init__(self, folder: Path) -> None:
        [port] = kafka.free_ports(1)
        self.url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
        self.log = folder / "apicurio.log"
        jar = kafka.cached(f"apicurio-{VERSION}", install) / f"apicurio-registry-app-{VERSION}-runner.jar"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*kafka.JAVA, *kafka.QUICK_START, "-Xmx512m", "-Dquarkus.http.host=127.0.0.1",
                 f"-Dquarkus.http.port={port}", "-jar", jar],
                cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait(self) -> None:
        """Until it has started. Then it checks compatibility as Confluent's registry does by default."""
        def answers() -> bool:
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            try:
                return self.send("GET", "/subjects").status == 200
            except OSError:
                return False

        wait_until(answers, "Apicurio has started", 400)
        self.set_compatibility("BACKWARD")

    def set_compatibility(self, level: str) -> None:
        self.ask("PUT", "/config", {"compatibility": level})

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, method: str, target: str, body: bytes = b"") -> Reply:
        request = urllib.request.Request(self.url + target, body or None, {"Content-Type": CONTENT_TYPE}, method=method)
        try:
            reply = DIRECT.open(request, timeout=120)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return Reply(reply.status, reply.read(), {"Content-Type": CONTENT_TYPE})

    def forward(self, request: Request) -> Reply:
        """Answers a request that came to a `WebService` in front of it."""
        query = f"?{urllib.parse.urlencode(request.query)}" if request.query else ""
        return self.send(request.method, request.path + query, request.body)

    def ask(self, method: str, target: str, body: object = None) -> Any:
        reply = self.send(method, target, b"" if body is None else json.dumps(body).encode())
        assert reply.status == 200 and isinstance(reply.body, bytes), (target, reply)
        return json.loads(reply.body)

    def register(self, subject: str, kind: str, text: str, references: dict[str, str] | None = None) -> int:
        """`references` gives a subject for each name, and means its first version."""
        listed = [{"name": name, "subject": other, "version": 1} for name, other in (references or {}).items()]
        body = {"schemaType": kind, "schema": text, "references": listed}
        return self.ask("POST", f"/subjects/{escaped(subject)}/versions", body)["id"]

    def subjects(self) -> list[str]:
        return self.ask("GET", "/subjects")

    def versions(self, subject: str) -> list[Any]:
        path = f"/subjects/{escaped(subject)}/versions"
        return [self.ask("GET", f"{path}/{number}") for number in sorted(self.ask("GET", path))]
