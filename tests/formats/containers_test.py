"""Reading folders and archives, and naming the kinds of file that Weft does not read."""

import bz2
import cProfile
import gzip
import io
import json
import lzma
import os
import tarfile
import unittest
import zipfile

import trace_case
import weft_test
from builders import thread_track, track_event

NAMES = "select name from slice order by name"
SKIPPED = "select value from stats where name = 'container_entry_skipped'"
NOT_TRACES = {
    "notes.txt": b"Run 3 was slow.\n",
    "package.json": b'{"name": "app", "version": "1.0"}',
    "compile_commands.json": b'[{"directory": "/", "command": "cc a.c"}]',
    "index.html": b"<!DOCTYPE html><html></html>",
    "trace.py": b'print({"ph": "X", "ts": 1})',
    "counts.txt": b"apples 3\npears 4\n",
    "empty": b"",
}


def trace(name: str) -> bytes:
    return json.dumps({"traceEvents": [{"ph": "X", "name": name, "ts": 1, "dur": 2, "pid": 1, "tid": 1}]}).encode()


def zipped(entries: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(entries: dict[str, bytes], layout: int = tarfile.PAX_FORMAT) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=layout) as archive:
        for name, content in entries.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


class Archives(trace_case.Case):
    ENTRIES = {
        "a.json": trace("a"),
        **NOT_TRACES,
        "žluť/b.json.gz": gzip.compress(trace("b")),
        "c": thread_track(1, 1, 1, "main") + track_event(5, 3, 1, f23="c"),
    }

    def test_each_trace_is_merged_and_the_rest_is_counted(self) -> None:
        tar = tarred(self.ENTRIES)
        archives = [
            zipped(self.ENTRIES),
            zipped(self.ENTRIES, zipfile.ZIP_STORED),
            tarred(self.ENTRIES, tarfile.GNU_FORMAT),
        ]
        for number, archive in enumerate([*archives, tar, gzip.compress(tar), lzma.compress(tar), bz2.compress(tar)]):
            with self.subTest(number):
                self.load(archive)
                self.check(NAMES, "a;b;c")
                self.check(SKIPPED, str(len(NOT_TRACES)))
                names = ";".join(f"{self.trace}/{name}" for name in ["a.json", "žluť/b.json.gz", "c"])
                self.check("select name from trace_file order by id", names)

    def test_from_a_pipe(self) -> None:
        for archive in zipped(self.ENTRIES), tarred(self.ENTRIES):
            path = self.write("archive", archive)
            result = weft_test.run("sh", "-c", 'cat "$1" | "$0" query - "$2" --format csv', weft_test.WEFT, path, NAMES)
            self.assertEqual(result.stdout.split(), ["name", "a", "b", "c"])

    def test_one_file_under_xz(self) -> None:
        self.load(lzma.compress(trace("a")))
        self.check("select s.name, f.name from slice s, trace_file f", f"a,{self.trace}")

    def test_a_store_and_another_archive_inside(self) -> None:
        weft_test.weft("convert", self.write("a.json", trace("a")), "-o", self.folder / "a.weftdb")
        self.load(tarred({"a": (self.folder / "a.weftdb").read_bytes(), "inner": zipped({"b": trace("b")})}))
        self.check(NAMES, "a;b")

    def test_nothing_is_unpacked(self) -> None:
        self.load(tarred({"../escaped.json": trace("a"), str(self.folder / "absolute.json"): trace("b")}))
        self.check(NAMES, "a;b")
        self.assertEqual(os.listdir(self.folder), ["trace"])
        self.assertFalse((self.folder.parent / "escaped.json").exists())

    def test_an_unreadable_trace_is_a_warning_beside_others(self) -> None:
        self.load(
            zipped({"bad.json": b'{"traceEvents": 7}', "a": trace("a")}),
            faults="container_entry_unreadable,1;json_syntax_error,1",
        )
        self.check(NAMES, "a")
        self.assertIn("trace/bad.json: byte 16:", weft_test.weft("query", self.trace, "select 1").stderr)

    def test_an_archive_that_is_cut_short_keeps_what_came_before(self) -> None:
        for archive in (
            tarred({"a": trace("a"), "b": trace("b")})[:1200],
            zipped({"a": trace("a"), "b": trace("b")})[:120],
        ):
            self.trace = self.write("trace", archive)
            self.check(NAMES, "a")
            weft_test.weft("query", self.trace, "select 1", "--strict", status=1)

    def test_an_archive_without_a_trace_is_an_error(self) -> None:
        result = weft_test.weft("query", self.write("x.zip", zipped(NOT_TRACES)), "select 1", status=1)
        self.assertIn("x.zip: it holds no trace in a format that Weft reads (7 other entries)", result.stderr)

    def test_archives_nest_four_deep(self) -> None:
        archive = trace("a")
        for _ in range(4):
            archive = zipped({"inner": archive})
        self.load(archive)
        result = weft_test.weft("query", self.write("x", zipped({"inner": archive})), "select 1", status=1)
        self.assertIn("archives nest more than 4 deep", result.stderr)

    @unittest.skipIf(weft_test.SANITIZED, "too slow with a sanitizer")
    def test_the_limit_on_expansion_holds_for_all_entries_together(self) -> None:
        spaces = gzip.compress(gzip.compress(trace("a")) + gzip.compress(b"\n" * (8 << 20)) * 8)
        archive = self.write(
            "x.tar.gz", gzip.compress(tarred({f"{number}.json.gz.gz": spaces for number in range(40)}))
        )
        self.assertIn("it expands to over 1,000 times", weft_test.weft("query", archive, "select 1", status=1).stderr)


