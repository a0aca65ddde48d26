"""Confluent's Python client, in an environment of its own: confluent_client.py BOOTSTRAP DESCRIPTOR_SET

Each line of input is a call, as a JSON list, and each line of output its result. confluent.py is the other side.
"""

import json
import sys
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

BROKERS = {"bootstrap.servers": sys.argv[1], "log_level": 3}
TYPES = descriptor_pool.DescriptorPool()
for file in descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[2]).read_bytes()).file:
    TYPES.Add(file)


def message_class(name):
    return message_factory.GetMessageClass(TYPES.FindMessageTypeByName(name))


class RegisteredTypeDeserializer(ProtobufDeserializer):
    """The plain one parses with the class that it was given, whatever the indexes name. This one insists on that type,
    and that the registry's descriptor reads the bytes alike."""

    def __call__(self, data, ctx=None):
        self.found = []
        message = super().__call__(data, ctx)
        if message is not None:
            named = self.found[0]
            assert named.full_name == message.DESCRIPTOR.full_name, f"the indexes name {named.full_name}"
            again = message_factory.GetMessageClass(named).FromString(message.SerializeToString())
            assert json_format.MessageToDict(again) == json_format.MessageToDict(message)
        return message

    def _get_message_desc(self, *arguments):
        self.found.append(super()._get_message_desc(*arguments))
        return self.found[-1]


def deserializer(registry, kind, schema=None):
    """`schema` is the reader's: a text, or the name of a Protobuf type. "bare" is Protobuf without a registry."""
    if kind == "text":
        return lambda data, _: data and data.decode()
    if kind == "avro":
        return AvroDeserializer(registry, schema)
    if kind == "json":
        return JSONDeserializer(schema, schema_registry_client=registry)
    if kind == "bare":
        parse = ProtobufDeserializer(message_class(schema))
    else:
        parse = RegisteredTypeDeserializer(message_class(schema), schema_registry_client=registry)
    return lambda data, context: None if data is None else json_format.MessageToDict(parse(data, context))


def messages_in(topic):
    consumer = Consumer(BROKERS | {"group.id": "confluent", "enable.auto.commit": False, "enable.partition.eof": True,
                                   "fetch.wait.max.ms": 10, "isolation.level": "read_committed"})
    unread = set(consumer.list_topics(topic, 120).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    found = []
    while unread:
        message = consumer.poll(120)
        if message.error():
            assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
            unread.discard(message.partition())
        else:
            found.append(message)
    consumer.close()
    return sorted(found, key=lambda message: (message.partition(), message.offset()))


def read(url, topic, key, value):
    registry = SchemaRegistryClient({"url": url})
    read_key, read_value = deserializer(registry, *key), deserializer(registry, *value)
    return [[read_key(each.key(), SerializationContext(topic, MessageField.KEY, each.headers())),
             read_value(each.value(), SerializationContext(topic, MessageField.VALUE, each.headers()))]
            for each in messages_in(topic)]


def write(url, topic, kind, schema, value):
    registry = SchemaRegistryClient({"url": url})
    if kind == "protobuf":
        serialize = ProtobufSerializer(message_class(schema), registry)
        value = json_format.ParseDict(value, message_class(schema)())
    else:
        serialize = AvroSerializer(registry, schema) if kind == "avro" else JSONSerializer(schema, registry)
    producer = Producer(BROKERS)
    producer.produce(topic, serialize(value, SerializationContext(topic, MessageField.VALUE)))
    assert producer.flush(120) == 0


for line in sys.stdin:
    name, *given = json.loads(line)
    try:
        print(json.dumps({"result": {"read": read, "write": write}[name](*given)}), flush=True)
    except Exception as error:
        print(json.dumps({"error": repr(error)}), flush=True)
