"""TLS, SASL and proxies against a real broker.

$KURIER_SASL_EXAMPLE names the program of own_sasl_mechanism.cpp, and $KURIER_EXAMPLES the folder of the other examples.
"""

import contextlib
import http.server
import itertools
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

import driver
import kafka
from case import KafkaCase, as_reported, numbered, unique
from driver import ConfigError, Producer, Record
from secure_kafka import PASSWORD, STORE_PASSWORD, USER, SecureKafka
from witnesses import wait_until

EXAMPLE = os.path.abspath(os.environ["KURIER_SASL_EXAMPLE"])
WRONG_PASSWORD = "wrong-secret"
PROXY_PASSWORD = "proxy-secret"
KEY_PASSWORD = "key-secret-ä€😀"
SECRETS = (PASSWORD, STORE_PASSWORD, WRONG_PASSWORD, PROXY_PASSWORD, "key-secret", "PRIVATE KEY",
           "eyJhbGci")  # The last begins every token.
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
GUARDED = "guarded"  # A topic and a transactional id that only the holder of renewed.pem may use.
TLS = {"security.protocol": "SSL", "ssl.ca.location": "ca.pem"}
RECORDS = numbered(100) + numbered(3, 40_000)  # Some span several TLS records.


def login(mechanism, password=PASSWORD, tls=False):
    settings = (TLS if tls else {}) | {"security.protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT",
                                       "sasl.mechanisms": mechanism}
    return settings if mechanism == "OAUTHBEARER" else settings | {"sasl.username": USER, "sasl.password": password}


class SecureCase(KafkaCase):
    kind = SecureKafka
    options: ClassVar[dict[str, Any]] = {"secure": True}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for resource in ("TOPIC", "TRANSACTIONAL_ID"):
            cls.java.ask("reserve", resource, GUARDED, "User:CN=renewed")
        cls.java.create(unique("later"))  # The broker learns of changes in order.

    @contextlib.contextmanager
    def connected(self, listener, settings, *options):
        """A producer. At its end, all that it printed (config, debug log, errors) is searched for secrets."""
        if settings.get("sasl.mechanisms") == "OAUTHBEARER" and not options:
            options = ("--token-claim", "sub")
        settings = {"bootstrap.servers": self.cluster.bootstrap(listener), "delivery.timeout.ms": 600_000} | settings
        with Producer(self.cluster.home, settings, *options) as producer:
            yield producer
        printed = "".join(producer.answers) + producer.log.read_text()
        self.assertIn("bootstrap.servers", printed)
        self.assert_no_secrets(printed)

    def assert_no_secrets(self, printed):
        self.assertEqual([secret for secret in SECRETS if secret in printed], [], printed)

    def assert_delivers(self, listener, settings, *options):
        topic = self.topic()
        with self.connected(listener, settings, *options) as producer:
            producer.must("connect")
            self.assert_stored(topic, RECORDS, producer.deliver(topic, RECORDS))

    def assert_unsent(self, outcomes, error, cause=""):
        for outcome in outcomes:
            self.assertIn(error, outcome.error, outcome)
            self.assertIn(cause, outcome.cause)
            self.assertEqual(outcome.persistence, "not_written")

    def assert_fails(self, listener, settings, error, cause="", *options):
        """Records, connect and async_connect all give `error`, and so none of them ran into its timeout."""
        with self.connected(listener, settings | {"reconnect.backoff.max.ms": 50}, *options) as producer:
            self.assert_unsent(producer.deliver("unreached", numbered(3)), error, cause)
            for producer.style in ("blocking", "async"):
                self.assertIn(error, producer.call("connect").error)
            stats = producer.stats()
            for figures in (stats, stats["bootstrap_servers"][0]):
                self.assertGreater(figures["connection_failures"], 0)
                self.assertEqual(figures["login_failures"] > 0, "SASL" in error or "client's certificate" in error)

    def refusal(self, settings):
        with self.assertRaises(ConfigError) as caught, self.connected("SSL", settings):
            pass
        self.assert_no_secrets(str(caught.exception))
        return str(caught.exception)


