/* Spends CPU time in four places, and prints each one's nanoseconds by its own clock.
 *
 *   shares MILLISECONDS    in all
 *
 * One place is 200 frames and more than 32 kB deep, and one is called back by the C library's qsort. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline, used))
#define ROUNDS 10
#define DEPTH 200

static volatile uint64_t sink;

static int64_t cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(int64_t ns) {
    for (const int64_t until = cpu_ns() + ns; cpu_ns() < until;)
        for (int i = 0; i < 100000; i++)
            sink = sink * 3 + 1;
}

NOINLINE static void heavy(int64_t ns) {
    spin(ns);
}

NOINLINE static void light(int64_t ns) {
    spin(ns);
}

NOINLINE static void deep(int depth, int64_t ns) { /* NOLINT(misc-no-recursion) */
    volatile char room[160];
    room[depth % 160] = 1;
    if (depth > 1)
        deep(depth - 1, ns);
    else
        spin(ns);
    sink += (uint64_t)room[depth % 160];
}

NOINLINE static void descend(int64_t ns) {
    deep(DEPTH, ns);
    sink++;
}

NOINLINE static int compare(const void *a, const void *b) {
    for (int i = 0; i < 20; i++)
        sink = sink * 3 + 1;
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

NOINLINE static void sorting(int64_t ns) {
    uint32_t numbers[200];
    for (const int64_t until = cpu_ns() + ns; cpu_ns() < until;) {
        for (int turn = 0; turn < 4; turn++) {
            for (uint32_t i = 0; i < 200; i++)
                numbers[i] = i * 2654435761U;
            qsort(numbers, 200, sizeof *numbers, compare);
        }
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(int64_t ns);
        int percent;
    } places[] = {
        {"heavy", heavy, 50}, {"light", light, 10}, {"descend", descend, 15}, {"sorting", sorting, 25}};
    const int64_t all_ns = (argc > 1 ? strtol(argv[1], NULL, 10) : 1000) * 1000000;
    int64_t spent_ns[4] = {0};
    for (int turn = 0; turn < 4 * ROUNDS; turn++) {
        const int64_t start_ns = cpu_ns();
        places[turn % 4].run(all_ns * places[turn % 4].percent / 100 / ROUNDS);
        spent_ns[turn % 4] += cpu_ns() - start_ns;
    }
    for (int i = 0; i < 4; i++)
        printf("%s %lld\n", places[i].name, (long long)spent_ns[i]);
    return 0;
}
