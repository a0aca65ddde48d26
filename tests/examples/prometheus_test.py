"""Prometheus's own promtool accepts a producer's metrics, and the alerts that the manual gives for them."""

import re
import subprocess
import unittest
from pathlib import Path

from embedded import ExampleTest

HERE = Path(__file__).resolve().parent
ALERTS = HERE.parents[1] / "docs/examples/alerts.yml"


def promtool(*arguments, given=""):
    done = subprocess.run(["promtool", *arguments], input=given, capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout + done.stderr


class Prometheus(ExampleTest):
    def page_of(self, address, *options, status=0):
        process = self.start("console_producer", "-b", address, "-t", "lines", "-S", "prometheus", *options, "-")
        page = self.finish(process, b"one\ntwo\n", status)[0]
        self.assertIn("kurier_records_total", page)
        self.assertEqual(promtool("check", "metrics", given=page), (0, ""))
        return page

    def test_a_healthy_producer_has_all_that_the_alerts_name(self):
        page = self.page_of(self.cluster("lines").address, "-X", 'client.id=a "quoted\\ name"')
        named = set(re.findall(r"kurier_(?!spool_)\w+", ALERTS.read_text()))  # tests/metrics has the spool's.
        self.assertEqual(len(named), 4)
        self.assertEqual(named - set(re.findall(r"^kurier_\w+", page, re.M)), set())
        self.assertNotEqual(promtool("check", "metrics", given=page + page)[0], 0)

    def test_a_producer_that_has_never_reached_a_broker_shows_it(self):
        address = self.dead_address()
        impatient = ("-E", "-m", "1", "-X", "request.timeout.ms=300", "-X", "delivery.timeout.ms=500")
        page = self.page_of(address, *impatient, status=1)
        self.assertRegex(page, r"\nkurier_reachable\{.*\} 0\n")
        self.assertRegex(page, rf'\nkurier_bootstrap_state\{{.*address="{address}",state="down"\}} 1\n')
        self.assertRegex(page, r"\nkurier_connection_failures_total\{.*\} [1-9]")

    def test_the_alerts_fire_when_they_should(self):
        status, words = promtool("test", "rules", HERE / "alerts_test.yml")
        self.assertEqual(status, 0, words)


if __name__ == "__main__":
    unittest.main()
