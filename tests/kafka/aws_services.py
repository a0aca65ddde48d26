"""AWS on loopback: moto for the services that give keys, and a Kafka broker that checks IAM sign-ins."""

import email.utils
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path

import kafka
from kafka import cached
from web_service import Reply, Request, WebService
from witnesses import wait_until

MOTO = ("moto==5.2.7", "flask==3.1.3", "flask-cors==6.0.5")
PLUGIN_VERSION = "2.4.0"
REGION = "eu-west-1"  # As in MskGate.java.
ACCOUNT = "123456789012"  # moto's
NOWHERE = "http://127.0.0.1:1"


def moto_program() -> Path:
    def install(home: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:",
                        *MOTO], check=True)

    return cached(MOTO[0].replace("==", "-"), install) / "bin/moto_server"


def plugin_jars() -> str:
    """AWS's plug-in for Java clients, with the part of AWS's SDK that it stands on."""
    def download(home: Path) -> None:
        (home / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>kurier</groupId><artifactId>msk</artifactId>"
            "<version>1</version><dependencies><dependency><groupId>software.amazon.msk</groupId>"
            f"<artifactId>aws-msk-iam-auth</artifactId><version>{PLUGIN_VERSION}</version></dependency></dependencies>"
            "</project>")
        subprocess.run(["mvn", "-q", "-B", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
                        "-DoutputDirectory=lib", "-DincludeScope=runtime"], cwd=home, check=True, stdout=sys.stderr)

    return f"{cached(f'aws-msk-iam-auth-{PLUGIN_VERSION}', download)}/lib/*"


def sealed_environment(home: Path) -> dict[str, str]:
    """One in which no AWS client finds keys, or an address beyond loopback."""
    return {name: value for name, value in os.environ.items() if name == "PATH" or name.endswith("SAN_OPTIONS")} | {
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")), "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": NOWHERE,
        "AWS_ENDPOINT_URL_STS": NOWHERE}


class MskKafka(kafka.Cluster):
    """Its listener SASL_SSL takes the keys that `allow` has named, for sessions of at most two seconds."""

    def allow(self, key_id: str, secret: str, token: str = "", principal: str = "user", ends: float = 4e9) -> None:
        draft = self.home / "keys" / f"draft-{threading.get_ident()}"
        draft.write_text(json.dumps({"secret": secret, "token": token, "principal": principal,
                                     "ends_ms": int(ends * 1000)}))
        draft.replace(self.home / "keys" / key_id)

    def refuse(self, key_id: str, *reasons: str) -> None:
        """The next sign-ins with the key hear these."""
        draft = self.home / "keys" / "draft"
        draft.write_text("".join(f"{reason}\n" for reason in reasons))
        draft.replace(self.home / "keys" / f"{key_id}.refusals")

    def verdicts(self, key_id: str) -> list[tuple[float, str]]:
        log = self.home / "keys" / f"{key_id}.log"
        found = re.findall(r"(\d+) (.*)\n", log.read_text() if log.exists() else "")
        return [(int(when) / 1000, verdict) for when, verdict in found]

    def accepted(self, key_id: str, since: float = 0) -> int:
        return sum(when >= since and verdict == "accepted" for when, verdict in self.verdicts(key_id))

    def _configure(self, node: int, extra: dict[str, object], secure: bool) -> None:
        (self.home / "keys").mkdir()
        self.add_plug_in(Path(__file__).parent / "aws/MskGate.java", plugin_jars())
        self.java.append(f"-Dmsk.keys={self.home}/keys")
        super()._configure(node, extra | {f"listener.name.sasl_ssl.{name}": value for name, value in {
            "sasl.enabled.mechanisms": "AWS_MSK_IAM,OAUTHBEARER",
            "aws_msk_iam.sasl.jaas.config": "MskGate$Login required;",
            "oauthbearer.sasl.server.callback.handler.class": "MskGate$Validator",
            "connections.max.reauth.ms": 2000}.items()}, secure)


