"""Each way to get Weft, proved outside the checkout by building, recording and querying a program."""

import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

import weft_test
from weft_test import BUILD, SOURCE, run

SQL = "select name, depth, extract_arg(arg_set_id, 'args.row') from slice order by ts, depth"
ROWS = ["main,0,", "step,1,1", "step,1,2", "step,1,3"]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
PROJECT = "cmake_minimum_required(VERSION 3.21)\nproject(consumer C)\n"
PROGRAM = "add_executable({0} {1}.c)\ntarget_link_libraries({0} PRIVATE weft::{2})\n"


class Package(weft_test.Case):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.prefix = Path(folder.name) / "a prefix"
        run("cmake", "--install", BUILD, "--prefix", cls.prefix)

    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(SOURCE / "tests/package/consumer", self.folder, dirs_exist_ok=True)
        self.trace = self.folder / "app.weft"

    def check_records(self, program: str, prefix: Path | None = None) -> None:
        weft = (prefix or self.prefix) / "bin/weft"
        run(weft, "record", "-o", self.trace, "--", self.folder / program)
        self.assertEqual(run(weft, "query", self.trace, SQL, "--format", "csv").stdout.splitlines()[1:], ROWS)

    def check_reads(self, program: str) -> None:
        self.assertEqual(run(self.folder / program, self.trace).stdout, "main 1\nstep 3\n")

    def compile(self, output: str, *arguments: object, compiler: str = "cc") -> None:
        run(compiler, *STRICT, "-o", output, *arguments, cwd=self.folder)

    def pkg_config(self, *arguments: str, prefix: Path | None = None) -> list[str]:
        folder = next((prefix or self.prefix).rglob("pkgconfig"))
        environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_PATH": ""}  # No other module.
        return shlex.split(run("pkg-config", "--cflags", "--libs", *arguments, env=environment).stdout)

    def cmake(self, lists: str, *options: str) -> None:
        self.write("CMakeLists.txt", PROJECT + lists)
        # With no pkg-config module in sight, any dependency of the reading side would fail to resolve.
        environment = {**os.environ, "PKG_CONFIG_LIBDIR": "/nonexistent", "PKG_CONFIG_PATH": ""}
        run("cmake", "-G", "Ninja", "-S", ".", "-B", "out", *options, cwd=self.folder, env=environment)
        run("cmake", "--build", "out", cwd=self.folder)

    def test_pkg_config(self) -> None:
        self.compile("shared", "-std=c11", "traced.c", *self.pkg_config("weft"))
        self.check_records("shared")
        self.compile("static", "-static", "traced.c", *self.pkg_config("--static", "weft"))
        self.check_records("static")
        self.compile("reader", "-std=c11", "reader.c", *self.pkg_config("weft-db"))
        self.check_reads("reader")
        archive = next(self.prefix.rglob("libweft-db.a"))
        flags = [archive if flag == "-lweft-db" else flag for flag in self.pkg_config("--static", "weft-db")]
        self.compile("static_reader", "reader.c", *flags)
        self.check_reads("static_reader")

    def test_find_package(self) -> None:
        uses = [("a", "traced", "weft"), ("b", "traced", "shared"), ("c", "reader", "db"), ("d", "reader", "db_static")]
        programs = "".join(PROGRAM.format(*use) for use in uses)
        self.cmake("find_package(weft 0.1 REQUIRED)\n" + programs, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.check_records("out/a")
        self.check_records("out/b")
        self.check_reads("out/c")
        self.check_reads("out/d")

    def test_fetch_content_builds_the_recorder_alone(self) -> None:
        origin = self.folder / "origin"
        shutil.copytree(SOURCE, origin, ignore=shutil.ignore_patterns(".git", "build", "node_modules", "tests"))
        git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        run(*git, "init", "-b", "main")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot")
        self.cmake(
            f"include(FetchContent)\nFetchContent_Declare(weft GIT_REPOSITORY {origin.as_uri()} GIT_TAG main)\n"
            "FetchContent_MakeAvailable(weft)\n" + PROGRAM.format("app", "traced", "weft")
        )
        self.check_records("out/app")
        built = {path.name for path in (self.folder / "out").rglob("*.a")}
        self.assertEqual(built, {"libweft.a"})

    def test_two_files(self) -> None:
        shutil.copytree(self.prefix / "share/weft", self.folder, dirs_exist_ok=True)
        self.compile("weft.o", "-std=c11", "-O2", "-c", "weft.c")
        self.compile("app", "-std=c11", "-DTWO_FILES", "traced.c", "weft.o", "-pthread")
        self.check_records("app")
        as_cxx = ["-std=c++17", "-DTWO_FILES", "-x", "c++", "traced.c", "-x", "none"]
        self.compile("cxx", *as_cxx, "weft.o", "-pthread", compiler="c++")
        self.check_records("cxx")

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "needs dpkg-dev and file")
    def test_deb(self) -> None:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("weft_*.deb")
        self.assertIn("libsqlite3-0", run("dpkg-deb", "--field", package, "Depends").stdout)
        run("dpkg-deb", "--extract", package, self.folder / "root")
        usr = self.folder / "root/usr"
        self.assertIn("prefix=/usr\n", next(usr.rglob("weft.pc")).read_text())
        self.assertTrue((usr / "share/zsh/vendor-completions/_weft").exists())
        self.compile("app", f"-I{usr}/include", "traced.c", next(usr.rglob("libweft.a")), "-pthread")
        self.check_records("app", usr)

    def test_libraries_export_public_names_only(self) -> None:
        for name in ["libweft.a", "libweft.so", "libweft-db.a", "libweft-db.so"]:
            table = "--dynamic" if name.endswith(".so") else "--extern-only"
            lines = run("nm", table, "--defined-only", next(self.prefix.rglob(name))).stdout.split("\n")
            symbols = [line.split()[2] for line in lines if len(line.split()) == 3]
            self.assertTrue(symbols, name)
            self.assertEqual([symbol for symbol in symbols if not symbol.lower().startswith("weft_")], [], name)

    def test_recorder_needs_the_c_library_alone(self) -> None:
        lines = run("readelf", "--dynamic", next(self.prefix.rglob("libweft.so"))).stdout.split("\n")
        needed = [line.split("[")[1] for line in lines if "(NEEDED)" in line]
        self.assertTrue(needed)
        for library in needed:
            self.assertRegex(library, r"^(libc|libpthread|libdl|ld-linux[-\w]*)\.so")


if weft_test.SANITIZED:
    weft_test.skip("packages are made from plain builds")
weft_test.main()
