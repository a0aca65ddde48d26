"""A second reader, which follows docs/spool-format.md and shares no code with the library, reads a released spool."""

import io
import struct
import unittest
from pathlib import Path
from types import SimpleNamespace as Fields

STATES = ["state-0", "state-1", "state-copy"]
K, K_INVERSE = 0x9E3779B97F4A7C15, 0xF1DE83E19937733D
HAS_PARTITION, HAS_CHECKPOINT, HAS_REFUSAL, IS_ROUTED = 1, 2, 4, 8
REFUSED = ("", -1)


def crc(data):
    value = 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (0x82F63B78 if value & 1 else 0)
    return value ^ 0xFFFFFFFF


class Reader(io.BytesIO):
    def has_more(self):
        return self.tell() < len(self.getvalue())

    def fixed(self, layout):
        return struct.unpack(">" + layout, self.read(struct.calcsize(">" + layout)))

    def varint(self):
        [byte] = self.read(1)
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def varints(self, names):
        return Fields(**{name: self.varint() for name in names.split()})

    def zigzag(self):
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def text(self):
        return self.read(self.varint())

    def nullable(self):
        return None if (length := self.zigzag()) == -1 else self.read(length)


def read_entry(read, position):
    """The intact entry at that position, or None. `read(position, count)` gives a log's bytes."""
    checksum, size, tag = struct.unpack(">III", read(position, 12))
    if not 30 < size <= 2**30 or tag != (((position * K) ^ size) * K % 2**64) >> 32:
        return None
    if checksum != crc(read(position + 4, size - 4)):
        return None
    body, entry = Reader(read(position + 12, size - 12)), Fields(end=position + size)
    entry.number, entry.timestamp, entry.flags, length = body.fixed("QqBB")
    entry.topic = body.read(length).decode()
    entry.partition = body.fixed("i")[0] if entry.flags & HAS_PARTITION else None
    entry.note = body.read(*body.fixed("H")) if entry.flags & (HAS_CHECKPOINT | HAS_REFUSAL) else None
    entry.key, entry.value = body.nullable(), body.nullable()
    entry.headers = [(body.nullable(), body.nullable()) for _ in range(body.zigzag())]
    return None if body.has_more() else entry


def read_mark(body):
    mark = body.varints("position number last_entry")
    mark.checkpoint = body.text() if body.varint() else None
    return mark


def read_batch(body):
    batch = body.varints("log count first_number maybe_written has_intent")
    extents, batch.refusal, batch.runs, end = Reader(body.text()), body.text(), [], 0
    while extents.has_more():
        begin = end + extents.varint()
        end = begin + extents.varint()
        batch.runs.append((batch.log, begin, end))
    if batch.has_intent:
        batch.intent = body.varints("producer_id epoch sequence cluster numbered_at")
        batch.intent.topic_id = body.text()
    return batch


def read_state(file):
    checksum, size, generation = struct.unpack_from(">IIQ", file, 16)
    if checksum != crc(file[20:32 + size]):
        return None
    body = Reader(file[32:32 + size])
    state = Fields(generation=generation, boot_id=body.text(), closed=body.varint(), ring_bytes=body.varint(),
                   last_log=body.varint(), read=read_mark(body), synced=read_mark(body), queues={})
    while body.has_more():
        name = body.text().decode(), body.varint() - 1
        queue = state.queues[name] = body.varints("log cursor end records next_number front back")
        queue.front = [read_batch(body) for _ in range(queue.front)]
        queue.back = [read_batch(body) for _ in range(queue.back)]
    return state


class Spool:
    """What recovery finds in files that have a state. It changes nothing."""

    def __init__(self, files, same_boot=True):
        self.state = max(filter(None, (read_state(files[name]) for name in STATES)), key=lambda each: each.generation)
        self.logs = dict.fromkeys(range(self.state.last_log + 1), b"")
        for name in sorted(name for name in files if name.startswith("log-")):
            log, base = (int(digits, 16) for digits in name.split("-")[1:])
            self.logs[log] = self.logs[log][:base].ljust(base, b"\0") + files[name]
        self.ring = files["ring"][64:].ljust(self.state.ring_bytes, b"\0")
        head = ~(int.from_bytes(files["ring"][16:24], "big") * K_INVERSE) % 2**64
        self.head = head if 0 <= head - self.state.synced.position < 2**48 else None
        self.find_end(same_boot, ring_is_short=len(files["ring"]) < 64 + self.state.ring_bytes)

    def entry(self, log, position):
        found = read_entry(lambda at, count: self.logs[log][at:at + count].ljust(count, b"\0"), position)
        if found or log != 0 or (self.head is not None and position >= self.head):
            return found
        return read_entry(lambda at, count: (self.ring * 2)[at % len(self.ring):][:count], position)

    def take_entries(self, gaps_before):
        position = self.end
        while (entry := self.entry(0, position)) or position + 1 < gaps_before:
            position = entry.end if entry else position + 1
            if entry:
                self.end, self.next_number = entry.end, entry.number + 1
                self.checkpoint = entry.note if entry.flags & HAS_CHECKPOINT else self.checkpoint

    def find_end(self, same_boot, ring_is_short):
        read, synced = self.state.read, self.state.synced
        last = self.entry(0, synced.last_entry)
        start = read if synced.position > read.position and not (last and last.end == synced.position) else synced
        self.end, self.next_number, self.checkpoint = start.position, start.number, start.checkpoint
        self.take_entries(gaps_before=synced.position)
        self.end, self.next_number = max(self.end, synced.position), max(self.next_number, synced.number)
        all_gaps = len(self.logs[0]) + len(self.ring)
        self.take_entries(gaps_before=0 if not same_boot else all_gaps if self.head is None else self.head)
        lost_ring = self.head is None and ring_is_short and not self.state.closed
        if same_boot and (lost_ring or (self.head or 0) > self.end):
            self.end, self.next_number = self.head or self.end + 1, self.next_number + 1

    def entries(self, log, position, end):
        while position < end:
            if entry := self.entry(log, position):
                yield entry
            position = entry.end if entry else position + 1

    def queued(self, name):
        queue = self.state.queues[name]
        front, back = ([run for batch in side for run in batch.runs] for side in (queue.front, queue.back))
        return [entry for run in [*front, (queue.log, queue.cursor, queue.end), *back] for entry in self.entries(*run)]

    def waiting(self):
        queued = [entry for name in self.state.queues if name != REFUSED for entry in self.queued(name)]
        return [*queued, *self.entries(0, self.state.read.position, self.end)]


