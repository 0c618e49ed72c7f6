/* Cost is linear in every dimension of a trace: each awkward shape is imported, reported and exported at
 * one size and at ten times that size. Quadratic work would take a hundred times as long; the target
 * leaves room for sorting and for the larger trace falling out of the caches. */
#include "bench/support/harness.h"

#include "base/mem.h"

#include <stdio.h>
#include <unistd.h>

#define TARGET_RATIO 20

/* Each writes the events of item `index` of `count`, every one followed by a comma. */
typedef void item_writer(FILE *out, long index, long count);

static void write_slice(FILE *out, long name, long tid, long ts, long dur) {
    fprintf(out, "{\"ph\":\"X\",\"name\":\"name%ld\",\"pid\":1,\"tid\":%ld,\"ts\":%ld,\"dur\":%ld},\n", name,
            tid, ts, dur);
}

static void write_with_id(FILE *out, char phase, long id, long ts) {
    fprintf(out, "{\"ph\":\"%c\",\"cat\":\"c\",\"name\":\"n\",\"pid\":1,\"tid\":1,\"id\":%ld,\"ts\":%ld},\n",
            phase, id, ts);
}

static void deep_stack(FILE *out, long index, long count) {
    write_slice(out, index % 50, 1, index, 2 * (count - index));
}

static void many_tracks(FILE *out, long index, long count) {
    write_slice(out, 0, index + 1, index, count);
}

static void many_names(FILE *out, long index, long count) {
    write_slice(out, index, 1, count + 2 * index, 1);
}

static void overlapping_slices(FILE *out, long index, long count) {
    write_slice(out, 0, 1, index, count);
}

static void overlapping_async(FILE *out, long index, long count) {
    write_with_id(out, 'b', index, index);
    write_with_id(out, 'e', index, count + index);
}

static void open_flows(FILE *out, long index, long count) {
    write_slice(out, 0, 1, 2 * index, 1);
    write_with_id(out, 's', index, 2 * index);
    write_with_id(out, 'f', index, 2 * (count + index));
    write_slice(out, 1, 1, 2 * (count + index), 1);
}

static void many_argument_keys(FILE *out, long index, long count) {
    fprintf(
        out,
        "{\"ph\":\"X\",\"name\":\"n\",\"pid\":1,\"tid\":1,\"ts\":%ld,\"dur\":1,\"args\":{\"key%ld\":%ld}},\n",
        2 * index, index, count);
}

static const struct shape {
    const char *name;
    item_writer *write;
    long usual_count;
} shapes[] = {
    {"one deep stack", deep_stack, 10000},
    {"threads", many_tracks, 20000},
    {"names", many_names, 100000},
    {"slices that all overlap", overlapping_slices, 20000},
    {"async slices that all overlap", overlapping_async, 20000},
    {"flows open at once", open_flows, 20000},
    {"argument keys", many_argument_keys, 50000},
};

static const struct job {
    const char *name;
    const char *command, *flags;
} jobs[] = {
    {"query", "query", "'select count(*), sum(self_dur) from slice'"},
    {"report", "report", ""},
    {"convert", "convert", "--to perfetto -o /dev/null"},
};

static const char *write_trace(const struct shape *shape, long count) {
    const char *path = bench_data_path("scaling-%ld.json", count);
    FILE *out = fopen(path, "we");
    if (!out)
        bench_fail("cannot write %s", path);
    fputs("[\n", out);
    for (long index = 0; index < count; index++)
        shape->write(out, index, count);
    fputs("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"scaling\"}}]\n", out);
    if (fclose(out) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

static double cpu_s(const struct job *job, const char *trace) {
    return bench_shell(bench_runs(3), "exec '%s' %s '%s' %s", BENCH_WEFT, job->command, trace, job->flags)
        .cpu_s;
}

int main(void) {
    bench_title("Linear cost: CPU time at ten times the size");
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        const long count = (long)bench_scaled((uint64_t)shape->usual_count);
        const char *small = write_trace(shape, count), *large = write_trace(shape, 10 * count);
        for (const struct job *job = jobs; job < jobs + COUNT_OF(jobs); job++) {
            const double small_s = cpu_s(job, small), large_s = cpu_s(job, large);
            char label[128];
            snprintf(label, sizeof label, "%s, %ld: %s, %.2f s", shape->name, 10 * count, job->name, large_s);
            bench_at_most(label, large_s / small_s, TARGET_RATIO, "times");
        }
        unlink(small);
        unlink(large);
    }
    return bench_finish();
}
