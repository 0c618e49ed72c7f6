/* See generator.h. */
#include "bench/support/generator.h"

#include "bench/support/harness.h"
#include "bench/support/random.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_THREADS = 8,
    DEFAULT_NAMES = 200,
    PATHS = 1000,
    SIZE_LIMIT = 10000,
    TEXT_BYTES = 48,
    /* Part of a generated file's name. Raise it whenever the output changes. */
    OUTPUT_REVISION = 1,
};

#define FIRST_TS_NS INT64_C(100000000000)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *const categories[] = {"render", "net",   "storage", "script",
                                         "layout", "audio", "ipc",     "gc"};
static const char *const nouns[] = {"Frame", "Socket", "Journal", "Parser", "Layout", "Mixer", "Channel"};
static const char *const verbs[] = {"update", "read", "commit", "resolve", "flush", "dispatch"};

struct text {
    char bytes[TEXT_BYTES];
};

struct generator {
    struct generator_options options;
    uint64_t random;
    uint64_t slices_left;
    int64_t *clocks_ns; /* One for each thread. */
    struct text *names;
    struct text *paths;
};

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        bench_fail("out of memory");
    return memory;
}

static struct generator generator_create(const struct generator_options *options) {
    struct generator generator = {
        .options = *options, .random = options->seed, .slices_left = options->slices};
    const uint32_t threads = generator.options.threads =
        options->threads ? options->threads : DEFAULT_THREADS;
    const uint32_t names = generator.options.names = options->names ? options->names : DEFAULT_NAMES;

    generator.clocks_ns = allocate(threads, sizeof *generator.clocks_ns);
    for (uint32_t i = 0; i < threads; i++)
        generator.clocks_ns[i] = FIRST_TS_NS;
    generator.names = allocate(names, sizeof *generator.names);
    for (uint32_t i = 0; i < names; i++)
        snprintf(generator.names[i].bytes, TEXT_BYTES, "%s::%s_%" PRIu32, nouns[i % COUNT(nouns)],
                 verbs[i % COUNT(verbs)], i);
    generator.paths = allocate(PATHS, sizeof *generator.paths);
    for (uint32_t i = 0; i < PATHS; i++)
        snprintf(generator.paths[i].bytes, TEXT_BYTES, "/data/shard-%02" PRIu32 "/%" PRIu32 ".bin", i % 16,
                 i);
    return generator;
}

static void generator_destroy(struct generator *generator) {
    free(generator->clocks_ns);
    free(generator->names);
    free(generator->paths);
}

/* Moves a thread's clock on by 50 ns to about 30 us, most often by little. */
static int64_t advance(struct generator *generator, uint32_t thread) {
    const uint64_t bits = random_next(&generator->random);
    generator->clocks_ns[thread] += 50 + (int64_t)((bits >> 8) & ((UINT64_C(256) << (bits & 7)) - 1));
    return generator->clocks_ns[thread];
}

/* Roots have three children on average; deeper slices have fewer and fewer. */
static uint64_t child_count(struct generator *generator, uint32_t depth) {
    if (depth + 1 == GENERATOR_MAX_DEPTH)
        return 0;
    return random_below(&generator->random, depth == 0 ? 7 : depth < 3 ? 4 : depth < 5 ? 3 : 2);
}

static void generate_tree(struct generator *generator, const struct generator_sink *sink, uint32_t thread,
                          uint32_t depth) {
    struct generated_slice slice = {.ts_ns = advance(generator, thread), .thread = thread, .depth = depth};
    slice.name_index = (uint32_t)random_below(&generator->random, generator->options.names);
    slice.name = generator->names[slice.name_index].bytes;
    slice.category = categories[slice.name_index % COUNT(categories)];
    /* The draw is made in any case, so that times and names do not depend on without_args. */
    const uint64_t bits = random_next(&generator->random);
    if (bits % 3 == 0 && !generator->options.without_args) {
        slice.size = (uint32_t)((bits >> 8) % SIZE_LIMIT);
        slice.path = generator->paths[(bits >> 40) % PATHS].bytes;
    }
    generator->slices_left--;

    if (sink->begin)
        sink->begin(sink->context, &slice);
    for (uint64_t left = child_count(generator, depth); left > 0 && generator->slices_left > 0; left--)
        generate_tree(generator, sink, thread, depth + 1);
    slice.dur_ns = advance(generator, thread) - slice.ts_ns;
    if (sink->end)
        sink->end(sink->context, &slice);
}

static void generate_all(struct generator *generator, const struct generator_sink *sink) {
    while (generator->slices_left > 0) {
        for (uint32_t thread = 0; thread < generator->options.threads && generator->slices_left > 0; thread++)
            generate_tree(generator, sink, thread, 0);
    }
}

