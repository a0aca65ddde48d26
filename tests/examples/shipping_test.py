"""The console producer with a spool: a file that grows, is rotated or is replaced, and brokers that are away."""

import json
import os
import pty
import select
import shutil
import signal
import struct
import tempfile
import unittest
import zlib
from pathlib import Path

from embedded import PATIENCE, ExampleTest


def lines(first, end):
    return b"".join(b"line %d\n" % number for number in range(first, end))


class ShippingTest(ExampleTest):
    def setUp(self):
        self.brokers = self.cluster("lines")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log, self.spool = self.folder / "app.log", self.folder / "spool"

    def shipper(self, *options, **streams):
        return self.start("console_producer", "-b", self.brokers.address, "-t", "lines", "-p0", "-s", self.spool,
                          *options, bufsize=0, **streams)

    def ship(self, *options, status=0):
        """Returns what it has said."""
        return self.finish(self.shipper(*options, self.log), status=status)[1]

    def follow(self, *options):
        return self.shipper("-f", "-T", *options, self.log)

    def write(self, content, path=None):
        with (path or self.log).open("ab") as file:
            file.write(content)

    def wait_for(self, stream, text):
        heard = b""
        while text not in heard:
            self.assertTrue(select.select([stream], [], [], PATIENCE)[0], heard[-500:])
            more = stream.read(65536)
            self.assertTrue(more, heard[-500:])
            heard += more

    def interrupt(self, process, status=0):
        process.send_signal(signal.SIGINT)
        return self.finish(process, status=status)[1]

    def assert_shipped(self, content):
        self.assertEqual([record.value for record in self.brokers.stop()], content.splitlines())


class Resuming(ShippingTest):
    def test_each_run_sends_what_is_new(self):
        self.write(lines(0, 9000))
        self.assertEqual(self.ship("-c", "2"), "2 read, 2 delivered, 0 failed, 0 in the spool\n")
        self.assertIn("8998 read, 8998 delivered", self.ship())
        self.assertIn("0 read, 0 delivered", self.ship())
        self.write(b"\n" + lines(9000, 9001))
        self.assertEqual(self.ship("-q"), "")
        self.assert_shipped(lines(0, 9001))

    def test_a_second_process_is_locked_out(self):
        self.write(lines(0, 3))
        first = self.follow()
        self.wait_for(first.stdout, b"line 2\n")
        self.assertRegex(self.ship(status=1), "cannot open the spool: .*spool is in use")
        self.interrupt(first)
        self.assert_shipped(lines(0, 3))

    def test_half_a_line_waits_for_its_rest_unless_the_file_is_finished(self):
        self.write(b"one\ntw")
        self.assertRegex(self.ship(), "last 2 bytes of .*app.log have no delimiter.* -w\n1 read")
        self.write(b"o\nthree")
        for _ in range(2):
            self.ship("--finished")
        self.assert_shipped(b"one\ntwo\nthree")

    def test_the_flags_for_records_apply_and_metrics_are_printed(self):
        self.write(b"k:%s\r\n:\r" % (b"v" * 200))
        options = ["-K:", "-D", r"\r\n", "-Z", "-H", "a=1", "-z", "lz4", "--spool-size=1M"]
        self.ship(*options)
        self.write(b"\n")
        out, _ = self.finish(self.shipper(*options, "-S", "json", self.log))
        self.assertIn('"records": 1', json.dumps(json.loads(out)))
        records = self.brokers.stop()
        self.assertEqual([(one.key, one.value, one.headers) for one in records],
                         [(b"k", b"v" * 200, [(b"a", b"1")]), (None, None, [(b"a", b"1")])])
        self.assertEqual(records[0].codec, "lz4")

    def test_lines_that_are_too_large_are_named_and_passed_over(self):
        self.write(b"one\n" + b"x" * 3000 + b"\ntwo\n" + b"y" * 900_000 + b"\nthree\n")
        limits = ["-X", "max.request.size=2000", "-X", "buffer.memory=131072"]
        self.assertRegex(self.ship(*limits, status=1),
                         r"(?s)byte 4: .*max\.request\.size.*byte 3009: .*buffer\.memory.*3 delivered, 2 failed")
        self.ship(*limits)
        self.assert_shipped(b"one\ntwo\nthree")

    def test_a_checkpoint_keeps_its_layout(self):
        """Spools outlive releases."""
        self.write(lines(0, 300))
        self.ship()
        content = self.log.read_bytes()
        hashes = [zlib.crc32(part) for part in (b"lines", bytes(self.log), content[:1024], content[-64:])]
        expected = struct.pack(">HIIQQII", 0x6301, *hashes[:2], self.log.stat().st_ino, len(content), *hashes[2:])
        self.assertTrue(any(expected in file.read_bytes() for file in self.spool.iterdir()))