class Tls(SecureCase):
    def test_each_version(self):
        for version in ("TLSv1.2", "TLSv1.3"):
            with self.subTest(version):
                self.assert_delivers("SSL", TLS | {"ssl.enabled.protocols": version})

    def test_async_connect(self):
        with self.connected("SASL_SSL", login("SCRAM-SHA-512", tls=True)) as producer:
            producer.style = "async"
            self.assertEqual(producer.call("connect").error, "")

    def test_own_context(self):
        self.assert_delivers("SSL", {"security.protocol": "SSL"}, "--own-context", "ca.pem")

    def test_mutual_with_librdkafka_settings(self):
        self.assert_delivers("MUTUAL", TLS | {"ssl.certificate.location": "client.pem",
                                              "ssl.key.location": "encrypted.key", "ssl.key.password": STORE_PASSWORD})

    def test_mutual_with_java_pem_text(self):
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM",
            "ssl.truststore.certificates": self.cluster.pasted("ca.pem"),
            "ssl.keystore.certificate.chain": self.cluster.pasted("client.pem"),
            "ssl.keystore.key": self.cluster.pasted("encrypted.key"), "ssl.key.password": STORE_PASSWORD})

    def test_mutual_with_java_pem_stores(self):
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM",
            "ssl.truststore.location": "ca.pem", "ssl.keystore.location": "renewed-store.pem"})

    def test_mutual_with_pkcs12_stores(self):
        self.cluster.run("openssl pkcs12 -export -in client.pem -inkey client.key -out c.p12 "
                         f"-passout pass:{STORE_PASSWORD}")
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.type": "PKCS12", "ssl.keystore.type": "PKCS12",
            "ssl.truststore.location": "trust.PKCS12", "ssl.truststore.password": STORE_PASSWORD,
            "ssl.keystore.location": "c.p12", "ssl.keystore.password": STORE_PASSWORD})

    def test_jceks_is_refused_with_a_command_that_converts_it(self):
        self.cluster.run("keytool -importcert -noprompt -file ca.pem -keystore trust.JCEKS -storetype JCEKS "
                         f"-storepass {STORE_PASSWORD}")
        settings = {"security.protocol": "SSL", "ssl.truststore.password": STORE_PASSWORD}
        command = self.refusal(settings | {"ssl.truststore.location": "trust.JCEKS"}).split("Convert it: ")[1]
        self.cluster.run(f"{command} -srcstorepass {STORE_PASSWORD} -deststorepass {STORE_PASSWORD}")
        self.assert_delivers("SSL", settings | {"ssl.truststore.location": "store.p12"})

    def test_pkcs12_stores_of_java_8(self):
        """They are under RC2. The trust store is named as such stores often are."""
        keytool = "keytool -J-Dkeystore.pkcs12.legacy -noprompt"
        self.cluster.run(f"{keytool} -importcert -file ca.pem -keystore java8.jks -storepass {STORE_PASSWORD}")
        self.cluster.run("openssl pkcs12 -export -in client.pem -inkey client.key -out new.p12 "
                         f"-passout pass:{STORE_PASSWORD}")
        self.cluster.run(f"{keytool} -importkeystore -srckeystore new.p12 -srcstorepass {STORE_PASSWORD} "
                         f"-destkeystore java8.p12 -deststorepass {STORE_PASSWORD}")
        self.assert_delivers("MUTUAL", {
            "security.protocol": "SSL", "ssl.truststore.location": "java8.jks", "ssl.keystore.location": "java8.p12",
            "ssl.truststore.password": STORE_PASSWORD, "ssl.keystore.password": STORE_PASSWORD})

    def test_without_the_legacy_provider_outdated_pkcs12_is_refused_with_a_command_that_converts_it(self):
        password = f"pass:{STORE_PASSWORD}"
        self.cluster.run("openssl pkcs12 -export -legacy -in client.pem -inkey client.key -out old.p12 "
                         f"-passout {password}")
        settings = TLS | {"ssl.keystore.password": STORE_PASSWORD}
        with mock.patch.dict(os.environ, OPENSSL_MODULES=str(self.cluster.home)):
            command = self.refusal(settings | {"ssl.keystore.location": "old.p12"}).split("convert it: ")[1]
        self.cluster.run(f"{command} -passin {password} -passout {password}")
        self.assert_delivers("MUTUAL", settings | {"ssl.keystore.location": "store.pem"})

    def test_renewed_client_certificate(self):
        def install(name):
            for suffix in ("pem", "key"):
                shutil.copy(self.cluster.home / f"{name}.{suffix}", self.cluster.home / f"live.{suffix}")

        install("client")
        settings = TLS | {"ssl.certificate.location": "live.pem", "ssl.key.location": "live.key"}
        with self.connected("MUTUAL", settings) as producer:
            self.assert_unsent(producer.deliver(GUARDED, numbered(1)), "TOPIC_AUTHORIZATION_FAILED")
            install("renewed")
            self.assertEqual(producer.cut_connections(), 1)
            # Until then, a last answer to the old certificate may still be read.
            wait_until(lambda: "connection 1 is closed" in producer.log.read_text(), "the cut has been noticed")
            self.assert_stored(GUARDED, RECORDS, producer.deliver(GUARDED, RECORDS))

    def test_cipher_suites_in_both_dialects(self):
        older = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
        newer = "TLS_CHACHA20_POLY1305_SHA256"
        for suites, versions, agreed in ((older, "TLSv1.2,TLSv1.3", older),
                                         (f"{older}, {newer}", "TLSv1.2,TLSv1.3", newer),
                                         ("ECDHE+AESGCM:!AES256", "TLSv1.2", older)):
            settings = TLS | {"ssl.cipher.suites": suites, "ssl.enabled.protocols": versions}
            with self.subTest(suites), self.connected("SSL", settings) as producer:
                producer.must("connect")
                self.assertEqual(self.cluster.last_suite(), agreed)
        self.assert_fails("SSL", TLS | {"ssl.cipher.suites": "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
                          "the TLS handshake failed")

    def test_curves_and_signature_algorithms(self):
        self.assert_delivers("SSL", TLS | {"ssl.curves.list": "P-384", "ssl.sigalgs.list": "ECDSA+SHA256"})
        self.assert_fails("SSL", TLS | {"ssl.sigalgs.list": "RSA-PSS+SHA256"}, "the TLS handshake failed")

    def test_revoked_broker(self):
        settings = TLS | {"ssl.crl.location": "revoked.crl"}
        self.cluster.revoke("misnamed")
        self.assert_delivers("SSL", settings)
        self.cluster.revoke("broker")
        self.assert_fails("SSL", settings, "the TLS handshake failed", "certificate revoked")


class Jks(SecureCase):
    """Stores from keytool. The key of client.jks is EC, and that of renewed.jks is RSA."""

    TRUST: ClassVar[dict[str, str]] = {"security.protocol": "SSL", "ssl.truststore.type": "JKS",
                                       "ssl.truststore.location": "trust.JKS"}
    BOTH = TRUST | {"ssl.truststore.password": STORE_PASSWORD, "ssl.keystore.location": "client.jks",
                    "ssl.keystore.password": STORE_PASSWORD, "ssl.key.password": KEY_PASSWORD}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name in ("client", "renewed"):
            cls.cluster.make_jks(name, KEY_PASSWORD)

    def test_trust_store_without_its_password(self):
        self.assert_delivers("SSL", self.TRUST)

    def test_each_wrong_password_is_named(self):
        for name in ("ssl.truststore.password", "ssl.keystore.password", "ssl.key.password"):
            self.assertIn(f"{name} is wrong", self.refusal(self.BOTH | {name: WRONG_PASSWORD}))

    def test_key_store_is_replaced_twice_under_load(self):
        """Each identity proves itself on a topic that only it may write."""
        turns = [(name, self.topic()) for name in ("client", "renewed", "client")]
        for name, own_topic in turns:
            self.java.ask("reserve", "TOPIC", own_topic, f"User:CN={name}")
        topic = self.topic()  # The broker learns of changes in order.
        live, load = self.cluster.home / "live.jks", numbered(1000, 100)
        shutil.copy(self.cluster.home / "client.jks", live)
        outcomes = []
        with self.connected("MUTUAL", self.BOTH | {"ssl.keystore.location": live.name, "linger.ms": 0}) as producer:
            for turn, (name, own_topic) in enumerate(turns):
                producer.send(topic, load[:500])
                if turn > 0:
                    shutil.copy(self.cluster.home / f"{name}.jks", live)
                    self.assertEqual(producer.cut_connections(), 1)
                outcomes += producer.deliver(topic, load[500:])
                self.assertEqual(producer.deliver(own_topic, numbered(1))[0].error, "")
            self.assertIn("TOPIC_AUTHORIZATION_FAILED", producer.deliver(turns[1][1], numbered(1))[0].error)
        self.assert_stored(topic, load * len(turns), outcomes)


class Sasl(SecureCase):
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
        """With no retries, any broken connection would fail a record."""
        # The last outlives a token.
        for mechanism, renewals in (("PLAIN", 2), ("SCRAM-SHA-512", 2), ("OAUTHBEARER", 4)):
            topic, records = self.topic(), []
            connections, renewed = self.cluster.authentications("BRIEF")
            settings = login(mechanism, tls=True) | {"retries": 0, "linger.ms": 0}
            with self.subTest(mechanism), self.connected("BRIEF", settings) as producer:
                while (now := self.cluster.authentications("BRIEF"))[1] < renewed + renewals:
                    self.assertLessEqual(now[0], connections + 1)
                    for _ in range(20):
                        records.append(Record(b"%d" % len(records)))
                        producer.send(topic, records[-1:])
                        time.sleep(0.005)  # Sets the rate.
                self.assert_stored(topic, records, producer.deliver(topic, []))
                self.assertEqual(self.cluster.authentications("BRIEF")[0], connections + 1)

    def test_a_refused_renewal_fails_no_record(self):
        """A broker refuses a token for another user on a live connection, and takes it on a new one."""
        topic, records = self.topic(), []
        with self.connected("BRIEF", login("OAUTHBEARER", tls=True), "--token-claim", "changing") as producer:
            def send_more():
                records.append(Record(b"%d" % len(records)))
                producer.send(topic, records[-1:])
                return "Cannot change principals" in producer.log.read_text()

            wait_until(send_more, "the broker has refused a renewal", 60)
            send_more()
            self.assert_stored(topic, records, producer.deliver(topic, []))

    def test_transactions(self):
        topic = self.topic()
        with self.connected("SASL_SSL", login("SCRAM-SHA-256", tls=True) | {"transactional.id": "secured"}) as producer:
            for call in ("init", "begin"):
                producer.must(call)
            outcomes = producer.deliver(topic, RECORDS)
            producer.must("commit")
        self.assertEqual(self.java.read(topic, "read_committed"), as_reported(RECORDS, outcomes))

    def test_own_mechanism(self):
        topic = self.topic()
        for password, printed in ((WRONG_PASSWORD, "SASL_AUTHENTICATION_FAILED"), (PASSWORD, "written at offset 0")):
            (self.cluster.home / "password").write_text(password + "\n")
            command = [EXAMPLE, self.cluster.bootstrap("SASL_PLAINTEXT"), topic, USER, self.cluster.home / "password"]
            result = subprocess.run(command, capture_output=True, text=True, timeout=60)
            self.assertIn(printed, result.stdout + result.stderr)
        self.assertEqual([record.value for record in self.java.read(topic).values()], [b"hello"])

    def test_only_tls_and_scram_link_openssl(self):
        for program, expected in ((driver.PROGRAM, True), (EXAMPLE, False)):
            libraries = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
            self.assertEqual(("libssl" in libraries, "libcrypto" in libraries), (expected, expected))


class Microsocks:
    """A real SOCKS5 proxy on loopback."""

    def __init__(self, folder, *options):
        self.port = kafka.free_ports(1)[0]
        self.log = folder / unique("proxy")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(["microsocks", "-i", "127.0.0.1", "-p", str(self.port), *options],
                                            stdout=log, stderr=log)

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def targets(self):
        return set(re.findall(r"connected to (\S+)", self.log.read_text()))

    def bytes_written(self):
        return int(Path(f"/proc/{self.process.pid}/io").read_text().split("wchar:")[1].split()[0])

    def close(self):
        self.process.kill()
        self.process.wait()


class Indirect(SecureCase):
    """The examples that reach a broker through something."""

    LINES = tuple(record.value or b"" for record in RECORDS)

    def run_example(self, name, settings, topic, *arguments, **environment):
        properties = self.cluster.home / unique("example")
        properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        done = subprocess.run([Path(os.environ["KURIER_EXAMPLES"], name).resolve(), properties, topic, *arguments],
                              input=b"\n".join(self.LINES).decode(), cwd=self.cluster.home,
                              env=os.environ | environment, capture_output=True, text=True, timeout=120)
        self.assert_no_secrets(done.stdout + done.stderr)
        return done

    def assert_arrived(self, done, topic):
        self.assertEqual(done.returncode, 0, done.stderr)
        for reader in (self.java, self.kcat):
            self.assertEqual(tuple(record.value for _, record in sorted(reader.read(topic).items())), self.LINES)

    def assert_gave_up(self, done, cause):
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(cause, done.stderr.splitlines()[-1])


class Socks5(Indirect):
    def proxy(self, password=PROXY_PASSWORD):
        made = Microsocks(self.cluster.home, *(["-u", USER, "-P", password] if password else []))
        self.addCleanup(made.close)
        wait_until(made.listens, "the proxy listens", 60)
        return made

    def send(self, proxy, settings, topic="unreached", password=PROXY_PASSWORD):
        return self.run_example("socks5_proxy", settings, topic, "localhost", str(proxy.port),
                                SOCKS5_USER=USER if password else "", SOCKS5_PASSWORD=password)

    def test_records_go_through_the_proxy(self):
        for listener, settings, password in (("PLAINTEXT", {}, ""), ("PLAINTEXT", {}, PROXY_PASSWORD),
                                             ("SSL", TLS, PROXY_PASSWORD),
                                             ("SASL_SSL", login("SCRAM-SHA-256", tls=True), PROXY_PASSWORD)):
            with self.subTest(listener, login=bool(password)):
                proxy, topic, advertised = self.proxy(password), self.topic(), self.cluster.bootstrap(listener)
                by_name = advertised.replace("127.0.0.1", "localhost")
                self.assert_arrived(self.send(proxy, settings | {"bootstrap.servers": by_name}, topic, password), topic)
                self.assertEqual(proxy.targets(), {by_name, advertised})  # So it was the proxy that looked up the name.
                self.assertGreater(proxy.bytes_written(), sum(map(len, self.LINES)))

    def test_the_certificate_must_be_the_brokers_and_not_the_proxys(self):
        proxy = self.proxy()
        done = self.send(proxy, TLS | {"bootstrap.servers": self.cluster.bootstrap("MISNAMED")})
        self.assert_gave_up(done, f"not for 127.0.0.1 (dialled localhost:{proxy.port})")

    def test_each_refusal_has_its_own_cause(self):
        proxy = self.proxy()
        for password, broker, cause in (
                (WRONG_PASSWORD, self.cluster.bootstrap(), "the proxy refused the user and password"),
                ("", self.cluster.bootstrap(), "the proxy wants a login"),
                (PROXY_PASSWORD, self.cluster.advertised["HIDDEN"], "the proxy says: connection refused")):
            with self.subTest(cause):
                done = self.send(proxy, {"bootstrap.servers": broker, "max.block.ms": 1000}, password=password)
                self.assert_gave_up(done, f"{cause} (dialled localhost:{proxy.port})")
        self.assertEqual(proxy.targets(), set())


class PortForward(Indirect):
    def test_a_broker_that_advertises_where_nobody_listens(self):
        """Under TLS, the certificate is for the advertised name, and not for the address that is dialled."""
        for listener, settings in (("HIDDEN", {}), ("HIDDENSSL", TLS)):
            with self.subTest(listener):
                topic, advertised = self.topic(), self.cluster.advertised[listener]
                done = self.run_example("port_forward", settings | {"bootstrap.servers": advertised}, topic,
                                        advertised, self.cluster.bootstrap(listener))
                self.assert_arrived(done, topic)

    def test_without_the_hook_it_is_out_of_reach(self):
        settings = {"bootstrap.servers": self.cluster.bootstrap("HIDDEN"), "delivery.timeout.ms": 2000,
                    "request.timeout.ms": 1000}
        self.assert_gave_up(self.run_example("port_forward", settings, self.topic()),
                            f"({self.cluster.advertised['HIDDEN']}) could not be reached")

    def test_a_certificate_for_the_dialled_name_is_refused(self):
        own = self.cluster.bootstrap("MISNAMED")
        dialled = own.replace("127.0.0.1", "localhost")
        done = self.run_example("port_forward", TLS | {"bootstrap.servers": own}, "unreached", own, dialled)
        self.assert_gave_up(done, f"not for 127.0.0.1 (dialled {dialled})")


class Failures(SecureCase):
    def test_wrong_password(self):
        for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"):
            with self.subTest(mechanism):
                self.assert_fails("SASL_SSL", login(mechanism, WRONG_PASSWORD, tls=True), "SASL_AUTHENTICATION_FAILED",
                                  self.cluster.bootstrap("SASL_SSL"))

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
        """A broker has admitted the producer by then, so the refusal is retried."""
        by_name = {"bootstrap.servers": self.cluster.bootstrap("MISNAMED").replace("127.0.0.1", "localhost"),
                   "delivery.timeout.ms": 4000, "request.timeout.ms": 3000}
        topic = self.topic()
        with self.connected("MISNAMED", TLS | by_name) as producer:
            producer.must("connect")
            self.assert_unsent(producer.deliver(topic, numbered(1)), "delivery.timeout.ms", "not for 127.0.0.1")

    def test_client_certificate_missing_or_refused(self):
        for version, store in itertools.product(("TLSv1.2", "TLSv1.3"), ("", "stranger-store.pem")):
            with self.subTest(version=version, store=store):
                self.assert_fails("MUTUAL", TLS | {"ssl.enabled.protocols": version, "ssl.keystore.location": store},
                                  "refused the client's certificate")

    def test_denied_topic_disturbs_no_other(self):
        topic = self.topic()
        with self.connected("SASL_SSL", login("SCRAM-SHA-256", tls=True)) as producer:
            producer.send(GUARDED, numbered(3))
            outcomes = producer.deliver(topic, RECORDS)
        self.assert_unsent(outcomes[:3], "TOPIC_AUTHORIZATION_FAILED", GUARDED)
        self.assert_stored(topic, RECORDS, outcomes[3:])

    def test_a_topic_that_is_denied_while_in_use(self):
        topic = self.topic()
        with self.connected("SASL_PLAINTEXT", login("PLAIN")) as producer:
            self.assert_stored(topic, RECORDS, producer.deliver(topic, RECORDS))
            self.java.ask("reserve", "TOPIC", topic, "User:other")
            wait_until(lambda: producer.deliver(topic, numbered(1))[0].error, "the broker knows of the ACL", 60)
            self.assert_unsent(producer.deliver(topic, numbered(3)), "TOPIC_AUTHORIZATION_FAILED", topic)

    def test_init_transactions_fails_by_name(self):
        for password, error in ((WRONG_PASSWORD, "SASL_AUTHENTICATION"), (PASSWORD, "TRANSACTIONAL_ID_AUTHORIZATION")):
            settings = login("PLAIN", password) | {"transactional.id": GUARDED}
            with self.subTest(error), self.connected("SASL_PLAINTEXT", settings) as producer:
                result = producer.call("init")
                self.assertEqual((result.error, result.remedy), (f"{error}_FAILED", "give_up"))

    def assert_times_out_with_a_hint(self, listener, settings):
        """A listener without TLS hangs up on the hello, just as a proxy does until its broker is up."""
        brief = {"delivery.timeout.ms": 2000, "request.timeout.ms": 1000, "reconnect.backoff.max.ms": 50}
        with self.connected(listener, settings | brief) as producer:
            outcomes = producer.deliver("unreached", numbered(3))
        for cause in (self.cluster.bootstrap(listener), "as a listener without TLS does", "security.protocol"):
            self.assert_unsent(outcomes, "delivery.timeout.ms", cause)

    def test_wrong_security_protocol(self):
        clients = {"PLAINTEXT": {}, "SSL": TLS, "SASL_PLAINTEXT": login("PLAIN"), "SASL_SSL": login("PLAIN", tls=True)}
        for (protocol, settings), listener in itertools.product(clients.items(), clients):
            if protocol.endswith("SSL") and listener.endswith("PLAINTEXT"):
                with self.subTest(client=protocol, listener=listener):
                    self.assert_times_out_with_a_hint(listener, settings)
            elif protocol != listener:
                with self.subTest(client=protocol, listener=listener):
                    self.assert_fails(listener, settings, "another protocol than security.protocol",
                                      self.cluster.bootstrap(listener))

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
