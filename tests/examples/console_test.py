"""The console producer and docs/examples/run, from the command line to what the cluster holds."""

import json
import os
import pty
import re
import select
import signal
import tempfile
import unittest
import zlib
from pathlib import Path

from embedded import PATIENCE, ExampleTest, parse_records

EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"


class ConsoleTest(ExampleTest):
    def setUp(self):
        self.brokers = self.cluster("lines")

    def producer(self, *options, **streams):
        return self.start("console_producer", "-b", self.brokers.address, "-t", "lines", *options, **streams)

    def send(self, given, *options, status=0):
        return self.finish(self.producer(*options), given, status)

    def file(self, content):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "file"
        path.write_bytes(content)
        return path

    def values(self):
        return [record.value for record in self.brokers.stop()]


class Flags(ConsoleTest):
    def test_files_and_standard_input_go_in_order_to_the_partition_named(self):
        _, errors = self.send(b"three\n", "-P", "-l", "-p", "4", self.file(b"one\n\ntwo"), "-")
        self.assertEqual(errors, "3 read, 3 delivered, 0 failed\n")
        self.assertEqual([(one.partition, one.key, one.value) for one in self.brokers.stop()],
                         [(4, None, b"one"), (4, None, b"two"), (4, None, b"three")])

    def test_keys_and_nulls(self):
        for more in ([], ["-Z"]):
            self.send(b"k\t=v\t=w\nno key\n\t=v\nk\t=\n", "-p0", "-K", r"\t=", *more)
        self.assertEqual([(one.key, one.value) for one in self.brokers.stop()],
                         [(b"k", b"v\t=w"), (None, b"no key"), (b"", b"v"), (b"k", b""),
                          (b"k", b"v\t=w"), (None, b"no key"), (None, b"v"), (b"k", None)])

    def test_headers(self):
        self.send(b"v\n", "-H", "a=1=2", "-H", "empty=", "-H", "null", "-H", "a=3")
        [record] = self.brokers.stop()
        self.assertEqual(record.headers, [(b"a", b"1=2"), (b"empty", b""), (b"null", None), (b"a", b"3")])

    def test_codecs(self):
        codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
        for codec in codecs:
            self.send(b"la" * 500, "-p0", "-z", codec)
        self.assertEqual([(one.codec, one.value) for one in self.brokers.stop()], [(c, b"la" * 500) for c in codecs])

    def test_a_delimiter_keeps_every_other_byte_even_across_two_reads(self):
        pieces = [b"\xef\xbb\xbf" + b"x" * 65532, bytes(range(256)), b"a\r\nb\n"]
        self.send(b"", "-p0", "-D", r"\x00\x00;", self.file(b"\0\0;".join(pieces)))
        self.assertEqual(self.values(), pieces)

    def test_a_line_keeps_every_byte_but_its_line_feed(self):
        _, errors = self.send(b"\xef\xbb\xbfa\r\nb\rc \n\0\xff\r\r\n", "-p0")
        self.assertIn("byte-order mark", errors)
        self.assertIn(r"-D '\r\n'", errors)
        self.send(b"d\r\ne\rf\r\n", "-p0", "-D", r"\r\n")
        self.assertEqual(self.values(), [b"\xef\xbb\xbfa\r", b"b\rc ", b"\0\xff\r\r", b"d", b"e\rf"])

    def test_a_file_goes_whole_when_asked_or_as_in_kcat(self):
        binary = b"\xff\xfe" + bytes(range(256)) * 300
        self.send(binary, "-p0", "-W", self.file(binary), self.file(b""), "-")
        self.send(b"a\nb\n", "-p0", "-P", self.file(binary), "-")
        self.send(b"", "-p0", "-P", "-K:", self.file(b"k:c\nk:d\n"))
        self.assertEqual(self.values(), [binary, binary, binary, b"a", b"b", b"c", b"d"])

    def test_a_fixed_key_a_count_and_a_copy(self):
        out, _ = self.send(b"k:1;;:2;3;4;", "-p0", "-D;", "-K:", "-Z", "-k", "fixed", "-c3", "-T", "-u", "-e")
        self.assertEqual(out, "k:1;:2;3;")
        self.assertEqual([(one.key, one.value) for one in self.brokers.stop()],
                         [(b"k", b"1"), (b"fixed", b"2"), (b"fixed", b"3")])

    def test_version_and_verbosity(self):
        self.assertRegex(self.send(b"", "-V")[0], r"kurier \d+\.\d+")
        for options in (["-v"], ["-d", "broker"]):
            self.assertIn("lines has 6 partitions", self.send(b"", *options)[1])

    def test_keys_are_refused_at_the_start_if_the_settings_leave_their_place_open(self):
        settings = ["-F", self.file(b"queue.buffering.max.ms=1\n")]
        for keyed in (["-K:"], ["-k", "k"]):
            _, errors = self.send(b"", *settings, *keyed, status=2)
            self.assertRegex(errors, "partitioner=consistent_random.*partitioner=murmur2_random")
        self.send(b"keyless\n", *settings)
        self.send(b"k:placed\n", *settings, "-K:", "-p0")
        self.assertCountEqual(self.values(), [b"keyless", b"placed"])

    def test_a_file_of_librdkafkas_keeps_its_keys_in_place_and_flags_override_it(self):
        settings = self.file(b"partitioner=consistent_random\ncompression.codec=gzip\n")
        self.send(b"".join(b"key-%d:v\n" % number for number in range(50)), "-K:", "-z", "lz4", "-F", settings)
        records = self.brokers.stop()
        self.assertEqual(len(records), 50)
        for record in records:
            self.assertEqual((record.partition, record.codec), (zlib.crc32(record.key) % 6, "lz4"))

    def test_options_override_the_environment_and_that_a_part_of_a_file(self):
        settings = self.file(b"acks=theirs\napp.linger.ms=1\napp.retries=1\napp.batch.size=1\napp.topic[a.b].retries=7")
        variables = os.environ | {"SHOP_RETRIES": "2", "SHOP_BATCH_SIZE": "2\n", "SHOP_PORT": "tcp://127.0.0.1:1"}
        options = ["-X", "batch.size=3", "-I", "SHOP_", "-N", "app.", "-F", settings, "-d", "msg", "-X", "dump"]
        out, _ = self.finish(self.producer(*options, env=variables))
        for line in ("linger.ms=1", "retries=2", "batch.size=3", "topic[a.b].retries=7", "debug=msg"):
            self.assertIn(line, out.splitlines())

    def test_the_environment_may_name_the_brokers_and_is_read_only_when_asked(self):
        variables = os.environ | {"SHOP_BOOTSTRAP_SERVERS": self.brokers.address, "KAFKA_ACKS": "bad"}
        self.finish(self.start("console_producer", "-t", "lines", "-I", "SHOP_", env=variables), b"v\n")
        self.assertEqual(self.values(), [b"v"])
        _, errors = self.finish(self.start("console_producer", "-t", "lines", "-I", "NO_SHOP_"), b"", status=2)
        self.assertIn("NO_SHOP_BOOTSTRAP_SERVERS", errors)

    def test_dump_hides_secrets(self):
        out, _ = self.send(b"", "-X", "queue.buffering.max.ms=7", "-X", "sasl.password=sesame", "-X", "dump")
        self.assertIn("linger.ms=7\n", out)
        self.assertNotIn("sesame", out)

    def test_a_transaction_is_all_or_nothing(self):
        options = ["-p0", "-X", "transactional.id=console", "-X", "max.request.size=2000"]
        _, errors = self.send(b"lost\n" + b"x" * 3000, *options, status=1)
        self.assertIn("the transaction is aborted", errors)
        self.send(b"one\ntwo\n", *options)
        self.assertEqual(self.values(), [b"one", b"two"])

    def test_metrics_count_what_was_sent(self):
        lines = b"".join(b"%d:the same words again\n" % number for number in range(600))
        out, errors = self.send(lines, "-q", "-K:", "-z", "zstd", "-S", "json", "-X", 'client.id=a "b"')
        stats = json.loads(out)
        self.assertEqual((errors, stats["client_id"], stats["records"]), ("", 'a "b"', 600))
        self.assertEqual([(topic["topic"], topic["records"]) for topic in stats["topics"]], [("lines", 600)])
        self.assertGreater(stats["compression_ratio"], 2)
        records = self.brokers.stop()
        self.assertEqual({broker["id"]: broker["records"] for broker in stats["brokers"]},
                         {id: sum(record.partition % 3 == id for record in records) for id in range(3)})


