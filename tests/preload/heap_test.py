"""--heap: exact when everything is sampled, near the truth when not, and kept by a ring."""

import ctypes.util

import preloading
import weft_test

ALLOCATIONS = preloading.PROGRAMS / "allocations"
FAMILY = {
    "before_main": 11, "by_malloc": 100, "by_calloc": 200, "by_realloc": 300, "by_reallocarray": 400,
    "by_aligned_alloc": 512, "by_posix_memalign": 600, "by_new": 700, "by_aligned_new": 1024,
}


class Heap(preloading.Case):
    def weight(self, kind: str, function: str) -> int:
        return self.number(
            f"select coalesce(sum(weight), 0) from sample where kind = '{kind}' "
            f"and callsite_stack(callsite_id) || ';' glob '*;{function}[;(]*'"
        )

    def check_family(self, **variables: object) -> None:
        self.record("--heap=1", ALLOCATIONS, "family", env=preloading.environment(**variables))
        self.assertEqual({name: self.weight("live", name) for name in FAMILY}, FAMILY)
        self.assertEqual(self.weight("alloc", "by_realloc"), 307)
        self.assertEqual([self.weight("peak", name) for name in ("by_malloc", "by_calloc")], [100, 0])
        self.assertEqual(self.weight("peak", "only_at_peak") // 1000000, 5)
        self.assertLess(self.weight("live", "only_at_peak"), 10000)
        self.assertEqual(self.weight("live", "in_vain"), 50)
        self.check(
            "select max(value) = (select sum(weight) from sample where kind = 'peak'), t.unit from counter "
            "join process_counter_track t on t.id = track_id where t.name = 'heap'",
            "1|bytes",
        )
        self.check_no_loss()

    def test_every_way_to_allocate(self) -> None:
        self.check_family()

    def test_over_the_users_own_preloaded_jemalloc(self) -> None:
        jemalloc = ctypes.util.find_library("jemalloc")
        if not jemalloc:
            self.skipTest("needs jemalloc")
        self.check_family(LD_PRELOAD=jemalloc)

    def test_a_sampled_leak_is_near_its_size(self) -> None:
        self.record("--heap=16K", ALLOCATIONS, "leak")  # The bounds are over ten standard deviations.
        self.assertAlmostEqual(self.weight("live", "forget"), 50e6, delta=7.5e6)
        self.assertAlmostEqual(self.weight("alloc", "scratch"), 50e6, delta=7.5e6)
        self.assertEqual([self.weight("live", name) for name in ("scratch", "fill_cache")], [0, 10000000])

    def test_a_ring_keeps_the_live_set_of_a_killed_program(self) -> None:
        self.record("--heap=1", "--ring", "256K", ALLOCATIONS, "killed", status=137)
        self.assertGreater(self.stat("ring_overwritten_events"), 100000)
        for kind in ("live", "peak"):
            self.assertEqual([self.weight(kind, name) for name in ("forget", "fill_cache", "scratch")], [50e6, 10e6, 0])
        self.assertEqual(self.weight("peak", "leak_and_die") - self.weight("live", "leak_and_die"), 30e6)

    def test_a_program_with_its_own_malloc_is_named_as_such(self) -> None:
        source = "void *__libc_malloc(unsigned long); void *malloc(unsigned long n) { return __libc_malloc(n); }"
        weft_test.run("cc", self.write("own.c", source + "int main(void) {}"), "-o", self.folder / "own")
        self.assertIn("its own malloc", self.record("--heap", self.folder / "own").stderr)
        self.assertEqual(self.stat("heap_not_seen"), 1)


preloading.main()
