"""The files of a folder call each other in one direction only. The object files tell who calls whom."""

import ctypes
import graphlib
from pathlib import Path

import weft_test

SRC = weft_test.SOURCE / "src"
C_LIBRARY = ctypes.CDLL("libc.so.6")


def symbols(object_files: list[Path], selection: str) -> list[tuple[str, str]]:
    """Each symbol, with the name of its file."""
    listing = weft_test.run("nm", "--extern-only", "--portability", "--print-file-name", selection, *object_files)
    lines = (line.split(": ") for line in listing.stdout.splitlines())
    return [(rest.split()[0], Path(path).name) for path, rest in lines]


def find_circle(object_files: list[Path]) -> list[str]:
    """The names of files of which each uses the next, the last being the first again; or none."""
    defined_in = dict(symbols(object_files, "--defined-only"))
    uses: dict[str, set[str]] = {}
    for symbol, user in symbols(object_files, "--undefined-only"):
        # The preloaded library stands in for functions of the C library, and also calls those.
        if symbol in defined_in and not hasattr(C_LIBRARY, symbol):
            uses.setdefault(user, set()).add(defined_in[symbol])
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


class CallCircles(weft_test.Case):
    def test_no_folder_has_a_circle(self) -> None:
        folders = {source.parent for source in SRC.rglob("*.c")}
        self.assertIn(SRC / "import/perfetto", folders)
        for folder in sorted(folders):
            with self.subTest(folder=folder.name):
                built = {
                    each.name: each
                    for each in weft_test.BUILD.glob(f"CMakeFiles/*.dir/{folder.relative_to(SRC.parent)}/*.c.o")
                    if (folder / each.stem).exists()
                }
                if built:
                    self.assertFalse(circle := find_circle(list(built.values())), " uses ".join(circle))

    def test_a_circle_is_found(self) -> None:
        def compiled(name: str, callee: str) -> Path:
            source = self.write(f"{name}.c", f"void {callee}(void); void {name}(void) {{ {callee}(); }}")
            weft_test.run("cc", "-c", source, "-o", source.with_suffix(".o"))
            return source.with_suffix(".o")

        chain = [compiled("a", "b"), compiled("b", "c")]
        self.assertEqual(find_circle([*chain, compiled("c", "elsewhere")]), [])
        self.assertEqual(set(find_circle([*chain, compiled("c", "a")])), {"a.o", "b.o", "c.o"})


weft_test.main()
