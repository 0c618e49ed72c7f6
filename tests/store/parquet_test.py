"""weft convert --to parquet: every cell equals what SQL gives. `./dev fleet` tries real readers."""

import json
import random
import resource
import subprocess
from pathlib import Path

import parquet_reader
import sample_traces
import weft_test


class Parquet(weft_test.Case):
    def convert(self, *arguments: object) -> None:
        weft_test.weft("convert", *arguments, "--to", "parquet", "-o", self.folder / "out")

    def files(self, table: str) -> list[Path]:
        return sorted(self.folder.glob(f"out/{table}/trace=*/part-0.parquet"))

    def assert_same_as_sql(self, trace: Path, table: str, *only: str) -> None:
        (path,) = self.files(table)
        columns = parquet_reader.read(path, only)
        sql = f"select {', '.join(columns)} from {sample_traces.sql_source(table)}"
        rows = json.loads(weft_test.weft("query", trace, sql, "--format", "json").stdout)
        for name, cells in columns.items():
            self.assertTrue(cells == [row[name] for row in rows], f"{table}.{name} differs")

    def test_every_table_matches_sql(self) -> None:
        trace = self.write("a.json", sample_traces.varied())
        self.convert(trace)
        tables = {path.name for path in (self.folder / "out").iterdir()} - {"tag"}
        self.assertLessEqual(set(sample_traces.TABLES) - {"slice_summary"}, tables)
        for table in tables:
            self.assert_same_as_sql(trace, table)

    def test_many_distinct_values_and_row_groups(self) -> None:
        rng = random.Random(2)
        events = [
            f'{{"ph":"X","name":"n{i if i < 40000 else 0}","pid":1,"tid":1,"ts":{i * 9},"dur":{rng.random() * 9:.3f}'
            + (f',"args":{{"a":{rng.getrandbits(64) - 2**63},"b":{rng.random()}}}}}' if i < 5000 else "}")
            for i in range(2**17 + 1)
        ]
        trace = self.write("a.json", f"[{','.join(events)}]")
        self.convert(trace)
        self.assert_same_as_sql(trace, "slice", "ts", "name", "arg_set_id")
        self.assert_same_as_sql(trace, "args")
        groups = parquet_reader.footer(self.files("slice")[0])[4]
        self.assertEqual([group[3] for group in groups], [2**17, 1])
        encodings = {chunk[3][3][0]: chunk[3][2] for chunk in groups[0][1]}
        self.assertIn(parquet_reader.DELTA_BINARY_PACKED, encodings[b"ts"])
        self.assertIn(parquet_reader.RLE_DICTIONARY, encodings[b"depth"])
        self.assertNotIn(parquet_reader.RLE_DICTIONARY, encodings[b"name"])

    def test_traces_lie_side_by_side_and_replace_only_themselves(self) -> None:
        (self.folder / "other").mkdir()
        first = self.write("my trace=%.json", sample_traces.varied(1, 10))
        namesake = self.write("other/my trace=%.json", sample_traces.varied(2, 10))
        self.convert(first, namesake, "--tag", "build=1")
        weft_test.weft("convert", first, "-o", self.folder / "first.weftdb")
        self.convert(self.folder / "first.weftdb", "--tag", "build=1")
        self.convert(f"{self.folder}/other/../{first.name}", "--tag", "build=2", "--tag", "host=a=b")
        self.assertRegex(self.files("slice")[0].parent.name, r"^trace=my_trace__\.json-[0-9a-f]{16}$")
        self.assertCountEqual(
            map(parquet_reader.read, self.files("tag")),
            [{"key": ["build"], "value": ["1"]}, {"key": ["build", "host"], "value": ["2", "a=b"]}],
        )

    def test_processes_add_traces_at_once(self) -> None:
        traces = [self.write(f"{i}.json", sample_traces.varied(i, 10)) for i in range(4)]
        command = [str(weft_test.WEFT), "convert", "--to", "parquet", "-o", str(self.folder / "out")]
        running = [subprocess.Popen([*command, trace], stderr=subprocess.DEVNULL) for trace in traces * 2]
        self.assertEqual([process.wait() for process in running], [0] * 8)
        self.assertEqual([len(parquet_reader.read(path)["ts"]) for path in self.files("slice")], [21] * 4)

    def test_a_failed_write_leaves_no_part_of_the_trace(self) -> None:
        trace = self.write("a.json", sample_traces.varied())
        result = weft_test.weft(
            *("convert", trace, "--to", "parquet", "-o", self.folder / "out"),
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
        self.assertIn("File too large", result.stderr)
        self.assertEqual(list(self.folder.glob("out/*/*")), [])

    def test_a_bad_trace_does_not_stop_the_others(self) -> None:
        traces = self.write("bad.txt", "no trace"), self.write("a.json", sample_traces.varied(1, 1))
        result = weft_test.weft("convert", *traces, "--to", "parquet", "-o", self.folder / "out", status=1)
        self.assertIn("1 of the 2 traces", result.stderr)
        self.assertEqual(len(self.files("slice")), 1)

    def test_wrong_usage(self) -> None:
        trace = self.write("a.json", sample_traces.varied(1, 1))
        to_parquet = ("convert", trace, "--to", "parquet", "-o")
        self.assertIn("folder", weft_test.weft(*to_parquet, "-", status=2).stderr)
        self.assertIn("KEY=VALUE", weft_test.weft(*to_parquet, self.folder, "--tag", "x", status=2).stderr)
        self.assertIn("Not a directory", weft_test.weft(*to_parquet, trace / "x", status=1).stderr)
        weft_test.weft("convert", trace, "-o", self.folder / "b.json", "--tag", "a=b", status=2)


weft_test.main()
