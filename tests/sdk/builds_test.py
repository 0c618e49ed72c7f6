"""Builds that a tracing header can spoil: plug-ins, strict C++ and modules.

WEFT_TEST_CXX names a further C++ compiler to try, such as a newer one than the system's."""

import os
import shutil

import recording
import weft_test
from weft_test import BUILD, SOURCE

INCLUDE = f"-I{SOURCE / 'include'}"
SHARED = [f"-L{BUILD}", "-lweft", f"-Wl,-rpath,{BUILD}"]
COMPILERS = [name for name in ("g++", "clang++", os.environ.get("WEFT_TEST_CXX", "")) if shutil.which(name)]

HOST = """
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
    for (int round = 0; round < 2 && argc > 1; round++) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        if (!plugin)
            return puts(dlerror());
        ((void (*)(void))dlsym(plugin, "tick"))();
        dlclose(plugin);
    }
    puts(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "pinned" : "unloaded");
}
"""
LARGE_TLS = """
#include <weft/trace.h>
static __thread char scratch[65536];
char *tick(void) {
    WEFT_SCOPE("lib", "tick");
    return scratch;
}
"""
INLINE_FUNCTIONS = """
#include <weft/trace.h>
inline void plain() { WEFT_SCOPE("lib", __func__); }
template <typename T> void generic(T value) { WEFT_INSTANT("lib", "generic", WEFT_INT("value", value)); }
struct thing { void member() { [] { WEFT_ASYNC_SCOPE("lib", "lambda", 1); }(); } };
extern "C" void tick() { plain(); generic(1); thing().member(); }
"""
STRICT = """
#include <atomic>
#include <weft/trace.h>
enum class colour { red };
struct bits { unsigned field : 3; static const int undefined = 4; };
static void fill(weft_args *args, void *) { WEFT_ARGS_ADD(args, WEFT_BOOL("b", true)); }
int main(int argc, char **argv) {
    std::atomic<long> atomic{1};
    bits some{};
    const int64_t wide = argc;
    WEFT_SCOPE("app", "outer", WEFT_INT("n", argc), WEFT_INT("wide", wide), WEFT_DOUBLE("real", 1.0));
    {
        WEFT_SCOPE("app", "inner", WEFT_STR("who", argv[0]), WEFT_POINTER("at", argv), WEFT_LAZY(fill, nullptr));
        WEFT_SCOPE_DYNAMIC("app", argv[0], WEFT_INT("atomic", atomic), WEFT_UINT("field", some.field));
        WEFT_ASYNC_SCOPE("app", "async", &some, WEFT_INT("colour", colour::red), WEFT_INT("u", bits::undefined));
        WEFT_COUNTER("app", "level", argc, WEFT_UNIT("m"), WEFT_ON(weft_track_process()));
        WEFT_BEGIN("app", "begun", WEFT_DICT("d", WEFT_LITERAL("l", "text")), WEFT_FLOW(wide));
        WEFT_END("app");
        WEFT_COMPLETE("app", "complete", wide, wide);
        WEFT_METADATA(WEFT_BOOL("on", WEFT_CATEGORY_ENABLED("app")));
    }
}
"""
MODULE = """module;
#include <weft/trace.h>
export module arithmetic;
export int plain(int x) { WEFT_SCOPE("math", "plain"); return x + 1; }
export template <typename T> T twice(T x) { WEFT_SCOPE("math", "twice", WEFT_INT("x", x)); return x + x; }
"""


class Builds(recording.Case):
    def check_plugin(self, compiler: str, *words: object, slices: list[str]) -> None:
        host, plugin = self.folder / "host", self.folder / "plugin.so"
        if not host.exists():
            weft_test.run("cc", self.write("host.c", HOST), "-ldl", "-o", host)
        weft_test.run(compiler, "-shared", "-fPIC", INCLUDE, *words, "-pthread", "-o", plugin)
        self.assertEqual(self.record(host, plugin).stdout, "unloaded\n")
        self.check("select name from slice group by 1 having count(*) = 2 order by 1", *slices)

    def test_a_plugin_with_much_thread_local_data_loads(self) -> None:
        for library in ([BUILD / "libweft.a"], [BUILD / "amalgamation/weft.c"], SHARED):
            self.check_plugin("cc", self.write("plugin.c", LARGE_TLS), *library, slices=["tick"])

    def test_trace_points_in_inline_functions_do_not_pin_a_plugin(self) -> None:
        source = self.write("plugin.cc", INLINE_FUNCTIONS)
        for compiler in COMPILERS:
            for level in ("-O0", "-O2"):
                self.check_plugin(compiler, "-std=c++17", level, source, *SHARED, slices=["generic", "lambda", "plain"])

    def test_strict_warnings(self) -> None:
        warnings = "all extra pedantic shadow conversion old-style-cast zero-as-null-pointer-constant error".split()
        source = self.write("strict.cc", STRICT)
        for compiler in COMPILERS:
            flags = [f"-W{name}" for name in warnings + ([] if "clang" in compiler else ["useless-cast"])]
            for way in ("-UWEFT_DISABLE", "-DWEFT_DISABLE"):
                weft_test.run(compiler, "-std=c++17", way, *flags, INCLUDE, source, *SHARED, "-o", self.folder / "a")

    def test_a_scope_in_a_template_that_a_module_exports(self) -> None:
        unit = self.write("unit.cppm", MODULE)
        main = self.write("main.cc", "import arithmetic;\nint main() { return twice(plain(0)) - 2; }\n")
        for compiler in COMPILERS:
            def run(*words: object, compiler: str = compiler) -> None:
                weft_test.run(compiler, "-std=c++20", "-O1", INCLUDE, *words, cwd=self.folder)

            if "clang" in compiler and int(weft_test.run(compiler, "-dumpversion").stdout.split(".")[0]) < 16:
                continue  # It lets a module's template use no type from a header.
            if "clang" in compiler:
                run("--precompile", unit, "-o", "arithmetic.pcm")
                run("-fprebuilt-module-path=.", main, "arithmetic.pcm", *SHARED, "-o", "program")
            else:
                run("-fmodules-ts", "-x", "c++", unit, main, *SHARED, "-o", "program")
            self.record(self.folder / "program")
            self.check("select name from slice order by 1", "plain", "twice")


if weft_test.SANITIZED:
    weft_test.skip("these build without sanitizers")
weft_test.main()
