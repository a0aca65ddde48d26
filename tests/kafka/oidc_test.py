"""Tokens from real Keycloak, on a real broker that checks their signatures."""

import base64
import contextlib
import dataclasses
import json
import threading
import time
import urllib.error
import urllib.request
import uuid
from typing import Any, ClassVar

from case import KafkaCase, numbered
from driver import ConfigError, Producer, Record
from keycloak import DIRECT
from oidc_kafka import OAUTH, PARTNER, SECRET, STORE_PASSWORD, OidcKafka
from web_service import Reply, WebService
from witnesses import wait_until

WRONG_SECRET = "wrong-secret"
GOOGLE_ACCOUNT = "orders@project.test"  # GoogleGate.java lets it in.
RECORDS = numbered(10)


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def by_secret(name, secret=SECRET):
    return {"sasl.login.callback.handler.class": f"{OAUTH}OAuthBearerLoginCallbackHandler",
            "sasl.jaas.config": f"{OAUTH}OAuthBearerLoginModule required clientId='{name}' clientSecret='{secret}' "
                                "extension_logicalCluster='lkc-1';"}


class OidcCase(KafkaCase):
    kind = OidcKafka
    options: ClassVar[dict[str, Any]] = {"secure": True}

    def setUp(self):
        self.keycloak = self.cluster.keycloak

    @contextlib.contextmanager
    def signed_in(self, url, settings, env=None):
        """A producer. At its end, all that it printed is searched for secrets."""
        usual = {"bootstrap.servers": self.cluster.bootstrap("SASL_SSL"), "security.protocol": "SASL_SSL",
                 "ssl.truststore.location": "ca.pem", "sasl.mechanism": "OAUTHBEARER",
                 "sasl.oauthbearer.token.endpoint.url": url}
        with Producer(self.cluster.home, usual | settings, env=env or {}) as producer:
            yield producer
        printed = "".join(producer.answers) + producer.log.read_text()
        self.assertNotRegex(printed, f"{SECRET}|{WRONG_SECRET}|{STORE_PASSWORD}|eyJ")

    def relay(self, request):
        headers = {name: value for name, value in request.headers.items() if name in ("authorization", "content-type")}
        return self.ask_keycloak(request.body, headers)

    def ask_keycloak(self, body, headers):
        try:
            with DIRECT.open(urllib.request.Request(self.keycloak.token_url, body, headers), timeout=60) as reply:
                return Reply(reply.status, reply.read())
        except urllib.error.HTTPError as refusal:
            return Reply(refusal.code, refusal.read())

    def service(self, answer):
        return self.enterContext(WebService(answer))

    def assert_fails(self, url, settings, error, cause, timeout_ms=120_000):
        with self.signed_in(url, settings) as producer:
            result = producer.call("connect", timeout_ms=timeout_ms)
            self.assertIn(error, result.error, result)
            self.assertRegex(result.cause, cause)


class Load:
    """A producer that sends while a test waits."""

    def __init__(self, case, producer):
        self.case, self.producer, self.topic, self.records = case, producer, case.topic(), []
        self.outcomes = []

    def send(self):
        more = [Record(b"%d" % (len(self.records) + number)) for number in range(10)]
        self.records += more
        self.producer.send(self.topic, more)

    def logins(self):
        return self.producer.log.read_text().count("has signed this producer in")

    def flush(self):
        self.send()
        self.outcomes += self.producer.deliver(self.topic, [])

    def check(self):
        self.flush()
        self.case.assert_stored(self.topic, self.records, self.outcomes)


def send_until(loads, condition, what):
    def step():
        for load in loads:
            load.send()
        return condition()

    wait_until(step, what, 120)


