"""Real programs do the same with the library in them, and those that cannot take it are told so."""

import importlib.util
import os
import shutil
import socket
import sys
import time

import preloading
import weft_test
from preloading import EVERYTHING

PYTHON_WORK = """
import hashlib, queue, subprocess, threading
jobs, sums = queue.Queue(2), []
def work():
    while (job := jobs.get()) is not None:
        sums.append(hashlib.sha1(subprocess.check_output(["echo", str(job)])).hexdigest())
threads = [threading.Thread(target=work) for _ in range(3)]
[thread.start() for thread in threads]
[jobs.put(job) for job in [*range(12), None, None, None]]
[thread.join() for thread in threads]
print(sorted(sums))
"""
NODE_WORK = """
const zlib = require("zlib"), { promisify } = require("util");
Promise.all([1, 2, 3, 4].map((n) => promisify(zlib.gzip)(Buffer.alloc(n << 20, n))))
    .then((all) => console.log(all.map((one) => one.length)));
"""
MAKEFILE = """
all: a.o b.o c.o
\tcat $^ | cksum
%.o:
\techo 'int $*(int x) { return x * 3; }' | cc -O1 -c -xc - -o $@
"""
OLD_CONDITIONS = """
#include <stdio.h>
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5\\n.symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
int old_init(void **, void *), old_signal(void **);
int main(void) {
    void *condition[6] = {0}; /* The old functions keep a pointer here, to what they allocate on first use. */
    printf("%d\\n", old_init(condition, 0) + old_signal(condition) + (condition[0] != 0));
}
"""
PLUGIN = """
#include <cstdio>
#include <string>
extern "C" void run() {
    try {
        std::puts(std::string(40, 'x').c_str());
        std::printf("%p", operator new(~0UL / 2));
    } catch (const std::bad_alloc &) {
        std::puts("caught");
    }
}
"""
HOST = """
#include <dlfcn.h>
int main(int argc, char **argv) { ((void (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "run"))(); }
"""


class Unnoticed(preloading.Case):
    def need(self, *programs: str) -> None:
        if not all(map(shutil.which, programs)):
            self.skipTest(f"needs {' and '.join(programs)}")

    def check_same(self, *command: object) -> None:
        expected = weft_test.run(*command, cwd=self.folder).stdout
        self.assertTrue(expected)
        self.assertEqual(self.record(*EVERYTHING, *command, cwd=self.folder).stdout, expected)
        self.check_no_loss()

    def build(self, name: str, source: str, *flags: str) -> object:
        program = self.folder / name.split(".")[0]
        weft_test.run("c++" if name.endswith(".cc") else "cc", self.write(name, source), *flags, "-o", program)
        return program

    def test_python(self) -> None:
        self.check_same(sys.executable, "-c", PYTHON_WORK)
        self.check("select distinct category from slice order by 1", "io", "lock")

    def test_pythons_own_tests(self) -> None:
        if not os.environ.get("WEFT_SLOW_TESTS") or not importlib.util.find_spec("test.test_threading"):
            self.skipTest("needs WEFT_SLOW_TESTS=1 and Python's test suite")
        command = (sys.executable, "-m", "test", "test_threading", "test_subprocess")
        self.assertIn("SUCCESS", self.record(*EVERYTHING, *command, cwd=self.folder, timeout=1200).stdout)

    def test_node(self) -> None:
        self.need("node")
        self.check_same("node", "-e", NODE_WORK)

    def test_a_parallel_build(self) -> None:
        self.write("Makefile", MAKEFILE)
        self.check_same("make", "-rsBj3")

    def test_redis_over_its_jemalloc(self) -> None:
        self.need("redis-server", "redis-benchmark", "redis-cli")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = ("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", self.folder)
        launcher = self.start(weft_test.WEFT, "record", "-o", self.trace, *EVERYTHING, *server, ready="Redis")
        self.addCleanup(launcher.terminate)
        while "PONG" not in weft_test.run("redis-cli", "-p", port, "ping", status=None).stdout:
            self.assertIsNone(launcher.poll())
            time.sleep(0.02)
        weft_test.run("redis-benchmark", "-p", port, "-t", "lpush", "-n", 2000, "-d", 10000, "-c", 4, "-q")
        self.assertEqual(weft_test.run("redis-cli", "-p", port, "llen", "mylist").stdout, "2000\n")
        weft_test.run("redis-cli", "-p", port, "shutdown")
        self.assertEqual(launcher.wait(), 0)
        self.assertAlmostEqual(self.number("select sum(weight) from sample where kind = 'live'"), 21e6, delta=3e6)

    def test_the_old_version_of_condition_variables(self) -> None:
        if os.uname().machine != "x86_64":
            self.skipTest("only x86-64 has two")
        self.check_same(self.build("old.c", OLD_CONDITIONS))

    def test_a_cxx_plugin_in_a_c_program(self) -> None:
        self.check_same(self.build("host.c", HOST), self.build("plugin.cc", PLUGIN, "-shared", "-fPIC"))

    def test_the_program_finds_no_descriptor_and_no_thread(self) -> None:
        self.check_same("sh", "-c", "ls /proc/$$/fd; ls /proc/$$/task | wc -l")

    def test_it_needs_the_c_library_alone_and_exports_none_of_libweft(self) -> None:
        library = weft_test.BUILD / "libweft-preload.so"
        needed = [line for line in weft_test.run("readelf", "-d", library).stdout.splitlines() if "NEEDED" in line]
        self.assertEqual([line for line in needed if "[libc.so" not in line and "[ld-" not in line], [])
        self.assertNotIn("weft", weft_test.run("nm", "-D", "--defined-only", library).stdout)

    def test_programs_that_cannot_take_it_are_named(self) -> None:
        static = self.build("static.c", "int main(void) {}", "-static")
        self.assertRegex(self.record("--heap", static).stderr, "is statically linked.*--sample.*still work")
        if os.geteuid() == 0 and not os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            program = shutil.copy("/bin/true", self.folder)
            os.chown(program, 65534, -1)
            os.chmod(program, 0o4755)
            self.assertIn("is set-user-ID", self.record("--calls", "io", program).stderr)

    def test_it_is_found_in_a_folder_with_a_space(self) -> None:
        moved = self.folder / "my tools"
        moved.mkdir()
        weft = shutil.copy(weft_test.WEFT, moved)
        command = (weft, "record", "-o", self.trace, "--calls", "io", "sleep", "0.01")
        self.assertIn("cannot find libweft-preload.so", weft_test.run(*command, status=1).stderr)
        shutil.copy(weft_test.BUILD / "libweft-preload.so", moved)
        weft_test.run(*command)
        self.check("select count(*) from slice where name = 'nanosleep'", "1")

    def test_wrong_usage(self) -> None:
        for flags in (["--calls", "disks"], ["--heap=0"], ["--min-duration", "1ms"], ["--io-threshold", "1ms"]):
            self.record(*flags, "true", status=2)


preloading.main()