def released(name):
    return {file.name: file.read_bytes() for file in (Path(__file__).parent / "released" / name).iterdir()}


FILES = released("1")


def records(topic, partition, values):
    return [(topic, partition, b"k", b"%d" % value) for value in values]


def flipped(name, offset):
    file = bytearray(FILES[name])
    file[offset] ^= 1
    return FILES | {name: bytes(file)}


class Released(unittest.TestCase):
    """format_test.cpp shows what was appended. The values 5 to 9 are only in the ring, 43 bytes each up to its head."""

    def test_the_ring_and_the_states_have_the_header(self):
        fields = b"KURIERSP\0\0\0\1"
        self.assertEqual({FILES[name][:16] for name in ["ring", *STATES]}, {fields + struct.pack(">I", crc(fields))})

    def test_what_waits_is_found_even_if_a_state_is_damaged(self):
        for files, generation in [(FILES, 12), (flipped("state-0", 40), 11), (flipped("state-1", 40), 12)]:
            spool = Spool(files)
            self.assertEqual((spool.state.generation, spool.checkpoint), (generation, b"9"))
            waiting = [(each.topic, each.partition, each.key, each.value) for each in spool.waiting()]
            self.assertEqual(sorted(waiting, key=lambda each: each[:2]), [
                *records("missing", 0, range(200, 205)), *records("t", 0, range(10)), *records("t", 1, range(100, 105)),
                ("t", 2, None, None)])

    def test_a_record_keeps_its_headers_and_its_timestamp(self):
        [record] = Spool(FILES).queued(("t", 2))
        self.assertEqual((record.headers, record.timestamp), ([(b"name", b"value")], 1234))

    def test_parked_copies_keep_their_numbers_and_name_their_queue(self):
        for name, flags, first in [(("t", 1), HAS_PARTITION | IS_ROUTED, 1), (("missing", -1), HAS_PARTITION, 6)]:
            spool = Spool(FILES)
            self.assertEqual((spool.state.queues[name].records, spool.state.queues[name].next_number), (5, first))
            self.assertEqual([(each.flags, each.number) for each in spool.queued(name)],
                             [(flags, number) for number in range(first, first + 5)])

    def test_a_refused_record_has_its_note(self):
        [record] = Spool(FILES).queued(REFUSED)
        self.assertEqual((record.flags, record.topic, record.value), (HAS_REFUSAL, "compacted", b"refused"))
        self.assertEqual(Reader(record.note).fixed("BiBi"), (1, 87, 0, 0))
        self.assertRegex(record.note[10:], b"^broker 0 .* INVALID_RECORD: .* without a key$")

    def test_a_batch_in_flight_has_its_intent(self):
        [batch] = Spool(FILES).state.queues["t", 0].front
        self.assertEqual((batch.count, batch.first_number, batch.maybe_written, batch.refusal), (5, 111, 0, b""))
        self.assertEqual(batch.intent, Fields(
            producer_id=1000 + 1, epoch=0 + 1, sequence=0 + 1, cluster=crc(b"kurier-mock"),
            numbered_at=1798689365818, topic_id=bytes.fromhex("0000000000000001a1a1b9c500000000")))

    def test_interleaved_batches_and_an_entry_that_wraps_round_or_spans_files(self):
        for name in "1-interleaved", "1-closed":
            spool = Spool(released(name))
            waiting = [(each.topic, each.partition, each.key, each.value) for each in spool.waiting()]
            self.assertEqual(waiting, [*records("t", 0, range(10)), *records("t", 1, range(10)),
                                       ("t", 2, None, b"v" * 1900)])
            self.assertEqual([each.value for each in spool.queued(REFUSED)], [b"0", b"1", b"2"])

    def test_the_end_is_found_in_a_damaged_ring(self):
        in_7, in_9 = flipped("ring", 64 + 6200), flipped("ring", 64 + 6300)
        for case, spool, expected in [
            ("whole", Spool(FILES), (6308, 122, b"9", 21)),
            ("a gap", Spool(in_7), (6308, 122, b"9", 20)),
            ("a gap, after a power cut", Spool(in_7, same_boot=False), (6179, 119, b"6", 18)),
            ("a gap up to the head", Spool(in_9), (6308, 122, b"8", 20)),
            ("a damaged head", Spool(flipped("ring", 20)), (6308, 122, b"9", 21)),
            ("cut short", Spool(FILES | {"ring": b""}), (6094, 118, b"4", 16)),
        ]:
            with self.subTest(case):
                self.assertEqual((spool.end, spool.next_number, spool.checkpoint, len(spool.waiting())), expected)


if __name__ == "__main__":
    unittest.main()
