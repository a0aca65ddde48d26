"""What kurier sends is what other clients read, on the newest Kafka and on the oldest."""

import itertools
import random
import time
from typing import Any, ClassVar

from case import KafkaCase, numbered, unique
from driver import Record
from witnesses import CODECS, stored_batches, wait_until

ONE_BATCH = {"linger.ms": 60_000, "batch.size": 1_000_000}  # Nothing leaves before the flush.
DAY_MS = 86_400_000


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def assorted_keys(count: int) -> list[bytes]:
    """Of each length from 1 to 40 bytes: ASCII, UTF-8 text cut anywhere, and bytes with the top bit set."""
    chance = random.Random(1)
    alphabets = (["a", "b", "Z", "0", "7", "-", " "], ["é", "ß", "ж", "語", "🙂", "k"])
    keys = {b"TT0124": None}
    for size in itertools.cycle(range(1, 41)):
        text = ["".join(chance.choices(alphabet, k=size)).encode()[:size] for alphabet in alphabets]
        keys |= dict.fromkeys([*text, bytes(chance.choices(range(128, 256), k=size))])
        if len(keys) >= count:
            break
    return list(keys)[:count]


class Newest(KafkaCase):
    def deliver(self, topic, records, settings=None):
        with self.producer(settings) as producer:
            return producer.deliver(topic, records)

    def test_each_codec_with_batches_over_64_kib(self):
        chance = random.Random(1)
        records = [Record(chance.randbytes(400).hex().encode() + b"." * 600, key=b"%d" % n) for n in range(500)]
        for codec in CODECS:
            with self.subTest(codec):
                topic = self.topic()
                outcomes = self.deliver(topic, records, ONE_BATCH | {"compression.type": codec})
                self.assert_stored(topic, records, outcomes)
                batches = stored_batches(self.cluster, topic)
                self.assertEqual({batch.codec for batch in batches}, {codec})
                self.assertGreater(max(batch.size for batch in batches), 2 * 65536)

    def test_each_codec_with_data_that_does_not_compress(self):
        records = [Record(random.Random(size).randbytes(size)) for size in (0, 1, 65535, 65536, 65537, 300_000)]
        for codec in CODECS[1:]:
            with self.subTest(codec):
                topic = self.topic()
                self.assert_stored(topic, records, self.deliver(topic, records, {"compression.type": codec}))

    def test_null_and_empty_stay_apart(self):
        kinds = (None, b"", b"text")
        headers = [(), (("", b"nameless"),), (("twice", b"1"), ("twice", b"2"), ("größe", "groß".encode()))]
        records = [Record(value, key, header)
                   for value, key, header in itertools.product(kinds, kinds, headers + [(("h", v),) for v in kinds])]
        topic = self.topic(3)
        self.assert_stored(topic, records, self.deliver(topic, records))

    def test_given_timestamps_may_run_backwards(self):
        times = [now_ms(), 1, now_ms() + 60_000, 0, 2**31, now_ms() - 400 * DAY_MS]
        records = [Record(b"dated", timestamp=each) for each in times]
        topic = self.topic()
        outcomes = self.deliver(topic, records, ONE_BATCH)
        self.assertEqual([outcome.timestamp for outcome in outcomes], times)
        self.assert_stored(topic, records, outcomes)

    def test_other_timestamps_are_the_time_of_the_send_or_of_the_append(self):
        for kind, records in (("CreateTime", numbered(100)), ("LogAppendTime", numbered(100, timestamp=1000))):
            with self.subTest(kind):
                topic = self.topic(1, {"message.timestamp.type": kind})
                before = now_ms()
                outcomes = self.deliver(topic, records)
                self.assertTrue(all(before <= outcome.timestamp <= now_ms() for outcome in outcomes))
                self.assert_stored(topic, records, outcomes)

    def test_offsets_over_many_batches_and_partitions(self):
        records = [Record(b"%d" % n * 20, key=b"%d" % n if n % 3 == 1 else None, partition=n % 5 if n % 3 == 0 else -1)
                   for n in range(5000)]
        topic = self.topic(5)
        self.assert_stored(topic, records, self.deliver(topic, records, {"batch.size": 2000, "linger.ms": 0}))
        self.assertGreater(len(stored_batches(self.cluster, topic)), 20)

    def test_records_of_a_writer(self):
        records = [Record(b"%d" % n * (n % 50), b"%d" % n if n % 3 else None, (("n", b"%d" % n),) * (n % 2))
                   for n in range(3000)]
        topic = self.topic(3)
        with self.producer() as producer:
            producer.tell("via", "writer")
            self.assert_stored(topic, records, producer.deliver(topic, records))

    def test_shared_values_among_copied_ones_in_batches_that_are_split(self):
        sizes = [10, 8192, 30_000, 0, 9000, 100, 60_000] * 5
        records = [Record(random.Random(n).randbytes(size), b"key", (("after", b"the value"),))
                   for n, size in enumerate(sizes)]
        for limit in (1_000_000, 100_000):
            with self.subTest(limit), self.producer(ONE_BATCH) as producer:
                topic = self.topic(1, {"max.message.bytes": limit})
                producer.tell("via", "shared")
                outcomes = producer.deliver(topic, records[:1]) + producer.deliver(topic, records[1:])
                self.assert_stored(topic, records, outcomes)

    def test_acks_1_and_all(self):
        for acks, idempotent in (("1", False), ("all", True)):
            with self.subTest(acks):
                topic, records = self.topic(), numbered(1000)
                self.assert_stored(topic, records, self.deliver(topic, records, {"acks": acks, "batch.size": 1000}))
                batches = stored_batches(self.cluster, topic)
                self.assertEqual({batch.producer_id >= 0 for batch in batches}, {idempotent})

    def test_acks_0_promises_nothing_but_arrives(self):
        topic, records = self.topic(), numbered(1000)
        outcomes = self.deliver(topic, records, {"acks": 0, "batch.size": 1000})
        self.assertEqual({(each.error, each.persistence, each.offset) for each in outcomes},
                         {("", "possibly_written", -1)})
        wait_until(lambda: len(self.java.read(topic)) >= len(records), "the broker has read them all", 60)
        self.assertEqual([each.value for each in self.java.read(topic).values()], [each.value for each in records])

    def test_a_topic_is_created_on_first_use(self):
        topic, records = unique("fresh"), numbered(1000)
        self.assert_stored(topic, records, self.deliver(topic, records, {"batch.size": 1000}))

    def test_a_record_over_the_topics_limit_fails_alone(self):
        records = numbered(11)
        records[4] = Record(random.Random(1).randbytes(3000))
        for codec in ("none", "zstd"):
            with self.subTest(codec):
                topic = self.topic(1, {"max.message.bytes": 2000})
                outcomes = self.deliver(topic, records, ONE_BATCH | {"compression.type": codec})
                self.assert_stored(topic, records, outcomes, failing={4})
                self.assertEqual(outcomes[4].error, "MESSAGE_TOO_LARGE")

    def test_batches_over_the_topics_limit_are_split(self):
        records = [Record(random.Random(n).randbytes(50).hex().encode()) for n in range(2000)]
        for codec, acks in (("none", "all"), ("gzip", "all"), ("lz4", "1")):
            with self.subTest(codec):
                topic = self.topic(1, {"max.message.bytes": 5000})
                settings = ONE_BATCH | {"compression.type": codec, "acks": acks}
                if acks == "1":
                    settings["max.in.flight.requests.per.connection"] = 1  # Nothing else keeps the order.
                self.assert_stored(topic, records, self.deliver(topic, records, settings))

    def test_the_size_limit_applies_to_what_is_sent(self):
        records = [Record(b"before"), Record(b"z" * 2_000_000), Record(b"after")]
        for codec, failing in (("none", {1}), ("lz4", set())):
            with self.subTest(codec):
                topic = self.topic()
                self.assert_stored(topic, records, self.deliver(topic, records, {"compression.type": codec}), failing)

    def test_a_partition_that_does_not_exist(self):
        records = [Record(b"first", partition=1), Record(b"lost", partition=2), Record(b"last", partition=1)]
        topic = self.topic(2)
        outcomes = self.deliver(topic, records)
        self.assert_stored(topic, records, outcomes, failing={1})
        self.assertIn("no such partition", outcomes[1].error)

    def test_a_partition_that_was_just_added(self):
        topic, records = self.topic(), [Record(b"old", partition=0), Record(b"new", partition=1)]
        with self.producer() as producer:
            outcomes = producer.deliver(topic, records[:1])
            self.java.ask("grow", topic, 2)
            self.assert_stored(topic, records, outcomes + producer.deliver(topic, records[1:]))

    def test_a_deleted_topic_stays_away_until_it_is_used_and_is_no_loss(self):
        topic, records = self.topic(), numbered(3)
        with self.producer({"metadata.max.age.ms": 50}) as producer:
            producer.deliver(topic, records)
            self.java.ask("delete", topic)
            wait_until(lambda: "UNKNOWN_TOPIC" in producer.log.read_text(), "a refresh has missed the topic")
            self.topic()  # The broker makes changes in order.
            self.assertFalse(self.java.ask("exists", topic))
            self.assert_stored(topic, records, producer.deliver(topic, records))
        self.assertNotIn("lost acknowledged", producer.log.read_text())

    def assert_rejected_alone(self, settings, bad, error):
        records = [bad if n in (0, 7, 19) else Record(b"%d" % n, key=b"%d" % n) for n in range(20)]
        for codec in ("none", "snappy"):
            with self.subTest(codec), self.producer(ONE_BATCH | {"compression.type": codec}) as producer:
                topic = self.topic(1, settings)
                outcomes = producer.deliver(topic, records) + producer.deliver(topic, records[1:3])
                self.assert_stored(topic, records + records[1:3], outcomes, self.rejected_with({0, 7, 19}, 20))
                self.assertEqual(outcomes[7].error, error)

    def rejected_with(self, named, batch_size):
        return named

    def test_a_null_key_on_a_compacted_topic(self):
        self.assert_rejected_alone({"cleanup.policy": "compact"}, Record(b"keyless"), "INVALID_RECORD")

    def test_a_timestamp_outside_the_topics_window(self):
        self.assert_rejected_alone({"message.timestamp.before.max.ms": DAY_MS}, Record(b"old", b"k", timestamp=1),
                                   "INVALID_TIMESTAMP")

    def partitions_of(self, keys, settings):
        outcomes = self.deliver(self.topic(15), [Record(b"", key) for key in keys], settings)
        return [outcome.partition for outcome in outcomes if not outcome.error]

    def test_keys_go_where_java_puts_them(self):
        keys = [*assorted_keys(10_000), b"", b"\0", b"\t\n"]
        ours = self.partitions_of(keys, {})
        self.assertTrue(ours == self.java.place(self.topic(15), keys))
        self.assertEqual((ours[0], len(set(ours))), (10, 15))

    def test_keys_go_where_librdkafka_puts_them(self):
        keys = assorted_keys(10_000)
        for partitioner in ("consistent_random", "murmur2_random", "fnv1a_random"):
            with self.subTest(partitioner):
                ours = self.partitions_of(keys, {"partitioner": partitioner})
                self.assertTrue(ours == self.kcat.place(self.topic(15), keys, partitioner))


