"""Functions get their right names and lines, or none."""

import os
import random
import re
import shutil

import subjects
import weft_test

INLINES = ["main", "has_inlines", "outer_inline", "inner_inline"]


def marked_line(name):
    lines = (subjects.FOLDER / "shapes.c").read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"/* line: {name} */" in line)


class Names(subjects.Case):
    def assert_lines(self, program, shape="inlines", **options):
        stack = self.stacks("trap", program, shape, **options)[0]
        first = stack.names.index("has_inlines")
        self.assertEqual(stack.frames[first:first + 3],
                         [f"{name} at {subjects.FOLDER}/shapes.c:{marked_line(name)}" for name in INLINES[1:]])

    def assert_nameless(self, program, **options):
        stack = self.stacks("trap", program, "inlines", **options)[0]
        self.assertEqual(stack.end, "root")
        self.assertEqual(len([name for name in stack.names if re.fullmatch(r"program\+0x[0-9a-f]+", name)]), 3)

    def library(self, name, hidden):
        return self.build("library.c", "-O2", "-shared", "-fPIC", f"-DHIDDEN_NAME={hidden}", name=name)

    def test_inlined_functions_and_lines(self):
        for compiler, *flags in (["cc", "-gdwarf-4"], ["cc", "-gdwarf-5", "-gz"], ["cc", "-g", "-flto"],
                                 ["cc", "-g", "-gsplit-dwarf"], ["cc", "-g", "-Wl,--compress-debug-sections=zstd"],
                                 ["clang", "-g"]):
            if shutil.which(compiler):
                with self.subTest(compiler=compiler, flags=flags):
                    self.assert_lines(self.build("shapes.c", "-O2", *flags, compiler=compiler))

    def test_a_stripped_function_is_named_by_where_it_begins(self):
        program = self.build("shapes.c", "-O2")
        start = re.search(r"0*(\w+) t has_inlines", weft_test.run("nm", program).stdout)[1]
        weft_test.run("strip", program)
        self.assertIn(f"program+0x{start}", self.stacks("trap", program, "inlines")[0].names)

    def test_debug_file_by_build_id(self):
        program = self.build("shapes.c", "-O2", "-g", "-Wl,--build-id")
        build_id = subjects.build_id(program)
        path = self.folder / f"symbols/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        self.separate_debug_file(program, path, "--compress-debug-sections")
        environment = dict(os.environ, SYMBOLS=str(self.folder / "symbols"))
        self.assert_lines(program, env=environment)
        self.separate_debug_file(self.build("shapes.c", "-O1", "-g", name="other"), path)
        self.assert_nameless(program, env=environment)

    def test_debug_file_by_link(self):
        for build_id in ("sha1", "none"):
            program = self.build("shapes.c", "-O2", "-g", f"-Wl,--build-id={build_id}")
            path = self.folder / ".debug/program.dbg"
            self.separate_debug_file(program, path)
            weft_test.run("objcopy", f"--add-gnu-debuglink={path}", program)
            self.assert_lines(program)
            other = self.build("shapes.c", "-O1", "-g", f"-Wl,--build-id={build_id}", name="other")
            self.separate_debug_file(other, path)
            self.assert_nameless(program)

    def test_cxx_and_rust(self):
        self.assert_stacks(self.stacks("trap", self.build("mangled.cc", "-O1", "-g", compiler="c++")),
                           ["main", "mycrate::server::run", "mycrate::net::listen", "app::copy(int)",
                            "app::peek(int)", "app::box<int>::open(int, char const*)"])

    def test_a_deleted_program(self):
        self.assert_lines(self.build("shapes.c", "-O2", "-g"), "deleted")

    def test_a_library_that_was_deleted_or_replaced(self):
        program = self.build("shapes.c", "-O2")
        for fate in ("keep", "delete", self.library("other.so", "impostor")):
            stacks = self.stacks("trap", program, "library", self.library("lib.so", "genuine"), fate)
            for stack in stacks:
                self.assertEqual((stack.end, stack.own[:-1]), ("root", ["main", "call_library", "library_function"]))
                # Only root can still open the file. Others get what was loaded of it: the exported names.
                self.assertRegex(stack.own[-1], "genuine" if fate == "keep" else r"genuine|lib\.so\+0x")

    def test_another_mount_namespace(self):
        unshare = ["unshare", "--user", "--map-root-user", "--mount"]
        if weft_test.run(*unshare, "mount", "--bind", self.folder, self.folder, status=None).returncode:
            self.skipTest("mount namespaces are refused")
        program = self.build("shapes.c", "-O2")
        outside, inside = self.library("outside.so", "impostor"), self.library("inside.so", "genuine")
        script = f"mount --bind {inside} {outside} && exec {program} library {outside} keep"
        self.assertEqual(self.stacks("trap", *unshare, "sh", "-c", script)[-1].own,
                         ["main", "call_library", "library_function", "genuine"])

    def test_agrees_with_addr2line(self):
        program = self.build("shapes.c", "-O2", "-g")
        addresses = re.findall(r"^ +(\w+):.*\tcall", weft_test.run("objdump", "-d", program).stdout, re.M)
        expected = {}
        for line in weft_test.run("addr2line", "-afipe", program, *addresses).stdout.replace(
                "\n (inlined by)", "\t").splitlines():
            address, frames = line.split(": ", 1)
            if "?" not in frames:
                expected[f"{int(address, 16):x}"] = [re.sub(r" \(disc.*", "", frame).strip()
                                                     for frame in reversed(frames.split("\t"))]
        output = weft_test.run(subjects.TOOL, "names", program, input="\n".join(expected)).stdout
        self.assertEqual({line.split("\t")[0]: line.split("\t")[1:] for line in output.splitlines()}, expected)

    def test_a_damaged_file_costs_only_its_names(self):
        whole = self.build("shapes.c", "-O2", "-g").read_bytes()
        addresses = "\n".join(f"{address:x}" for address in range(0x1000, 0x1800, 7))
        generator = random.Random(1)
        for attempt in range(150):
            damaged = bytearray(whole[:generator.randrange(len(whole))] if attempt % 10 == 0 else whole)
            for _ in range(generator.choice([1, 10, 300]) if damaged else 0):
                damaged[generator.randrange(len(damaged))] = generator.choice([0, 255, generator.randrange(256)])
            output = weft_test.run(subjects.TOOL, "names", self.write("damaged", bytes(damaged)), input=addresses)
            self.assertGreater(output.stdout.count("\n"), addresses.count("\n"))


weft_test.main()
