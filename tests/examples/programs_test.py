"""Each small example does what its page says."""

import json
import re
import tempfile
import unittest

from embedded import ExampleTest


class Programs(ExampleTest):
    def test_quick_start_prints_where_its_record_landed(self):
        cluster = self.cluster("greetings")
        out = self.output_of("quick_start", cluster.address)
        [record] = cluster.stop()
        self.assertEqual((record.key, record.value), (b"world", b"hello"))
        self.assertEqual(out, f"partition {record.partition}, offset 0\n")

    def test_each_names_the_broker_that_it_cannot_reach(self):
        address = self.dead_address()
        running = [self.start(program, address, *more) for program, *more in
                   (["quick_start"], ["print_cluster"], ["coroutines"], ["by_hand", "notes", "one"])]
        for process in running:
            _, errors = self.finish(process, status=1)
            self.assertRegex(errors.splitlines()[-1], f"{address}.*Connection refused")

    def test_by_hand_delivers_in_order(self):
        cluster = self.cluster("notes")
        out = self.output_of("by_hand", cluster.address, "notes", "one", "two", "x" * 100_000)
        records = cluster.stop()
        self.assertCountEqual([record.value for record in records], [b"one", b"two", b"x" * 100_000])
        self.assertCountEqual(out.splitlines(), [f"partition {one.partition}, offset {one.offset}" for one in records])

    def test_coroutines_send_more_than_the_buffer_holds(self):
        cluster = self.cluster("readings")
        out = self.output_of("coroutines", cluster.address)
        self.assertEqual(out, "announced at offset 0\n20000 readings delivered\n")
        self.assertEqual([one.value for one in cluster.stop()], [b"starting", *(b"%d" % n for n in range(20_000))])

    def test_spooling_resumes_where_it_left_off(self):
        cluster = self.cluster("readings")
        with tempfile.TemporaryDirectory() as folder:
            outputs = [self.output_of("spooling", cluster.address, folder) for _ in range(2)]
        self.assertEqual(outputs, [f"resumed after {done}, 0 left for the next run\n" for done in (0, 10_000)])
        self.assertEqual([one.value for one in cluster.stop()], [b"reading %d" % n for n in range(1, 10_001)])

    def test_dead_letters_keep_the_order_that_fails(self):
        cluster = self.cluster("orders.dead")
        out, errors = self.finish(self.start("dead_letters", cluster.address))
        self.assertRegex(errors, r"^kurier warning: .* with MESSAGE_TOO_LARGE\n$")
        self.assertEqual(out, "the first failure: MESSAGE_TOO_LARGE\n1 failed, 0 lost\n")
        [dead] = cluster.stop()
        self.assertEqual((dead.key, dead.value), (b"shop", b"2;" + b"!" * 2000))
        self.assertEqual(dead.headers, [(b"error", b"MESSAGE_TOO_LARGE"), (b"persistence", b"not_written")])

    def test_trace_headers_adds_a_traceparent_within_a_span(self):
        cluster = self.cluster("visits")
        self.assertEqual(self.output_of("trace_headers", cluster.address), "")
        headers = {record.value: record.headers for record in cluster.stop()}
        self.assertEqual(headers[b"outside any span"], [])
        self.assertEqual(len(headers[b"passed on"]), 1)
        self.assertIn(b"-0123456789abcdef-00", headers[b"passed on"][0][1])
        [(name, value)] = headers[b"in a span"]
        self.assertEqual(name, b"traceparent")
        self.assertRegex(value, rb"^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-01$")

    def test_own_policies_each_leave_their_mark(self):
        cluster = self.cluster("orders")
        out = self.output_of("own_policies", cluster.address)
        self.assertRegex(out, r"^1000 orders delivered, [1-9]\d+ bytes saved\n$")
        records = cluster.stop()
        self.assertCountEqual([json.loads(record.value)["id"] for record in records], range(1000))
        for record in records:
            self.assertEqual(record.partition == 0, record.key.startswith(b"urgent/"))
            self.assertEqual((record.headers, record.codec), ([(b"origin", b"shop")], "lz4"))

    def test_own_policies_take_the_password_from_the_environment(self):
        process = self.start("own_policies", self.cluster("orders").address, env={"KAFKA_PASSWORD": "sesame"})
        self.assertIn("SASL credentials are set but unused", self.finish(process)[1])

    def test_sending_faster_delivers_in_each_way(self):
        cluster = self.cluster("ticks", "images", "greetings")
        self.assertEqual(self.output_of("sending_faster", cluster.address), "0 ticks dropped\n")
        self.assertCountEqual([record.value for record in cluster.stop()],
                              [b"101.25"] * 1000 + [b"x" * 500_000, b"Hello, world"])

    def test_print_cluster_lists_every_broker_and_topic(self):
        cluster = self.cluster("audit", "orders")
        out = self.output_of("print_cluster", cluster.address.split(",")[1])
        self.assertEqual(re.findall(r"127\.0\.0\.1:\d+", out), cluster.address.split(","))
        self.assertEqual(re.findall(r"^topic (.*)", out, re.M), ["audit", "orders"])
        self.assertEqual(re.findall(r"partition (\d): leader (\d), replicas [\d,]+, in sync [\d,]+", out),
                         [(str(partition), str(partition % 3)) for partition in range(6)] * 2)

    def test_testing_with_mock_cluster(self):
        out, _ = self.finish(self.start("testing_with_mock_cluster"))
        self.assertEqual(out, "passed\n")

    def test_transactions_leave_each_invoice_once(self):
        out, _ = self.finish(self.start("transactions"))
        self.assertEqual(re.findall(r"offset \d+: invoice for (.*)", out), ["tea", "milk", "cake"])
        self.assertIn("aborting", out)


if __name__ == "__main__":
    unittest.main()
