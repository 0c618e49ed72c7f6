/* Allocations of known sizes, each from a function of its own. */
#include <csignal>
#include <malloc.h>
#include <new>
#include <thread>
#include <unistd.h>

#include "scenario.h"

static void *volatile kept;

FRAME void by_malloc() {
    kept = malloc(100);
}
FRAME void by_calloc() {
    kept = calloc(10, 20);
}
FRAME void by_realloc() {
    kept = realloc(kept = malloc(7), 300);
}
FRAME void by_reallocarray() {
    kept = reallocarray(nullptr, 4, 100);
}
FRAME void by_aligned_alloc() {
    kept = aligned_alloc(64, 512);
}
FRAME void by_new() {
    kept = new char[700];
}
FRAME void by_aligned_new() {
    kept = operator new(1024, std::align_val_t(128), std::nothrow);
}

FRAME void by_posix_memalign() {
    void *memory = nullptr;
    REQUIRE(posix_memalign(&memory, 64, 600) == 0);
    kept = memory;
}

FRAME void only_at_peak() {
    kept = new char[5000000];
    std::thread([] { delete[] static_cast<char *>(kept); }).join();
}

FRAME void in_vain() {
    static volatile size_t too_much = SIZE_MAX / 2;
    void *memory = malloc(50);
    REQUIRE((kept = realloc(memory, too_much)) == nullptr);
    try {
        kept = operator new(too_much);
        abort();
    } catch (const std::bad_alloc &) {
        kept = nullptr;
    }
}

__attribute__((constructor)) FRAME void before_main() {
    kept = malloc(11);
}

FRAME void family() {
    by_malloc();
    only_at_peak();
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_aligned_alloc();
    by_posix_memalign();
    by_new();
    by_aligned_new();
    in_vain();
}

FRAME void fill_cache() {
    for (int i = 0; i < 100; i++)
        kept = malloc(100000);
}

FRAME void forget() {
    kept = malloc(1000);
}
FRAME void scratch() {
    free(kept = malloc(1000));
}

/* Leaks 50 MB beside a cache of 10 MB. */
FRAME void leak() {
    fill_cache();
    for (int i = 0; i < 50000; i++) {
        forget();
        scratch();
        if (i % 1000 == 0)
            usleep(10000); /* Long beside a loaded machine's delays, so that the leak is an even one. */
    }
}

FRAME void leak_and_die() {
    only_at_peak();
    leak();
    kept = malloc(30000000);
    free(kept);
    raise(SIGKILL);
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {{"family", family}, {"leak", leak}, {"killed", leak_and_die}, {}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : nullptr);
}
