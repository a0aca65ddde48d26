"""Transactions on one real broker, under each protocol. chaos_test.py has those that need a second broker."""

from typing import Any, ClassVar

from case import KafkaCase, TransactionCase, as_reported, numbered, unique
from driver import Record, hexed
from witnesses import stored_batches, wait_until


class V2(TransactionCase):
    protocol = 2

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if "version" not in cls.options:
            cls.java.use_transaction_protocol(cls.protocol)

    def test_only_v2_gives_each_transaction_an_epoch(self):
        producer, topic = self.transactional({"linger.ms": 60_000}), self.topic()
        for _ in range(3):
            self.transact(producer, topic)
        epochs = {batch.epoch for batch in stored_batches(self.cluster, topic)}
        self.assertEqual(len(epochs), 3 if self.protocol == 2 else 1)

    def test_commit_and_abort_across_topics_and_partitions(self):
        for style in ("blocking", "async"):
            with self.subTest(style):
                producer = self.transactional({"compression.type": "lz4"})
                producer.style = style
                committed: dict[str, Any] = {self.topic(3): {}, self.topic(3): {}}
                for end in ("commit", "abort", "commit", "commit", "abort", "abort", "commit"):
                    producer.must("begin")
                    records = [Record(unique(end).encode(), partition=n % 3) for n in range(30)]
                    for topic in committed:
                        producer.send(topic, records)
                    if end == "abort":
                        producer.must("flush")  # There must be something in the log to hide.
                    producer.must(end)
                    outcomes = producer.outcomes()
                    self.assertEqual({outcome.persistence for outcome in outcomes}, {"written"})
                    if end == "commit":
                        for log, part in zip(committed.values(), (outcomes[:30], outcomes[30:]), strict=True):
                            log |= as_reported(records, part)
                for topic, log in committed.items():
                    self.assert_committed(topic, log)
                    self.assertEqual((len(log), len(self.java.read(topic))), (4 * 30, 7 * 30))

    def test_commit_and_abort_cover_a_writers_ring(self):
        producer, topic = self.transactional(), self.topic()
        producer.tell("via", "writer")
        records = numbered(200)
        for end in ("abort", "commit"):
            producer.must("begin")
            producer.send(topic, records)
            producer.must(end)
            outcomes = producer.outcomes()
            self.assertEqual({outcome.callbacks for outcome in outcomes}, {1})
        self.assert_committed(topic, as_reported(records, outcomes))

    def test_an_open_transaction_is_invisible(self):
        producer, topic = self.transactional(), self.topic()
        written = self.transact(producer, topic, end=None)
        self.assertEqual(self.kcat.read(topic, "read_committed"), {})
        producer.must("commit")
        self.assert_committed(topic, written)

    def test_abort_fails_what_was_not_sent(self):
        producer, topic = self.transactional({"linger.ms": 60_000}), self.topic()
        producer.must("begin")
        producer.send(topic, numbered(5))
        producer.must("abort")
        self.assertEqual({(each.error, each.persistence) for each in producer.outcomes()},
                         {("the record's transaction was aborted", "not_written")})
        self.assert_log(topic, self.transact(producer, topic))

    def test_empty_transactions(self):
        producer, topic = self.transactional(), self.topic()
        committed = {}
        for end in ("commit", "abort", "commit"):
            producer.must("begin")
            producer.must(end)
            committed |= self.transact(producer, topic)
        self.assert_committed(topic, committed)

    def test_a_second_producer_fences_the_first(self):
        for sends_more in (False, True):
            with self.subTest(sends_more=sends_more):
                same, topic = {"transactional.id": unique("id")}, self.topic()
                first = self.transactional(same)
                committed = self.transact(first, topic)
                self.transact(first, topic, end=None)
                second = self.transactional(same)
                committed |= self.transact(second, topic)
                if sends_more:
                    self.assertEqual({each.persistence for each in first.deliver(topic, numbered(3))}, {"not_written"})
                result = first.call("commit")
                if result.remedy == "abort":  # A partition's leader cannot tell a successor from a timeout.
                    result = first.call("abort")
                self.assert_result(result, "PRODUCER_FENCED", "give_up")
                self.assert_result(first.call("begin"), "PRODUCER_FENCED", "give_up")
                self.assert_committed(topic, committed | self.transact(second, topic))

    def test_a_transaction_that_times_out(self):
        for sends_more in (False, True):
            with self.subTest(sends_more=sends_more):
                same, topic = {"transactional.id": unique("id")}, self.topic()
                slow = self.transactional(same | {"transaction.timeout.ms": 2000})
                slow.must("begin")
                slow.deliver(topic, numbered(10))
                self.assert_committed(topic, {})  # Waits for the coordinator's abort.
                if sends_more:
                    self.assertEqual({each.persistence for each in slow.deliver(topic, numbered(3))}, {"not_written"})
                result = slow.call("commit")
                if self.protocol == 2:
                    self.assertEqual(result.remedy, "abort", result)
                    self.assertRegex(result.cause, "INVALID_PRODUCER_EPOCH" if sends_more else "timed out")
                    slow.must("abort")
                    successor = slow
                else:
                    result = slow.call("abort") if sends_more else result
                    self.assert_result(result, "PRODUCER_FENCED", "give_up")
                    self.assertIn("timed out", result.cause)
                    successor = self.transactional(same)
                self.assert_committed(topic, self.transact_in_time(successor, topic))

    def test_offsets_for_a_transaction_that_has_timed_out(self):
        slow, topic = self.transactional({"transaction.timeout.ms": 2000}), self.topic()
        slow.must("begin")
        slow.deliver(topic, numbered(10))
        self.assert_committed(topic, {})  # Waits for the coordinator's abort.
        result = slow.call("offsets", topic, 0, 10, unique("group"), -1, hexed(b""))
        self.assertEqual(result.remedy, "abort" if self.protocol == 2 else "give_up", result)
        if self.protocol == 2:
            slow.must("abort")
            self.assert_committed(topic, self.transact_in_time(slow, topic))

    def transact_in_time(self, producer, topic):
        """On a busy machine, a short transaction.timeout.ms can strike more often than was meant."""
        for _ in range(5):
            producer.must("begin")
            records = numbered(10)
            outcomes = producer.deliver(topic, records)
            if not producer.call("commit").error:
                return as_reported(records, outcomes)
            producer.must("abort")
        self.fail("no transaction was committed")

    def test_a_timeout_above_the_brokers_limit(self):
        with self.producer({"transactional.id": unique("id"), "transaction.timeout.ms": 3_600_000}) as producer:
            self.assert_result(producer.call("init"), "INVALID_TRANSACTION_TIMEOUT", "give_up")

    def place_in(self, group, source):
        return self.java.ask("join", group, source)

    def test_offsets_are_committed_with_their_records(self):
        for style in ("blocking", "async"):
            with self.subTest(style):
                source, topic, group = self.topic(), self.topic(), unique("group")
                generation, member = self.place_in(group, source)
                producer = self.transactional()
                producer.style = style
                committed = {}
                for offset, end, count in ((10, "commit", 10), (20, "abort", 10), (30, "commit", 0)):
                    producer.must("begin")
                    records = numbered(count)
                    producer.send(topic, records)
                    producer.must("offsets", source, 0, offset, group, generation, hexed(member.encode()))
                    producer.must(end)
                    written = as_reported(records, producer.outcomes())
                    if end == "commit":
                        committed |= written
                        expected = [offset, "from kurier"]
                    self.assert_committed(topic, committed)
                    self.assert_offset(group, source, expected)
                self.assertEqual(len(committed), 10)

    def assert_offset(self, group, topic, expected):
        wait_until(lambda: self.java.ask("committed", group, topic) == expected, f"the offset is {expected}", 60)

    def test_offsets_from_a_consumer_that_has_lost_its_place(self):
        source, topic, group = self.topic(), self.topic(), unique("group")
        generation, member = self.java.ask("join", group, source)
        producer = self.transactional()
        self.transact(producer, topic, end=None)
        stale = producer.call("offsets", source, 0, 10, group, generation - 1, hexed(member.encode()))
        self.assert_result(stale, "ILLEGAL_GENERATION", "abort")
        self.assertEqual(producer.call("commit").remedy, "abort")
        producer.must("abort")
        self.assert_committed(topic, self.transact(producer, topic))
        self.assert_offset(group, source, [])

    def test_a_failed_record_forbids_the_commit(self):
        for size, error in ((3000, "MESSAGE_TOO_LARGE"), (2_000_000, "larger than max.request.size")):
            with self.subTest(error):
                producer, topic = self.transactional(), self.topic(1, {"max.message.bytes": 2000})
                self.transact(producer, topic, end=None)
                producer.send(topic, numbered(1, size))
                self.assert_result(producer.call("commit"), error, "abort")
                producer.must("abort")
                self.assertRegex(producer.outcomes()[0].error, error)
                self.assert_committed(topic, self.transact(producer, topic))

    def test_a_batch_is_split_within_a_transaction(self):
        producer, topic = self.transactional({"linger.ms": 60_000}), self.topic(1, {"max.message.bytes": 2000})
        self.assert_committed(topic, self.transact(producer, topic, count=1000))

    def test_close_aborts(self):
        producer, topic = self.transactional({"transaction.timeout.ms": 900_000}), self.topic()
        committed = self.transact(producer, topic)
        self.transact(producer, topic, end=None)
        producer.must("close")
        self.assert_committed(topic, committed)

    def test_a_commit_whose_reply_is_lost_is_made_again(self):
        producer, topic = self.transactional({"linger.ms": 60_000}), self.topic()
        committed = self.transact(producer, topic, end=None)
        with self.cluster.frozen(1):
            self.assert_result(producer.call("commit", timeout_ms=1000), "timeout", "call_again")
            self.assert_result(producer.call("abort"), "being committed", "give_up")
            self.assertGreater(producer.cut_connections(), 0)
        producer.must("commit")
        self.transact(producer, topic, end="abort")
        self.assert_committed(topic, committed | self.transact(producer, topic))
        # The first EndTxn could still be on its way, so the next transaction must not share its epoch.
        first, second, _ = stored_batches(self.cluster, topic)
        self.assertGreater(second.epoch, first.epoch)

    def test_calls_out_of_order_name_the_state(self):
        with self.producer({"transactional.id": unique("id")}) as producer:
            self.assertIn("init_transactions has not finished", producer.call("begin").error)
            producer.must("init")
            self.assertIn("no transaction open", producer.call("commit").error)
            self.assertIn("no transaction open", producer.deliver("unreached", numbered(1))[0].error)
            producer.must("begin")
            self.assertIn("a transaction is open", producer.call("begin").error)
            producer.must("commit")


