"""The serializers for a schema registry, with Apicurio and real Kafka. Confluent's Python client reads the records.

$KURIER_DRIVER names the program registry_driver.cpp, and $KURIER_EXAMPLES the folder of the built examples.
"""

import base64
import contextlib
import json
import os
import socket
import ssl
import struct
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import kafka
from apicurio import Apicurio
from case import KafkaCase, unique
from confluent import PROTOS, Confluent
from driver import Producer, Record
from web_service import Reply, Request, WebService
from witnesses import wait_until

STRATEGIES = "io.confluent.kafka.serializers.subject."
IN_HEADERS = {f"{side}.schema.id.serializer": "io.confluent.kafka.serializers.schema.id.HeaderSchemaIdSerializer"
              for side in ("key", "value")}
LOOK_UP = {"auto.register.schemas": "false"}
LATEST = LOOK_UP | {"use.latest.version": "true"}

INCOMPATIBLE = "the schema is not compatible with the one in the schema registry"
INVALID = "the schema registry refused the schema or its subject as invalid"
NOT_FOUND = "the schema registry has no such subject, version or schema"
DENIED = "the schema registry denied the request"
UNUSABLE = "the schema registry cannot be used"


@dataclass(frozen=True)
class Schema:
    content: object
    references: dict[str, str] = field(default_factory=dict)  # The subject for each name.
    whole: object = None  # For Avro's encoder: with the types that it refers to.

    @property
    def text(self) -> str:
        return json.dumps(self.content)

    def argument(self) -> str:
        return json.dumps({"text": self.text, "references": self.references,
                           "whole": json.dumps(self.whole or self.content)})


def avro_record(name: str, *fields: dict[str, object]) -> dict[str, object]:
    return {"type": "record", "namespace": "staff", "name": name, "fields": fields}


def json_object(title: str, **properties: object) -> dict[str, object]:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, "type": "object",
            "properties": properties, "required": list(properties), "additionalProperties": False}


NAME: dict[str, object] = {"name": "name", "type": "string"}
BADGE = Schema(avro_record("Badge", {"name": "code", "type": "string"}))
PERSON = Schema(avro_record("Person", NAME))
PERSON_WITH_AGE = Schema(avro_record("Person", NAME, {"name": "age", "type": "long", "default": -1}))
PERSON_WITH_DESK = Schema(avro_record("Person", NAME, {"name": "desk", "type": "long"}))  # Old records have no desk.
ROOM = Schema(json_object("Room", code={"type": "string"}))
READING = Schema(json_object("Reading", celsius={"type": "number"}))
SHIPMENT = {"counts": {"tea": 2, "cake": 1}, "labels": [{"code": "fragile"}, {"code": "größer"}],
            "weight": {"amount": 3, "unit": "TONNE"}, "sent": "2024-02-29T12:00:00Z"}
KEY = {"code": "north-7"}  # It suits the key's schema in every format.


@dataclass(frozen=True)
class Format:
    kind: str
    schemas: tuple[Schema, ...]
    key_reader: list[str]
    value_reader: list[str]
    value: dict[str, Any]
    names: tuple[str, str]


AVRO = Format("avro", (BADGE, PERSON), ["avro"], ["avro"], {"name": "Ada Lovelace"}, ("staff.Badge", "staff.Person"))
JSON = Format("json", (ROOM, READING), ["json"], ["json"], {"celsius": 21.5}, ("Room", "Reading"))
PROTOBUF = Format("protobuf", (), ["protobuf", "depot.Shipment.Label"], ["protobuf", "depot.Shipment"], SHIPMENT,
                  ("depot.Shipment.Label", "depot.Shipment"))
FORMATS = AVRO, JSON, PROTOBUF


def record(value: object, key: object = None) -> Record:
    def text(given: object) -> bytes | None:
        return None if given is None else json.dumps(given, ensure_ascii=False).encode()

    return Record(text(value), text(key))


def prefix(schema_id: int) -> bytes:
    return struct.pack(">bi", 0, schema_id)


