/* The members of a report's JSON that come from samples. */
#include "analysis/callsites.h"
#include "render/report_json.h"

#define STACK_FRAMES 1000

static void put_function(const struct report_writer *writer, size_t index) {
    const struct report_profile *profile = &writer->report->profile;
    const struct call_tree_sum *sum = &profile->functions.rows.items[index];
    json_put_text(writer->out, "name", profile->tree.functions.items[sum->function].name);
    json_put_text(writer->out, "mapping_name", profile->tree.functions.items[sum->function].module);
    json_put_int(writer->out, "self_weight", sum->self);
    json_put_int(writer->out, "total_weight", sum->total);
}

static void put_caller(const struct report_writer *writer, size_t index) {
    const struct report_profile *profile = &writer->report->profile;
    const struct call_tree_sum *sum = &profile->callers.items[index];
    json_put_text(writer->out, "name", profile->outline.functions.items[sum->function].name);
    json_put_text(writer->out, "mapping_name", profile->outline.functions.items[sum->function].module);
    json_put_int(writer->out, "total_weight", sum->total);
}

static void put_path(const struct report_writer *writer, size_t index) {
    const struct call_tree *tree = &writer->report->profile.outline;
    uint32_t nodes[STACK_FRAMES];
    size_t depth = 0;
    for (uint32_t node = writer->report->profile.paths.items[index].node;
         node != NO_ROW && depth < STACK_FRAMES; node = tree->nodes.items[node].parent)
        nodes[depth++] = node;
    json_put_int(writer->out, "weight", writer->report->profile.paths.items[index].weight);
    json_put_open(writer->out, "stack", '[');
    while (depth)
        json_put_text(writer->out, NULL, call_tree_function_of(tree, nodes[--depth])->name);
    json_put_close(writer->out, ']');
}

static void put_line(const struct report_writer *writer, size_t index) {
    const struct ranking_row *line = &writer->report->profile.lines.rows.items[index];
    json_put_int(writer->out, "weight", line->weight);
    json_put_frame(writer->out, "frame", writer->store, line->example);
}

static void put_wait(const struct report_writer *writer, size_t index) {
    static const char *const classes[] = {"held_up", "asleep", "idle"};
    const struct report_wait *wait = &writer->report->waits.sites.items[index];
    json_put_text(writer->out, "class", text_of(classes[wait->class]));
    json_put_int(writer->out, "dur", wait->dur);
    json_put_int(writer->out, "count", wait->count);
    json_put_int(writer->out, "max_dur", wait->longest_dur);
    json_put_wait_site(writer->out, "blocked_in", writer->store, wait->sample);
    json_put_int(writer->out, "objects", wait->objects);
    json_put_int(writer->out, "object_dur", wait->object_dur);
    json_put_thread(writer->out, "thread", writer->store, wait->utid);
    json_put_int(writer->out, "threads", wait->threads);
}

static void put_frames(const struct report_writer *writer, uint32_t sample) {
    json_put_open(writer->out, "stack", '[');
    for (uint32_t callsite = sample_callsite(writer->store, sample); callsite != NO_ROW;
         callsite = store_callsite_parent(writer->store, callsite))
        json_put_frame(writer->out, NULL, writer->store, callsite_frame(writer->store, callsite));
    json_put_close(writer->out, ']');
}

static void put_stack(const struct report_writer *writer, size_t index) {
    const struct report_stack *stack = &writer->report->stacks.items[index];
    const bool is_blocked = sample_text(writer->store, stack->sample, TEXT("syscall")).length;
    json_put_thread(writer->out, "thread", writer->store,
                    store_get_row(writer->store, TABLE_SAMPLE, SAMPLE_UTID, stack->sample));
    json_put_int(writer->out, "threads", stack->threads);
    json_put_int(writer->out, "deadlock", stack->deadlock);
    json_put_wait_site(writer->out, "blocked_in", writer->store, is_blocked ? stack->sample : NO_ROW);
    put_frames(writer, stack->sample);
}

static void put_crash(const struct report_writer *writer, size_t index) {
    const struct report_crash *crash = &writer->report->crashes.items[index];
    json_put_int(writer->out, "ts", store_get(writer->store, TABLE_SAMPLE, SAMPLE_TS, crash->sample));
    json_put_thread(writer->out, "thread", writer->store, crash->utid);
    json_put_int(writer->out, "signal", crash->signal);
    json_put_text(writer->out, "cause", crash->cause);
    json_put_text(writer->out, "address",
                  crash->address == CELL_NULL
                      ? (struct text){0}
                      : text_of(phrase_format("0x%llx", (unsigned long long)crash->address).text));
    json_put_int(writer->out, "sender_pid", crash->sender_pid);
    json_put_bool(writer->out, "ended_run", crash->ended_run);
    put_frames(writer, crash->sample);
}

void report_put_samples(const struct report_writer *writer, size_t top) {
    const struct report *report = writer->report;
    const struct report_profile *profile = &report->profile;
    if (json_open_if(writer->out, "profile", profile->kind.data)) {
        json_put_text(writer->out, "kind", profile->kind);
        json_put_text(writer->out, "unit", profile->unit);
        json_put_int(writer->out, "samples", profile->samples);
        json_put_int(writer->out, "weight", profile->weight);
        put_list(writer, "functions", MIN(profile->functions.rows.count, top), put_function);
        put_list(writer, "callers", MIN(profile->callers.count, top), put_caller);
        put_list(writer, "paths", profile->paths.count, put_path);
        put_list(writer, "lines", MIN(profile->lines.rows.count, top), put_line);
        json_put_close(writer->out, '}');
    }
    put_list(writer, "waits", MIN(report->waits.sites.count, top), put_wait);
    put_list(writer, "stacks", report->stacks.count, put_stack);
    put_list(writer, "crashes", report->crashes.count, put_crash);
}