class Renewals(OidcCase):
    def write_assertion(self, name):
        claims = {"iss": name, "sub": name, "aud": self.keycloak.issuer, "jti": str(uuid.uuid4()),
                  "iat": int(time.time()), "exp": int(time.time()) + 60}
        content = ".".join(base64url(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        signature = self.cluster.run(f"openssl dgst -sha256 -sign {name}.key", content.encode())
        (self.cluster.home / f"{name}.jwt").write_text(f"{content}.{base64url(signature)}\n")

    def rotating(self, name):
        """Keycloak takes an assertion only once, so the next must come from the file."""
        self.write_assertion(name)

        def answer(request):
            self.write_assertion(name)
            form = request.body.split(b"&scope=")[0]  # Keycloak does not know Azure's.
            return self.relay(dataclasses.replace(request, body=form))

        return self.service(answer)

    def test_every_form_is_renewed_twice_under_load(self):
        def signed(name, key, **claims):
            return {"sasl.oauthbearer.client.credentials.client.id": name,
                    "sasl.oauthbearer.assertion.private.key.file": f"{key}.key",
                    "sasl.oauthbearer.assertion.claim.aud": self.keycloak.issuer
                    } | {f"sasl.oauthbearer.assertion.claim.{claim}": value for claim, value in claims.items()}

        grant = {"sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.client.secret": SECRET,
                 "sasl.oauthbearer.grant.type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}
        forms = [(self.service(self.relay), settings) for settings in (
            by_secret("brief"), signed("rs256", "rs256"), signed("es256", "es256"),
            signed("grantee", "rs256", iss=PARTNER, sub="orders") | grant)]
        forms.append((self.rotating("file"), {"sasl.oauthbearer.assertion.file": "file.jwt"}))
        producers = [self.enterContext(self.signed_in(service.url, settings)) for service, settings in forms]

        entra = self.rotating("azure")
        producers.append(self.enterContext(self.signed_in("", {"sasl.oauthbearer.token.source": "azure"}, {
            "AZURE_AUTHORITY_HOST": entra.url, "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "azure",
            "AZURE_FEDERATED_TOKEN_FILE": "azure.jwt", "AZURE_POD_IDENTITY_AUTHORITY_HOST": entra.url})))
        services = [service for service, _ in forms] + [entra]

        self.assert_renewed_twice(producers, services)

    def test_cloud_identities_are_renewed_twice_under_load(self):
        def token():
            form = f"grant_type=client_credentials&client_id=brief&client_secret={SECRET}"
            return json.loads(self.ask_keycloak(form.encode(), {}).body)

        def google_metadata(request):
            assert request.headers["metadata-flavor"] == "Google"
            return Reply(203, GOOGLE_ACCOUNT.encode()) if request.path.endswith("/email") else Reply(body=token())

        def google_tokens(request):
            content, _, signature = request.form["assertion"].rpartition(".")
            assert signature == base64url(self.cluster.run("openssl dgst -sha256 -sign rs256.key", content.encode()))
            return Reply(body=token())

        def azure_instance(request):
            assert (request.headers["metadata"], request.query["resource"]) == ("true", "https://127.0.0.1")
            return Reply(body={name: str(value) for name, value in token().items()})

        services = [self.service(answer) for answer in (google_metadata, google_tokens, azure_instance)]
        (self.cluster.home / "google.json").write_text(json.dumps({
            "type": "service_account", "client_email": GOOGLE_ACCOUNT, "token_uri": services[1].url,
            "private_key": (self.cluster.home / "rs256.key").read_text()}))
        google = {"bootstrap.servers": self.cluster.bootstrap("SASL_PLAINTEXT"), "security.protocol": "SASL_PLAINTEXT",
                  "sasl.login.callback.handler.class": "com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler"}
        metadata = {"GCE_METADATA_HOST": services[0].host}
        self.assert_renewed_twice([self.enterContext(self.signed_in("", *each)) for each in (
            (google, metadata),
            (google, metadata | {"GOOGLE_APPLICATION_CREDENTIALS": "google.json"}),
            ({"sasl.oauthbearer.token.source": "azure"}, {"AZURE_POD_IDENTITY_AUTHORITY_HOST": services[2].url}),
        )], services)

    def assert_renewed_twice(self, producers, services):
        for producer in producers:
            producer.must("connect")
        loads = [Load(self, producer) for producer in producers]
        send_until(loads, lambda: all(service.count(200) >= 3 for service in services), "each has its third token")
        before = [load.logins() for load in loads]
        send_until(loads, lambda: all(load.logins() > count for load, count in zip(loads, before, strict=True)),
                   "each has signed in with it")
        for load, service in zip(loads, services, strict=True):
            load.check()
            self.assertLess(max(reply.status for _, reply in service.exchanges), 300)

    def test_an_outage_of_the_service_fails_no_record(self):
        down = threading.Event()
        service = self.service(lambda request: Reply(503, b"Away") if down.is_set() else self.relay(request))
        down.set()
        with self.signed_in(service.url, by_secret("lasting")) as producer:
            load = Load(self, producer)
            send_until([load], lambda: service.count(503) >= 2, "the first token has been asked for again")
            down.clear()
            producer.must("flush")

            down.set()
            refused = service.count(503)
            send_until([load], lambda: service.count(503) > refused, "a renewal has failed")
            self.assertGreater(producer.cut_connections(), 0)
            load.flush()
            self.assertEqual(service.count(200), 1)
            down.clear()
            send_until([load], lambda: service.count(200) == 2, "a renewal has worked")
            load.check()
            self.assertLess(service.count(503), 20)
            self.assertIn("HTTP 503: Away", producer.log.read_text())


class Guards(OidcCase):
    def test_the_endpoints_own_authority(self):
        url = self.keycloak.secure_token_url
        java = by_secret("plain")
        java["sasl.jaas.config"] = java["sasl.jaas.config"].replace(
            ";", f" ssl.truststore.location='trust.jks' ssl.truststore.password='{STORE_PASSWORD}';")
        librdkafka = {"sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.client.id": "plain",
                      "sasl.oauthbearer.client.secret": SECRET, "https.ca.location": "ca.pem"}
        for settings in (java, librdkafka):
            topic = self.topic()
            with self.signed_in(url, settings) as producer:
                self.assert_stored(topic, RECORDS, producer.deliver(topic, RECORDS))

        self.assert_fails(url, by_secret("plain"), "no SASL credentials", "SSL certificate problem")
        with self.assertRaisesRegex(ConfigError, "trust.jks.*ssl.truststore.password is wrong"):
            wrong = {"sasl.jaas.config": java["sasl.jaas.config"].replace(STORE_PASSWORD, WRONG_SECRET)}
            self.enterContext(self.signed_in(url, java | wrong))

    def test_wrong_credentials_fail_at_once_with_keycloaks_words(self):
        url = self.keycloak.token_url
        self.assert_fails(url, by_secret("plain", WRONG_SECRET), "no SASL credentials", "401: unauthorized_client")
        self.assert_fails(url, by_secret("nobody"), "no SASL credentials", "401: invalid_client")
        self.assert_fails(url, {"sasl.oauthbearer.client.credentials.client.id": "rs256",
                                "sasl.oauthbearer.assertion.private.key.file": "file.key"},
                          "no SASL credentials", "invalid_client: .*[Ss]ignature")

    def test_the_broker_checks_signatures(self):
        def forge(request):
            reply = json.loads(self.relay(request).body)
            return Reply(body=reply | {"access_token": reply["access_token"][:-20] + 20 * "A"})

        self.assert_fails(self.service(forge).url, by_secret("plain"), "SASL_AUTHENTICATION_FAILED", "invalid_token")

    def test_a_skewed_clock_is_named(self):
        late = self.service(lambda _: Reply(400, {"error": "invalid_grant"}, {"Date": "Thu, 01 Jan 2015 00:00:00 GMT"}))
        self.assert_fails(late.url, by_secret("plain"), "no SASL credentials", r"clock is \d+ s ahead")

    def test_a_secret_goes_to_no_redirect_and_no_proxy(self):
        other = self.service(self.relay)
        moved = self.service(lambda _: Reply(307, headers={"Location": other.url}))
        self.assert_fails(moved.url, by_secret("plain"), "no SASL credentials", "no redirect is followed")
        proxies = dict.fromkeys(("http_proxy", "all_proxy"), other.url)
        with self.signed_in(self.keycloak.token_url.removeprefix("http://"), by_secret("plain"), proxies) as producer:
            producer.must("connect")
        self.assertEqual(other.exchanges, [])

    def test_a_reply_has_a_limit(self):
        huge = self.service(lambda _: Reply(body=bytes(2 << 20)))
        self.assert_fails(huge.url, by_secret("plain"), "no SASL credentials", "more than 1048576 bytes")

    def test_nothing_waits_for_a_service_that_does_not_answer(self):
        asked, ended = threading.Event(), threading.Event()

        def hang(_):
            asked.set()
            ended.wait(600)
            return Reply(503)

        service = self.service(hang)
        self.addCleanup(ended.set)
        with self.signed_in(service.url, by_secret("plain") | {"sasl.login.read.timeout.ms": 300_000}) as producer:
            self.assertTrue(asked.wait(60))
            producer.send("any", RECORDS)
            producer.call("close", timeout_ms=0)
            self.assertEqual({outcome.persistence for outcome in producer.outcomes()}, {"not_written"})
            producer.process.stdin.close()
            producer.process.wait(60)
            producer.process.stdin = None
        self.assertEqual(service.exchanges, [])
