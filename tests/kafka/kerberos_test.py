"""Kerberos against a real KDC and a real broker. $KURIER_KERBEROS_USERS names the program of kerberos_users.cpp."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any, ClassVar

from case import KafkaCase, numbered, unique
from driver import Producer, Record
from kerberos_kafka import REALM, Kdc, KerberosKafka
from witnesses import wait_until

USERS = os.path.abspath(os.environ["KURIER_KERBEROS_USERS"])
RECORDS = numbered(20)
NO_CREDENTIALS = "no SASL credentials could be obtained"


def jaas(options):
    return {"sasl.jaas.config": f"com.sun.security.auth.module.Krb5LoginModule required {options};"}


def from_keytab(keytab, principal=""):
    return {"sasl.kerberos.keytab": keytab, "sasl.kerberos.principal": principal}


class KerberosCase(KafkaCase):
    kind = KerberosKafka
    options: ClassVar[dict[str, Any]] = {"secure": True}

    def setUp(self):
        self.kdc = self.cluster.kdc
        self.user = unique("user")

    def other_kdc(self):
        """For a test to disturb. It has not been started."""
        self.kdc = Kdc(self.cluster.home / unique("kdc"), shares=self.cluster.kdc)
        self.addCleanup(self.kdc.stop)

    def settings(self, more):
        return {"bootstrap.servers": self.cluster.by_name("SASL_PLAINTEXT"), "security.protocol": "SASL_PLAINTEXT",
                "delivery.timeout.ms": 600_000, "reconnect.backoff.max.ms": 100} | more

    def signed_in(self, settings, **environment):
        return Producer(self.cluster.home, self.settings(settings), env=self.kdc.environment(**environment))

    def topic_of(self, principal):
        """One that nobody else may write to."""
        topic = self.topic()
        self.java.ask("reserve", "TOPIC", topic, f"User:{principal}")
        self.java.create(unique("later"))  # The broker learns of changes in order.
        return topic

    @contextlib.contextmanager
    def under_load(self, settings):
        """Gives the producer, and a `wait_until` that sends meanwhile. At the end, every record must be stored."""
        topic, records = self.topic(), []
        with self.signed_in(settings | {"linger.ms": 0}) as producer:
            def send_until(condition, what):
                def send_more():
                    more = [Record(b"%d" % (len(records) + index)) for index in range(20)]
                    records.extend(more)
                    producer.send(topic, more)
                    return condition()

                wait_until(send_more, what, 90)

            producer.must("connect")
            yield producer, send_until
            self.assert_stored(topic, records, producer.deliver(topic, []))


class SigningIn(KerberosCase):
    def assert_delivers(self, settings, **environment):
        topic = self.topic_of(self.user)
        with self.signed_in(settings, **environment) as producer:
            self.assert_stored(topic, RECORDS, producer.deliver(topic, RECORDS))

    def test_keytab_as_librdkafka_names_it(self):
        keytab = self.kdc.add(self.user, keytab=self.kdc.add(unique("first")))
        self.assert_delivers(from_keytab(keytab, self.user) | {
            "sasl.mechanisms": "GSSAPI", "sasl.kerberos.kinit.cmd": "false", "partitioner": "murmur2_random"})
        self.assertFalse(Path(self.kdc.environment()["KRB5CCNAME"]).exists())

    def test_keytab_as_java_names_it_under_tls(self):
        options = (f'useKeyTab=true storeKey=true keyTab="{self.kdc.add(self.user)}" principal="{self.user}@{REALM}" '
                   'serviceName="kafka" doNotPrompt=true useTicketCache=false')
        self.assert_delivers(jaas(options) | {"security.protocol": "SASL_SSL", "ssl.ca.location": "ca.pem",
                                              "bootstrap.servers": self.cluster.by_name("SASL_SSL")})

    def test_keytab_without_a_principal(self):
        keytab = self.kdc.add(self.user)
        self.assert_delivers(from_keytab(keytab))
        self.assert_delivers(jaas("useKeyTab=true"), KRB5_CLIENT_KTNAME=keytab)

    def test_without_a_principal_librdkafkas_default_comes_first(self):
        self.user = "kafkaclient"
        self.assert_delivers(from_keytab(self.kdc.add(self.user, keytab=self.kdc.add(unique("first")))))

    def test_default_ticket_cache(self):
        cache = self.kdc.kinit(self.user, self.kdc.add(self.user))
        self.assert_delivers({"sasl.kerberos.service.name": "kafka", "sasl.kerberos.principal": "kafkaclient"},
                             KRB5CCNAME=cache)

    def test_the_environment_names_the_keytab(self):
        self.assert_delivers({}, KRB5_CLIENT_KTNAME=self.kdc.add(self.user), KRB5CCNAME="MEMORY:own")

    def test_a_ticket_cache_stands_in_for_a_missing_keytab(self):
        cache = self.kdc.kinit(self.user, self.kdc.add(self.user))
        self.assert_delivers(jaas(f'useKeyTab=true keyTab="absent" useTicketCache=true ticketCache="{cache}" '
                                  f'principal="{self.user}"'))

    def run_users(self, *arguments):
        done = subprocess.run([USERS, *arguments], env=self.kdc.environment(), capture_output=True, text=True,
                              timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_several_principals_in_one_process(self):
        users = [unique("user") for _ in range(4)]
        keytabs = [self.kdc.add(user) for user in users]
        logins = [from_keytab(keytab) for keytab in keytabs[:2]]
        logins += [jaas(f'useTicketCache=true ticketCache="{self.kdc.kinit(user, keytab)}"')
                   for user, keytab in zip(users[2:], keytabs[2:], strict=True)]
        topics = [self.topic_of(user) for user in users]
        for topic, login in zip(topics, logins, strict=True):
            lines = (f"{key}={value}\n" for key, value in self.settings(login | {"client.id": topic}).items())
            (self.cluster.home / topic).write_text("".join(lines))
        self.assertEqual(self.run_users("send", *(self.cluster.home / topic for topic in topics)), "delivered\n" * 4)
        for topic in topics:
            self.assertEqual([record.value for record in self.java.read(topic).values()], [b"hello"])

    def test_renewals_leave_nothing_behind(self):
        """A cache with one ticket takes over 1,000 bytes."""
        growth = int(self.run_users("renew", self.kdc.add(self.user), "100"))
        self.assertEqual(self.kdc.issued(self.user), 200)
        self.assertLess(growth, 20_000)

    def test_it_links_no_other_library(self):
        libraries = subprocess.run(["ldd", USERS], check=True, capture_output=True, text=True).stdout
        self.assertIn("libgssapi_krb5", libraries)
        self.assertNotRegex(libraries, "libcurl|libssl")


class Renewal(KerberosCase):
    def test_tickets_and_sessions_are_renewed_under_load(self):
        """With no retries, any broken connection would fail a record."""
        connections, renewed = self.cluster.authentications()
        with self.under_load(from_keytab(self.kdc.add(self.user, life_s=6)) | {"retries": 0}) as (_, send_until):
            send_until(lambda: self.kdc.issued(self.user, "kafka/localhost") >= 3, "the ticket is renewed twice")
            so_far = self.cluster.authentications()[1]
            send_until(lambda: self.cluster.authentications()[1] > max(so_far, renewed + 2), "the third one is used")
            self.assertGreaterEqual(self.kdc.issued(self.user), 3)
            self.assertEqual(self.cluster.authentications()[0], connections + 1)

    def test_an_outage_of_the_kdc_fails_no_record(self):
        self.other_kdc()
        self.kdc.start()
        with self.under_load(from_keytab(self.kdc.add(self.user, life_s=20))) as (producer, send_until):
            renewed = self.cluster.authentications()[1]
            with self.kdc.frozen():
                send_until(lambda: self.cluster.authentications()[1] >= renewed + 2, "sessions are renewed")
            self.kdc.stop()
            send_until(lambda: "no KDC answers" in producer.log.read_text(), "a renewal has failed")
            connections = self.cluster.authentications()[0]
            producer.cut_connections()
            send_until(lambda: self.cluster.authentications()[0] > connections, "the old ticket is used again")
            self.kdc.start()
            send_until(lambda: self.kdc.issued(self.user, "kafka/localhost") >= 2, "the ticket is renewed")

    def test_a_keytab_that_is_replaced(self):
        keytab = self.kdc.add(self.user, life_s=5)
        with self.under_load(from_keytab(keytab)) as (producer, send_until):
            Path(keytab).unlink()
            send_until(lambda: "No such file or directory" in producer.log.read_text(), "a renewal has failed")
            self.kdc.new_key(self.user, keytab)
            send_until(lambda: self.kdc.issued(self.user) >= 2, "the new key is used")

    def test_the_producer_stays_who_it_first_was(self):
        other = unique("other")
        cache = self.kdc.kinit(self.user, self.kdc.add(self.user), life_s=8)
        with self.signed_in(jaas(f'useTicketCache=true ticketCache="{cache}"')) as producer:
            producer.must("connect")
            Path(self.kdc.kinit(other, self.kdc.add(other))).replace(cache)
            cause = f"has no ticket for {self.user}@"
            wait_until(lambda: cause in producer.log.read_text(), "a renewal has failed", 90)

    def test_a_ticket_cache_expires_until_kinit_has_run(self):
        keytab = self.kdc.add(self.user)
        cache = self.kdc.kinit(self.user, keytab, life_s=8)
        with self.under_load(jaas(f'useTicketCache=true ticketCache="{cache}"')) as (producer, send_until):
            cause = f"the ticket in the ticket cache {cache} has expired: run kinit"
            send_until(lambda: re.search(f"localhost:.*{cause}", producer.log.read_text()), "a connection has failed")
            self.kdc.kinit(self.user, keytab)


class Failures(KerberosCase):
    def assert_fails(self, settings, *causes, error=NO_CREDENTIALS):
        """At once, since the timeout is far away."""
        with self.signed_in(settings) as producer:
            (outcome,) = producer.deliver("unreached", numbered(1))
        self.assertEqual((outcome.error, outcome.persistence), (error, "not_written"), outcome.cause)
        for cause in causes:
            self.assertIn(cause, outcome.cause)

    def test_unknown_client(self):
        keytab = self.kdc.add(self.user)
        self.kdc.admin("delprinc", self.user)
        self.assert_fails(from_keytab(keytab), "does not know the client's principal",
                          f"Client '{self.user}@{REALM}' not found in Kerberos database")

    def test_unknown_service(self):
        login = from_keytab(self.kdc.add(self.user))
        self.assert_fails(login | {"sasl.kerberos.service.name": "other"}, "the broker's principal, other/localhost",
                          f"Server other/localhost@{REALM} not found in Kerberos database")
        self.assert_fails(login | {"bootstrap.servers": self.cluster.bootstrap("SASL_PLAINTEXT")}, "kafka/127.0.0.1")

    def test_a_keytab_that_cannot_be_read(self):
        (self.cluster.home / "text").write_text("This is no keytab.")
        (self.cluster.home / "loop").symlink_to("loop")  # Permissions would not stop root.
        for keytab, principal, words in (("absent", "", "No such file or directory"),
                                         ("loop", self.user, "Too many levels of symbolic links"),
                                         ("text", self.user, "nonexistent or empty")):
            with self.subTest(keytab):
                self.assert_fails(from_keytab(keytab, principal), f"can be read from the keytab {keytab}", words)

    def test_a_keytab_without_the_principal(self):
        self.assert_fails(from_keytab(self.kdc.add(self.user), "other"), "no key for other",
                          "only for other principals")

    def test_wrong_key(self):
        keytab = self.kdc.add(self.user)
        self.kdc.new_key(self.user, keytab + ".new")
        self.assert_fails(from_keytab(keytab), "has a wrong or outdated key", "Preauthentication failed")

    def test_no_ticket_cache(self):
        self.assert_fails({}, "the default ticket cache has no ticket: run kinit", "No Kerberos credentials available")
        self.assert_fails(jaas('useTicketCache=true ticketCache="absent"'), "the ticket cache absent has no ticket",
                          "No credentials cache found")

    def test_a_ticket_cache_of_another_principal(self):
        cache = self.kdc.kinit(self.user, self.kdc.add(self.user))
        self.assert_fails(jaas(f'useTicketCache=true ticketCache="{cache}" principal="other"'),
                          "has no ticket for other", "does not match")

    def test_skewed_clock(self):
        login = from_keytab(self.kdc.add(self.user))
        self.other_kdc()
        for ahead_s in (1000, -1000, -10_000):  # By the last, a new ticket seems to have expired.
            with self.subTest(ahead_s):
                self.kdc.stop()
                self.kdc.start(ahead_s)
                self.assert_fails(login, "this machine's clock is too far from the KDC's")

    def test_a_ticket_that_the_broker_refuses(self):
        self.kdc.add("stranger/localhost")
        self.assert_fails(from_keytab(self.kdc.add(self.user)) | {"sasl.kerberos.service.name": "stranger"}, "GSSAPI",
                          error="SASL_AUTHENTICATION_FAILED")

    def test_records_wait_for_a_kdc_that_is_down(self):
        topic = self.topic()
        self.other_kdc()
        with self.signed_in(from_keytab(self.kdc.add(self.user))) as producer:
            producer.send(topic, RECORDS)
            cause = f"localhost:.*no KDC answers \\(Cannot contact any KDC for realm '{REALM}'"
            wait_until(lambda: re.search(cause, producer.log.read_text()), "a connection has failed", 60)
            self.kdc.start()
            self.assert_stored(topic, RECORDS, producer.deliver(topic, []))

    def test_neither_close_nor_exit_waits_for_a_silent_kdc(self):
        """The library would wait for 17 s or more."""
        self.other_kdc()
        self.kdc.start()
        trace = self.kdc.home / "trace"
        trace.touch()
        login = from_keytab(self.kdc.add(self.user))
        with self.kdc.frozen():
            with self.signed_in(login, KRB5_TRACE=str(trace)) as producer:
                producer.send("unreached", numbered(1))
                wait_until(lambda: "Sending request" in trace.read_text(), "the KDC is asked", 60)
                began = time.monotonic()
                producer.call("close", timeout_ms=0)
            self.assertLess(time.monotonic() - began, 10)