class RotatedWhileDown(ShippingTest):
    def setUp(self):
        super().setUp()
        self.write(lines(0, 300))
        self.ship()
        self.write(lines(300, 302))

    def test_by_rename(self):
        self.write(b"cut off")
        self.log.rename(self.folder / "any name")
        self.assertIn("finishing " + str(self.folder / "any name"), self.ship())
        self.write(lines(302, 900))
        self.ship()
        self.ship()
        self.assert_shipped(lines(0, 302) + b"cut off\n" + lines(302, 900))

    def test_by_copy_and_truncation_though_the_file_begins_as_before(self):
        shutil.copy(self.log, self.folder / "app.log.1")
        self.log.write_bytes(lines(0, 200) + lines(1000, 1200))
        self.ship()
        self.assert_shipped(lines(0, 302) + lines(0, 200) + lines(1000, 1200))

    def test_twice(self):
        os.utime(self.log, (1, 1))
        self.log.rename(self.folder / "app.log.2")
        for name in ("app.log.1", "app-2.log", "app.log.bak"):
            self.write(b"missed\n", self.folder / name)
        self.write(lines(302, 303))
        said = self.ship(status=1)
        self.assertIn("app.log.1 is not sent", said)
        self.assertEqual(said.count("is not sent"), 1)
        self.assert_shipped(lines(0, 303))

    def test_replaced_by_another_file(self):
        self.log.unlink()
        self.write(lines(1000, 1400))
        self.assertIn(f"after byte {len(lines(0, 300))} is not sent", self.ship("-q"))
        self.assert_shipped(lines(0, 300) + lines(1000, 1400))

    def test_replaced_by_a_copy_or_moved(self):
        shutil.copy(self.log, self.folder / "copy").rename(self.log)
        self.ship()
        self.log = self.log.rename(self.folder / "moved.log")
        self.write(lines(302, 303))
        self.ship()
        self.assert_shipped(lines(0, 303))

    def test_another_file_or_topic_is_refused(self):
        self.assertIn("belongs to another topic than other", self.ship("-t", "other", status=2))
        self.log = shutil.copy(self.log, self.folder / "other.log")
        self.assertIn("belongs to another file than", self.ship(status=2))
        self.assert_shipped(lines(0, 300))


class Following(ShippingTest):
    def test_a_file_that_appears_and_a_line_that_is_written_in_halves(self):
        process = self.follow()
        self.wait_for(process.stderr, b"to appear")
        self.write(b"one\ntw")
        self.wait_for(process.stdout, b"one\n")
        self.assertIn("another spool has the directory open", self.ship(status=1))
        self.write(b"o\nthr")
        self.wait_for(process.stdout, b"two\n")
        self.assertIn("2 read, 2 delivered", self.interrupt(process))
        self.assert_shipped(b"one\ntwo")

    def test_progress_shows_on_a_terminal(self):
        screen, terminal = (self.enterContext(os.fdopen(end, "r+b", buffering=0)) for end in pty.openpty())
        self.write(lines(0, 2))
        self.shipper("-f", self.log, stderr=terminal)
        self.wait_for(screen, b"\r\x1b[K2 read, 2 delivered, 0 failed, 0 in the spool")

    def test_a_renamed_file_is_read_for_as_long_as_it_is_written(self):
        self.write(b"one\ntw")
        process = self.follow()
        self.wait_for(process.stdout, b"one\n")
        old = self.log.rename(self.folder / "app.log.1")
        self.log.touch()
        self.write(b"o\n", old)
        self.wait_for(process.stdout, b"two\n")
        self.write(b"three\n", old)
        self.write(b"four\n")
        self.wait_for(process.stdout, b"four\n")
        self.interrupt(process)
        self.assert_shipped(b"one\ntwo\nthree\nfour")

    def test_truncation_with_a_copy_without_one_and_with_a_writer_that_keeps_its_offset(self):
        self.write(b"one\ntw")
        process = self.follow()
        self.wait_for(process.stdout, b"one\n")
        (self.folder / "app.log.1").write_bytes(b"one\ntwo\n")
        self.log.write_bytes(b"three\nhalf")
        self.wait_for(process.stdout, b"three\n")
        self.log.write_bytes(b"four, which is longer\n")
        self.wait_for(process.stdout, b"longer\n")
        with self.log.open("wb") as file:
            self.wait_for(process.stderr, b"after byte 22 is not sent")
            file.seek(200_000)
            file.write(b"five\n")
        self.wait_for(process.stdout, b"five\n")
        self.interrupt(process)
        self.assert_shipped(b"one\ntwo\nthree\nfour, which is longer\nfive")

    def test_a_file_that_grows_by_being_replaced(self):
        self.write(b"one\ntw")
        process = self.follow()
        self.wait_for(process.stdout, b"one\n")
        self.write(b"one\ntwo\n", self.folder / "next")
        (self.folder / "next").rename(self.log)
        self.wait_for(process.stdout, b"two\n")
        self.interrupt(process)
        self.assert_shipped(b"one\ntwo")