void generator_run(const struct generator_options *options, const struct generator_sink *sink) {
    struct generator generator = generator_create(options);
    generate_all(&generator, sink);
    generator_destroy(&generator);
}

/* JSON is put together by hand: printf would be slower than the import that reads it from a pipe. */
static char *put_number(char *at, uint64_t value, int least_digits) {
    char digits[20];
    int count = 0;
    for (; value > 0 || count < least_digits; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    while (count > 0)
        *at++ = digits[--count];
    return at;
}

static char *put_microseconds(char *at, int64_t time_ns) {
    at = put_number(at, (uint64_t)time_ns / 1000, 1);
    *at++ = '.';
    return put_number(at, (uint64_t)time_ns % 1000, 3);
}

static void write_event(void *out, const struct generated_slice *slice) {
    char line[512];
    char *at = stpcpy(stpcpy(line, ",\n{\"name\":\""), slice->name);
    at = stpcpy(stpcpy(at, "\",\"cat\":\""), slice->category);
    at = put_microseconds(stpcpy(at, "\",\"ph\":\"X\",\"ts\":"), slice->ts_ns);
    at = put_microseconds(stpcpy(at, ",\"dur\":"), slice->dur_ns);
    at = put_number(stpcpy(at, ",\"pid\":"), GENERATOR_PID, 1);
    at = put_number(stpcpy(at, ",\"tid\":"), (uint64_t)GENERATOR_PID + slice->thread, 1);
    if (slice->path) {
        at = put_number(stpcpy(at, ",\"args\":{\"size\":"), slice->size, 1);
        at = stpcpy(stpcpy(stpcpy(at, ",\"path\":\""), slice->path), "\"}");
    }
    *at++ = '}';
    fwrite_unlocked(line, 1, (size_t)(at - line), out);
}

static void collect_slice(void *context, const struct generated_slice *slice) {
    struct generated_slice **cursor = context;
    *(*cursor)++ = *slice;
}

static void write_shuffled(struct generator *generator, FILE *out) {
    struct generated_slice *slices = allocate(generator->options.slices, sizeof *slices);
    struct generated_slice *cursor = slices;
    generate_all(generator, &(struct generator_sink){.end = collect_slice, .context = &cursor});
    for (uint64_t left = generator->options.slices; left > 0; left--) {
        struct generated_slice *chosen = &slices[random_below(&generator->random, left)];
        write_event(out, chosen);
        *chosen = slices[left - 1];
    }
    free(slices);
}

static void write_name(FILE *out, const char *kind, uint32_t thread, const char *name) {
    fprintf(out, "{\"name\":\"%s\",\"ph\":\"M\",\"pid\":%d,\"tid\":%" PRIu32 ",\"args\":{\"name\":\"%s\"}}",
            kind, GENERATOR_PID, GENERATOR_PID + thread, name);
}

void generator_write_json(const struct generator_options *options, FILE *out) {
    struct generator generator = generator_create(options);
    fputs("{\"traceEvents\":[\n", out);
    write_name(out, "process_name", 0, "synthetic");
    for (uint32_t thread = 0; thread < generator.options.threads; thread++) {
        char name[TEXT_BYTES];
        snprintf(name, sizeof name, "worker-%" PRIu32, thread);
        fputs(",\n", out);
        write_name(out, "thread_name", thread, name);
    }
    if (options->shuffled)
        write_shuffled(&generator, out);
    else
        generate_all(&generator, &(struct generator_sink){.end = write_event, .context = out});
    fputs("\n]}\n", out);
    generator_destroy(&generator);
    if (fflush(out) != 0 || ferror(out))
        bench_fail("writing a generated trace: %s", strerror(errno));
}

const char *generator_json_file(const struct generator_options *options) {
    const char *path =
        bench_data_path("trace%d-%" PRIu64 "-%" PRIu64 "-%" PRIu32 "-%" PRIu32 "%s%s.json", OUTPUT_REVISION,
                        options->slices, options->seed, options->threads, options->names,
                        options->without_args ? "-plain" : "", options->shuffled ? "-shuffled" : "");
    if (access(path, R_OK) == 0)
        return path;
    const char *partial = bench_data_path("partial-%ld.json", (long)getpid());
    FILE *out = fopen(partial, "we");
    if (!out)
        bench_fail("%s: %s", partial, strerror(errno));
    generator_write_json(options, out);
    /* Syncing now keeps the writeback out of the timings that follow. */
    if (fsync(fileno(out)) != 0 || fclose(out) != 0 || rename(partial, path) != 0)
        bench_fail("%s: %s", path, strerror(errno));
    return path;
}
