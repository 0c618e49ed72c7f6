"""The cache of large traces, with its threshold lowered to a few kilobytes."""

import gzip
import os
import subprocess
from pathlib import Path

import sample_traces
import weft_test

TOTAL = "select sum(dur) from slice"


class Cache(weft_test.Case):
    def setUp(self) -> None:
        super().setUp()
        self.cache = self.folder / "home/cache"
        self.environment = {**os.environ, "WEFT_CACHE_DIR": str(self.cache), "WEFT_CACHE_ABOVE": "10K"}
        self.trace = self.write("a.json", sample_traces.varied())

    def weft(self, *arguments: object, status: int = 0) -> "subprocess.CompletedProcess[str]":
        return weft_test.weft(*arguments, status=status, env=self.environment)

    def entries(self) -> list[Path]:
        return sorted(self.cache.glob("*"))

    def assert_right(self, *arguments: object) -> None:
        expected = sample_traces.dump(*arguments, "--no-cache", env=self.environment)
        self.assertEqual(sample_traces.dump(*arguments, env=self.environment), expected)

    def test_the_second_run_uses_what_the_first_kept(self) -> None:
        first = self.weft("query", self.trace, TOTAL)
        (entry,) = self.entries()
        inode = entry.stat().st_ino
        os.utime(entry, (1, 1))
        second = self.weft("query", self.trace, TOTAL)
        self.assertEqual((second.stdout, second.stderr), (first.stdout, first.stderr))
        self.assertEqual(entry.stat().st_ino, inode)
        self.assertGreater(entry.stat().st_mtime, 1)
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)
        self.assert_right(self.trace)
        self.weft("query", self.trace, TOTAL, "--strict", status=1)

    def test_what_is_not_kept(self) -> None:
        self.weft("query", self.trace, TOTAL, "--no-cache")
        self.weft("query", self.write("small.json", sample_traces.varied(1, 1)), TOTAL)
        self.weft("convert", self.trace, "-o", self.folder / "a.weftdb")
        self.weft("query", self.folder / "a.weftdb", TOTAL)
        weft_test.weft("query", "-", TOTAL, input=self.trace.read_text(), env=self.environment)
        self.assertEqual(self.entries(), [])

    def test_a_ring_is_never_kept(self) -> None:
        for settings, kept in ((["WEFT_RING=1M"], 0), (["-u", "WEFT_RING"], 1)):
            path = self.folder / f"{kept}.weft"
            weft_test.run("env", *settings, f"WEFT_OUTPUT={path}", weft_test.BUILD / "examples/demo")
            self.environment["WEFT_CACHE_ABOVE"] = "100"
            self.weft("query", path, TOTAL)
            self.assertEqual(len(self.entries()), kept)

    def test_a_trace_counts_by_its_size_after_decompression(self) -> None:
        packed = self.write("a.json.gz", gzip.compress(self.trace.read_bytes()))
        self.environment["WEFT_CACHE_ABOVE"] = str(packed.stat().st_size * 2)
        self.weft("query", packed, TOTAL)
        self.assertEqual(len(self.entries()), 1)

    def test_a_change_that_keeps_size_and_time_is_seen(self) -> None:
        text = sample_traces.varied(1, 2000)
        self.trace.write_text(text)
        before, times = self.weft("query", self.trace, TOTAL).stdout, self.trace.stat()
        at = text.index('"dur": 5,', len(text) // 32)
        self.trace.write_text(text[:at] + '"dur": 6,' + text[at + 9 :])
        os.utime(self.trace, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.assertNotEqual(self.weft("query", self.trace, TOTAL).stdout, before)
        self.assertEqual(len(self.entries()), 1)

    def test_merges_and_offsets_have_their_own_stores(self) -> None:
        other = self.write("b.json", sample_traces.varied(2))
        self.assert_right(self.trace)
        self.assert_right(self.trace, "--offset", "1ms")
        self.assert_right(self.trace, other)
        self.assert_right(other, self.trace)

    def test_the_least_recently_used_goes_first(self) -> None:
        traces = [self.write(f"{i}.json", sample_traces.varied()) for i in range(3)]
        self.weft("query", traces[0], TOTAL)
        self.environment["WEFT_CACHE_SIZE"] = str(self.entries()[0].stat().st_size * 5 // 2)
        self.weft("query", traces[1], TOTAL)
        for entry in self.entries():
            os.utime(entry, (1, 1))
        self.weft("query", traces[0], TOTAL)
        self.weft("query", traces[2], TOTAL)
        listing = self.weft("cache").stdout
        self.assertEqual([trace.name in listing for trace in traces], [True, False, True])

    def test_a_cache_that_cannot_be_used_is_only_a_note(self) -> None:
        for name, value, cause in [
            ("WEFT_CACHE_SIZE", "1K", "larger than WEFT_CACHE_SIZE"),
            ("WEFT_CACHE_SIZE", "lots", "WEFT_CACHE_SIZE must be a size"),
            ("WEFT_CACHE_DIR", f"{self.trace}/cache", "Not a directory"),
        ]:
            result = weft_test.weft("query", self.trace, TOTAL, env={**self.environment, name: value})
            self.assertIn(cause, result.stderr)
        self.assertEqual(self.entries(), [])

    def test_a_damaged_entry_is_replaced(self) -> None:
        expected = self.weft("query", self.trace, TOTAL).stdout
        (entry,) = self.entries()
        good = entry.read_bytes()
        entry.write_bytes(good[:-100])
        self.assertEqual(self.weft("query", self.trace, TOTAL).stdout, expected)
        self.assertEqual(entry.read_bytes(), good)
        entry.write_bytes(good[:16] + bytes(8) + b"\xff" + good[25:])
        self.assertIn("try again", self.weft("query", self.trace, "select sum(ts) from slice", status=1).stderr)
        self.assert_right(self.trace)

    def test_processes_share_the_cache(self) -> None:
        query = [str(weft_test.WEFT), "query", str(self.trace), TOTAL]
        expected = self.weft(*query[1:], "--no-cache")
        running = [
            subprocess.Popen(query, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            for _ in range(6)
        ]
        self.assertEqual({process.communicate() for process in running}, {(expected.stdout, expected.stderr)})
        self.assertEqual(len(self.entries()), 1)

    def test_list_and_clear(self) -> None:
        self.assertIn("0 stores", self.weft("cache").stdout)
        self.weft("query", self.write("esc\x1b.json", sample_traces.varied()), TOTAL)
        listing = self.weft("cache", "list").stdout
        self.assertIn(f"{self.folder.resolve()}/esc", listing)
        self.assertNotIn("\x1b", listing)
        mine = self.write("home/cache/mine.weftdb", "not the cache's")
        self.assertIn("removed 1 store,", self.weft("cache", "clear").stdout)
        self.assertEqual(self.entries(), [mine])
        self.weft("cache", "purge", status=2)

    def test_the_default_folder(self) -> None:
        del self.environment["WEFT_CACHE_DIR"]
        self.environment.update(HOME="/home/me", XDG_CACHE_HOME="")
        self.assertIn("/home/me/.cache/weft", self.weft("cache").stdout)
        self.environment.update(XDG_CACHE_HOME="/big")
        self.assertIn("/big/weft", self.weft("cache").stdout)


weft_test.main()