class Failures(ConsoleTest):
    def test_a_record_that_is_too_large_fails_alone(self):
        _, errors = self.send(b"one\n" + b"x" * 3000 + b"\ntwo\n", "-p0", "-X", "max.request.size=2000", status=1)
        self.assertRegex(errors, r"1 failed: .*max\.request\.size.*\n3 read, 2 delivered, 1 failed\n$")
        self.assertEqual(self.values(), [b"one", b"two"])

    def test_told_to_go_on_it_takes_input_though_no_broker_answers(self):
        options = ["-E", "-b", self.dead_address(), "-m", "1", "-X", "delivery.timeout.ms=200"]
        self.assertIn("2 read, 0 delivered, 2 failed", self.send(b"a\nb\n", *options, status=1)[1])

    def test_each_failure_is_told_with_its_cause(self):
        dead = self.dead_address()
        for given, options, said in [
            (b"v\n", ["-p", "6"], "no such partition"),
            (b"v\n", ["-t", "no spaces"], "a topic name has"),
            (b"v\n", ["-b", dead, "-m", "1"], f"cannot find the topic lines: .*{dead}.*Connection refused"),
            (b"", [EXAMPLES / "missing"], "missing: No such file"),
            (b"", [EXAMPLES], "examples: Is a directory"),
            ("v\n".encode("utf-16"), [], "standard input: this is UTF-16"),
            (b"", ["-X", "buffer.memory=65536", self.file(b"x" * 200_000)], "longer than buffer.memory"),
        ]:
            with self.subTest(said):
                self.assertRegex(self.send(given, *options, status=1)[1], said)
        self.assertEqual(self.values(), [])

    def test_a_mistake_in_the_options_is_named(self):
        for options, said in [
            (["-X", "linger.mss=1"], "linger.ms"), (["-X", "acks"], "NAME=VALUE"), (["-z", "brotli"], "zstd"),
            (["-p", "one"], "-p needs a whole number"), (["-K", ""], "cannot be empty"), (["-D", r"\q"], "escapes"),
            (["-D", r"\xf"], "escapes"), (["-C"], "no option -C"), (["-H"], "-H needs a value"),
            (["-t", ""], "name the topic"), (["-F", self.file(b"\nackss=1\n")], "file, line 2"),
            (["-c", "many"], "-c needs a whole number"), (["-W", "-l"], "-W cannot go with"),
            (["-N", "app."], "-N needs a file"), (["-N", "app.", "-F", self.file(b"a=1")], "no name begins with"),
            (["-I", "A_", "-I", "B_"], "give -I only once"), (["-d", "brokr"], '"brokr"'),
            (["-X", "topic[lines].acks=1"], "cannot differ by topic"),
        ]:
            with self.subTest(said):
                self.assertIn(said, self.send(b"", *options, status=2)[1])