class Moto:
    def __init__(self, folder: Path) -> None:
        self.port = kafka.free_ports(1)[0]
        with (folder / "moto.log").open("w") as log:
            self.process = subprocess.Popen([moto_program(), "-H", "127.0.0.1", "-p", str(self.port)],
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def ask(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def iam(self, action: str, **fields: str) -> str:
        status, text = self.ask("POST", "/", urllib.parse.urlencode({"Action": action} | fields).encode(), {
            "Content-Type": "application/x-www-form-urlencoded",
            "Authorization": "AWS4-HMAC-SHA256 Credential=setup/20260101/us-east-1/iam/aws4_request, Signature=none"})
        assert status == 200, text
        return text

    def make_user(self, *roles: str) -> tuple[str, str]:
        """Returns the keys of a user who may assume these roles, each of which may assume the others."""
        def policy(**statement: object) -> str:
            return json.dumps({"Version": "2012-10-17",
                               "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole"} | statement]})

        wait_until(self.listens, "moto listens")
        may_assume = {"PolicyName": "assume", "PolicyDocument": policy(Resource=[role_arn(role) for role in roles])}
        self.iam("CreateUser", UserName="tester")
        self.iam("PutUserPolicy", UserName="tester", **may_assume)
        for role in roles:
            self.iam("CreateRole", RoleName=role, AssumeRolePolicyDocument=policy(Principal={"AWS": "*"}))
            self.iam("PutRolePolicy", RoleName=role, **may_assume)
        keys = self.iam("CreateAccessKey", UserName="tester")
        return field("AccessKeyId", keys), field("SecretAccessKey", keys)

    def check_signatures(self, on: bool) -> None:
        """While it does, moto fails on AssumeRoleWithWebIdentity, which has none."""
        status, text = self.ask("POST", "/moto-api/reset-auth", b"0" if on else b"inf", {"Content-Type": "text/plain"})
        assert status == 200, text


def role_arn(name: str) -> str:
    return f"arn:aws:iam::{ACCOUNT}:role/{name}"


def field(name: str, text: str) -> str:
    """From XML or JSON."""
    found = re.search(rf'[<"]{name}(?:>|": ")([^<"]*)', text)
    return found[1] if found else ""


class Relay(WebService):
    """Stands before moto. It shortens the life of keys, tells the broker of them, and can be down, silent or late."""

    CONTAINER_TOKEN = "container-secret"

    def __init__(self, moto: Moto, cluster: MskKafka, life: int) -> None:
        super().__init__(self.relay)
        self.moto, self.cluster, self.life = moto, cluster, life
        self.down = False
        self.late_by = 0  # Seconds that its clock is behind.
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.requests: list[dict[str, str]] = []  # Their forms.
        self.issued: list[str] = []
        self.secrets = [self.CONTAINER_TOKEN]

    def close(self) -> None:
        self.may_answer.set()
        self.__exit__()

    def now(self) -> int:
        return int(time.time()) - self.late_by

    def issue(self, text: str) -> str:
        """moto gives every instance the same keys, so each answer gets an id of its own."""
        key_id, ends = field("AccessKeyId", text), self.now() + self.life
        if text.startswith("{"):
            text = text.replace(f'"{key_id}"', f'"{key_id}-{self.server_port}-{len(self.issued)}"')
            key_id = field("AccessKeyId", text)
        secret, token = field("SecretAccessKey", text), field("SessionToken", text) or field("Token", text)
        self.cluster.allow(key_id, secret, token, field("Arn", text) or "instance", ends)
        self.secrets += [secret, token]
        self.issued.append(key_id)
        return text.replace(field("Expiration", text)[:19], time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(ends)))

    def ask_moto(self, request: Request) -> tuple[int, str]:
        if request.path == "/container":
            if request.headers.get("authorization") != self.CONTAINER_TOKEN:
                return 401, json.dumps({"message": "wrong token"})
            return self.moto.ask("GET", "/latest/meta-data/iam/security-credentials/default-role", b"", {})
        has_token = request.headers.get("x-aws-ec2-metadata-token") == "fake-imdsv2-token"
        if request.path.startswith("/latest/meta-data") and not has_token:
            return 401, ""
        return self.moto.ask(request.method, request.path, request.body, request.headers)

    def relay(self, request: Request) -> Reply:
        down = self.down
        self.requests.append(request.form)
        if not self.may_answer.is_set():
            self.may_answer.wait()
            return Reply(503)
        status, text = (503, "") if down else self.ask_moto(request)
        if status == 200 and field("AccessKeyId", text):
            text = self.issue(text)
        return Reply(status, text.encode(), {"Date": email.utils.formatdate(self.now(), usegmt=True)})
