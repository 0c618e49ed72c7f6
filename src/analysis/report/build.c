/* How parallel a build was, and the chain of steps that set its length.
 *
 * Only Bazel records what depends on what. Elsewhere the chain is inferred: it ends with the last step, and
 * each step is taken to have waited for the one that ended last before it began. */
#include "analysis/report/build.h"

#include "analysis/scratch.h"

static int compare_ends(const void *left, const void *right) {
    const struct build_step *a = left;
    const struct build_step *b = right;
    if (a->time.end_ts != b->time.end_ts)
        return ORDER_OF(a->time.end_ts, b->time.end_ts);
    return a->time.ts != b->time.ts ? ORDER_OF(b->time.ts, a->time.ts) : text_compare(a->name, b->name);
}

static int compare_lengths(const void *left, const void *right) {
    const int order = ORDER_OF(interval_length(((const struct build_step *)right)->time),
                               interval_length(((const struct build_step *)left)->time));
    return order ? order : compare_ends(left, right);
}

static void add_to_periods(struct report_build *build, struct interval time) {
    const double length = (double)interval_length(build->time) / BUILD_PERIODS;
    const double from = (double)time_between(build->time.ts, time.ts);
    const double to = (double)time_between(build->time.ts, time.end_ts);
    for (int i = 0; length > 0 && i < BUILD_PERIODS; i++)
        build->parallelism[i] += MAX(MIN(to, length * (i + 1)) - MAX(from, length * i), 0) / length;
}

/* The steps are in order of their ends. Gives, for each, how many were running until it ended. */
static bool sweep(const struct store *store, struct report_build *build, int64_t *running_at_end) {
    const size_t count = build->steps.count;
    const struct build_step *steps = build->steps.items;
    VEC(int64_t) starts = {0};
    if (!scratch_make(&starts, store, count))
        return false;
    for (size_t i = 0; i < count; i++)
        starts.items[i] = steps[i].time.ts;
    scratch_sort(&starts, compare_int64);
    build->time = (struct interval){starts.items[0], steps[count - 1].time.end_ts};
    int64_t now = build->time.ts;
    int64_t running = 0; /* In the last time of any length. */
    for (size_t begun = 0, ended = 0; ended < count;) {
        const bool begins =
            begun < count && (begun == ended || starts.items[begun] < steps[ended].time.end_ts);
        const int64_t next = begins ? starts.items[begun] : steps[ended].time.end_ts;
        if (next > now) {
            running = (int64_t)(begun - ended);
            build->most_at_once = MAX(build->most_at_once, running);
            build->serial_dur = time_add(build->serial_dur, running <= 1 ? time_between(now, next) : 0);
            now = next;
        }
        if (begins)
            begun++;
        else
            running_at_end[ended++] = running;
    }
    vec_free(&starts);
    return true;
}

static bool infer_chain(struct report_build *build, const int64_t *running_at_end) {
    const struct build_step *steps = build->steps.items;
    build->chain_inferred = true;
    for (size_t at = build->steps.count; at > 0;) {
        struct build_step step = steps[--at];
        while (at > 0 && steps[at - 1].time.end_ts > step.time.ts)
            at--;
        step.waited_for_slot =
            at > 0 && build->most_at_once > 1 && running_at_end[at - 1] == build->most_at_once;
        if (!vec_push(&build->chain, step))
            return false;
    }
    return true;
}

bool report_build_make(const struct store *store, const struct slice_filter *filter, uint32_t command_upid,
                       struct report_build *out) {
    *out = (struct report_build){.upid = NO_ROW};
    if (!build_find_steps(store, filter, command_upid, out))
        return false;
    if (!out->steps.count)
        return true;
    VEC(int64_t) running_at_end = {0};
    scratch_sort(&out->steps, compare_ends);
    const bool ok = scratch_make(&running_at_end, store, out->steps.count) &&
                    sweep(store, out, running_at_end.items) &&
                    (out->chain.count || infer_chain(out, running_at_end.items));
    for (size_t i = 0; i < out->steps.count; i++) {
        out->steps_dur = time_add(out->steps_dur, interval_length(out->steps.items[i].time));
        add_to_periods(out, out->steps.items[i].time);
    }
    scratch_sort(&out->chain, compare_ends);
    scratch_sort(&out->steps, compare_lengths);
    vec_free(&running_at_end);
    return ok;
}

void report_build_free(struct report_build *build) {
    vec_free(&build->steps);
    vec_free(&build->chain);
}
