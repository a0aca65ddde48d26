"""The program behind docs/sending.md does what that page says."""

import re
import signal
import unittest
from datetime import UTC, datetime

from embedded import ExampleTest

TOPICS = ("orders", "images", "lines", "samples")
# Nothing lingers out during a test, so it is `close` that delivers.
LONG_LINGER = ("linger.ms", "100000")


def sample_counts(out):
    """How many samples were taken, and how many of those were dropped."""
    [counts] = re.findall(r"^(\d+) samples, (\d+) dropped$", out, re.M)
    return map(int, counts)


class Sending(ExampleTest):
    def run_until(self, stop, *arguments, status=0):
        process = self.start("sending", *arguments, bufsize=0)
        self.assertEqual(process.stdout.readline(), b"Ctrl-C stops it\n")
        process.send_signal(stop)
        return self.finish(process, status=status)

    def delivered(self, topic, stop=signal.SIGTERM):
        cluster = self.cluster(*TOPICS)
        out, _ = self.run_until(stop, cluster.address, *LONG_LINGER)
        return out, [record for record in cluster.stop() if record.topic == topic]

    def test_a_key_keeps_its_partition_and_a_tombstone_is_not_an_empty_value(self):
        out, orders = self.delivered("orders")
        first, *later = (record for record in orders if record.key == b"order-1")
        self.assertEqual([record.value for record in (first, *later)], [b"two teas", None, b"again"])
        self.assertEqual({record.partition for record in later}, {first.partition})
        self.assertEqual([record.value for record in orders if record.key == b"order-2"], [b""])
        self.assertIn(f"orders-{first.partition} at offset {first.offset}, ", out)

    def test_headers_arrive_from_a_braced_list_and_from_an_array(self):
        _, orders = self.delivered("orders")
        self.assertEqual({record.value: record.headers for record in orders if record.headers},
                         {b"one cake": [(b"trace-id", b"4bf92f35"), (b"gift", None)],
                          b"one scone": [(b"trace-id", b"4bf92f35")]})

    def test_a_record_may_name_its_partition_and_timestamp(self):
        out, orders = self.delivered("orders")
        [imported] = (record for record in orders if record.value == b"imported")
        self.assertEqual(imported.partition, 5)
        seconds = int(datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp())
        self.assertIn(f"orders-5 at offset {imported.offset}, time {seconds}000\n", out)

    def test_binary_data_keeps_every_byte(self):
        _, images = self.delivered("images")
        self.assertEqual([(record.key, record.value) for record in images], [(None, b"\x89PNG\x00\xff")])

    def test_send_many_keeps_the_order(self):
        _, lines = self.delivered("lines")
        self.assertEqual([record.value for record in lines], [b"tea", b"cake", b"scone"])

    def test_either_signal_delivers_all_that_was_accepted(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            with self.subTest(stop.name):
                out, samples = self.delivered("samples", stop)
                taken, dropped = sample_counts(out)
                self.assertEqual(dropped, 0)
                self.assertEqual(sorted(int(record.value) for record in samples), list(range(taken)))

    def test_without_a_broker_each_sample_is_dropped_or_reported(self):
        address = self.dead_address()
        out, errors = self.run_until(signal.SIGTERM, address, "buffer.memory", "16384", "delivery.timeout.ms", "2000",
                                     status=1)
        taken, dropped = sample_counts(out)
        self.assertTrue(0 < dropped < taken, out)
        self.assertEqual(errors.count("failed for samples: "), taken - dropped)
        self.assertEqual(len(re.findall(rf"\(not_written\): .*{address}", errors)), 2, "the two with a callback")
        self.assertRegex(errors, rf"kafka \[warning\] .*{address}.*Connection refused")
        self.assertRegex(errors.splitlines()[-1], "^not all was delivered: .*delivery.timeout.ms")


if __name__ == "__main__":
    unittest.main()
