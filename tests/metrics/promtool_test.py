"""promtool accepts a spool's metrics, which have all that the alerts name. Argument: the program spool_page."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ALERTS = Path(__file__).resolve().parents[2] / "docs/examples/alerts.yml"


class SpoolPage(unittest.TestCase):
    def setUp(self):
        self.page = subprocess.run([sys.argv[1]], capture_output=True, text=True, check=True, timeout=60).stdout

    def test_promtool_accepts_it(self):
        self.assertIn("\nkurier_spool_disk_bytes{", self.page)
        done = subprocess.run(["promtool", "check", "metrics"], input=self.page, capture_output=True, text=True,
                              timeout=60)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))

    def test_it_has_all_that_the_alerts_name(self):
        named = set(re.findall(r"kurier_spool_\w+", ALERTS.read_text()))
        self.assertEqual(len(named), 6)
        self.assertEqual(named - set(re.findall(r"^kurier_\w+", self.page, re.M)), set())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
