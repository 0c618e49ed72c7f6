"""Stacks are whole and true, however the program was built and wherever it is stopped."""

import platform
import re
import shutil
import subprocess

import subjects
import weft_test

INLINES = ["has_inlines", "outer_inline", "inner_inline"]
X86_64 = platform.machine() == "x86_64"
GUARDS = ["-fcf-protection"] if X86_64 else ["-mbranch-protection=standard"]
BUILDS = {
    "optimised": ("cc", "-O2", "-fomit-frame-pointer", "-Wl,-z,lazy"),
    "plain": ("cc", "-O0"),
    "static": ("cc", "-O2", "-static"),
    "fixed": ("cc", "-O2", "-no-pie", "-fno-omit-frame-pointer"),
    "debug_frame": ("cc", "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
    "guarded": ("cc", "-O2", "-fno-omit-frame-pointer", *GUARDS),
    "clang": ("clang", "-O2"),
}


class Unwinding(subjects.Case):
    def programs(self, *names):
        for name in names or BUILDS:
            compiler, *flags = BUILDS[name]
            if shutil.which(compiler):
                yield name, self.build("shapes.c", "-g", *flags, compiler=compiler, name=name)

    def test_deep_stacks_and_stale_return_addresses(self):
        for name, program in self.programs():
            with self.subTest(name):
                self.assert_stacks(self.stacks("trap", program, "deep"), ["main", *["descend"] * 200, *INLINES])
                self.assert_stacks(self.stacks("trap", program, "alloca"), *[["main", "with_alloca", *INLINES]] * 2)

    def test_at_every_instruction(self):
        """Through qsort, the loader's lazy binding, the vDSO, a realigned stack and a signal handler."""
        for name, program in self.programs("optimised", "plain", "static", "guarded"):
            with self.subTest(name):
                stacks = [stack for stack in self.stacks("step", program, "busy") if stack.way == "registers"]
                self.assertEqual([stack for stack in stacks if stack.end != "root" or "main" not in stack.names], [])
                paths = {";".join(stack.names[stack.names.index("main"):]) for stack in stacks}
                wanted = [r"main;busy;.+;compare", r"main;busy;.*clock_gettime;.+",
                          r"main;busy;with_aligned_stack;nothing", r"main;busy;.*(raise|gsignal);.+;handler;nothing"]
                for pattern in wanted + ([] if name == "static" else [r"main;busy;qsort@plt"]):
                    self.assertTrue(any(re.fullmatch(pattern, path) for path in paths), pattern)
                for path in paths:
                    if re.search("compare|handler|nothing", path):
                        self.assertTrue(path.startswith("main;busy;"), path)

    def test_callers_of_a_function_that_calls_no_other(self):
        """On AArch64 the return address of a blocked one has to be worked out."""
        for name, program in self.programs("optimised", "guarded"):
            with self.subTest(name):
                stacks = self.stacks("trap", program, "leaves")
                self.assertEqual([stack.names[-2] for stack in stacks[::2]],
                                 ["kill_directly", "kill_by_pointer", "kill_by_jump", "kill_in_handler"])
                for whole, blocked in zip(stacks[::2], stacks[1::2]):
                    self.assertEqual((blocked.end, blocked.frames), ("root", whole.frames))

    def test_a_handler_whose_frame_has_no_fixed_size(self):
        for name, program in self.programs("optimised"):
            whole, blocked = self.stacks("trap", program, "roomy")
            self.assertRegex(";".join(whole.names), r"^_start;.*;main;.*raise;.*;roomy_handler;has_inlines;")
            self.assertEqual((blocked.end, blocked.names), ("root", whole.names))

    def test_a_call_through_a_null_pointer_has_its_caller(self):
        program = self.build("shapes.c", "-O2")
        self.assertEqual(self.stacks("trap", program, "null")[0].own, ["main", "descend", "[unknown]+0x0"])

    def test_generated_code_with_and_without_a_frame_pointer(self):
        for _, program in self.programs("optimised"):
            stacks = self.stacks("trap", program, "generated")
            self.assert_stacks(stacks, *[["main", "generate_both", "generate", name, *INLINES]
                                         for name in ("JS:*first app.js:1:2", "py::second:/app.py")])

    def test_aarch64(self):
        if not shutil.which("qemu-aarch64"):
            self.skipTest("qemu-aarch64 is not installed")
        for flags in (["-O2"], ["-O0"], ["-O2", "-mbranch-protection=standard"]):
            with self.subTest(flags):
                program = self.build("aarch64.c", "-static", *flags, compiler="aarch64-linux-gnu-gcc")
                with self.write("dumps", subprocess.check_output(["qemu-aarch64", program])).open() as dumps:
                    in_qsort, blocked, in_handler, _ = self.stacks("dumps", program, stdin=dumps)
                self.assertEqual(in_qsort.end, "root")
                self.assertRegex(";".join(in_qsort.names), r"^_start;.+;main;with_alloca;.*qsort.*;compare;leaf$")
                # Without the link register, nothing tells compare from the handler if their frames are alike.
                self.assertEqual((blocked.end, blocked.names[:-2]), ("root", in_qsort.names[:-2]))
                self.assertIn(blocked.names[-2:], (["compare", "leaf"], ["[unknown caller]", "leaf"]))
                self.assertEqual(in_handler.names[-2:], ["handler", "leaf"])


weft_test.main()
