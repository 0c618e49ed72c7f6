/* The loops that bench/record.c times: `trace_loops LOOP THREADS ROUNDS`. It is built against the static
 * library, the shared one and LTTng-UST. Each thread takes turns between the floor and the loop; the program
 * prints the slowest thread's best nanoseconds of CPU time for one pass of each. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft/trace.h>

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/tools/lttng_provider.h"
#endif

enum {
    PASSES = 200000,
    FLOOR_WORDS = 4096,
    MAX_THREADS = 16,
    LATENCY_BUCKETS = 1 << 20
};

typedef void loop(long passes);

static _Thread_local volatile uint64_t floor_words[FLOOR_WORDS];
static const char *volatile paths[] = {"/api/v1/users", "/index.html", "/api/v1/orders/17", "/favicon.ico"};

/* Two readings of the counter and two stores, into memory that stays in the cache. */
static void floor_loop(long passes) {
    volatile uint64_t *words = floor_words;
    for (long i = 0; i < passes; i++) {
        words[2 * i % FLOOR_WORDS] = weft_ticks_();
        words[(2 * i + 1) % FLOOR_WORDS] = weft_ticks_();
    }
}

static void scope_loop(long passes) {
    for (long i = 0; i < passes; i++) {
#ifdef WITH_LTTNG
        lttng_ust_tracepoint(weft_bench, begin, 1);
        lttng_ust_tracepoint(weft_bench, end);
#else
        WEFT_SCOPE("bench", "scope");
#endif
    }
}

static void args_loop(long passes) {
    for (long i = 0; i < passes; i++) {
        WEFT_SCOPE("bench", "args", WEFT_INT("size", i), WEFT_STR("path", paths[i % 4]));
    }
}

static void counter_loop(long passes) {
    for (long i = 0; i < passes; i++)
        WEFT_COUNTER("bench", "counter", i);
}

static void dynamic_loop(long passes) {
    for (long i = 0; i < passes; i++) {
        WEFT_SCOPE("bench", "dynamic", WEFT_NAME(paths[i % 4]));
    }
}

static void dynamic_category_loop(long passes) {
    for (long i = 0; i < passes; i++) {
        WEFT_SCOPE_DYNAMIC(paths[i / 4 % 4], paths[i % 4]);
    }
}

static double clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void keep_best(double *best, loop *run) {
    const double start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    run(PASSES);
    const double ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PASSES;
    *best = *best == 0 || ns < *best ? ns : *best;
}

struct timing {
    pthread_t thread;
    pthread_barrier_t *together;
    loop *run;
    long rounds;
    double floor_ns, loop_ns;
};

static void *time_loop(void *argument) {
    struct timing *timing = argument;
    WEFT_SCOPE("bench", "rounds");
    for (long round = 0; round < timing->rounds; round++) {
        keep_best(&timing->floor_ns, floor_loop);
        pthread_barrier_wait(timing->together);
        keep_best(&timing->loop_ns, timing->run);
    }
    return NULL;
}

/* Prints the median and the 99.99th percentile of one scope and one more reading of the counter. */
static void print_latency(long scopes) {
    static uint32_t histogram[LATENCY_BUCKETS];
    const double start_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t start = weft_ticks_();
    uint64_t before = start;
    for (long i = 0; i < scopes; i++) {
        scope_loop(1);
        const uint64_t now = weft_ticks_();
        histogram[now - before < LATENCY_BUCKETS ? now - before : LATENCY_BUCKETS - 1]++;
        before = now;
    }
    const double ns_per_tick = (clock_ns(CLOCK_MONOTONIC) - start_ns) / (double)(before - start);
    long seen = 0, ticks = 0;
    for (; seen < scopes / 2; ticks++)
        seen += histogram[ticks];
    printf("%f ", (double)ticks * ns_per_tick);
    for (; seen < scopes - scopes / 10000; ticks++)
        seen += histogram[ticks];
    printf("%f\n", (double)ticks * ns_per_tick);
}

static void *work_in_crowd(void *together) {
    for (int step = 0; step < 2; step++) {
        scope_loop(50);
        pthread_barrier_wait(together);
    }
    return NULL;
}

/* All the threads are alive at once, with 100 scopes each. */
static int run_crowd(long threads) {
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    pthread_t *crowd = calloc((size_t)threads, sizeof *crowd);
    for (long i = 0; i < threads; i++) {
        if (!crowd || pthread_create(&crowd[i], NULL, work_in_crowd, &together) != 0)
            exit(2);
    }
    for (long i = 0; i < threads; i++)
        pthread_join(crowd[i], NULL);
    free(crowd);
    return 0;
}

static loop *loop_named(const char *name) {
    weft_session *second;
    const weft_session_options options = {.size = sizeof options, .output = WEFT_OUTPUT_NONE};
    if (strcmp(name, "two-sessions") == 0)
        return weft_session_start(&options, &second, NULL) == WEFT_OK ? scope_loop : NULL;
    return strcmp(name, "scope") == 0              ? scope_loop
           : strcmp(name, "args") == 0             ? args_loop
           : strcmp(name, "counter") == 0          ? counter_loop
           : strcmp(name, "dynamic") == 0          ? dynamic_loop
           : strcmp(name, "dynamic-category") == 0 ? dynamic_category_loop
                                                   : NULL;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "crowd") == 0)
        return run_crowd(strtol(argv[2], NULL, 10));
    const long threads = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    const long rounds = strtol(argv[3], NULL, 10);
    if (strcmp(argv[1], "latency") == 0) {
        print_latency(rounds * PASSES);
        return 0;
    }
    if (strcmp(argv[1], "only") == 0) {
        scope_loop(rounds * PASSES);
        return 0;
    }
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    struct timing timings[MAX_THREADS], slowest = {0};
    loop *run = loop_named(argv[1]);
    for (long i = 0; i < threads; i++) {
        timings[i] = (struct timing){.together = &together, .run = run, .rounds = rounds};
        if (!run || pthread_create(&timings[i].thread, NULL, time_loop, &timings[i]) != 0)
            return 2;
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(timings[i].thread, NULL);
        slowest = timings[i].loop_ns > slowest.loop_ns ? timings[i] : slowest;
    }
    printf("%f %f\n", slowest.floor_ns, slowest.loop_ns);
    return 0;
}
