"""--start and --end mean the same in every command."""

import json

import weft_test


class Windows(weft_test.Case):
    def kept(self, first_us, *flags):
        """The names that convert and report keep, of ten slices that begin 10 us apart."""
        events = [{"ph": "X", "name": f"s{i}", "ts": first_us + 10 * i, "dur": 5} for i in range(10)]
        trace, cut = self.write("in.json", json.dumps(events)), self.folder / "cut.weftdb"
        weft_test.weft("convert", trace, "-o", cut, *flags)
        by_convert = [name for name, in weft_test.query(cut, "select name from slice order by ts")]
        report = json.loads(weft_test.weft("report", trace, "--format", "json", *flags).stdout)
        self.assertEqual(sorted(row["name"] for row in report["names"]), by_convert)
        return " ".join(by_convert)

    def test_times_count_from_the_start(self):
        for first_us in (0, 7, 1000000, -50):
            self.assertEqual(self.kept(first_us, "--start", "26us", "--end", "41us"), "s3 s4")
            self.assertEqual(self.kept(first_us, "--start", "-1s", "--end", "6us"), "s0")

    def test_a_late_traces_timestamps_need_no_mark(self):
        self.assertEqual(self.kept(1000000, "--start", "1000076000"), "s8 s9")
        self.assertEqual(self.kept(1000000, "--start", "66us", "--end", "1000076000"), "s7")

    def test_marked_timestamps(self):
        self.assertEqual(self.kept(20, "--start", "@46000", "--end", "@61us"), "s3 s4")
        self.assertEqual(self.kept(-50, "--start", "@-24us", "--end", "41us"), "s3 s4")
        self.assertEqual(self.kept(-50, "--end", "@-41us"), "s0")

    def test_mistakes(self):
        trace = self.write("in.json", '[{"ph":"X","name":"a","ts":100,"dur":500}]')
        for command in (("report",), ("convert", "-o", self.folder / "out.json")):
            for flags, cause in (
                (("--start", "soon"), "--start takes a time"),
                (("--end", "@"), "--end takes a time"),
                (("--start", "2us", "--end", "1us"), "after --start"),
                (("--start", "50us", "--end", "@120us"), "after --start"),
            ):
                self.assertIn(cause, weft_test.weft(*command, trace, *flags, status=2).stderr)


weft_test.main()
