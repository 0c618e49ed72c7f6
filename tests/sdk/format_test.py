"""Recordings and rings as files: those of each version stay readable, and damage costs only what it hits."""

import os
import struct

import recording
import weft_test
from recording import REAL_LIFE

KEPT = weft_test.SOURCE / "tests/sdk/kept"
FILE_HEADER_BYTES = 16
CHUNK = struct.Struct("<IHHIIII")
EVENTS = 3


def chunks_of(data: bytes) -> list[tuple[int, int, int]]:
    """The type, the start and the end of each."""
    chunks, at = [], FILE_HEADER_BYTES
    while at < len(data):
        _, kind, _, stored, *_ = CHUNK.unpack_from(data, at)
        chunks.append((kind, at, at + CHUNK.size + stored))
        at = chunks[-1][2]
    return chunks


def specified_hash(data: bytes) -> int:
    """As docs/internals/format-recording.md gives it."""
    value = (len(data) * 0x9E3779B97F4A7C15 + 1) % 2**64
    for (word,) in struct.iter_unpack("<Q", data + bytes(8 - len(data) % 8)):
        value = (value ^ word) * 0xD6E8FEB86659FD93 % 2**64
        value ^= value >> 32
    return value


class Formats(recording.Case):
    def test_version_1_stays_readable(self) -> None:
        for name, around in (("recording-1.weft", "23606907"), ("ring-1.weft.gz", "2844274")):
            self.trace = KEPT / name
            self.check(
                "select count(*), (select count(*) from flow), (select count(*) from task) from slice",
                "38|6|3",
            )
            self.check(
                "select extract_arg(arg_set_id, 'box.sides[1].deep') from slice where name = 'nested'", "4"
            )
            self.check("select dur from slice where name in ('draw', 'around') order by ts", "2000", around)

    def test_version_2_and_the_grown_ring_stay_readable(self) -> None:
        for name in ("recording-2.weft", "ring-1-grown.weft.gz"):
            self.trace = KEPT / name
            self.check(
                "select extract_arg(w.arg_set_id, 'lock_name'), "
                "callsite_stack(f.origin_callsite_id) like '%;rebuild_table' "
                "from flow f join slice w on w.id = slice_in where w.name = 'pthread_mutex_lock'",
                "table_lock|1",
            )
            self.check("select depth, category from slice where name = 'leaf()'", "2|function")
            self.check("select distinct kind from sample where unit = 'bytes' order by 1", "alloc", "live", "peak")
            self.check("select count(*) from slice where name = 'usleep' and dur >= 50e6", "2")
            self.check_no_loss()

    def test_a_newer_version_is_refused_by_name(self) -> None:
        for ring, what in (("", "recording"), ("64K", "ring")):
            self.run_alone(REAL_LIFE, "scopes", 1, WEFT_RING=ring)
            data = self.trace.read_bytes()
            newer = self.write("newer", data[:8] + struct.pack("<I", 3) + data[12:])
            errors = weft_test.weft("query", newer, "select 1", status=1).stderr
            self.assertRegex(errors, f"{what} of format version 3.*newer Weft")
        self.assertIn("a ring of another version", weft_test.weft("snapshot", newer, status=1).stderr)

    def test_checksums_are_as_specified(self) -> None:
        self.record(REAL_LIFE, "scopes", 100)
        data = self.trace.read_bytes()
        self.assertEqual({kind for kind, _, _ in chunks_of(data)}, {1, 2, 3, 4})
        for _, start, end in chunks_of(data):
            parts = (data[start + CHUNK.size : end], data[start : start + 20])
            self.assertEqual(CHUNK.unpack_from(data, start)[-2:], tuple(specified_hash(p) % 2**32 for p in parts))

    def test_a_rings_header_is_as_specified(self) -> None:
        self.run_alone(REAL_LIFE, "scopes", 1, WEFT_RING="64K", WEFT_CATEGORIES="test")
        data = self.trace.read_bytes()
        self.assertEqual(struct.unpack_from("<8sIIQ", data), (b"\x89WEFTRNG", 1, 2, 65536))
        self.assertEqual(struct.unpack_from("<Ii", data, 48), (1, -1))
        self.assertEqual(data[2352:2357], b"test\0")
        self.assertEqual(struct.unpack_from("<Q", data, 3376 + 32), (specified_hash(data[3376 : 3376 + 32]),))
        self.assertEqual(struct.unpack_from("<I", data, 7224), (os.getsid(0),))

    def record_long_run(self) -> tuple[bytes, list[tuple[int, int, int]]]:
        self.run_alone(REAL_LIFE, "scopes", 100000, WEFT_CATEGORIES="test", WEFT_BUFFER="256K")
        data = self.trace.read_bytes()
        return data, [chunk for chunk in chunks_of(data) if chunk[0] == EVENTS and chunk[2] - chunk[1] > 5000]

    def test_a_cut_file_reads_up_to_the_cut(self) -> None:
        data, chunks = self.record_long_run()
        _, start, end = chunks[2]
        counts = set()
        for cut in (start, start + 5, end - 1):
            self.trace.write_bytes(data[:cut])
            result = weft_test.weft("query", self.trace, "select count(*) from slice", "--format", "csv")
            self.assertIn(f"byte {start}:", result.stderr)
            counts.add(int(result.stdout.split()[1]))
        self.assertEqual(len(counts), 1)
        self.assertGreater(counts.pop(), 1000)

    def test_a_damaged_chunk_is_skipped(self) -> None:
        data, chunks = self.record_long_run()
        _, start, end = chunks[2]
        middle = (start + end) // 2
        flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in (start + 9, middle)]
        for damaged in (*flipped, data[:middle] + data[end:]):
            self.trace.write_bytes(damaged)
            self.check(
                "select name, depth, min(dur) >= 0, count(*) > 70000 from slice group by 1, 2",
                "all|0|1|0",
                "scope|1|1|1",
            )
            self.assertEqual(self.stat("recording_damaged"), 1)
            self.assertGreater(self.stat("recording_gap"), 0)

    def test_a_chunk_that_was_written_twice_counts_once(self) -> None:
        data, chunks = self.record_long_run()
        _, start, end = chunks[2]
        self.trace.write_bytes(data[:end] + data[start:])
        self.check("select count(*) from slice", "100001")
        self.check_no_loss()

    def test_one_thread_reads_the_same_as_several(self) -> None:
        self.record(REAL_LIFE, "busy", 30000)
        sums = "select count(*), sum(ts % 1000003), sum(dur), sum(parent_id) from slice"
        outputs = {
            weft_test.weft("query", self.trace, sums, env=recording.environment(WEFT_THREADS=threads)).stdout
            for threads in (1, 4)
        }
        self.assertEqual(len(outputs), 1)


weft_test.main()
