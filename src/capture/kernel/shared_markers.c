/* The text has microseconds on the top level's own clock. Readings of both clocks at the start and the end
 * give a straight line from one to the other. */
#include "capture/kernel/shared_markers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/decimal.h"
#include "ring/system.h"

#define STATS_BYTES 512
#define CLOCK_TRIES 8
/* The kernel pads a line's comm to this width, and puts "-TID" after it. */
#define COMM_COLUMNS 16
#define MARKER_EVENT ": tracing_mark_write: "

static void cpu_path(long cpu, const char *name, char path[static PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/per_cpu/cpu%ld/%s", tracefs_tracing_dir(), cpu, name);
}

static bool read_seconds(const char *first, int64_t *ns) {
    const struct text number = {first, strspn(first, "0123456789.")};
    return memchr(first, '.', number.length) && decimal_to_scaled(number, 9, ns);
}

static bool seconds_after(const char *stats, const char *label, int64_t *ns) {
    const char *found = strstr(stats, label);
    return found && read_seconds(found + strlen(label) + strspn(found + strlen(label), " "), ns);
}

bool shared_markers_clock(struct clock_match *now) {
    char path[PATH_MAX], stats[STATS_BYTES];
    int64_t least_ns = INT64_MAX, theirs_ns;
    cpu_path(0, "stats", path);
    for (int i = 0; i < CLOCK_TRIES; i++) {
        FILE *file = fopen(path, "re");
        if (!file)
            return false;
        const int64_t before_ns = system_now_ns();
        const ssize_t length = read(fileno(file), stats, sizeof stats - 1);
        const int64_t taken_ns = system_now_ns() - before_ns;
        fclose(file);
        stats[MAX(length, 0)] = '\0';
        if (!seconds_after(stats, "now ts:", &theirs_ns))
            return false;
        if (taken_ns < least_ns)
            *now = (struct clock_match){theirs_ns, before_ns + taken_ns / 2};
        least_ns = MIN(least_ns, taken_ns);
    }
    return true;
}

static int64_t our_time(struct clock_match start, struct clock_match end, int64_t theirs_ns) {
    const double rate =
        (double)(end.ours_ns - start.ours_ns) / (double)MAX(end.theirs_ns - start.theirs_ns, 1);
    return start.ours_ns + (int64_t)((double)(theirs_ns - start.theirs_ns) * rate);
}

/* Returns false for a line from after the end. */
static bool add_line(const char *line, uint32_t cpu, struct clock_match start, struct clock_match end,
                     struct kernel_batch *batch) {
    const bool is_event = strlen(line) > COMM_COLUMNS && line[COMM_COLUMNS] == '-';
    const char *event = is_event ? strstr(line + COMM_COLUMNS, ": ") : NULL;
    const char *blank = event ? memrchr(line, ' ', (size_t)(event - line)) : NULL;
    int64_t ts;
    if (!blank || !read_seconds(blank + 1, &ts) || ts < start.theirs_ns)
        return true;
    if (ts <= end.theirs_ns && text_starts_with(text_of(event), TEXT(MARKER_EVENT))) {
        const struct kernel_head head = {.ts = our_time(start, end, ts),
                                         .kind = KERNEL_MARKER,
                                         .cpu = cpu,
                                         .tid = (int32_t)strtol(line + COMM_COLUMNS + 1, NULL, 10)};
        batch_add(batch, head, (struct kernel_body){0}, text_of(event + strlen(MARKER_EVENT)));
    }
    return ts <= end.theirs_ns;
}

static void check_for_loss(long cpu, struct clock_match start, struct kernel_batch *batch) {
    char path[PATH_MAX], stats[STATS_BYTES];
    int64_t oldest_ns;
    cpu_path(cpu, "stats", path);
    if (system_read_file(path, stats, sizeof stats) && !strstr(stats, "\noverrun: 0\n") &&
        seconds_after(stats, "oldest event ts:", &oldest_ns) && oldest_ns > start.theirs_ns) {
        const struct kernel_head head = {.ts = start.ours_ns,
                                         .kind = KERNEL_LOST,
                                         .flags = KERNEL_FLAG_MARKERS_ONLY,
                                         .cpu = (uint32_t)cpu};
        batch_add(batch, head, (struct kernel_body){0}, (struct text){0});
    }
}

void shared_markers_read(struct clock_match start, struct kernel_batch *batch) {
    char path[PATH_MAX], *line = NULL;
    size_t capacity = 0;
    struct clock_match end;
    const long cpus = shared_markers_clock(&end) ? sysconf(_SC_NPROCESSORS_CONF) : 0;
    for (long cpu = 0; cpu < cpus; cpu++) {
        cpu_path(cpu, "trace", path);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        /* Writers may be faster than this reader: stop at the first of their lines that is too late. */
        for (bool more = true; more && getline(&line, &capacity, file) > 0;)
            more = add_line(line, (uint32_t)cpu, start, end, batch);
        fclose(file);
        check_for_loss(cpu, start, batch);
    }
    free(line);
}
