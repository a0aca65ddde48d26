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

# Each bug is one or more edits: a text that stands once in the headers, and the same with the bug where BUG is true.
# A later edit switches off a second defence, which would hide the bug.
BUGS = {
    "a sequence is used again": [
        ("next_sequence += next.count;", "next_sequence += BUG ? 0 : next.count;")],
    "no guard on the first batch": [
        ("&& now >= partition.confirmed_until", "&& !BUG && now >= partition.confirmed_until")],
    "a batch is numbered under another partition's new epoch": [
        ("next.identity = partition.identity;", "next.identity = BUG ? current() : partition.identity;")],
    "a batch in doubt is sent again under a new epoch": [
        ("partition.gap_possible && !next.in_doubt", "partition.gap_possible && (BUG || !next.in_doubt)")],
    "a buffer is freed while it is being written": [
        ("lost_requests_ = !in_flight_", "if (BUG) writing_.clear(); lost_requests_ = !in_flight_")],
    "a request has no deadline": [
        ("return quiet() ? never : after(", "return BUG || quiet() ? never : after(")],
    "a batch that expires in flight counts as not written": [
        ("if (any.in_flight()) any.maybe_written", "if (!BUG && any.in_flight()) any.maybe_written")],
    "the second half of a split batch keeps the first one's sequence": [
        ("back.sequence += count;", "back.sequence += BUG ? 0 : count;")],
    "a record without a callback takes no offset": [
        ("next.pass(count);", "next.pass(BUG ? 0 : count);")],
    "a new batch does not wake the sender": [
        ("must_wake_ = true;", "must_wake_ = !BUG;")],
    "a send overtakes those that wait": [
        ("if (target != from_line && has_waiters", "if (!BUG && target != from_line && has_waiters")],
    "a flush forgets earlier failures": [
        ("mark.failed = unreturned_;", "if (!BUG) mark.failed = unreturned_;")],
    "a failed record does not spoil its transaction": [
        ("if (!active() || cannot_commit() ||", "if (BUG || !active() || cannot_commit() ||")],
    "no new epoch after an EndTxn of unknown outcome": [
        ("upgrade || unanswered_ ||", "upgrade || (!BUG && unanswered_) ||")],
    "a producer id outlives a wiped cluster": [
        ("if (!state_.transactional()) set_identity({});",
         "if (!BUG && !state_.transactional()) set_identity({});")],
    "nothing is looked at after a reconnect": [
        ("if (!proven) doubt();", "if (!BUG && !proven) doubt();")],
    "a batch goes before its topic's id is known again": [
        ("if (partition.topic->cluster_doubts != ", "if (!BUG && partition.topic->cluster_doubts != ")],
    "a batch in doubt goes to a wiped cluster": [
        ("if (cluster_in_doubt) outcomes_.disown(", "if (!BUG && cluster_in_doubt) outcomes_.disown(")],
    "a topic that is made anew is taken for a loss": [
        ("if (!witness.sent_by_name ||", "if (BUG || !witness.sent_by_name ||")],
    "a commit leaves out a send that found no room": [
        ("status_.fail_transaction(failed);", "if (!BUG) status_.fail_transaction(failed);")],
    "a flush does not wait for the sends that wait": [
        ("bool empty() const noexcept { return lines_.empty(); }",
         """bool empty() const noexcept { return lines_.empty(); }
         void postpone() {
             for (waiting_send& each : by_age_) {
                 flushes_.hold(flushes_.generation());
                 flushes_.drop(std::exchange(each.generation, flushes_.generation()));
             }
         }"""),
        ("if (what == kind::close) pending_records",
         "if (BUG) state.waiting().postpone(); if (what == kind::close) pending_records")],
    "a flush hides a send that found no room": [
        ("flushes_.on_send_refused(", "if (!BUG) flushes_.on_send_refused(")],
    "a close turns away the sends that wait, and succeeds": [
        ("waiting.close_deadline = std::min(",
         "if (BUG) state.waiting().turn_away({errc::closed}); waiting.close_deadline = std::min("),
        ("if (!waiter.result) return;", "if (!waiter.result || (BUG && status_.closing())) return;")],
    "a cancelled send counts as not written": [
        ("taken_back ? persistence::not_written", "BUG || taken_back ? persistence::not_written")],
    "many requests in flight turn idempotence off": [
        ("return idempotence.value_or(",
         "return !(BUG && max_in_flight > 5 && transactional_id.empty()) && idempotence.value_or(")],
    "a refresh creates topics that nothing waits for": [
        ("topic != nullptr ? topic->waited_for()", "topic != nullptr ? BUG || topic->waited_for()")],
    "a consumer's generation is dropped for an old broker": [
        ("if (!can_fence(broker,", "if (!BUG && !can_fence(broker,")],
    "a refused login is final after good ones": [
        (": !context_.admitted;", ": BUG || !context_.admitted;")],
    "a slow link is taken for a silent broker": [
        ("if (delivered > delivered_bytes_ &&", "if (!BUG && delivered > delivered_bytes_ &&")],
    "a deadline is judged before what has come is read": [
        ("if (!clock_ || closed())", "if (BUG || !clock_ || closed())")],
    "a request is forgotten when there is no memory for its reply": [
        ("answered.handler->on_failure(failure_, now);",
         "if (had_memory || !BUG) answered.handler->on_failure(failure_, now);")],
    "a flush does not wait for a writer's ring": [
        ("state_.intakes().passed(mark.generation)", "(BUG || state_.intakes().passed(mark.generation))")],
    "a commit or close does not wait for a writer's ring": [
        ("&& state_.intakes().empty();", "&& (BUG || state_.intakes().empty());")],
    "a record in a blocked ring has no deadline": [
        ("return blocked_ ? expire(", "return blocked_ && !BUG ? expire(")],
    "a record starts a blank batch ahead of sends that wait": [
        ("batch* const full = partition.open();",
         "batch* const full = partition.open(); if (BUG && full == nullptr) return;"),
        ("return result.blocked() && state_.blanks()", "return !BUG && result.blocked() && state_.blanks()")],
    "a failed record is read from the wrong place in its batch": [
        ("source_->select(position + i);", "source_->select(BUG ? i : position + i);")],
    "a purge of one topic takes all from a writer's ring": [
        ("if (!which.matches(topic)) return;", "if (!BUG && !which.matches(topic)) return;")],
    "a staged record moves on without its schema id": [
        ("record.use_encoded(lacked != 0 ?", "record.use_encoded(lacked != 0 && !BUG ?")],
    "a record that lacks its schema id takes the fast path": [
        ("|| ids_lacked_by(given) != 0)", "|| (!BUG && ids_lacked_by(given) != 0))")],
    "an id that comes does not move its records on": [
        ("staging{state}.review(*topic);", "if (!BUG) staging{state}.review(*topic);")],
    "a topic's own delivery timeout is ignored": [
        ("made.has_own_linger =", "if (BUG) made.delivery_timeout = usual_.delivery_timeout; made.has_own_linger =")],
}

