"""The simulator can fail: it catches each of these bugs, planted in a copy of the headers.

All are compiled into one program, and the variable KURIER_BUG switches one on.
"""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SEEDS = 20_000

# Each bug: the header in detail/core, its right text, and the same with the bug where BUG is true.
BUGS = {
    "a sequence is used again": (
        "sequencer", "next_sequence += next.count;", "next_sequence += BUG ? 0 : next.count;"),
    "no guard on the first batch": (
        "sequencer", "&& now >= partition.confirmed_until", "&& !BUG && now >= partition.confirmed_until"),
    "a batch is numbered under another partition's new epoch": (
        "sequencer", "next.identity = partition.identity;", "next.identity = BUG ? current_ : partition.identity;"),
    "a batch in doubt is sent again under a new epoch": (
        "sequencer", "partition.gap_possible && !next.in_doubt", "partition.gap_possible && (BUG || !next.in_doubt)"),
    "a batch in doubt is sent again to a new cluster": (
        "router", "return each.sequenced() &&", "return !BUG && each.sequenced() &&"),
    "a buffer is freed while it is being written": (
        "connection", "        lost_requests_ = !", "        if (BUG) writing_ = nullptr;\n        lost_requests_ = !"),
    "a request has no deadline": (
        "connection", "if (since == never ||", "if (BUG || since == never ||"),
    "a batch that expires in flight counts as not written": (
        "settler", "if (any.state == batch::stage::in_flight) any.maybe_written",
        "if (!BUG && any.state == batch::stage::in_flight) any.maybe_written"),
    "the second half of a split batch keeps the first one's sequence": (
        "recut", "back.sequence += count;", "back.sequence += BUG ? 0 : count;"),
    "a record without a callback takes no offset": (
        "callback", "return news.pass(count);", "return news.pass(BUG ? 0 : count);"),
    "a new batch does not wake the sender": (
        "record_store", "        must_wake_ = true;", "        must_wake_ = !BUG;"),
    "a send overtakes those that wait": (
        "intake", "if (target != from_line && waited_for", "if (!BUG && target != from_line && waited_for"),
    "a flush forgets earlier failures": (
        "call_list", "added.failure = untold_failure_;", "if (!BUG) added.failure = untold_failure_;"),
    "a failed record does not spoil its transaction": (
        "record_store", "if (!transaction.active() ||", "if (BUG || !transaction.active() ||"),
    "no new epoch after an EndTxn of unknown outcome": (
        "transaction_coordinator", "upgrade || unanswered_ ||", "upgrade || (!BUG && unanswered_) ||"),
}

# A second defence, which would hide the bug, is switched off with it.
DEFENCES = {
    "a batch in doubt is sent again to a new cluster": (
        "session", "if (by_id || was_ready()", "if (BUG || by_id || was_ready()"),
}

SWITCH = """#include <cstdlib>
#include <string_view>
inline const std::string_view planted_bug = std::getenv("KURIER_BUG");
"""


class Planted(unittest.TestCase):
    program: Path

    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="kurier-planted-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        shutil.copytree(HERE.parents[1] / "include", folder / "include")
        for name, (header, right, wrong) in [*BUGS.items(), *DEFENCES.items()]:
            file = folder / "include/kurier/detail/core" / f"{header}.hpp"
            text = file.read_text()
            if text.count(right) != 1:
                raise AssertionError(f"'{name}' no longer fits {file.name}")
            file.write_text(text.replace(right, wrong.replace("BUG", f'(planted_bug == "{name}")')))
        (folder / "switch.hpp").write_text(SWITCH)
        cls.program = folder / "simulator"
        subprocess.run([*os.environ.get("CXX", "g++").split(), "-std=c++20", "-Og", f"-I{folder / 'include'}",
                        "-include", folder / "switch.hpp", HERE / "main.cpp", "-llz4", "-o", cls.program], check=True)

    def simulate(self, bug, *arguments):
        return subprocess.run([self.program, *map(str, arguments)], env=os.environ | {"KURIER_BUG": bug},
                              capture_output=True, text=True, timeout=300)

    def test_each_bug_is_caught_by_a_seed_that_passes_without_it(self):
        for bug in BUGS:
            with self.subTest(bug):
                verdict = self.simulate(bug, 1, SEEDS).stdout.splitlines()[0]
                print(f"{bug}: {verdict}")
                self.assertRegex(verdict, r"^seed \d+: ")
                seed = verdict.split()[1].rstrip(":")
                self.assertIn(verdict, self.simulate(bug, seed).stdout)
                self.assertEqual(self.simulate("", seed).returncode, 0)


if __name__ == "__main__":
    unittest.main()
