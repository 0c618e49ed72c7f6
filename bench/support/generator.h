/* The synthetic trace that all benchmarks share: one process whose threads run random call trees. The
 * same options give the same slices on every machine, as events or as a Chrome JSON file.
 *
 * Slices nest strictly and last at least 1 ns. A third of them carry two arguments: `size`, an integer
 * below 10,000, and `path`, one of 1,000 strings. */
#ifndef WEFT_BENCH_GENERATOR_H
#define WEFT_BENCH_GENERATOR_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GENERATOR_PID = 1000, /* Thread N has the tid GENERATOR_PID + N, and the name "worker-N". */
    GENERATOR_MAX_DEPTH = 12,
};

/* Zero selects the default. */
struct generator_options {
    uint64_t slices;
    uint64_t seed;
    uint32_t threads; /* 8 */
    uint32_t names;   /* 200 */
    bool without_args;
    bool shuffled; /* For JSON: events in random order. This holds all slices in memory. */
};

/* The strings are valid until generator_run returns. */
struct generated_slice {
    int64_t ts_ns;
    int64_t dur_ns; /* 0 until the slice ends. */
    uint32_t thread;
    uint32_t depth;
    uint32_t name_index;
    uint32_t size;
    const char *category;
    const char *name;
    const char *path; /* NULL on a slice without arguments. */
};

/* Each thread's begins and ends come in time order; threads take turns, one whole tree at a time.
 * Either function may be NULL. */
struct generator_sink {
    void (*begin)(void *context, const struct generated_slice *slice);
    void (*end)(void *context, const struct generated_slice *slice);
    void *context;
};

/* Produces exactly options->slices slices, in memory that does not grow with their number. */
void generator_run(const struct generator_options *options, const struct generator_sink *sink);

/* Writes the slices as complete events, children before parents: about 125 bytes each. */
void generator_write_json(const struct generator_options *options, FILE *out);

/* The path of that JSON among the benchmarks' generated files; it is written if it is not there. */
const char *generator_json_file(const struct generator_options *options);

#ifdef __cplusplus
}
#endif
#endif
