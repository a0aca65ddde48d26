"""Topics, dead letters, purge and the debug log, on the newest Kafka and on the oldest."""

from dataclasses import replace
from typing import Any, ClassVar

from case import KafkaCase, numbered, unique
from driver import Record
from witnesses import stored_batches, wait_until


class Newest(KafkaCase):
    def described(self, topic, setting):
        wait_until(lambda: self.java.ask("exists", topic), "Java sees the topic")
        return self.java.ask("describe", topic, setting)

    def test_create_topic(self):
        for style in ("blocking", "async"):
            with self.subTest(style), self.producer({"allow.auto.create.topics": "false"}) as producer:
                producer.style = style
                topic, plain, records = unique("made"), unique("made"), numbered(20, key=b"k")
                producer.must("create", topic, 5, 1, "cleanup.policy", "compact")
                self.assert_stored(topic, records, producer.deliver(topic, records))
                self.assertEqual(self.described(topic, "cleanup.policy"), [5, 1, "compact"])
                self.assertEqual(producer.call("create", topic, 5, 1).error, "TOPIC_ALREADY_EXISTS")

                producer.must("create", plain, -1, -1)
                self.assertEqual(self.described(plain, "cleanup.policy"), [1, 1, "delete"])

    def test_create_topic_gives_the_brokers_words(self):
        with self.producer() as producer:
            too_many = producer.call("create", unique("made"), 1, 9)
            self.assertEqual(too_many.error, "INVALID_REPLICATION_FACTOR")
            self.assertRegex(too_many.cause, "eplication factor.* 9")
            unknown = producer.call("create", unique("made"), 1, 1, "no.such.setting", "1")
            self.assertEqual(unknown.error, "INVALID_CONFIG")
            self.assertIn("no.such.setting", unknown.cause)

    def test_a_missing_topic_fails_early_and_works_once_it_is_there(self):
        topic, records = unique("missing"), numbered(2)
        with self.producer({"allow.auto.create.topics": "false", "topic.metadata.propagation.max.ms": 300}) as producer:
            [failed] = producer.deliver(topic, records[:1])
            self.assertEqual((failed.error, failed.callbacks), ("UNKNOWN_TOPIC_OR_PARTITION", 1))
            [refused] = producer.deliver(topic, records[:1])
            self.assertEqual((refused.error, refused.callbacks), ("UNKNOWN_TOPIC_OR_PARTITION", 0))

            self.java.create(topic)
            wait_until(lambda: f"{topic}-0 is led by" in producer.log.read_text(), "the producer finds the topic")
            producer.must("flush")
            self.assert_stored(topic, records, producer.deliver(topic, records))

    def test_dead_letters_from_a_compressed_batch_during_a_close(self):
        narrow, dead = self.topic(settings={"max.message.bytes": 70}), self.topic()
        records = [Record(b"value %d" % n * 50, b"key", (("h", b"1"), ("h", None)), 0, 1000 + n) for n in range(5)]
        with self.producer({"compression.type": "zstd", "linger.ms": 60_000}) as producer:
            producer.tell("dead_letters", dead)
            producer.send(narrow, records)
            self.assertEqual(producer.call("close").error, "MESSAGE_TOO_LARGE")
            self.assertEqual({outcome.error for outcome in producer.outcomes()}, {"MESSAGE_TOO_LARGE"})
            self.assertEqual(producer.stats()["failed_in_close"], 5)
        self.assert_log(dead, {(0, offset): record for offset, record in enumerate(records)})

    def test_each_topic_has_its_own_codec(self):
        codecs = {self.topic(): codec for codec in ("none", "gzip", "lz4", "zstd")}
        own = {f"topic[{topic}].compression.type": codec for topic, codec in codecs.items() if codec != "lz4"}
        records = numbered(50, 200)
        with self.producer({"compression.type": "lz4"} | own) as producer:
            for topic, codec in codecs.items():
                self.assert_stored(topic, records, producer.deliver(topic, records))
                self.assertEqual({batch.codec for batch in stored_batches(self.cluster, topic)}, {codec})

    def test_purge_leaves_no_gap_that_the_broker_minds(self):
        topic, records = self.topic(), [replace(record, partition=0) for record in numbered(9)]
        with self.producer({"linger.ms": 60_000}) as producer:
            outcomes = producer.deliver(topic, records[:3])
            producer.send(topic, records[3:6])
            self.assertEqual(producer.stats()["waiting_records"], 3)
            self.assertEqual(producer.ask("purge"), ["3"])
            outcomes += producer.deliver(topic, records[6:])
        self.assert_stored(topic, records, outcomes, {3, 4, 5})


class Oldest(Newest):
    options: ClassVar[dict[str, Any]] = KafkaCase.options | {"version": "2.1.1"}
