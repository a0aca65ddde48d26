"""AWS MSK IAM against a real broker, with AWS's signer as the judge and moto as the giver of keys."""

import contextlib
import itertools
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

import aws_services
import kafka
from aws_services import REGION, Moto, MskKafka, Relay, role_arn
from case import KafkaCase, numbered, unique
from driver import ConfigError, Producer, Record
from witnesses import wait_until

PLUGIN = "software.amazon.msk.auth.iam"
SECRET, WRONG_SECRET, WEB_TOKEN = "made/up+secret", "wrong/secret", "eyJweb.identity.token"
RECORDS = numbered(20)


def iam(options=""):
    return {"sasl.mechanism": "AWS_MSK_IAM", "sasl.jaas.config": f"{PLUGIN}.IAMLoginModule required {options};",
            "sasl.client.callback.handler.class": f"{PLUGIN}.IAMClientCallbackHandler"}


def bearer(options=""):
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    return {"sasl.mechanism": "OAUTHBEARER", "sasl.jaas.config": f"{module} required {options};",
            "sasl.login.callback.handler.class": f"{PLUGIN}.IAMOAuthBearerLoginCallbackHandler"}


def with_role(name):
    return f'awsRoleArn="{role_arn(name)}"'


def keys_in_environment(key_id, secret=SECRET):
    return {"AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret}


def default_profile(key_id, secret=SECRET):
    return f"[default]\naws_access_key_id = {key_id}\naws_secret_access_key = {secret}\n"


def setUpModule():
    for download in (kafka.classpath, aws_services.plugin_jars, aws_services.moto_program):
        download()
    home = tempfile.TemporaryDirectory(prefix="kurier-")
    unittest.addModuleCleanup(home.cleanup)
    sealed = mock.patch.dict(os.environ, aws_services.sealed_environment(Path(home.name)), clear=True)
    sealed.start()
    unittest.addModuleCleanup(sealed.stop)


class Msk(KafkaCase):
    kind = MskKafka
    options: ClassVar[dict[str, Any]] = {"secure": True}

    @classmethod
    def setUpClass(cls):
        cls.moto = Moto(Path.home())
        cls.addClassCleanup(cls.moto.close)
        super().setUpClass()
        cls.user_id, cls.user_secret = cls.moto.make_user("writer", "middle")

    def setUp(self):
        self.moto.check_signatures(True)
        self.relays = []

    def relay(self, life=3600):
        self.relays.append(Relay(self.moto, self.cluster, life))
        self.addCleanup(self.relays[-1].close)
        return self.relays[-1]

    def as_user(self, relay):
        return keys_in_environment(self.user_id, self.user_secret) | {"AWS_ENDPOINT_URL_STS": relay.url}

    def new_key(self, principal="user"):
        key_id = unique("AKID")
        self.cluster.allow(key_id, SECRET, principal=principal)
        return key_id

    def file(self, text):
        path = self.cluster.home / unique("file")
        path.write_text(text)
        return str(path)

    @contextlib.contextmanager
    def connected(self, settings, variables):
        """A producer. At its end, all that it printed (config, debug log, errors) is searched for secrets."""
        settings = {"bootstrap.servers": self.cluster.bootstrap("SASL_SSL"), "security.protocol": "SASL_SSL",
                    "ssl.truststore.location": "ca.pem", "linger.ms": 0} | settings
        with Producer(self.cluster.home, settings, env=os.environ | {"AWS_REGION": REGION} | variables) as producer:
            yield producer
        printed = "".join(producer.answers) + producer.log.read_text()
        self.assertIn("bootstrap.servers", printed)
        secrets = [SECRET, WRONG_SECRET, WEB_TOKEN, self.user_secret, "aHR0cHM6Ly9rYWZrYS",  # That begins every token.
                   *(secret for relay in self.relays for secret in relay.secrets)]
        self.assertEqual([secret for secret in secrets if secret in printed], [], printed)

    def assert_delivers(self, settings, variables):
        topic = self.topic()
        with self.connected(settings, variables) as producer:
            self.assert_stored(topic, RECORDS, producer.deliver(topic, RECORDS))

    def assert_fails(self, settings, variables, error, *causes):
        """At once, and not at a timeout. Returns the log."""
        with self.connected(settings, variables) as producer:
            outcome, = producer.deliver("unreached", numbered(1))
        self.assertRegex(outcome.error, error)
        for cause in causes:
            self.assertIn(cause, outcome.cause)
        return producer.log.read_text()

    def under_load(self, producers, condition, what):
        """Sends until `condition` holds, and then checks that all has arrived."""
        topics, records = [self.topic() for _ in producers], []

        def send_more():
            done = condition()
            more = [Record(b"%d" % (len(records) + number)) for number in range(20)]
            records.extend(more)
            for producer, topic in zip(producers, topics, strict=True):
                producer.send(topic, more)
            return done

        wait_until(send_more, what, 120)
        for producer, topic in zip(producers, topics, strict=True):
            self.assert_stored(topic, records, producer.deliver(topic, []))

    def test_the_broker_takes_what_the_plug_in_for_java_sends(self):
        """So it is a fair judge."""
        for form in (iam, bearer):
            topic = self.topic()
            settings = form() | {"security.protocol": "SASL_SSL", "ssl.truststore.type": "PEM",
                                 "ssl.truststore.location": self.cluster.home / "ca.pem"}
            command = [*kafka.JAVA, *kafka.QUICK_START, "-cp", self.cluster.classpath, kafka.TOOLS["produce"],
                       "--bootstrap-server", self.cluster.bootstrap("SASL_SSL"), "--topic", topic, "--command-config",
                       self.file("".join(f"{name}={value}\n" for name, value in settings.items()))]
            variables = os.environ | keys_in_environment(self.new_key()) | {"AWS_REGION": REGION}
            done = subprocess.run(command, env=variables, input="hello\n", capture_output=True, text=True, timeout=120)
            self.assertEqual([record.value for record in self.java.read(topic).values()], [b"hello"], done.stderr)

    def test_keys_in_the_environment(self):
        self.cluster.allow("ASIA", SECRET, "to/ken+1=")
        by_source = {"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.token.source": "aws"}
        for settings in (iam(), bearer(), by_source):
            with self.subTest(settings):
                self.assert_delivers(settings, keys_in_environment(self.new_key()))
                self.assert_delivers(settings, keys_in_environment("ASIA") | {"AWS_SESSION_TOKEN": "to/ken+1="})

    def test_a_chain_of_roles_in_a_profile(self):
        """moto checks both signatures, of which the second has a session token."""
        relay = self.relay()
        config = self.file(f"[profile writer]\nregion = {REGION}\nrole_arn = {role_arn('writer')}\n"
                           "source_profile = middle\n"
                           f"[profile middle]\nrole_arn = {role_arn('middle')}\nsource_profile = default\n"
                           "external_id = a+b/c=\n")
        credentials = self.file(default_profile(self.user_id, self.user_secret))
        self.assert_delivers(iam('awsProfileName="writer"'), {
            "AWS_CONFIG_FILE": config, "AWS_SHARED_CREDENTIALS_FILE": credentials, "AWS_REGION": "",
            "AWS_ENDPOINT_URL_STS": relay.url})
        self.assertEqual([request["RoleArn"] for request in relay.requests], [role_arn("middle"), role_arn("writer")])

    def test_two_renewals_under_load(self):
        """With no retries, a broken connection would fail a record. A new session name would break it."""
        self.moto.check_signatures(False)
        role, web, container, instance = relays = [self.relay(life=10) for _ in range(4)]
        logins = [
            (iam(with_role("writer")), self.as_user(role)),
            (bearer(), {"AWS_WEB_IDENTITY_TOKEN_FILE": self.file(WEB_TOKEN + "\n"), "AWS_ROLE_ARN": role_arn("writer"),
                        "AWS_ENDPOINT_URL_STS": web.url}),
            (bearer(), {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{container.url}/container",
                        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": self.file(Relay.CONTAINER_TOKEN)}),
            (iam(), {"AWS_EC2_METADATA_DISABLED": "false", "AWS_EC2_METADATA_SERVICE_ENDPOINT": instance.url})]

        def renewed():
            return all(sum(self.cluster.accepted(key_id) > 0 for key_id in relay.issued) >= 3 for relay in relays)

        with contextlib.ExitStack() as stack:
            producers = [stack.enter_context(self.connected(settings | {"retries": 0}, variables))
                         for settings, variables in logins]
            self.under_load(producers, renewed, "three keys of each kind have signed in")
            self.assertEqual([producer.stats()["connection_failures"] for producer in producers], [0] * 4)
        self.assertEqual({request["RoleSessionName"] for request in role.requests}, {"aws-msk-iam-auth"})
        self.assertEqual({(request["RoleSessionName"], request["WebIdentityToken"]) for request in web.requests},
                         {("kurier", WEB_TOKEN)})

    def test_an_outage_of_sts_while_the_old_keys_live(self):
        relay = self.relay()
        with self.connected(iam(with_role("writer")), self.as_user(relay)) as producer:
            producer.must("connect")
            relay.down = True
            self.cluster.refuse(relay.issued[0], "Session too short")  # This brings the renewal forward.
            self.under_load([producer], lambda: len(relay.requests) >= 4, "STS has failed three times")
            since = time.time()
            producer.cut_connections()
            self.under_load([producer], lambda: self.cluster.accepted(relay.issued[0], since), "the old keys sign in")
            self.assertLess(len(relay.requests), 20)
            relay.down = False
            self.under_load([producer], lambda: self.cluster.accepted(relay.issued[-1]) and len(relay.issued) > 1,
                            "new keys sign in")
        self.assertIn("HTTP 503", producer.log.read_text())

    def test_an_outage_of_sts_at_the_start(self):
        relay = self.relay()
        relay.down = True

        def recovered():
            relay.down = len(relay.requests) < 3
            return relay.issued

        with self.connected(bearer(with_role("writer")), self.as_user(relay)) as producer:
            self.under_load([producer], recovered, "STS is back")

    def test_nothing_waits_for_a_silent_service(self):
        relay = self.relay()
        relay.may_answer.clear()
        with self.connected(iam(with_role("writer")), self.as_user(relay)) as producer:
            wait_until(lambda: relay.requests, "STS has been asked")
            start = time.monotonic()
            producer.must("close")
        self.assertLess(time.monotonic() - start, 7)  # With the program's exit. The request would last 15 s.

    def test_too_many_connects(self):
        for form in (iam, bearer):
            with self.subTest(form.__name__):
                key_id = self.new_key()
                self.cluster.refuse(key_id, "Too many connects")
                self.assert_delivers(form(), keys_in_environment(key_id))
                (refused_at, refusal), (accepted_at, verdict), *_ = self.cluster.verdicts(key_id)
                self.assertEqual((refusal, verdict), ("Too many connects", "accepted"))
                self.assertGreaterEqual(accepted_at - refused_at, 1)

    def test_session_too_short_before_the_first_admission(self):
        for form in (iam, bearer):
            with self.subTest(form.__name__):
                key_id = self.new_key()
                self.cluster.refuse(key_id, "Session too short")
                self.assert_delivers(form(), keys_in_environment(key_id))
                self.assertEqual(self.cluster.verdicts(key_id)[0][1], "Session too short")

    def test_keys_in_a_file_become_those_of_another_user(self):
        old, new = self.new_key("old"), self.new_key("new")
        path = self.file(default_profile(old))
        with self.connected(iam(), {"AWS_SHARED_CREDENTIALS_FILE": path}) as producer:
            producer.must("connect")
            os.replace(self.file(default_profile(new)), path)
            self.cluster.allow(old, "revoked")
            self.under_load([producer], lambda: self.cluster.accepted(new), "the new keys sign in")

    def test_a_principal_that_changes_fails_no_record(self):
        key_id = self.new_key("first")
        with self.connected(iam(), keys_in_environment(key_id)) as producer:
            producer.must("connect")
            self.cluster.allow(key_id, SECRET, principal="second")
            self.under_load([producer], lambda: "Cannot change principals" in producer.log.read_text(),
                            "the broker has refused a renewal")

    def test_the_broker_refuses_wrong_keys(self):
        wrong = (keys_in_environment(self.new_key(), WRONG_SECRET), keys_in_environment("AKIDUNKNOWN"))
        for form, variables in itertools.product((iam, bearer), wrong):
            with self.subTest(form=form.__name__, key=variables["AWS_ACCESS_KEY_ID"]):
                self.assert_fails(form(), variables, "SASL_AUTHENTICATION_FAILED", "Access denied")

    def test_sts_refuses(self):
        user = self.as_user(self.relay())
        for role, change, cause in (("writer", {"AWS_SECRET_ACCESS_KEY": WRONG_SECRET}, "SignatureDoesNotMatch"),
                                    ("writer", {"AWS_ACCESS_KEY_ID": "AKIAUNKNOWN"}, "InvalidClientTokenId"),
                                    ("stranger", {}, "AccessDenied")):
            with self.subTest(cause):
                self.assert_fails(iam(with_role(role)), user | change, "credentials", role_arn(role), cause)

    def test_a_skewed_clock(self):
        relay = self.relay()
        relay.late_by = 7200
        self.assert_fails(iam(with_role("writer")), self.as_user(relay), "credentials", "gave keys that ended",
                          "s ahead of the service's")
        key_id = self.new_key()
        self.cluster.refuse(key_id, *["Signature expired"] * 100)
        log = self.assert_fails(iam(), keys_in_environment(key_id), "SASL_AUTHENTICATION_FAILED", "Signature expired")
        self.assertIn("check this machine's clock", log)

    def test_what_is_missing_is_named(self):
        self.assert_fails(iam(), {}, "credentials", "no keys were found", "AWS_EC2_METADATA_DISABLED")
        self.assert_fails(iam(), keys_in_environment("AKID") | {"AWS_REGION": ""}, "credentials", "set AWS_REGION")
        with self.assertRaisesRegex(ConfigError, "lacks.*: awsRoleARN"), self.connected(iam('awsRoleARN="x"'), {}):
            pass