class Terminal(ConsoleTest):
    def on_terminal(self, *options):
        self.screen, terminal = pty.openpty()
        self.addCleanup(os.close, self.screen)
        self.addCleanup(os.close, terminal)
        self.shown = ""
        return self.producer("-p0", *options, stderr=terminal, bufsize=0)

    def wait_for(self, text):
        while text not in self.shown:
            self.assertTrue(select.select([self.screen], [], [], PATIENCE)[0], self.shown)
            self.assertLess(len(self.shown), 50_000, self.shown[-200:])
            self.shown += os.read(self.screen, 4096).decode()

    def test_progress_shows_and_ctrl_c_delivers_the_whole_lines_read(self):
        process = self.on_terminal("-X", "linger.ms=100000")
        process.stdin.write(b"one\ntwo\nhalf")
        self.wait_for("\r\x1b[K2 read, 0 delivered, 0 failed")
        process.send_signal(signal.SIGINT)
        self.wait_for("2 read, 2 delivered, 0 failed\r\n")
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertEqual(self.values(), [b"one", b"two"])

    def test_a_second_ctrl_c_gives_up_on_frozen_brokers(self):
        process = self.on_terminal()
        process.stdin.write(b"one\n")
        self.wait_for("1 delivered")
        self.brokers.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.brokers.process.pid, os.WSTOPPED)
        process.stdin.write(b"two\n")
        self.wait_for("2 read")
        process.send_signal(signal.SIGINT)
        self.wait_for("Ctrl-C again")
        process.send_signal(signal.SIGINT)
        self.wait_for("2 read, 1 delivered, 1 failed\r\n")
        self.assertEqual(process.wait(PATIENCE), 1)


class Run(ConsoleTest):
    def script(self, *arguments, given=b"", status=0):
        return self.finish(self.start(EXAMPLES / "run", *arguments), given, status)

    def test_alone_it_shows_where_the_sample_landed(self):
        records = parse_records(self.script()[0])
        self.assertCountEqual([b"%s:%s" % (record.key, record.value) for record in records],
                              (EXAMPLES / "sample.txt").read_bytes().splitlines())

    def test_it_passes_options_on_and_shortens_a_long_listing(self):
        out, _ = self.script("-", "-t", "mine", "-p", "4", given=b"line\n" * 1000)
        listing = r'mine, partition 4, on broker 1\n( +offset \d: value "line"\n){5}  and 995 more\n'
        self.assertTrue(re.fullmatch(listing, out), out)

    def test_it_sends_to_the_brokers_named(self):
        self.script("-b", self.brokers.address, "-t", "lines", self.file(b"a:b\n"))
        self.assertEqual(self.values(), [b"a:b"])

    def test_it_fails_as_the_producer_does(self):
        self.assertIn("No such file", self.script(EXAMPLES / "missing", status=1)[1])
        self.assertIn("not a legal topic name", self.script("-t", "no spaces", status=1)[1])
        self.assertIn("no option -C", self.script("-C", status=2)[1])
        self.assertIn("-K DELIMITER", self.script("--help")[0])


if __name__ == "__main__":
    unittest.main()
