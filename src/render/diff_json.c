/* A diff as JSON, in the shape that docs/guides/diff.md gives. */
#include <math.h>

#include "base/json.h"
#include "render/diff.h"

#define STACK_NAMES 1000

static const char *const metric_names[DIFF_METRICS] = {"self", "total", "count", "median", "p99", "cpu"};

static double rounded(double value) {
    return round(value * 1000) / 1000;
}

static void put_estimate(struct buffer *out, const char *name, const struct diff_change *estimate) {
    json_put_open(out, name, '{');
    json_put_real(out, "before", rounded(estimate->before));
    json_put_real(out, "after", rounded(estimate->after));
    json_put_real(out, "percent", rounded(100 * estimate->change));
    json_put_real(out, "low_percent", rounded(100 * estimate->low));
    json_put_real(out, "high_percent", rounded(100 * estimate->high));
    json_put_bool(out, "beyond_noise", estimate->direction != 0);
    json_put_close(out, '}');
}

static void put_stack(struct buffer *out, const struct diff *diff, uint32_t stack) {
    uint32_t path[STACK_NAMES];
    size_t depth = 0;
    for (; stack != NO_ROW && depth < STACK_NAMES; stack = diff->stacks.entries.items[stack].parent)
        path[depth++] = stack;
    json_put_open(out, "stack", '[');
    while (depth)
        json_put_text(out, NULL, diff->stacks.entries.items[path[--depth]].name);
    json_put_close(out, ']');
}

static const char *status_of(const struct diff_entry *entry) {
    if (diff_is_new(entry) || diff_has_vanished(entry))
        return diff_is_new(entry) ? "new" : "vanished";
    return entry->direction > 0 ? "rose" : entry->direction < 0 ? "fell" : "same";
}

static void put_family(struct buffer *out, const char *name, const struct diff *diff,
                       const struct diff_entries *family, bool groups, size_t top) {
    json_put_open(out, name, '[');
    for (size_t i = 0, shown = 0; i < family->ranking.count && shown < top; i++) {
        const struct diff_entry *entry = family->ranking.items[i];
        if (diff_is_group(entry) != groups)
            continue;
        shown++;
        json_put_open(out, NULL, '{');
        json_put_text(out, "category", entry->category);
        json_put_text(out, "name", entry->name);
        put_stack(out, diff,
                  family == &diff->names ? entry->blamed : (uint32_t)(entry - family->entries.items));
        json_put_bool(out, "span", entry->is_span);
        json_put_text(out, "status", text_of(status_of(entry)));
        json_put_bool(out, "function", entry->is_function);
        json_put_bool(out, "fails", entry->fails);
        json_put_bool(out, "unsure", entry->unsure);
        json_put_int(out, "runs_before", entry->runs[DIFF_BEFORE]);
        json_put_int(out, "runs_after", entry->runs[DIFF_AFTER]);
        for (int metric = 0; metric < DIFF_METRICS; metric++)
            put_estimate(out, metric_names[metric], &entry->metrics[metric]);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

void diff_render_json(const struct diff *diff, size_t top, struct buffer *out) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "version", 1);
    json_put_text(out, "metric", text_of(metric_names[diff->options.metric]));
    json_put_real(out, "fail_above", rounded(100 * diff->options.fail_above));
    json_put_bool(out, "failed", diff->failures != 0);
    json_put_bool(out, "inconclusive", diff->unsure);
    json_put_int(out, "more_runs",
                 diff->unsure && diff->doubt.more_runs < DIFF_MAX_RUNS ? (int64_t)diff->doubt.more_runs
                                                                       : CELL_NULL);
    json_put_int(out, "runs_before", (int64_t)diff->runs[DIFF_BEFORE]);
    json_put_int(out, "runs_after", (int64_t)diff->runs[DIFF_AFTER]);
    json_put_int(out, "requests_before", diff->requests[DIFF_BEFORE]);
    json_put_int(out, "requests_after", diff->requests[DIFF_AFTER]);
    json_put_bool(out, "noise_known", diff_knows_noise(diff));
    put_estimate(out, "wall", &diff->wall);
    put_estimate(out, "self", &diff->self);
    put_estimate(out, "cpu", &diff->cpu);
    json_put_text(out, "cpu_source", text_of(cpu_source_name(diff->cpu_source)));
    put_estimate(out, "sampled", &diff->sampled);
    json_put_text(out, "sampled_unit", diff->has_functions ? diff->unit : (struct text){0});
    put_family(out, "names", diff, &diff->names, false, top);
    put_family(out, "name_groups", diff, &diff->names, true, top);
    put_family(out, "stacks", diff, &diff->stacks, false, top);
    json_put_close(out, '}');
    buffer_add_char(out, '\n');
}