def run_example(name: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([Path(os.environ["KURIER_EXAMPLES"], name), *arguments], text=True, capture_output=True,
                          timeout=120)


class Registry(KafkaCase):
    apicurio: ClassVar[Apicurio]
    confluent: ClassVar[Confluent]
    tls: ClassVar[ssl.SSLContext]

    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kurier-")))
        cls.apicurio = stack.enter_context(contextlib.closing(Apicurio(scratch)))
        super().setUpClass()
        cls.confluent = stack.enter_context(contextlib.closing(Confluent(cls.cluster)))
        kafka.make_certificates(cls.cluster.home)
        cls.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        cls.tls.load_cert_chain(cls.cluster.home / "broker-store.pem")
        cls.apicurio.wait()

    def sender(self, kind: str, *schemas: Schema, settings: dict[str, Any] | None = None) -> Producer:
        """`kind` is one of those in registry_driver.cpp. The schemas are the key's and the value's."""
        usual = {"bootstrap.servers": self.cluster.bootstrap(), "schema.registry.url": self.apicurio.url}
        arguments = [schema.argument() for schema in schemas] or ["{}", "{}"]
        return Producer(self.cluster.home, usual | (settings or {}), kind, *arguments)

    def deliver(self, producer: Producer, topic: str, *records: Record) -> None:
        outcomes = producer.deliver(topic, records)
        self.assertEqual([(told.error, told.cause, told.callbacks) for told in outcomes], [("", "", 1)] * len(records))

    def assert_refused(self, producer: Producer, topic: str, sent: Record, error: str, cause: str) -> None:
        before = self.java.read(topic)
        [told] = producer.deliver(topic, [sent])
        self.assertEqual((told.error, told.persistence), (error, "not_written"), told.cause)
        self.assertRegex(told.cause, cause)
        self.assertEqual(self.java.read(topic), before)

    def read(self, topic: str, form: Format, url: str = "") -> list[tuple[Any, Any]]:
        return self.confluent.read(url or self.apicurio.url, topic, form.key_reader, form.value_reader)

    def values(self, topic: str, *reader: str) -> list[Any]:
        return [value for _, value in self.confluent.read(self.apicurio.url, topic, ["text"], list(reader))]

    def stored(self, topic: str) -> list[Record]:
        return [each for _, each in sorted(self.java.read(topic).items())]

    def latest_id(self, subject: str) -> int:
        return self.apicurio.versions(subject)[-1]["id"]

    # What is written

    def test_keys_values_and_nulls_are_read_back_in_each_format(self):
        for form in FORMATS:
            with self.subTest(form.kind), self.sender(form.kind, *form.schemas) as producer:
                topic = self.topic()
                pairs = [(KEY, form.value), (None, form.value), (KEY, None), (None, None)]
                self.deliver(producer, topic, *(record(value, key) for key, value in pairs))
                self.deliver(producer, topic, *(record(value, key) for key, value in pairs))  # With the ids known.
                self.assertEqual(self.read(topic, form), pairs * 2)
                self.assertEqual([(each.key is None, each.value is None, each.headers) for each in self.stored(topic)],
                                 [(key is None, value is None, ()) for key, value in pairs * 2])

    def test_a_null_registers_nothing(self):
        topic = self.topic()
        with self.sender("avro", BADGE, PERSON) as producer:
            self.deliver(producer, topic, record(None, KEY))
        self.assertEqual([name for name in self.apicurio.subjects() if name.startswith(f"{topic}-")], [f"{topic}-key"])

    def test_protobuf_has_its_imports_registered_and_its_indexes_written(self):
        topic, pings = self.topic(), self.topic()
        with self.sender("protobuf") as producer:
            self.deliver(producer, topic, record(SHIPMENT, KEY))
        with self.sender("protobuf-ping") as producer:
            self.deliver(producer, pings, record({"number": 7}), record({}))

        [stored] = self.stored(topic)
        self.assertEqual(stored.key, prefix(self.latest_id(f"{topic}-key")) + b"\x04\x02\x02\x0a\x07north-7")
        self.assertEqual((stored.value or b"")[:7], prefix(self.latest_id(f"{topic}-value")) + b"\x02\x02")
        first = prefix(self.latest_id(f"{pings}-value")) + b"\0"
        self.assertEqual([each.value for each in self.stored(pings)], [first + b"\x08\x07", first])

        self.assertLessEqual({"depot/common/unit.proto", "depot/common/weight.proto"}, set(self.apicurio.subjects()))
        self.assertNotIn("google/protobuf/timestamp.proto", self.apicurio.subjects())

    def test_the_strategies_name_the_subjects(self):
        for form in FORMATS:
            for key_strategy, value_strategy in [("TopicRecord", "Record"), ("Topic", "TopicRecord")]:
                topic = self.topic()
                settings = {"key.subject.name.strategy": f"{STRATEGIES}{key_strategy}NameStrategy",
                            "value.subject.name.strategy": f"{STRATEGIES}{value_strategy}NameStrategy"}
                key_name, value_name = form.names
                subjects = ([f"{topic}-{key_name}", value_name] if value_strategy == "Record" else
                            [f"{topic}-key", f"{topic}-{value_name}"])
                with self.subTest(subjects), self.sender(form.kind, *form.schemas, settings=settings) as producer:
                    self.deliver(producer, topic, record(form.value, KEY))
                    [stored] = self.stored(topic)
                    self.assertEqual([(part or b"")[:5] for part in (stored.key, stored.value)],
                                     [prefix(self.latest_id(subject)) for subject in subjects])
                    self.assertEqual(self.read(topic, form), [(KEY, form.value)])

    def test_a_subject_is_escaped(self):
        topic, title = self.topic(), "rooms/hall 1?a=b&c#d+e"
        schema = Schema(json_object(title, celsius={"type": "number"}))
        with self.sender("json", ROOM, schema,
                         settings={"value.subject.name.strategy": f"{STRATEGIES}RecordNameStrategy"}) as producer:
            self.deliver(producer, topic, record(JSON.value))
        self.assertIn(title, self.apicurio.subjects())
        self.assertEqual(self.values(topic, "json"), [JSON.value])

    def test_a_key_is_placed_as_java_places_it_with_its_prefix(self):
        keys = [{"code": f"key-{number}"} for number in range(40)]
        for form in FORMATS:
            with self.subTest(form.kind), self.sender(form.kind, *form.schemas) as producer:
                topic = self.topic(7)
                for _ in "before the id is known", "after":
                    self.deliver(producer, topic, *(record(None, key) for key in keys))
                stored = self.stored(topic)
                self.assertEqual(len(stored), 2 * len(keys))
                self.assertEqual({(each.key or b"")[:5] for each in stored}, {prefix(self.latest_id(f"{topic}-key"))})
                self.assertEqual([each.partition for each in stored],
                                 self.java.place(topic, [each.key or b"" for each in stored]))

    def test_a_transaction_waits_for_the_id(self):
        topic = self.topic()
        with self.sender("protobuf", settings={"transactional.id": unique("id")}) as producer:
            producer.must("init")
            for code, end in ("first", "commit"), ("second", "abort"), ("third", "commit"):
                producer.must("begin")
                producer.send(topic, [record(SHIPMENT, {"code": code})])
                if end == "abort":
                    producer.must("flush")
                producer.must(end)
        self.assertEqual(self.read(topic, PROTOBUF), [({"code": "first"}, SHIPMENT), ({"code": "third"}, SHIPMENT)])

    # Schemas that change, and schemas that others have registered

    def test_a_schema_evolves_under_backward_compatibility(self):
        topic, other = self.topic(), self.topic()
        with self.sender("avro", BADGE, PERSON) as producer:
            self.deliver(producer, topic, record({"name": "Ada"}))

        with self.sender("avro", BADGE, PERSON_WITH_DESK) as producer:
            desk = {"name": "Edsger", "desk": 4}
            for name in topic, other, topic, other:
                producer.send(name, [record(desk)])
            self.assertEqual(producer.call("flush").error, INCOMPATIBLE)
            outcomes = producer.outcomes()
            self.assertEqual([(told.error, told.persistence) for told in outcomes],
                             [(INCOMPATIBLE, "not_written"), ("", "written")] * 2)
            self.assertRegex(outcomes[0].cause, f"{topic}-value.*409.*Incompatible artifact")
            self.assertEqual(producer.call("resolve", topic).error, INCOMPATIBLE)
            self.deliver(producer, other, record(desk))
        self.assertEqual(self.values(other, "avro"), [desk] * 3)

        with self.sender("avro", BADGE, PERSON_WITH_AGE) as producer:
            self.deliver(producer, topic, record({"name": "Grace", "age": 85}))
        self.assertEqual(len(self.apicurio.versions(f"{topic}-value")), 2)
        self.assertEqual(self.values(topic, "avro", PERSON.text), [{"name": "Ada"}, {"name": "Grace"}])
        self.assertEqual(self.values(topic, "avro", PERSON_WITH_AGE.text),
                         [{"name": "Ada", "age": -1}, {"name": "Grace", "age": 85}])

    def test_an_invalid_schema(self):
        broken = Schema(avro_record("Person", {"name": "name", "type": "strung"}), whole=PERSON.content)
        with self.sender("avro", BADGE, broken) as producer:
            self.assert_refused(producer, self.topic(), record(AVRO.value), INVALID, "42201")

    def test_without_registering_the_schema_must_be_there(self):
        for form in FORMATS:
            with self.subTest(form.kind):
                topic = self.topic()
                with self.sender(form.kind, *form.schemas, settings=LOOK_UP) as producer:
                    self.assert_refused(producer, topic, record(form.value), NOT_FOUND, "404")
                self.assertNotIn(f"{topic}-value", self.apicurio.subjects())
                with self.sender(form.kind, *form.schemas) as producer:
                    producer.must("resolve", topic)
                with self.sender(form.kind, *form.schemas, settings=LOOK_UP) as producer:
                    self.deliver(producer, topic, record(form.value, KEY))
                self.assertEqual(self.read(topic, form), [(KEY, form.value)])

    def test_the_latest_version_or_a_fixed_id_is_used_only_if_the_schema_fits(self):
        topic = self.topic()
        documented = avro_record("Person", NAME | {"doc": "As in the passport"})
        old = self.apicurio.register(f"{topic}-value", "AVRO", json.dumps(documented))
        new = self.apicurio.register(f"{topic}-value", "AVRO", PERSON_WITH_AGE.text)
        without_age, with_age = (PERSON, {"name": "Ada"}), (PERSON_WITH_AGE, {"name": "Grace", "age": 85})

        for settings, (schema, value), (misfit, its_value) in [
            (LATEST, with_age, without_age),
            (LOOK_UP | {"use.schema.id": old}, without_age, with_age),
        ]:
            with self.sender("avro", BADGE, misfit, settings=settings) as producer:
                self.assert_refused(producer, topic, record(its_value), INCOMPATIBLE, "does not fit.*age")
            with self.sender("avro", BADGE, schema, settings=settings) as producer:
                self.deliver(producer, topic, record(value))
        with self.sender("json", ROOM, READING, settings=LATEST) as producer:
            self.assert_refused(producer, topic, record(JSON.value), INCOMPATIBLE, "AVRO")
        with self.sender("avro", BADGE, PERSON, settings=LOOK_UP | {"use.schema.id": 999_999}) as producer:
            self.assert_refused(producer, topic, record(AVRO.value), NOT_FOUND, "999999")

        self.assertEqual([(each.value or b"")[:5] for each in self.stored(topic)], [prefix(new), prefix(old)])
        self.assertEqual(self.values(topic, "avro"), [with_age[1], without_age[1]])
        self.assertEqual(len(self.apicurio.versions(f"{topic}-value")), 2)

    def test_protobuf_that_another_tool_has_registered_as_text(self):
        # Apicurio gives such a schema only as text, which Confluent's Python client cannot parse. So the indexes are
        # compared with those that count the messages written in the text, as Java's reader does.
        unit, weight = unique("unit"), unique("weight")
        self.apicurio.register(unit, "PROTOBUF", (PROTOS / "depot/common/unit.proto").read_text())
        self.apicurio.register(weight, "PROTOBUF", (PROTOS / "depot/common/weight.proto").read_text(),
                               {"depot/common/unit.proto": unit})
        imports = {"depot/common/weight.proto": weight}
        text = (PROTOS / "depot/shipment.proto").read_text().replace("message Ping", "message Pong {}\nmessage Ping")

        topic, other = self.topic(), self.topic()
        key_id, value_id = (self.apicurio.register(f"{topic}-{side}", "PROTOBUF", text, imports)
                            for side in ("key", "value"))
        self.apicurio.register(f"{other}-value", "PROTOBUF", text.replace("string code", "int64 code"), imports)
        with self.sender("protobuf", settings=LATEST) as producer:
            self.deliver(producer, topic, record(SHIPMENT, KEY))
            self.assert_refused(producer, other, record(SHIPMENT), INCOMPATIBLE, "does not fit.*code")

        [stored] = self.stored(topic)
        self.assertEqual((stored.key or b"")[:8], prefix(key_id) + b"\x04\x04\x00")
        self.assertEqual((stored.value or b"")[:7], prefix(value_id) + b"\x02\x04")
        self.assertEqual(self.confluent.read(self.apicurio.url, topic, ["bare", "depot.Shipment.Label"],
                                             ["bare", "depot.Shipment"]), [(KEY, SHIPMENT)])

    # The way to the registry

    def test_a_dead_address_is_passed_over(self):
        topic = self.topic()
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            urls = f"http://127.0.0.1:{holder.getsockname()[1]},{self.apicurio.url}"
            with self.sender("avro", BADGE, PERSON, settings={"schema.registry.url": urls}) as producer:
                self.deliver(producer, topic, record(AVRO.value, KEY))
        self.assertEqual(self.read(topic, AVRO), [(KEY, AVRO.value)])

    def test_once_the_ids_are_known_an_outage_changes_nothing(self):
        known, new = self.topic(), self.topic()
        with self.sender("protobuf") as producer:
            producer.must("resolve", known)
            with self.apicurio.frozen():
                producer.send(new, [record(SHIPMENT, KEY)])
                producer.send(known, [record(SHIPMENT, KEY)] * 3)
                wait_until(lambda: len(self.java.read(known)) == 3, "the topic with known ids has its records")
                self.assertEqual(self.java.read(new), {})
            producer.must("flush")
        self.assertEqual(self.read(known, PROTOBUF), [(KEY, SHIPMENT)] * 3)
        self.assertEqual(self.read(new, PROTOBUF), [(KEY, SHIPMENT)])

    def test_a_registration_that_loses_a_race_is_made_again(self):
        # Apicurio gives this answer to some of the registrations that it gets at the same time.
        topic = self.topic()
        words = f"An artifact with ID '{topic}-value' in group 'null' already exists."
        first = [Reply(409, {"error_code": 409, "message": words})]
        front = self.enterContext(WebService(lambda request: first.pop() if first else self.apicurio.forward(request)))
        with self.sender("avro", BADGE, PERSON, settings={"schema.registry.url": front.url}) as producer:
            self.deliver(producer, topic, record(AVRO.value))
        self.assertEqual(self.values(topic, "avro"), [AVRO.value])

    def front(self, *allowed: str) -> WebService:
        """Apicurio behind https, for those whose Authorization header is one of these."""
        def answer(request: Request) -> Reply:
            if request.headers.get("authorization") in allowed:
                return self.apicurio.forward(request)
            return Reply(401, {"error_code": 401, "message": "Who goes there?"})

        return self.enterContext(WebService(answer, self.tls))

    def test_https_with_a_password(self):
        topic = self.topic()
        front = self.front("Basic " + base64.b64encode(b"shop:s3cret:/@").decode())
        login = {"schema.registry.url": front.url, "basic.auth.credentials.source": "USER_INFO",
                 "basic.auth.user.info": "shop:s3cret:/@"}
        pem = {"schema.registry.ssl.truststore.type": "PEM", "schema.registry.ssl.truststore.location": "ca.pem"}
        with self.sender("json", ROOM, READING, settings=login) as producer:
            self.assert_refused(producer, topic, record(JSON.value), UNUSABLE, "certificate")
        self.assertEqual(front.exchanges, [])
        with self.sender("json", ROOM, READING, settings=login | pem | {"basic.auth.user.info": "shop:guess"}) as wrong:
            self.assert_refused(wrong, topic, record(JSON.value), DENIED, "401.*Who goes there")
        with self.sender("json", ROOM, READING, settings=login | pem) as producer:
            self.deliver(producer, topic, record(JSON.value, KEY))
        self.assertEqual(self.read(topic, JSON), [(KEY, JSON.value)])
        self.assertNotIn("guess", wrong.log.read_text())
        self.assertNotIn("s3cret", producer.log.read_text())

    def test_https_with_a_token_and_a_jks_trust_store(self):
        subprocess.run(["keytool", *(f"-J{option}" for option in kafka.QUICK_START), "-importcert", "-noprompt",
                        "-file", "ca.pem", "-keystore", "trust.jks", "-storetype", "JKS", "-storepass", "store-secret"],
                       cwd=self.cluster.home, check=True, capture_output=True)

        def issue(request: Request) -> Reply:
            if request.headers.get("authorization") != "Basic " + base64.b64encode(b"shop:s3cret").decode():
                return Reply(401, {"error": "invalid_client"})
            return Reply(200, {"access_token": "t0ken", "token_type": "Bearer", "expires_in": 3600})

        topic, front, issuer = self.topic(), self.front("Bearer t0ken"), self.enterContext(WebService(issue, self.tls))
        settings = {
            "schema.registry.url": front.url, "schema.registry.ssl.truststore.location": "trust.jks",
            "schema.registry.ssl.truststore.password": "store-secret", "bearer.auth.credentials.source": "OAUTHBEARER",
            "bearer.auth.issuer.endpoint.url": f"{issuer.url}/token", "bearer.auth.client.id": "shop",
            "bearer.auth.client.secret": "s3cret", "bearer.auth.scope": "schemas",
            "bearer.auth.logical.cluster": "lsrc-1", "bearer.auth.identity.pool.id": "pool-1",
        }
        with self.sender("json-tls", ROOM, READING, settings=settings) as producer:
            self.deliver(producer, topic, record(JSON.value))
        self.assertEqual(self.values(topic, "json"), [JSON.value])
        self.assertEqual([request.form for request, _ in issuer.exchanges],
                         [{"grant_type": "client_credentials", "scope": "schemas"}])
        self.assertEqual({(request.headers["target-sr-cluster"], request.headers["confluent-identity-pool-id"])
                          for request, _ in front.exchanges}, {("lsrc-1", "pool-1")})
        self.assertNotRegex(producer.log.read_text(), "s3cret|t0ken|store-secret")

        with self.sender("json-tls", ROOM, READING, settings=settings | {"bearer.auth.client.secret": "x"}) as producer:
            self.assert_refused(producer, topic, record(JSON.value), DENIED, "invalid_client")

    # With mock_registry too, as Apicurio has no GUIDs and only half knows Avro's references

    def mock_url(self) -> str:
        return self.enterContext(Producer(self.cluster.home, {}, "mock")).ask("url")[0]

    def test_the_id_in_a_header(self):
        for url, first_byte in (self.apicurio.url, b"\0"), (self.mock_url(), b"\1"):
            for form in FORMATS:
                settings = IN_HEADERS | {"schema.registry.url": url}
                with self.subTest(form.kind, url=url):
                    topic = self.topic()
                    with self.sender(form.kind, *form.schemas, settings=settings) as producer:
                        for _ in "before the id is known", "after":
                            self.deliver(producer, topic, record(form.value, KEY))
                    self.assertEqual(self.read(topic, form, url), [(KEY, form.value)] * 2)
                    for stored in self.stored(topic):
                        self.assertEqual(stored.key, {"avro": b"\x0enorth-7", "json": record(KEY).value,
                                                      "protobuf": b"\x0a\x07north-7"}[form.kind])
                        self.assertEqual([(name, (value or b"")[:1]) for name, value in stored.headers],
                                         [("__key_schema_id", first_byte), ("__value_schema_id", first_byte)])

    def test_avro_with_a_reference(self):
        def team(badge: object) -> dict[str, object]:
            return avro_record("Team", {"name": "badges", "type": {"type": "array", "items": badge}},
                               {"name": "budget", "type": ["null", "long"]})

        self.apicurio.set_compatibility("NONE")  # Its check cannot follow Avro's references, and answers 422.
        self.addCleanup(self.apicurio.set_compatibility, "BACKWARD")
        values = [{"badges": [{"code": "a"}, {"code": "ß" * 200}], "budget": -1 << 40}, {"badges": [], "budget": None}]
        for url in self.apicurio.url, self.mock_url():
            with self.subTest(url):
                badges, teams = self.topic(), self.topic()
                self.confluent.write(url, badges, "avro", BADGE.text, KEY)
                schema = Schema(team("staff.Badge"), {"staff.Badge": f"{badges}-value"}, team(BADGE.content))
                here = {"schema.registry.url": url}
                for settings in here, here | LATEST:
                    with self.sender("avro", BADGE, schema, settings=settings) as producer:
                        self.deliver(producer, teams, *map(record, values))
                self.assertEqual(self.read(teams, AVRO, url), [(None, value) for value in values * 2])

    def test_confluents_client_shares_mock_registry_with_kurier(self):
        url = self.mock_url()
        for form in FORMATS:
            with self.subTest(form.kind):
                topic = self.topic()
                schema = form.schemas[1].text if form.schemas else form.names[1]
                self.confluent.write(url, topic, form.kind, schema, form.value)
                with self.sender(form.kind, *form.schemas, settings=LATEST | {"schema.registry.url": url}) as producer:
                    self.deliver(producer, topic, record(form.value))
                self.assertEqual(self.read(topic, form, url), [(None, form.value)] * 2)
                self.assertEqual(len({(each.value or b"")[:5] for each in self.stored(topic)}), 1)

    # docs/examples

    def test_the_example_with_the_mocks_passes(self):
        done = run_example("testing_with_mock_registry")
        self.assertEqual((done.returncode, done.stdout), (0, "passed\n"), done.stderr)

    def test_the_example_sends_orders_unless_its_schema_is_refused(self):
        def run(url: str) -> subprocess.CompletedProcess[str]:
            return run_example("protobuf_orders", self.cluster.bootstrap(), url)

        self.java.create("orders")
        with WebService(lambda _: Reply(409, {"error_code": 409, "message": "A field has gone"})) as strict:
            refused = run(strict.url)
        self.assertEqual((refused.returncode, refused.stdout), (1, ""))
        self.assertRegex(refused.stderr.splitlines()[-1], f"^{INCOMPATIBLE}: .*A field has gone")

        done = run(self.apicurio.url)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "2 orders delivered\n", ""))
        orders = self.confluent.read(self.apicurio.url, "orders", ["text"], ["protobuf", "shop.Order"])
        self.assertEqual([(key, order["id"], order["items"], "placed" in order) for key, order in orders],
                         [("ada", "1", [{"name": "tea", "count": 2}], True),
                          ("ada", "2", [{"name": "cake", "count": 1}], True)])