SPOOL_BUGS = {
    "an intent is sent before it is saved": [
        ("if (has_unsaved_intents_) backlog_", "if (!BUG && has_unsaved_intents_) backlog_")],
    "the state is not synced": [
        ("in_turn.sync();", "if (!BUG) in_turn.sync();")],
    "the state is overwritten in place": [
        ("*files_[generation % 2]", "*files_[BUG ? 0 : generation % 2]"),
        ("files_[2]->write(0, bytes_);", "if (!BUG) files_[2]->write(0, bytes_);")],
    "the state has no copy": [
        ("for (const std::string& name : names()) {", """for (const std::string& name : names()) {
            if (BUG && name == "state-copy") continue;""")],
    "a batch in doubt gets new numbers after a restart": [
        ("if (batch != nullptr && batch->intent) {",
         "if (batch != nullptr && batch->intent && !(BUG && !to.queue->identity.valid())) {")],
    "a new batch goes under numbers that were given up": [
        ("if (current == queue.spent ||", "if ((!BUG && current == queue.spent) ||")],
    "the producer id outlives a failure of the disk": [
        ("let_go(state, each.second);", "let_go(state, each.second); if (BUG) return;")],
    "a repeat that a broker may have forgotten is not reported": [
        ("if (has_id && age_ms <", "if (BUG) return; if (has_id && age_ms <")],
    "an old producer id goes to a new cluster": [
        ("if (same_topic && batch->intent", "if (BUG) return true; if (same_topic && batch->intent")],
    "the log is not synced": [
        ("log_.sync(begin, goal.position);", "if (!BUG) log_.sync(begin, goal.position);")],
    "a file's name is not synced": [
        ("named_from_ != found.base) disk_", "named_from_ != found.base && !BUG) disk_")],
    "a sync that failed is only made again": [
        ("if (must_rewrite_) rewrite(", "if (!BUG && must_rewrite_) rewrite(")],
    "the ring is not read at the start": [
        ("*in_log : ring_.at(position)", "*in_log : BUG ? std::nullopt : ring_.at(position)")],
    "a checkpoint passes a gap after a power cut": [
        ("take_up_to(power_cut_ ?", "take_up_to(power_cut_ && !BUG ?")],
    "a damaged entry is believed": [
        ("if (load_big<std::uint32_t>(bytes.data()) != crc32c(",
         "if (!BUG && load_big<std::uint32_t>(bytes.data()) != crc32c(")],
    "a file is deleted while a batch needs it": [
        ("{ need(batch.log, batch", "{ if (!BUG) need(batch.log, batch")],
    "parked records are not synced": [
        ("log.sync(queue_.parked.end, end_);", "if (!BUG) log.sync(queue_.parked.end, end_);")],
    "newer records pass the parked ones": [
        ("if (of.front.empty() && of.has_parked())",
         "if (of.front.empty() && of.has_parked() && (!BUG || of.back.empty()))")],
    "a queue that stalls is never parked": [
        ("if (aside.empty() ||", "if (BUG || aside.empty() ||")],
    "parking needs more room than the spare file has": [
        ("const bool apart = begins_file(", "const bool apart = !BUG && begins_file(")],
    "the state needs room on a full disk": [
        ("files_[i]->reserve(file_bytes);", "if (!BUG) files_[i]->reserve(file_bytes);")],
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
        headers = list((folder / "include").rglob("*.[hi]pp"))
        for name, edits in (BUGS | SPOOL_BUGS).items():
            for right, wrong in edits:
                places = [file for file in headers for _ in range(file.read_text().count(right))]
                if len(places) != 1:
                    raise AssertionError(f"'{name}' fits {len(places)} places")
                planted = wrong.replace("BUG", f'(planted_bug == "{name}")')
                places[0].write_text(places[0].read_text().replace(right, planted))
        (folder / "switch.hpp").write_text(SWITCH)
        cls.program = folder / "simulator"
        subprocess.run([*os.environ.get("CXX", "g++").split(), "-std=c++20", "-Og", f"-I{folder / 'include'}",
                        "-include", folder / "switch.hpp", HERE / "main.cpp", "-llz4", "-o", cls.program], check=True)

    def simulate(self, bug, *arguments):
        return subprocess.run([self.program, *map(str, arguments)], env=os.environ | {"KURIER_BUG": bug},
                              capture_output=True, text=True, errors="replace", timeout=300)

    def test_each_bug_is_caught_by_a_seed_that_passes_without_it(self):
        for bug in BUGS | SPOOL_BUGS:
            kind = ["spool"] if bug in SPOOL_BUGS else []
            with self.subTest(bug):
                verdict = self.simulate(bug, *kind, 1, SEEDS).stdout.splitlines()[0]
                print(f"{bug}: {verdict}")
                self.assertRegex(verdict, r"^seed \d+: ")
                seed = verdict.split()[1].rstrip(":")
                self.assertIn(verdict, self.simulate(bug, *kind, seed).stdout)
                self.assertEqual(self.simulate("", *kind, seed).returncode, 0)


if __name__ == "__main__":
    unittest.main()
