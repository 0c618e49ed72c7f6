"""Every source that depends on the machine compiles for AArch64, where the other tests cannot run it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import weft_test
from weft_test import BUILD, SOURCE

COMPILER = "aarch64-linux-gnu-gcc"
DEPENDS_ON_MACHINE = re.compile(r"__x86_64__|__aarch64__|\bSYS_\w|MACHINE_NATIVE|user_regs")


class CrossCompiling(weft_test.Case):
    def test_sources(self):
        commands = {Path(entry["file"]): entry["command"]
                    for entry in json.loads((BUILD / "compile_commands.json").read_text())}
        sources = [path for path in SOURCE.glob("src/**/*.c") if DEPENDS_ON_MACHINE.search(path.read_text())]
        self.assertGreater(len(sources), 10)
        for source in sources:
            flags = [word for word in shlex.split(commands[source]) if word.startswith(("-D", "-I", "-W", "-std"))]
            with self.subTest(source.name):
                # Other libraries' headers are the same for every machine.
                weft_test.run(COMPILER, "-fsyntax-only", *flags, "-idirafter", "/usr/include", "-idirafter",
                              "/usr/include/tracefs", "-idirafter", "/usr/include/traceevent", source)


if not shutil.which(COMPILER) or weft_test.SANITIZED or not (BUILD / "compile_commands.json").exists():
    weft_test.skip(f"needs {COMPILER} and a plain build")
weft_test.main()
