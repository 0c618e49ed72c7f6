"""Each query of the manual gives the result that is printed after it, and its C example works."""

import re

import weft_test

TRACE = weft_test.SOURCE / "tests/sql/cookbook.json"


def page(name: str) -> str:
    return (weft_test.SOURCE / "docs" / name).read_text(encoding="utf-8")


class Manual(weft_test.Case):
    def test_queries(self) -> None:
        text = page("guides/cookbook.md") + page("reference/sql.md")
        recipes = re.findall(r"```sql\n([^`]*)```\n\n```text\n([^`]*)```", text)
        self.assertEqual(len(recipes), text.count("```sql"))
        self.assertGreater(len(recipes), 15)
        for sql, expected in recipes:
            for flags in (["--strict"], ["--strict", "--no-fast-path"]):
                with self.subTest(sql=sql, flags=flags):
                    self.assertEqual(weft_test.weft("query", TRACE, sql, *flags).stdout, expected)

    def test_library_example(self) -> None:
        if weft_test.SANITIZED:
            self.skipTest("the library would need its sanitizer's runtime")
        source = self.write("top.c", re.findall(r"```c\n([^`]*)```", page("reference/libweft-db.md"))[0])
        program, build = self.folder / "top", weft_test.BUILD
        flags = ["-Wall", "-Werror", f"-I{weft_test.SOURCE}/include", f"-L{build}", f"-Wl,-rpath,{build}"]
        weft_test.run("cc", source, "-o", program, *flags, "-lweft-db")
        self.assertEqual(weft_test.run(program, TRACE).stdout.splitlines()[0], "6000000 lock")
        self.assertIn("absent", weft_test.run(program, "absent", status=1).stderr)


weft_test.main()