class Outages(ShippingTest):
    def test_with_no_broker_lines_wait_for_the_next_run(self):
        self.write(lines(0, 3))
        said = self.ship("-b", self.dead_address(), "-m", "1", status=3)
        self.assertRegex(said, "The rest stays in .*Connection refused.*\n3 read, .* 0 failed, 3 in the spool")
        self.log.unlink()
        self.assertIn("0 read, 3 delivered", self.finish(self.shipper(), b"")[1])
        self.assert_shipped(lines(0, 3))

    def test_a_full_spool_waits_through_two_ctrl_c_a_kill_and_frozen_brokers(self):
        self.write(lines(0, 5000))
        self.brokers.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.brokers.process.pid, os.WSTOPPED)

        def start_until_full():
            process = self.shipper("-B", "64K", "-E", self.log)
            self.wait_for(process.stderr, b"Waiting for room: the spool is full")
            return process

        process = start_until_full()
        process.send_signal(signal.SIGINT)
        self.wait_for(process.stderr, b"Ctrl-C again")
        self.assertIn(" 0 delivered, 0 failed", self.interrupt(process, status=3))
        process = start_until_full()
        process.kill()
        process.wait()
        process = start_until_full()
        self.brokers.process.send_signal(signal.SIGCONT)
        self.finish(process)
        self.assert_shipped(lines(0, 5000))

    def test_standard_input_is_spooled_and_leaves_the_place_in_the_file(self):
        self.write(b"one\n")
        self.ship()
        self.assertIn("cannot resume", self.finish(self.shipper(), b"two\nthree")[1])
        self.write(b"four\n")
        self.ship()
        self.assert_shipped(b"one\ntwo\nthree\nfour")


class Mistakes(ShippingTest):
    def test_options(self):
        for options, said in [
            ([self.log], "one file"), (["-f", "-w"], "-f cannot go with -w"), (["-W"], "line by line"),
            (["-P"], "line by line"), (["-s", ""], "needs a directory"), (["-X", "acks=1"], "acks=all"),
            (["-X", "transactional.id=a"], "transactional.id"), (["--spoool"], "-h lists"),
            *((["-B", size], "-B needs a size") for size in ("63K", "1.5G", "1GB", "-1", "", "99999999999T")),
        ]:
            with self.subTest(options):
                self.assertIn(said, self.ship(*options, status=2))
        self.assertIn("regular file", self.finish(self.shipper("-f"), status=2)[1])
        alone = self.start("console_producer", "-b", self.brokers.address, "-t", "lines", "-f", self.log)
        self.assertIn("need a spool", self.finish(alone, status=2)[1])

    def test_files_and_topics(self):
        self.assertIn("app.log: No such file", self.ship(status=1))
        self.log.write_bytes("v\n".encode("utf-16"))
        self.assertIn("UTF-16", self.ship(status=1))
        self.assertRegex(self.ship("-s", self.log / "spool", status=1), "cannot open the spool: .*Not a directory")
        self.log.write_bytes(b"v\n")
        self.assertIn("a topic name has", self.ship("-t", "no spaces", status=1))
        self.log = self.folder
        self.assertIn("not a regular file", self.ship(status=1))
        self.assert_shipped(b"")


if __name__ == "__main__":
    unittest.main()
