"""TLS and SASL against real Apache Kafka. Usage: kafka_test.py PROBE OWN_MECHANISM_EXAMPLE [unittest's arguments]"""

import http.server
import itertools
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from typing import cast

from secure_kafka import PASSWORD, STORE_PASSWORD, USER, SecureKafka

PROBE, EXAMPLE = (Path(path).resolve() for path in sys.argv[1:3])
WRONG_PASSWORD = "wrong-secret"
SECRETS = (PASSWORD, STORE_PASSWORD, WRONG_PASSWORD, "PRIVATE KEY", "eyJhbGci")  # The last begins every token.
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
GUARDED = "guarded"  # Only the holder of renewed.pem may write to it.
TLS = {"security.protocol": "SSL", "ssl.ca.location": "ca.pem"}

topics = (f"topic-{number}" for number in itertools.count())
broker: SecureKafka


def setUpModule():
    global broker
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    broker = cast(SecureKafka, SecureKafka.up(Path(scratch.name) / "kafka", secure=True))
    unittest.addModuleCleanup(broker.down)
    rule = f"--add --allow-principal User:CN=renewed --operation All --topic {GUARDED}"
    subprocess.run(broker.tool("acls", *rule.split()), check=True, stdout=subprocess.DEVNULL)
    broker.issue("renewed")
    broker.issue("stranger", signed=False)
    broker.run(f"openssl pkey -in client.key -aes256 -passout pass:{STORE_PASSWORD} -out encrypted.key")
    for kind in ("PKCS12", "JKS"):
        broker.run(f"keytool -importcert -noprompt -file ca.pem -keystore trust.{kind} -storetype {kind} "
                   f"-storepass {STORE_PASSWORD}")


def login(mechanism, password=PASSWORD, tls=False):
    settings = (TLS if tls else {}) | {"security.protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT",
                                       "sasl.mechanisms": mechanism}
    return settings if mechanism == "OAUTHBEARER" else settings | {"sasl.username": USER, "sasl.password": password}


def continued(pem_file):
    """PEM as people paste it into a Java properties file."""
    return " \\\n    ".join(broker.read(pem_file).splitlines())


