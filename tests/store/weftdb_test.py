"""A .weftdb file, as commands meet it."""

import gzip
import json
import resource
from pathlib import Path

import sample_traces
import weft_test


class Weftdb(weft_test.Case):
    def setUp(self) -> None:
        super().setUp()
        self.trace = self.write("a.json", sample_traces.varied())
        self.store = self.folder / "a.weftdb"
        weft_test.weft("convert", self.trace, "-o", self.store)

    def test_has_the_rows_and_the_warnings_of_its_trace(self) -> None:
        self.assertEqual(sample_traces.dump(self.store), sample_traces.dump(self.trace))
        self.assertIn("misplaced_end_event", weft_test.weft("query", self.store, "select 1").stderr)

    def test_other_commands_give_the_same(self) -> None:
        for command in (["report"], ["why", "--slowest", "read"], ["convert", "--to", "json", "-o", "-"]):
            outputs = [weft_test.weft(command[0], path, *command[1:]).stdout for path in (self.store, self.trace)]
            self.assertEqual(outputs[0].replace("a.weftdb", "a.json"), outputs[1])

    def test_compressed_and_piped(self) -> None:
        expected = sample_traces.dump(self.trace)
        for name in ("b.weftdb.gz", "b.weftdb.zst"):
            weft_test.weft("convert", self.trace, "-o", self.folder / name)
            self.assertLess((self.folder / name).stat().st_size, self.store.stat().st_size / 2)
            self.assertEqual(sample_traces.dump(self.folder / name), expected)
        piped = weft_test.run(
            *("sh", "-c", '"$0" convert "$1" --to weftdb -o - | "$0" query - "select count(*) from slice"'),
            *(weft_test.WEFT, self.trace),
        )
        self.assertIn("601", piped.stdout)

    def test_merges_and_shifts_like_its_trace(self) -> None:
        other = self.write("b.json", sample_traces.varied(2))
        sql = """select ts, dur, name, depth, file_id, tid, thread_name, extract_arg(arg_set_id, 'v')
                 from thread_slice order by 1, 2, 3, 5;
                 select count(*), sum(value), min(ts) from counter; select count(*) from flow;
                 select name, value from stats where value; select * from trace_bounds"""
        for rest in ([str(other)], ["--offset", "2ms"]):
            outputs = [weft_test.weft("query", path, *rest, sql).stdout for path in (self.store, self.trace)]
            self.assertEqual(outputs[0], outputs[1])

    def test_damaged_stats_are_not_shown(self) -> None:
        trace = self.write("stray.json", '[{"ph":"E","ts":1}]')
        weft_test.weft("convert", trace, "-o", self.store)
        damaged = self.write("damaged.weftdb", self.store.read_bytes().replace(b"misplaced_end", b"displaced_end"))
        errors = weft_test.weft("query", damaged, "select 1", status=1).stderr
        self.assertIn("checksum", errors)
        self.assertNotIn("warning", errors)

    def test_damage_gives_an_error_and_no_answer(self) -> None:
        good = self.store.read_bytes()
        flipped = self.write("flipped.weftdb", good[:40] + bytes([good[40] ^ 1]) + good[41:])
        for path, cause in ((flipped, "checksum"), (self.write("cut.weftdb", good[:-1]), "cut short")):
            for command in (
                ["query", path, "select sum(ts) from slice", "--format", "csv"],
                ["query", path, "select ts + 0 from slice order by 1 limit 1", "--format", "csv"],
                ["query", path, self.trace, "select 1"],
                ["report", path],
                ["why", path, "--slowest", "read"],
                ["diff", path, path],
                ["convert", path, "--to", "json", "-o", "-"],
                *(["convert", path, "--to", to, "-o", self.folder / "out"] for to in ("json", "weftdb", "parquet")),
            ):
                result = weft_test.weft(*command, status=1)
                self.assertRegex(result.stderr, f"{path.name}.*{cause}")
                self.assertLessEqual(len(result.stdout.splitlines()), 1, command)
        self.assertEqual([path for path in self.folder.glob("out/**/*") if path.is_file()], [])

    def test_a_failed_write_keeps_the_old_store(self) -> None:
        before = self.store.read_bytes()
        weft_test.weft(
            *("convert", self.trace, self.trace, "-o", self.store),
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        )
        self.assertEqual(self.store.read_bytes(), before)
        self.assertEqual(len(list(self.folder.iterdir())), 2)

    def test_reads_a_store_of_format_version_1(self) -> None:
        sample = Path(__file__).parent / "version-1.weftdb.gz"
        sql = "select ts, dur, depth, extract_arg(arg_set_id, 'rows') from slice where name = 'query'"
        self.assertEqual(weft_test.query(sample, sql), [["2000", "3000", "1", "42"]])

    def test_a_store_of_the_first_release_opens_whole(self) -> None:
        """The second file has what that release gave for `select *` on each table of the first."""
        store = Path(__file__).parent / "first-release.weftdb.gz"
        tables = json.loads(gzip.decompress(store.with_name("first-release-rows.json.gz").read_bytes()))
        for table, rows in tables.items():
            now = json.loads(weft_test.weft("query", store, f"select * from {table}", "--format", "json").stdout)
            self.assertEqual([list(row.items())[: len(rows[0])] for row in now], [list(row.items()) for row in rows])
        added = "select count(cmdline), count(exit_status), (select count(*) from sample) from process"
        self.assertEqual(weft_test.query(store, added), [["0", "0", "0"]])
        weft_test.weft("convert", store, self.trace, "-o", self.store)
        counts = "select (select count(*) from slice where file_id < 2), (select count(*) from sched)"
        self.assertEqual(weft_test.query(self.store, counts), [[str(len(tables[name])) for name in ("slice", "sched")]])


weft_test.main()
