"""The files of an importer call each other in one direction only. The object files tell who calls whom."""

import graphlib
from pathlib import Path

import weft_test

IMPORT = weft_test.SOURCE / "src/import"


def symbols(object_file: Path, selection: str) -> set[str]:
    listing = weft_test.run("nm", "--extern-only", "--portability", selection, object_file).stdout
    return {line.split()[0] for line in listing.splitlines()}


def find_circle(object_files: list[Path]) -> list[str]:
    """The names of files of which each uses the next, the last being the first again; or none."""
    defined_in = {symbol: each.name for each in object_files for symbol in symbols(each, "--defined-only")}
    uses = {
        each.name: {defined_in[symbol] for symbol in symbols(each, "--undefined-only") if symbol in defined_in}
        for each in object_files
    }
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


class CallCircles(weft_test.Case):
    def test_no_importer_has_a_circle(self) -> None:
        objects = weft_test.BUILD / "CMakeFiles/weft_core_objects.dir"
        folders = {source.parent for source in IMPORT.rglob("*.c")}
        self.assertIn(IMPORT / "perfetto", folders)
        for folder in sorted(folders):
            with self.subTest(folder=folder.name):
                built = [objects / f"{source.relative_to(weft_test.SOURCE)}.o" for source in folder.glob("*.c")]
                self.assertFalse(circle := find_circle(built), " uses ".join(circle))

    def test_a_circle_is_found(self) -> None:
        def compiled(name: str, callee: str) -> Path:
            source = self.write(f"{name}.c", f"void {callee}(void); void {name}(void) {{ {callee}(); }}")
            weft_test.run("cc", "-c", source, "-o", source.with_suffix(".o"))
            return source.with_suffix(".o")

        chain = [compiled("a", "b"), compiled("b", "c")]
        self.assertEqual(find_circle([*chain, compiled("c", "elsewhere")]), [])
        self.assertEqual(set(find_circle([*chain, compiled("c", "a")])), {"a.o", "b.o", "c.o"})


weft_test.main()