class Probe:
    """A running producer. At its end, all that it printed (config, debug log, errors) is searched for secrets."""

    def __init__(self, listener, settings, *options):
        if settings.get("sasl.mechanisms") == "OAUTHBEARER" and not options:
            options = ("--token-claim", "sub")
        settings = {"bootstrap.servers": broker.bootstrap(listener), "delivery.timeout.ms": 600_000} | settings
        name = next(topics)
        self.log = broker.home / f"{name}.out"
        (broker.home / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        with self.log.open("w") as log:
            self.process = subprocess.Popen([PROBE, name, *options], cwd=broker.home, text=True,
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.answers = ""

    def tell(self, command):
        print(command, file=self.process.stdin, flush=True)

    def answer(self):
        assert self.process.stdout
        line = self.process.stdout.readline()
        self.answers += line
        return line.strip()

    def ask(self, command):
        self.tell(command)
        return self.answer()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
            print(*self.log.read_text().splitlines()[-15:], sep="\n", file=sys.stderr)
        self.process.communicate()
        printed = self.answers + self.log.read_text()
        assert not [secret for secret in SECRETS if secret in printed], printed
        assert failure or self.process.returncode == 0, printed


class Case(unittest.TestCase):
    def assert_stored(self, topic, answer):
        self.assertRegex(answer, r"^ok \d+$")
        stored = broker.values(topic)
        self.assertEqual(len(stored), int(answer.split()[1]))
        misplaced = (n for n, value in enumerate(stored) if value != str(n).ljust(40_000 if n % 500 == 1 else 10))
        self.assertIsNone(next(misplaced, None))

    def assert_delivers(self, listener, settings, *options):
        topic = next(topics)
        with Probe(listener, settings, *options) as probe:
            self.assertEqual(probe.ask("connect"), "ok")
            self.assert_stored(topic, probe.ask(f"send {topic} 1500 0"))

    def assert_fails(self, listener, settings, error, cause="", *options):
        """Records, connect and async_connect all give `error`, and so none of them ran into its timeout."""
        with Probe(listener, settings, *options) as probe:
            self.assertRegex(probe.ask("send unreached 3 0"), rf"^error [^:]*{error}.*{cause}.* \[not_written\]$")
            self.assertRegex(probe.ask("connect"), f"^error [^:]*{error}")
            self.assertRegex(probe.ask("async_connect"), f"^error [^:]*{error}")

    def refusal(self, settings):
        with Probe("SSL", settings) as probe:
            answer = probe.answer()
        self.assertRegex(answer, "^refused ")
        return answer


class Tls(Case):
    def test_each_version(self):
        for version in ("TLSv1.2", "TLSv1.3"):
            with self.subTest(version):
                self.assert_delivers("SSL", TLS | {"ssl.enabled.protocols": version})

    def test_async_connect(self):
        with Probe("SASL_SSL", login("SCRAM-SHA-512", tls=True)) as probe:
            self.assertEqual(probe.ask("async_connect"), "ok")

    def test_own_context(self):
        self.assert_delivers("SSL", {"security.protocol": "SSL"}, "--own-context", "ca.pem")

    def test_mutual_with_librdkafka_settings(self):
        self.assert_delivers("MUTUAL", TLS | {"ssl.certificate.location": "client.pem",
                                              "ssl.key.location": "encrypted.key", "ssl.key.password": STORE_PASSWORD})

    def test_mutual_with_java_pem_text(self):
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM",
            "ssl.truststore.certificates": continued("ca.pem"),
            "ssl.keystore.certificate.chain": continued("client.pem"),
            "ssl.keystore.key": continued("encrypted.key"), "ssl.key.password": STORE_PASSWORD})

    def test_mutual_with_java_pem_stores(self):
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM",
            "ssl.truststore.location": "ca.pem", "ssl.keystore.location": "renewed-store.pem"})

    def test_mutual_with_pkcs12_stores(self):
        broker.run(f"openssl pkcs12 -export -in client.pem -inkey client.key -passout pass:{STORE_PASSWORD} -out c.p12")
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PKCS12", "ssl.keystore.type": "PKCS12",
            "ssl.truststore.location": "trust.PKCS12", "ssl.truststore.password": STORE_PASSWORD,
            "ssl.keystore.location": "c.p12", "ssl.keystore.password": STORE_PASSWORD})

    def test_jks_is_refused_with_a_command_that_converts_it(self):
        settings = {"security.protocol": "SSL", "ssl.truststore.password": STORE_PASSWORD}
        command = self.refusal(settings | {"ssl.truststore.location": "trust.JKS"}).split("Convert it: ")[1]
        broker.run(f"{command} -srcstorepass {STORE_PASSWORD} -deststorepass {STORE_PASSWORD}")
        self.assert_delivers("SSL", settings | {"ssl.truststore.location": "store.p12"})

    def test_outdated_pkcs12_is_refused_with_a_command_that_converts_it(self):
        password = f"pass:{STORE_PASSWORD}"
        broker.run(f"openssl pkcs12 -export -legacy -in client.pem -inkey client.key -passout {password} -out old.p12")
        settings = TLS | {"ssl.keystore.password": STORE_PASSWORD}
        command = self.refusal(settings | {"ssl.keystore.location": "old.p12"}).split("convert it: ")[1]
        broker.run(f"{command} -passin {password} -passout {password}")
        self.assert_delivers("MUTUAL", settings | {"ssl.keystore.location": "store.pem"})

    def test_renewed_client_certificate(self):
        def install(name):
            for suffix in ("pem", "key"):
                shutil.copy(broker.home / f"{name}.{suffix}", broker.home / f"live.{suffix}")

        install("client")
        settings = {"ssl.certificate.location": "live.pem", "ssl.key.location": "live.key",
                    "connections.max.idle.ms": 1000}
        with Probe("MUTUAL", TLS | settings) as probe:
            self.assertRegex(probe.ask(f"send {GUARDED} 1 0"), "^error TOPIC_AUTHORIZATION_FAILED")
            install("renewed")
            for _ in range(10):  # Until the first connection has been idle for long enough to be closed.
                time.sleep(1.5)
                if (answer := probe.ask(f"send {GUARDED} 1 0")).startswith("ok"):
                    break
            self.assert_stored(GUARDED, answer)


