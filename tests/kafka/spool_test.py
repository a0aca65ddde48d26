"""The spool on real Kafka. The command beside this file, spool_chaos, runs the class Long."""

import bisect
import concurrent.futures
import contextlib
import errno
import itertools
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from case import KafkaCase
from chaos_test import THREE_BROKERS
from spool_driver import Spool, Stats, audit, number_of
from storm import wait_for_replicas
from witnesses import CODECS, stored_batches, wait_until


@contextlib.contextmanager
def repeating(step):
    """Calls `step` in a thread, again and again, until the block ends. Gives the future of that."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            step()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(repeat)
        try:
            yield future
        finally:
            stop.set()
        future.result()


class SpoolCase(KafkaCase):
    def folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="kurier-spool-")))

    def spool(self, directory, settings=None, **more):
        own = {"bootstrap.servers": self.cluster.bootstrap()} | (settings or {})
        return self.enterContext(Spool(directory, own, **more))

    def leave_in_doubt(self, directory, topic, settings=None, age_hours=0):
        """Kills a spool whose last batch the broker has written, but not answered. Records 0 to 9 come before it."""
        spool = self.spool(directory, {"request.timeout.ms": 1000, "linger.ms": 200} | (settings or {}))
        self.assertEqual(spool.append(topic, 10, age_hours=age_hours), ["", ""])
        self.assertEqual(spool.flush(), "")
        retries = spool.stats().retries
        with self.cluster.frozen(1):
            self.assertEqual(spool.append(topic, 20, age_hours=age_hours), ["", ""])
            wait_until(lambda: spool.stats().retries > retries, "the request has had no answer")
            spool.kill()
        wait_until(lambda: len(self.kcat.read(topic)) > 10, "the broker has read the request")
        return len(self.kcat.read(topic)) - 10

    def drain(self, directory, settings=None):
        spool = self.spool(directory, settings)
        self.assertEqual(spool.flush(), "")
        return spool.stats()


class KillCase(SpoolCase):
    options = THREE_BROKERS

    def restart_a_broker(self, chance, how):
        victim = chance.choice(self.cluster.nodes())
        self.cluster.signal(victim, how)
        self.cluster.start(victim)
        wait_for_replicas(self.cluster, set(self.cluster.nodes()))
        self.java.ask("elect")  # Leaders move back, so that the next victim leads something.

    def live_and_die(self, directory, topic, chance):
        """What the process has told, from its start to its death. One in five is killed about when it recovers."""
        settings = {"compression.type": chance.choice(["none", *CODECS]), "request.timeout.ms": 2000,
                    "linger.ms": chance.choice([0, 5]), "bootstrap.servers": self.cluster.bootstrap()}
        early, share = chance.random() < 0.2, chance.random()
        with Spool(directory, settings) as spool:
            spool.tell("stats")
            spool.tell("flood", topic)
            if early:
                time.sleep(share * 0.1)
                return spool.kill()
            told = [spool.hear_stats()]
            deadline = time.monotonic() + share * 2
            while time.monotonic() < deadline:
                told.append(spool.hear_stats())
            return told + spool.kill()

    def kill_often(self, kills, seed):
        print(f"\nspool, seed {seed}")
        topic, directory = self.topic(6, {"message.timestamp.type": "LogAppendTime"}), self.folder()
        self.assertEqual(self.java.ask("describe", topic, "min.insync.replicas"), [6, 3, "2"])
        chance, brokers_chance = random.Random(seed), random.Random(-seed - 1)
        ways = itertools.cycle([signal.SIGKILL, signal.SIGTERM])
        runs: list[tuple[float, list[Stats]]] = []
        counts: Counter[str] = Counter()

        def restart():
            how = next(ways)
            counts[f"broker {how.name}"] += 1
            self.restart_a_broker(brokers_chance, how)

        with repeating(restart) as restarts:
            while (len(runs) < kills or not counts["broker SIGTERM"]) and not restarts.done():
                runs.append((time.time(), self.live_and_die(directory, topic, chance)))
        counts["kills"] = len(runs)
        began, spool = time.time(), self.spool(directory)
        first = spool.stats()
        self.assertEqual(spool.flush(), "")
        runs.append((began, [first, spool.stats()]))

        log = self.kcat.read(topic)
        written_at = sorted(record.timestamp for record in log.values())
        appended = 0
        for began, told in runs:
            if not told:
                continue
            first, last = told[0], told[-1]
            self.assertGreaterEqual(first.next_number, appended, "records are gone whose append had returned")
            self.assertEqual((last.possible_duplicates, last.lost, last.refused), (0, 0, 0))
            appended = last.next_number
            # Kafka had these before the process began, and the spool did not know.
            unsettled = bisect.bisect_left(written_at, int(began * 1000)) - (first.next_number - first.waiting)
            counts["starts with records that Kafka had"] += unsettled > 0
            counts["such records"] += max(unsettled, 0)
            counts["repeated records"] += last.repeated
        print(dict(counts), f"{appended} records", flush=True)
        self.assertEqual(audit(log, range(appended)), {})
        self.assertEqual({partition for partition, _ in log}, set(range(6)))
        return counts


class Short(KillCase):
    def test_kills_while_brokers_restart(self):
        counts = self.kill_often(15, seed=1)
        self.assertGreater(counts["starts with records that Kafka had"], 0)
        self.assertGreater(counts["repeated records"], 0)


class Long(KillCase):
    def test_kills_while_brokers_restart(self):
        kills, seed = (int(os.environ[f"KURIER_CHAOS_{name}"]) for name in ("KILLS", "SEED"))
        counts = self.kill_often(kills, seed)
        self.assertGreater(counts["starts with records that Kafka had"], kills // 20)
        self.assertGreater(counts["repeated records"], 0)


class Oldest(SpoolCase):
    options: ClassVar[dict[str, Any]] = KafkaCase.options | {"version": "2.1.1"}

    def test_a_batch_in_doubt_is_repeated_and_written_once(self):
        topic, directory = self.topic(), self.folder()
        in_doubt = self.leave_in_doubt(directory, topic, {"compression.type": "lz4"})
        spool = self.spool(directory)
        self.assertEqual(spool.append(topic, 10), ["", ""])
        self.assertEqual(spool.flush(), "")
        self.assertEqual((spool.stats().repeated, spool.stats().possible_duplicates), (in_doubt, 0))
        self.assertEqual(audit(self.java.read(topic), range(40)), {})
        self.assertEqual({batch.codec for batch in stored_batches(self.cluster, topic)}, {"lz4", "none"})


class Newest(SpoolCase):
    def test_the_audit_finds_what_goes_wrong_without_idempotence(self):
        topic, directory, settings = self.topic(), self.folder(), {"enable.idempotence": "false"}
        in_doubt = self.leave_in_doubt(directory, topic, settings)
        self.assertEqual(self.drain(directory, settings).possible_duplicates, in_doubt)
        log = self.kcat.read(topic)
        self.assertEqual(audit(log, range(30)), {"doubled": in_doubt})

        true = {place: record for place, record in log.items() if place[1] < 10}
        self.assertEqual(audit(true, range(10)), {})
        self.assertEqual(audit(true, range(1, 11)), {"lost": 1, "never appended": 1})
        self.assertEqual(audit(true | {(0, 1): true[0, 2], (0, 2): true[0, 1]}, range(10)), {"out of order": 1})
        self.assertEqual(audit(true | {(0, 1): replace(true[0, 1], key=None)}, range(10)), {"wrong key": 1})
        stray = replace(true[0, 2], value=b"52")
        self.assertEqual(audit(true | {(1, 0): stray}, {*range(10), 52}), {"key in two partitions": 1})

    def test_a_restarted_broker_forgets_only_old_batches_and_those_are_counted(self):
        old, fresh = ((self.folder(), self.topic()) for _ in range(2))
        old_in_doubt, fresh_in_doubt = self.leave_in_doubt(*old, age_hours=48), self.leave_in_doubt(*fresh)
        self.cluster.signal(1, signal.SIGTERM)
        self.cluster.start(1)
        # Until the broker leads, it answers with errors that may follow a write, so each repeat would be counted.
        self.assertEqual(len(self.java.read(old[1])), 10 + old_in_doubt)
        self.assertEqual(len(self.java.read(fresh[1])), 10 + fresh_in_doubt)

        self.assertEqual(self.drain(old[0]).possible_duplicates, old_in_doubt)
        self.assertEqual(audit(self.java.read(old[1]), range(30)), {"doubled": old_in_doubt})
        stats = self.drain(fresh[0])
        self.assertEqual((stats.repeated, stats.possible_duplicates), (fresh_in_doubt, 0))
        self.assertEqual(audit(self.java.read(fresh[1]), range(30)), {})

    def test_a_record_that_is_too_large_goes_to_the_handler(self):
        topic, spool = self.topic(settings={"max.message.bytes": 2000}), self.spool(self.folder())
        for count, size in ((100, 100), (1, 3000), (100, 100)):
            self.assertEqual(spool.append(topic, count, size), ["", ""])
        self.assertRegex(spool.flush(), "^MESSAGE_TOO_LARGE")
        self.assertEqual(spool.refused(), {b"100".ljust(3000, b"."): "MESSAGE_TOO_LARGE"})
        self.assertEqual(audit(self.java.read(topic), set(range(201)) - {100}), {})

    def test_null_keys_on_a_compacted_topic_go_to_the_handler(self):
        topic, spool = self.topic(2, {"cleanup.policy": "compact"}), self.spool(self.folder())
        self.assertEqual(spool.append(topic, 45), ["", ""])
        self.assertRegex(spool.flush(), "^INVALID_RECORD")
        self.assertEqual({number_of(value): error for value, error in spool.refused().items()},
                         dict.fromkeys(range(0, 45, 3), "INVALID_RECORD"))
        self.assertEqual(audit(self.java.read(topic), {number for number in range(45) if number % 3}), {})
        self.assertEqual((spool.stats().waiting, spool.stats().possible_duplicates), (0, 0))

    def small_disk(self):
        """A tmpfs in the mount namespace of a process that lasts as long as the test."""
        folder = self.folder()
        command = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c",
                   'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat', folder]
        holder = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                                    stderr=subprocess.STDOUT, text=True))
        assert holder.stdout
        self.assertEqual(holder.stdout.readline(), "mounted\n",
                         "this test must mount a tmpfs, which takes root or user namespaces")
        return Path(f"/proc/{holder.pid}/root{folder}")

    def test_a_full_disk_refuses_appends_and_still_drains(self):
        for killed in (False, True):
            with self.subTest(killed=killed):
                self.fill_and_drain(killed)

    def fill_and_drain(self, killed):
        topic, disk = self.topic(3), self.small_disk()
        filler = self.enterContext((disk / "filler").open("wb", buffering=0))

        def fill():
            try:
                while True:
                    filler.write(bytes(4096))
            except OSError as error:
                self.assertEqual(error.errno, errno.ENOSPC)
                time.sleep(0.001)

        with self.cluster.frozen(1):
            spool = self.spool(disk / "spool", max_bytes=1 << 30)
            error, cause = spool.append(topic, 100_000, 200)
            self.assertEqual(error, "the spool's disk is full")
            self.assertIn("No space left on device", cause)
            fill()
            self.assertEqual(os.statvfs(disk).f_bavail, 0)
            before = spool.stats()
            self.assertGreater(before.waiting, 5000)
            if killed:
                spool.kill()
                spool = self.spool(disk / "spool", max_bytes=1 << 30)
                self.assertEqual(spool.stats().waiting, before.waiting)
        with repeating(fill):
            self.assertEqual(spool.flush(), "")
            wait_until(lambda: filler.tell() > 1 << 20, "the filler has taken what the spool gave back")
        self.assertEqual(audit(self.kcat.read(topic), range(before.next_number)), {})

        filler.truncate(0)
        wait_until(lambda: spool.append(topic, 1) == ["", ""], "appends are taken again")
        self.assertEqual(spool.flush(), "")
        self.assertEqual(audit(self.kcat.read(topic), range(before.next_number + 1)), {})

    def console(self, topic, *options):
        command = [os.environ["KURIER_CONSOLE"], "-b", self.cluster.bootstrap(), "-t", topic, *options]
        process = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        return process

    def test_the_console_producer_ships_a_growing_file_through_kills_and_rotations(self):
        topic, folder, chance = self.topic(3), self.folder(), random.Random(1)
        path, numbers, lock = folder / "app.log", itertools.count(), threading.Lock()
        options = ["-s", folder / "spool", "-B", "1M", "-K:", "-Z", "-z", "zstd", path]

        def write_a_line():
            number = next(numbers)
            with lock, path.open("ab", buffering=0) as file:
                file.write(b"key-%d:" % (number % 50) if number % 3 else b":")
                time.sleep(0.0002)
                file.write(b"%d\n" % number)

        def wait_for_next_line():
            with lock:
                awaited = int(path.read_bytes().split(b":")[-1])
            wait_until(lambda: any(number_of(each.value) > awaited for each in self.kcat.read(topic).values()),
                       "the console producer has caught up")

        write_a_line()
        with repeating(write_a_line):
            for kills in range(6):
                process = self.console(topic, "-f", *options)
                wait_until(lambda: path.exists() and path.stat().st_size, "the file has a line")
                wait_for_next_line()
                time.sleep(chance.random() * 0.1)
                process.kill()
                self.assertEqual(process.wait(), -signal.SIGKILL)
                with lock:
                    if kills == 1:
                        path.rename(folder / "app.log.1")
                    if kills == 3:
                        (folder / "app.log.2").write_bytes(path.read_bytes())
                        path.write_bytes(b"")
        last = self.console(topic, *options)
        self.assertRegex(last.communicate(timeout=120)[1], " 0 failed, 0 in the spool\n$")
        self.assertEqual(last.returncode, 0)
        self.assertEqual(audit(self.java.read(topic), range(next(numbers))), {})

    def test_the_console_producer_keeps_the_lines_that_kafka_refuses(self):
        topic, folder = self.topic(settings={"cleanup.policy": "compact", "max.message.bytes": 2000}), self.folder()
        refused = [b"keyless\n", b"large:" + b"x" * 3000 + b"\n"]
        (folder / "file").write_bytes(b"a:1\n" + b"".join(refused) + b"b:2\n")
        for status, summary in ((1, "4 read, 2 delivered, 2 failed"), (0, "0 read, 0 delivered, 0 failed")):
            process = self.console(topic, "-s", folder / "spool", "-K:", folder / "file")
            self.assertIn(summary, process.communicate(timeout=120)[1])
            self.assertEqual(process.returncode, status)
        self.assertCountEqual((folder / "spool/refused").read_bytes().splitlines(keepends=True), refused)
        self.assertEqual((folder / "spool/refused").stat().st_mode & 0o777, 0o600)
        self.assertEqual([record.value for record in self.java.read(topic).values()], [b"1", b"2"])
