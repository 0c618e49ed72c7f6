"""Results in pyarrow, pandas, Polars and DuckDB, through Arrow and through Parquet. `./dev peers` installs them."""

import gc
import sys
import unittest.mock

import installed
import sample_traces
import weft_test

installed.restart_in(weft_test.SOURCE / "build/peers/python/bin/python")

import duckdb  # noqa: E402
import polars  # noqa: E402
import pyarrow  # noqa: E402
import pyarrow.parquet  # noqa: E402
import weft  # noqa: E402

SLICES = "select id, ts, name, category, parent_id, dur / 7.0 as real, name || ' and a longer text' long from slice"
MIXED = """select 1 a, 1 b, 'x' c, null d, 1 a, cast(x'ff' as text) e
           union all select null, 2.5, 7, null, 2, '' union all select 3, null, 0.5, null, 3, null"""
MIXED_COLUMNS = {"a": [1, None, 3], "b": [1.0, 2.5, None], "c": ["x", "7", "0.5"], "d": [None] * 3, "a_1": [1, 2, 3]}


class Frames(weft_test.Case):
    def setUp(self):
        super().setUp()
        self.path = self.write("a.json", sample_traces.varied(1, 1500))
        self.trace = self.enterContext(weft.open(self.path))

    def arrow(self, sql):
        table = pyarrow.table(self.trace.query(sql))
        table.validate(full=True)
        return table

    def parquet(self, sql):
        weft_test.weft("query", self.path, sql, "--format", "parquet", "-o", self.folder / "out")
        return pyarrow.parquet.read_table(self.folder / "out")

    def test_each_library_gets_sqlites_rows(self):
        rows = list(self.trace.query(SLICES + " where ? or random()", [1]))
        result = self.trace.query(SLICES)
        self.assertGreater(len(rows), 2048)
        for table in (self.arrow(SLICES), self.parquet(SLICES)):
            self.assertEqual([tuple(row.values()) for row in table.to_pylist()], rows)
        self.assertEqual(polars.DataFrame(result).rows(), rows)
        self.assertEqual(duckdb.sql("select * from result").fetchall(), rows)
        frame = result.to_pandas()
        self.assertEqual([str(frame[name].dtype) for name in ("ts", "parent_id")], ["int64", "Int64"])
        self.assertEqual(list(frame.astype(object).where(frame.notna(), None).itertuples(False, None)), rows)
        with unittest.mock.patch.dict(sys.modules, pyarrow=None):
            self.assertTrue(result.to_pandas()[["ts", "parent_id", "real"]].equals(frame[["ts", "parent_id", "real"]]))

    def test_a_column_takes_the_type_that_holds_all_its_cells(self):
        for read in (self.arrow, self.parquet):
            self.assertEqual(read(MIXED).to_pydict(), MIXED_COLUMNS | {"e": ["\ufffd", "", None]})
            self.assertEqual(read("select x'ff00' b union all select 'a'")["b"].to_pylist(), [b"\xff\0", b"a"])
            self.assertEqual(read("select ts, name from slice where 0").schema.types, ["int64", "string"])
            late = read("select iif(id < 2000, id, name) v from slice where name not null order by id")["v"]
            self.assertEqual(late.type, "string")
            self.assertEqual(read("select " + ", ".join(map(str, range(40)))).num_columns, 40)
        self.assertEqual(self.arrow(f"select {-(2**63)} v union all select null")["v"].to_pylist(), [-(2**63), None])

    def test_batches_outlive_their_result(self):
        table = self.arrow("select a.id * 3000 + b.id n, b.name from slice a, slice b where a.id < 400 and b.id < 3000")
        column = table["n"]
        del table
        self.trace.close()
        gc.collect()
        self.assertGreater(column.num_chunks, 1)
        self.assertEqual(column.to_numpy().sum(), sum(range(1200000)))

    def test_perfettos_data_frames(self):
        rows = weft.TraceProcessor(trace=self.path).query("select name, parent_id from slice order by id limit 1")
        self.assertIsNone(rows.as_pandas_dataframe().parent_id[0])
        self.assertEqual(rows.as_polars_dataframe().shape, (1, 2))


weft_test.main()