class Folders(trace_case.Case):
    def test_traces_at_any_depth_in_order_of_name(self) -> None:
        (self.folder / "deeper").mkdir()
        (self.folder / ".git").mkdir()
        for name in "rank10.json", "rank2.json", "deeper/.hidden", ".git/old.json":
            self.write(name, trace(name))
        self.write("z.zip", zipped({"in": trace("zipped")}))
        for name, content in NOT_TRACES.items():
            self.write(name, content)
        (self.folder / "loop").symlink_to(self.folder)
        os.mkfifo(self.folder / "pipe")
        self.trace = self.folder
        self.check("select name from slice order by track_id", "deeper/.hidden;rank2.json;rank10.json;zipped")
        self.check(SKIPPED, str(len(NOT_TRACES) + 3))

    def test_an_offset_moves_every_trace(self) -> None:
        self.write("a", trace("a"))
        self.write("b", trace("b"))
        self.assertEqual(trace_case.rows(self.folder, "select ts from slice", "--offset", "1us"), "2000;2000")


class KindsThatAreNotRead(trace_case.Case):
    def refused(self, path: object, kind: str) -> None:
        self.assertIn(f"this is {kind}", weft_test.weft("query", path, "select 1", status=1).stderr)

    def test_a_profile_of_python(self) -> None:
        cProfile.run("len([])", str(self.folder / "out"))
        self.refused(self.folder / "out", "a profile of Python's cProfile")

    def test_a_firefox_profile(self) -> None:
        profile = {"meta": {"version": 27, "interval": 1, "stackwalk": 1}, "libs": [], "threads": []}
        self.refused(self.write("profile.json.gz", gzip.compress(json.dumps(profile).encode())), "a Firefox profile")

    def test_a_chrome_trace_may_have_any_other_member(self) -> None:
        self.load(b'{"meta": {"interval": 1}, ' + trace("a")[1:])

    def test_a_ctf_folder(self) -> None:
        self.write("metadata", "/* CTF 1.8 */\ntrace {};\n")
        self.refused(self.write("channel0_0", b"\xc1\x1f\xfc\xc1" + bytes(60)), "a CTF trace")
        self.refused(self.folder, "a CTF trace")


weft_test.main()
