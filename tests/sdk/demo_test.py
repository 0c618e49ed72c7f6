"""The demo, recorded and queried: the main job from end to end."""

import weft_test


class Demo(weft_test.Case):
    def test_record_and_query(self) -> None:
        trace = self.folder / "demo.weft"
        result = weft_test.weft("record", "-o", trace, "--", weft_test.BUILD / "examples" / "demo")
        self.assertIn(f"in {trace}; next: weft report", result.stderr)
        rows = weft_test.query(
            trace,
            "select name, count(*), max(depth) from slice where name in ('query', 'rebuild_index') group by 1",
        )
        self.assertEqual(rows, [["query", "3000", "0"], ["rebuild_index", "5", "2"]])
        self.assertEqual(weft_test.query(trace, "select count(*) from flow"), [["3000"]])
        self.assertEqual(weft_test.query(trace, "select name from stats where value > 0"), [])


weft_test.main()
