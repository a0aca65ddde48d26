"""One real broker, with a listener for each way in which a connection can be secured or refused."""

import os
import re
import subprocess

import kafka
from kafka import PASSWORD, USER

__all__ = ["PASSWORD", "STORE_PASSWORD", "USER", "SecureKafka"]

STORE_PASSWORD = "store-secret"
SESSION_MS = 3000
MORE_LISTENERS = {
    "MUTUAL": "SSL",  # Needs a client certificate.
    "EXPIRED": "SSL",
    "MISNAMED": "SSL",  # Its certificate is for localhost, but it advertises 127.0.0.1.
    "ONLYPLAIN": "SASL_PLAINTEXT",
    "BRIEF": "SASL_SSL",  # Its sessions last SESSION_MS.
    "HIDDEN": "PLAINTEXT",
    "HIDDENSSL": "SSL",  # Its certificate is for localhost only.
}
HIDDEN = ("HIDDEN", "HIDDENSSL")  # These advertise localhost, and a port on which nobody listens.


class SecureKafka(kafka.Cluster):
    def run(self, line: str) -> None:
        """Runs a command among the cluster's files."""
        subprocess.run(line.split(), cwd=self.home, check=True, capture_output=True, stdin=subprocess.DEVNULL,
                       env=os.environ | {"LC_ALL": "C.UTF-8"})  # Java decodes its arguments by the locale.

    def issue(self, name: str, hosts: str = "DNS:client.test", signed: bool = True) -> None:
        """Makes NAME.pem and NAME.key, and NAME-store.pem with both."""
        self.run(f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -keyout {name}.key "
                 f"-out {name}.pem -addext subjectAltName={hosts} -addext basicConstraints=CA:FALSE"
                 + (" -CA ca.pem -CAkey ca.key" if signed else ""))
        (self.home / f"{name}-store.pem").write_text(self.read(f"{name}.key") + self.read(f"{name}.pem"))

    def make_jks(self, name: str, key_password: str) -> None:
        """Makes NAME.jks, with the key of NAME.pem and a chain of two."""
        self.run(f"openssl pkcs12 -export -in {name}.pem -inkey {name}.key -certfile ca.pem -name own "
                 f"-out {name}-source.p12 -passout pass:{STORE_PASSWORD}")
        self.run(f"keytool -importkeystore -noprompt -srckeystore {name}-source.p12 -srcstorepass {STORE_PASSWORD} "
                 f"-srcalias own -destkeystore {name}.jks -deststoretype JKS -deststorepass {STORE_PASSWORD} "
                 f"-destkeypass {key_password}")

    def revoke(self, name: str) -> None:
        """Adds NAME.pem to the authority's list, revoked.crl."""
        (self.home / "index").touch()
        (self.home / "ca.cnf").write_text("[ca]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=2\n")
        for action in (f"-revoke {name}.pem", "-gencrl -out revoked.crl"):
            self.run(f"openssl ca -config ca.cnf -name ca -cert ca.pem -keyfile ca.key {action}")

    def read(self, name: str) -> str:
        return (self.home / name).read_text()

    def pasted(self, name: str) -> str:
        """PEM as people paste it into a Java properties file."""
        return " \\\n    ".join(self.read(name).splitlines())

    def authentications(self, listener: str) -> tuple[int, int]:
        """How many the broker has logged on new connections, and how many on live ones."""
        lines = [line for line in self.read("1.log").splitlines() if f"-{listener}-" in line]
        return (sum("Successfully authenticated" in line for line in lines),
                sum("Successfully re-authenticated" in line for line in lines))

    def last_suite(self) -> str:
        """The cipher suite of the broker's latest TLS handshake."""
        return re.findall(r"handshake completed successfully.* cipherSuite '(\w+)'", self.read("1.log"))[-1]

    def _make_credentials(self) -> None:
        self.issue("misnamed", "DNS:localhost")
        self.issue("renewed")
        self.issue("stranger", signed=False)
        self.run(f"openssl pkey -in client.key -aes256 -passout pass:{STORE_PASSWORD} -out encrypted.key")
        self.run("keytool -genkeypair -keyalg EC -dname CN=expired -ext san=ip:127.0.0.1 -startdate -3d -validity 1 "
                 f"-keystore expired.p12 -storepass {STORE_PASSWORD}")
        for kind in ("PKCS12", "JKS"):
            self.run(f"keytool -importcert -noprompt -file ca.pem -keystore trust.{kind} -storetype {kind} "
                     f"-storepass {STORE_PASSWORD}")

    def _configure(self, node: int, extra: dict[str, object], secure: bool) -> None:
        for name in ("Selector", "SslTransportLayer"):
            self.java.append(f"-Dorg.slf4j.simpleLogger.log.org.apache.kafka.common.network.{name}=debug")
        ports = self.ports[node - 1]
        spare = set(kafka.free_ports(len(ports) + len(MORE_LISTENERS) + len(HIDDEN))) - set(ports.values())
        ports |= {name: spare.pop() for name in MORE_LISTENERS}
        self.advertised = {name: f"localhost:{spare.pop()}" if name in HIDDEN else f"127.0.0.1:{port}"
                           for name, port in ports.items() if name != "CONTROLLER"}
        protocols = {name: name for name in ports} | MORE_LISTENERS | {"CONTROLLER": "PLAINTEXT"}

        self._make_credentials()
        logins = {key.replace("sasl_ssl", name): value for key, value in extra.items() if ".sasl_ssl." in key
                  for name in ("brief", "onlyplain")}
        super()._configure(node, extra | logins | {
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in self.advertised.items()),
            "listener.name.hiddenssl.ssl.keystore.location": self.home / "misnamed-store.pem",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.expired.ssl.keystore.type": "PKCS12",
            "listener.name.expired.ssl.keystore.location": self.home / "expired.p12",
            "listener.name.expired.ssl.keystore.password": STORE_PASSWORD,
            "listener.name.misnamed.ssl.keystore.location": self.home / "misnamed-store.pem",
            "listener.name.onlyplain.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.brief.connections.max.reauth.ms": SESSION_MS,
            "num.network.threads": 1,
        }, secure)
