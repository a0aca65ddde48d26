"""Runs real Keycloak on loopback, from its release on Maven Central."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

import kafka
from witnesses import wait_until

VERSION = "26.7.3"
OPTIONS = {"JAVA_OPTS": " ".join([*kafka.JAVA[1:], *kafka.QUICK_START, "-Xmx768m"])}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def install(home: Path) -> None:
    subprocess.run(["mvn", "-q", "-B", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy",
                    f"-Dartifact=org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz", "-DoutputDirectory=."],
                   cwd=home, check=True, stdout=sys.stderr)
    [archive] = home.glob("*.tar.gz")
    subprocess.run(["tar", "xf", archive, "--strip-components=1"], cwd=home, check=True)
    archive.unlink()
    subprocess.run([home / "bin/kc.sh", "build", "--db=dev-mem"], check=True, env=os.environ | OPTIONS,
                   stdout=sys.stderr)


class Keycloak:
    """It serves HTTP, and HTTPS with the certificate broker.pem in `folder`. Its one realm is "test"."""

    def __init__(self, folder: Path) -> None:
        plain, secure = kafka.free_ports(2)
        self.address = f"http://127.0.0.1:{plain}"
        self.issuer = f"{self.address}/realms/test"
        self.token_url = f"{self.issuer}/protocol/openid-connect/token"
        self.secure_token_url = self.token_url.replace(self.address, f"https://127.0.0.1:{secure}")
        self.keys_url = f"{self.issuer}/protocol/openid-connect/certs"
        self.log = folder / "keycloak.log"
        program = kafka.cached(f"keycloak-{VERSION}", install) / "bin/kc.sh"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, "start", "--optimized", "--cache=local", "--http-enabled=true", "--http-host=127.0.0.1",
                 f"--http-port={plain}", f"--https-port={secure}", f"--hostname={self.address}",
                 f"--https-certificate-file={folder}/broker.pem", f"--https-certificate-key-file={folder}/broker.key",
                 "--bootstrap-admin-client-id=admin", "--bootstrap-admin-client-secret=admin"],
                env=os.environ | OPTIONS, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def create_realm(self, realm: dict[str, Any]) -> None:
        """Waits until Keycloak has started."""
        def admin_token() -> str:
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            try:
                with DIRECT.open(f"{self.address}/realms/master/protocol/openid-connect/token",
                                 b"grant_type=client_credentials&client_id=admin&client_secret=admin", 60) as reply:
                    return json.load(reply)["access_token"]
            except OSError:
                return ""

        wait_until(admin_token, "Keycloak has started", 400)
        body = json.dumps({"realm": "test", "enabled": True} | realm).encode()
        headers = {"Authorization": f"Bearer {admin_token()}", "Content-Type": "application/json"}
        DIRECT.open(urllib.request.Request(f"{self.address}/admin/realms", body, headers), timeout=120).close()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
