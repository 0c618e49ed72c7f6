"""The library and its macros under other compilers, C libraries and processors, with all warnings on."""

import re
import shutil
from pathlib import Path

import recording
import weft_test
from weft_test import BUILD, SOURCE

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Werror"]
FEATURES = SOURCE / "tests/sdk/programs/features.c"
INCLUDE = f"-I{SOURCE / 'include'}"
EVERYTHING = (
    "select category, s.name, key, display_value from slice s left join args using (arg_set_id) "
    "order by 1, 2, 3, 4"
)


class Portable(recording.Case):
    def need(self, *programs: str) -> None:
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def check_features(self, *command: object) -> None:
        self.record(recording.FEATURES)
        expected = self.rows(EVERYTHING)
        self.record(*command)
        self.check(EVERYTHING, *expected)
        self.run_alone(*command)
        self.check(EVERYTHING, *expected)

    def build_whole(self, compiler: str, *flags: str) -> Path:
        """Builds the program and the library's one unit from source."""
        program = self.folder / "program"
        sources = [FEATURES, BUILD / "libweft.c", f"-I{SOURCE / 'src'}", "-D_GNU_SOURCE"]
        weft_test.run(compiler, "-std=c11", *WARNINGS, *flags, INCLUDE, *sources, "-pthread", "-o", program)
        return program

    def test_clang(self) -> None:
        self.need("clang")
        self.check_features(self.build_whole("clang"))

    def test_musl(self) -> None:
        self.need("musl-gcc")
        self.check_features(self.build_whole("musl-gcc", "-static"))

    def test_aarch64(self) -> None:
        self.need("aarch64-linux-gnu-gcc", "qemu-aarch64")
        self.check_features(
            "qemu-aarch64",
            self.build_whole("aarch64-linux-gnu-gcc", "-static", "-O1", "-Wno-format-truncation"),
        )

    def test_optimised_macros_with_the_shared_library(self) -> None:
        program = self.folder / "program"
        library = [f"-L{BUILD}", "-lweft", f"-Wl,-rpath,{BUILD}"]
        for compiler, language in (("gcc", "c11"), ("clang", "c11"), ("g++", "c++17"), ("clang++", "c++17")):
            self.need(compiler)
            dialect = [f"-std={language}", "-x", language[:-2], "-D_POSIX_C_SOURCE=200809L"]
            weft_test.run(compiler, *dialect, "-O2", *WARNINGS, INCLUDE, FEATURES, *library, "-o", program)
            self.check_features(program)
            weft_test.run(compiler, *dialect, "-DWEFT_DISABLE", *WARNINGS, INCLUDE, FEATURES, "-o", program)
            self.assertNotRegex(weft_test.run("nm", "-C", program).stdout, r" weft_")

    def test_a_name_that_is_not_constant_is_refused(self) -> None:
        source = self.write(
            "a.c", '#include <weft/trace.h>\nvoid f(const char *name) { WEFT_SCOPE("c", name); }\n'
        )
        for compiler in ("gcc", "g++"):
            self.assertIn(
                "constant", weft_test.run(compiler, INCLUDE, "-fsyntax-only", source, status=1).stderr
            )

    def test_a_disabled_trace_point_is_a_load_and_a_branch(self) -> None:
        self.need("x86_64-linux-gnu-gcc")
        body = 'int g(void);\nvoid f(void) { for (;;) WEFT_INSTANT("c", "n", WEFT_INT("k", g())); }\n'
        source = self.write("a.c", "#include <weft/trace.h>\n" + body)
        assembly = weft_test.run("x86_64-linux-gnu-gcc", "-O2", "-S", INCLUDE, source, "-o", "-").stdout
        self.assertRegex(
            assembly, r"(\.L\d+):\n\tmovq\tweft_site_\S*\(%rip\), (%\w+)\n\ttestq\t\2, \2\n\tje\t\1\n"
        )

    def test_the_libraries_add_no_other_names(self) -> None:
        declared = set()
        for header in ("event", "inline", "session", "task"):
            declared |= set(
                re.findall(
                    r"WEFT_API [^;(]*?(weft_\w+)[(;]", (SOURCE / f"include/weft/{header}.h").read_text()
                )
            )
        for flags, library in (("-g", "libweft.a"), ("-D", "libweft.so")):
            listing = weft_test.run("nm", flags, "--defined-only", BUILD / library).stdout
            self.assertEqual(set(re.findall(r"^\w+ [^A] (\w+)", listing, re.M)), declared)
        self.assertEqual(
            re.findall(
                r"NEEDED +(lib(?!pthread|dl)\w+)", weft_test.run("objdump", "-p", BUILD / "libweft.so").stdout
            ),
            ["libc"],
        )


if weft_test.SANITIZED:
    weft_test.skip("these build without sanitizers")
weft_test.main()