class Wiped(KafkaCase):
    def test_a_producer_is_not_taken_for_the_one_that_now_has_its_id(self):
        topic, records = unique("topic"), numbered(3)
        self.cluster.wipe()  # So that the first producer gets the first id.
        with self.producer() as old:
            old.deliver(topic, numbered(1))
            self.cluster.wipe()
            with self.producer() as new:
                outcomes = new.deliver(topic, records[:1]) + new.deliver(topic, records[1:2])
            outcomes += old.deliver(topic, records[2:])
        self.assert_stored(topic, records, outcomes)
        self.assertNotIn("lost acknowledged", old.log.read_text())


class Oldest(Newest):
    options: ClassVar[dict[str, Any]] = KafkaCase.options | {"version": "2.1.1"}

    def rejected_with(self, named, batch_size):
        """Brokers before 2.4 do not say which records are bad."""
        return set(range(batch_size))

    def test_a_null_key_on_a_compacted_topic(self):
        self.assert_rejected_alone({"cleanup.policy": "compact"}, Record(b"keyless"), "CORRUPT_MESSAGE")

    def test_a_timestamp_outside_the_topics_window(self):
        self.assert_rejected_alone({"message.timestamp.difference.max.ms": DAY_MS}, Record(b"old", b"k", timestamp=1),
                                   "INVALID_TIMESTAMP")