class Sasl(Case):
    def test_each_mechanism_with_and_without_tls(self):
        for mechanism, listener in itertools.product(MECHANISMS, ("SASL_PLAINTEXT", "SASL_SSL")):
            with self.subTest(mechanism=mechanism, listener=listener):
                self.assert_delivers(listener, login(mechanism, tls=listener == "SASL_SSL"))

    def test_jaas_line(self):
        self.assert_delivers("SASL_PLAINTEXT", {
            "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-256",
            "sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required \\\n"
                                f'  username="{USER}" password="{PASSWORD}";'})

    def test_sessions_are_renewed_under_load_on_the_same_connection(self):
        """The run outlasts three sessions and a token. With no retries, any broken connection would fail a record."""
        for mechanism in ("PLAIN", "SCRAM-SHA-512", "OAUTHBEARER"):
            topic = next(topics)
            before = broker.authentications("BRIEF")
            with self.subTest(mechanism), Probe("BRIEF", login(mechanism, tls=True) | {"retries": 0}) as probe:
                self.assert_stored(topic, probe.ask(f"send {topic} 1 7000"))
                new, renewed = (now - then for now, then in zip(broker.authentications("BRIEF"), before, strict=True))
                self.assertEqual(new, 1)
                self.assertGreaterEqual(renewed, 2)

    def test_own_mechanism(self):
        topic = next(topics)
        for password, printed in ((WRONG_PASSWORD, "SASL_AUTHENTICATION_FAILED"), (PASSWORD, "written at offset 0")):
            (broker.home / "password").write_text(password + "\n")
            command = [str(EXAMPLE), broker.bootstrap("SASL_PLAINTEXT"), topic, USER, str(broker.home / "password")]
            result = subprocess.run(command, capture_output=True, text=True, timeout=60)
            self.assertIn(printed, result.stdout + result.stderr)
        self.assertEqual(broker.values(topic), ["hello"])

    def test_only_tls_and_scram_link_openssl(self):
        for program, expected in ((PROBE, True), (EXAMPLE, False)):
            libraries = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
            self.assertEqual(("libssl" in libraries, "libcrypto" in libraries), (expected, expected))


class Failures(Case):
    def test_wrong_password(self):
        for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"):
            with self.subTest(mechanism):
                self.assert_fails("SASL_SSL", login(mechanism, WRONG_PASSWORD, tls=True), "SASL_AUTHENTICATION_FAILED",
                                  broker.bootstrap("SASL_SSL"))

    def test_refused_token(self):
        self.assert_fails("SASL_PLAINTEXT", login("OAUTHBEARER"), "SASL_AUTHENTICATION_FAILED", "invalid_token",
                          "--token-claim", "other")

    def test_mechanism_not_enabled(self):
        self.assert_fails("ONLYPLAIN", login("SCRAM-SHA-256"), "UNSUPPORTED_SASL_MECHANISM", "PLAIN")

    def test_unknown_authority(self):
        for trust in ({}, {"ssl.ca.location": "stranger.pem"}):
            with self.subTest(trust):
                self.assert_fails("SSL", {"security.protocol": "SSL"} | trust, "not signed by a trusted authority")

    def test_expired_certificate(self):
        self.assert_fails("EXPIRED", {"security.protocol": "SSL", "ssl.truststore.location": "expired.p12",
                                      "ssl.truststore.password": STORE_PASSWORD}, "has expired")

    def test_wrong_host(self):
        self.assert_fails("MISNAMED", TLS, "for another host", "not for 127.0.0.1")
        self.assert_delivers("MISNAMED", TLS | {"ssl.endpoint.identification.algorithm": ""})

    def test_wrong_advertised_host(self):
        by_name = {"bootstrap.servers": broker.bootstrap("MISNAMED").replace("127.0.0.1", "localhost")}
        with Probe("MISNAMED", TLS | by_name) as probe:
            self.assertRegex(probe.ask(f"send {next(topics)} 1 0"), "^error .*for another host.*not for 127.0.0.1")

    def test_client_certificate_missing_or_refused(self):
        for version, store in itertools.product(("TLSv1.2", "TLSv1.3"), ("", "stranger-store.pem")):
            with self.subTest(version=version, store=store):
                self.assert_fails("MUTUAL", TLS | {"ssl.enabled.protocols": version, "ssl.keystore.location": store},
                                  "refused the client's certificate")

    def test_denied_topic_disturbs_no_other(self):
        topic = next(topics)
        with Probe("SASL_SSL", login("SCRAM-SHA-256", tls=True)) as probe:
            self.assertRegex(probe.ask(f"send {GUARDED} 3 0"), r"^error TOPIC_AUTHORIZATION_FAILED.*\[not_written\]")
            self.assert_stored(topic, probe.ask(f"send {topic} 3 0"))

    def test_wrong_security_protocol(self):
        clients = {"PLAINTEXT": {}, "SSL": TLS, "SASL_PLAINTEXT": login("PLAIN"), "SASL_SSL": login("PLAIN", tls=True)}
        for (protocol, settings), listener in itertools.product(clients.items(), clients):
            if protocol != listener:
                with self.subTest(client=protocol, listener=listener):
                    self.assert_fails(listener, settings, "another protocol than security.protocol",
                                      broker.bootstrap(listener))

    def test_web_server(self):
        class Refuser(http.server.BaseHTTPRequestHandler):
            def handle(self):
                self.connection.recv(65536)
                self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refuser)
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        for settings in ({}, TLS):
            with self.subTest(settings):
                self.assert_fails("PLAINTEXT", settings | {"bootstrap.servers": f"127.0.0.1:{server.server_port}"},
                                  "another protocol than security.protocol")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the broker is stopped after a timeout too.
    try:
        unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
    finally:
        unittest.case.doModuleCleanups()