class V1(V2):
    protocol = 1


class Upgrade(TransactionCase):
    def test_a_running_producer_moves_to_v2_between_transactions(self):
        self.java.use_transaction_protocol(1)
        producer, topic = self.transactional({"linger.ms": 60_000}), self.topic()
        committed = self.transact(producer, topic) | self.transact(producer, topic, end=None)
        self.java.use_transaction_protocol(2)
        producer.cut_connections()  # A client learns of features when it connects.
        producer.must("commit")
        committed |= self.transact(producer, topic) | self.transact(producer, topic)
        self.assert_committed(topic, committed)
        epochs = [batch.epoch for batch in stored_batches(self.cluster, topic)]
        self.assertTrue(epochs[0] == epochs[1] < epochs[2] < epochs[3], epochs)


class Oldest(V1):
    options: ClassVar[dict[str, Any]] = KafkaCase.options | {"version": "2.1.1"}

    def place_in(self, group, source):
        return -1, ""

    def test_offsets_from_a_consumer_that_has_lost_its_place(self):
        """Brokers before 2.5 cannot check the member, so only offsets without one are taken."""
        source, group = self.topic(), unique("group")
        generation, member = self.java.ask("join", group, source)
        producer = self.transactional()
        producer.must("begin")
        refused = producer.call("offsets", source, 0, 10, group, generation - 1, hexed(member.encode()))
        self.assertIn("older than Kafka 2.5", refused.cause)
        producer.must("abort")
        self.assert_offset(group, source, [])
        producer.must("begin")
        producer.must("offsets", source, 0, 10, group, -1, hexed(b""))
        producer.must("commit")
        self.assert_offset(group, source, [10, "from kurier"])
