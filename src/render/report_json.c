/* A report as JSON, in the shape that docs/guides/report.md gives. */
#include "render/report_json.h"

#include "render/tail.h"
#include "render/why.h"
#include "store/args.h"

static void put_ending(const struct report_writer *writer, size_t index) {
    const struct report_ending *ending = &writer->report->endings.items[index];
    json_put_text(writer->out, "file", store_text(writer->store, TABLE_FILE, FILE_NAME, ending->file));
    json_put_text(writer->out, "how", ending->how);
    json_put_text(writer->out, "command", ending->command);
    json_put_int(writer->out, "exit_code", ending->exit_code);
    json_put_int(writer->out, "exit_signal", ending->exit_signal);
    json_put_text(writer->out, "trigger", ending->trigger);
}

static void put_open_stack(const struct report_writer *writer, size_t index) {
    const struct report_position *position = &writer->report->positions.items[index];
    json_put_thread(writer->out, "thread", writer->store, position->utid);
    json_put_int(writer->out, "track_id", position->track);
    json_put_open(writer->out, "open", '[');
    for (uint32_t slice = position->slice; position->open && slice != NO_ROW;
         slice = slice_parent(writer->store, slice))
        json_put_slice(writer->out, NULL, writer->store, slice);
    json_put_close(writer->out, ']');
    json_put_slice(writer->out, "last", writer->store, position->open ? NO_ROW : position->slice);
}

static void put_summary(const struct report_writer *writer, const struct summary_row *row) {
    json_put_label(writer->out, writer->store, row->label);
    json_put_int(writer->out, "count", row->count);
    json_put_int(writer->out, "total_dur", row->total_dur);
    json_put_int(writer->out, "self_dur", row->self_dur);
    json_put_int(writer->out, "min_dur", row->min_dur);
    json_put_int(writer->out, "p50_dur", row->p50_dur);
    json_put_int(writer->out, "p90_dur", row->p90_dur);
    json_put_int(writer->out, "p99_dur", row->p99_dur);
    json_put_int(writer->out, "max_dur", row->max_dur);
    json_put_int(writer->out, "slowest_slice_id", row->slowest);
}

static void put_name(const struct report_writer *writer, size_t index) {
    put_summary(writer, &writer->report->names.rows.items[index]);
}

static void put_span(const struct report_writer *writer, size_t index) {
    put_summary(writer, &writer->report->spans.rows.items[index]);
}

static void put_split(const struct report_writer *writer, size_t index) {
    const struct summary_row *row = &writer->report->split.rows.items[index];
    json_put_argument(writer->out, "value", writer->store,
                      report_split_argument(writer->store, writer->report, row));
    put_summary(writer, row);
}

static void put_category(const struct report_writer *writer, size_t index) {
    const struct summary_row *row = &writer->report->categories.items[index];
    json_put_text(writer->out, "category",
                  store_text(writer->store, TABLE_LABEL, LABEL_CATEGORY, row->label));
    json_put_int(writer->out, "self_dur", row->self_dur);
}

static void put_thread(const struct report_writer *writer, size_t index) {
    const struct report_thread *thread = &writer->report->threads.items[index];
    json_put_thread(writer->out, "thread", writer->store, thread->utid);
    json_put_int(writer->out, "track_id", cell_of_row(thread->track));
    json_put_int(writer->out, "self_dur", thread->self_dur);
    json_put_int(writer->out, "cpu_dur",
                 writer->report->cpu_source == CPU_SOURCE_NONE ? CELL_NULL : thread->cpu_dur);
    json_put_open(writer->out, "heaviest", '[');
    for (size_t i = 0; i < REPORT_THREAD_NAMES && thread->heaviest[i].self_dur; i++) {
        json_put_open(writer->out, NULL, '{');
        json_put_label(writer->out, writer->store, thread->heaviest[i].label);
        json_put_int(writer->out, "self_dur", thread->heaviest[i].self_dur);
        json_put_close(writer->out, '}');
    }
    json_put_close(writer->out, ']');
}

static void put_outlier(const struct report_writer *writer, size_t index) {
    const struct report_outlier *outlier = &writer->report->outliers.items[index];
    const struct store *store = writer->store;
    struct buffer *out = writer->out;
    json_put_slice(out, "slice", store, outlier->name.slowest);
    json_put_thread(out, "thread", store,
                    store_get_row(store, TABLE_SLICE, SLICE_UTID, outlier->name.slowest));
    json_put_int(out, "count", outlier->name.count);
    json_put_int(out, "p50_dur", outlier->name.p50_dur);
    if (json_open_if(out, "inside", outlier->inside.longest != NO_ROW)) {
        json_put_slice(out, "slice", store, outlier->inside.longest);
        json_put_int(out, "self_dur", outlier->inside.self_dur);
        json_put_int(out, "count", outlier->inside.count);
        json_put_int(out, "usual_self_dur", outlier->inside.usual_self_dur);
        json_put_real(out, "usual_count", outlier->inside.usual_count);
        json_put_close(out, '}');
    }
    if (json_open_if(out, "argument", outlier->argument != NO_ROW)) {
        json_put_text(out, "key", arg_bare_key(store_text(store, TABLE_ARG, ARG_KEY, outlier->argument)));
        json_put_argument(out, "value", store, outlier->argument);
        json_put_argument(out, "usual_value", store, outlier->usual_argument);
        json_put_close(out, '}');
    }
    if (json_open_if(out, "off_cpu", outlier->off_cpu_dur != 0)) {
        json_put_int(out, "dur", outlier->off_cpu_dur);
        json_put_int(out, "runnable_dur", outlier->runnable_dur);
        json_put_int(out, "usual_dur", outlier->usual_off_cpu_dur);
        json_put_close(out, '}');
    }
}

static void put_spread(struct buffer *out, const char *name, const struct report_spread *spread) {
    json_put_open(out, name, '{');
    json_put_int(out, "total_dur", spread->total);
    json_put_int(out, "p50_dur", spread->p50);
    json_put_int(out, "p90_dur", spread->p90);
    json_put_int(out, "p99_dur", spread->p99);
    json_put_int(out, "max_dur", spread->max);
    json_put_close(out, '}');
}

static void put_tasks(const struct report_writer *writer, size_t index) {
    const struct report_tasks *tasks = &writer->report->tasks.items[index];
    json_put_text(writer->out, "name", store_text(writer->store, TABLE_TASK, TASK_NAME, tasks->first));
    json_put_int(writer->out, "priority", store_get(writer->store, TABLE_TASK, TASK_PRIORITY, tasks->first));
    json_put_int(writer->out, "count", tasks->count);
    put_spread(writer->out, "queue", &tasks->queue);
    put_spread(writer->out, "run", &tasks->run);
}

static void put_core(const struct report_writer *writer, size_t index) {
    const struct report_cpu_use *use = &writer->report->cores.items[index];
    json_put_int(writer->out, "cpu", store_get(writer->store, TABLE_CPU, CPU_CPU, use->id));
    json_put_int(writer->out, "dur", use->dur);
}

static void put_cpu_thread(const struct report_writer *writer, size_t index) {
    const struct report_cpu_use *use = &writer->report->cpu_threads.items[index];
    json_put_thread(writer->out, "thread", writer->store, use->id);
    json_put_int(writer->out, "dur", use->dur);
    json_put_bool(writer->out, "outside_command", writer->report->of_command.count && !use->of_command);
}

static void put_cpu_name(const struct report_writer *writer, size_t index) {
    const struct report_cpu_name *name = &writer->report->cpu_names.items[index];
    json_put_label(writer->out, writer->store, writer->report->names.rows.items[name->row].label);
    json_put_int(writer->out, "dur", name->dur);
}

static void put_groups(const struct report_writer *writer, size_t top) {
    const struct report *report = writer->report;
    json_put_open(writer->out, "name_groups", '[');
    for (size_t i = 0, shown = 0; i < report->groups.rows.count && shown < top; i++) {
        const struct summary_row *row = &report->groups.rows.items[i];
        const struct name_pattern *pattern = name_patterns_of(&report->patterns, row->label);
        if (!pattern)
            continue;
        json_put_open(writer->out, NULL, '{');
        json_put_text(writer->out, "pattern",
                      name_patterns_text(&report->patterns, writer->store, row->label));
        json_put_int(writer->out, "names", pattern->names);
        put_summary(writer, row);
        json_put_close(writer->out, '}');
        shown++;
    }
    json_put_close(writer->out, ']');
}

static void put_tail(const struct report_writer *writer, size_t index) {
    const struct report_tail *tail = &writer->report->tails.items[index];
    tail_put_members(writer->out, writer->store, &tail->tail,
                     name_patterns_text(&writer->report->patterns, writer->store, tail->label),
                     REPORT_USUAL_TOP);
}

static void put_user_delay(const struct report_writer *writer, size_t index) {
    const struct report_user_delay *delay = &writer->report->user_delays.items[index];
    json_put_text(writer->out, "kind", delay->package.length ? TEXT("app_start") : TEXT("slow_frames"));
    json_put_text(writer->out, "package", delay->package);
    json_put_int(writer->out, "frames", delay->package.length ? CELL_NULL : delay->frames);
    json_put_int(writer->out, "slow_frames", delay->package.length ? CELL_NULL : delay->slow_frames);
    json_put_slice(writer->out, "slice", writer->store, delay->why.subject.slice);
    json_put_thread(writer->out, "thread", writer->store, delay->why.origin.utid);
    json_put_open(writer->out, "causes", '[');
    for (size_t i = 0; i < MIN(delay->why.causes.list.count, REPORT_USUAL_TOP); i++) {
        json_put_open(writer->out, NULL, '{');
        json_put_int(writer->out, "dur", delay->why.causes.list.items[i].dur);
        why_put_cause(writer->out, writer->store, &delay->why.causes.list.items[i]);
        json_put_close(writer->out, '}');
    }
    json_put_close(writer->out, ']');
}

static void put_cpu_wait(const struct report_writer *writer, size_t index) {
    const struct report_cpu_wait *wait = &writer->report->cpu_waits.items[index];
    json_put_thread(writer->out, "thread", writer->store, wait->utid);
    json_put_int(writer->out, "ts", wait->ts);
    json_put_int(writer->out, "dur", wait->dur);
    json_put_slice(writer->out, "slice", writer->store, wait->slice);
    json_put_rivals(writer->out, writer->store, &wait->rivals);
}

static void put_growth(const struct report_writer *writer, size_t index) {
    const struct report_growth *growth = &writer->report->growths.items[index];
    json_put_int(writer->out, "track_id", growth->track);
    json_put_text(writer->out, "name", store_text(writer->store, TABLE_TRACK, TRACK_NAME, growth->track));
    json_put_text(writer->out, "unit", store_text(writer->store, TABLE_TRACK, TRACK_UNIT, growth->track));
    json_put_real(writer->out, "first", growth->first);
    json_put_real(writer->out, "last", growth->last);
    json_put_int(writer->out, "samples", growth->samples);
    json_put_int(writer->out, "dur", growth->dur);
}

static void put_loss(const struct report_writer *writer, size_t index) {
    const uint32_t row = writer->report->losses.items[index];
    json_put_text(writer->out, "name", store_text(writer->store, TABLE_STATS, STATS_NAME, row));
    json_put_int(writer->out, "value", store_get(writer->store, TABLE_STATS, STATS_VALUE, row));
    json_put_text(writer->out, "severity", store_text(writer->store, TABLE_STATS, STATS_SEVERITY, row));
    json_put_text(writer->out, "description", store_text(writer->store, TABLE_STATS, STATS_DESCRIPTION, row));
}

void report_render_json(const struct store *store, const struct report *report, size_t top,
                        struct buffer *out) {
    const struct report_writer writer = {out, store, report};
    json_put_open(out, NULL, '{');
    json_put_int(out, "version", 1);
    json_put_int(out, "start_ts", report->time.ts);
    json_put_int(out, "end_ts", report->time.end_ts);
    json_put_int(out, "slices", report->slices);
    json_put_int(out, "self_dur", report->self_dur);
    json_put_int(out, "totals_left_out", report->totals_left_out);
    json_put_bool(out, "ring_wrapped", report->wrapped);
    put_list(&writer, "endings", report->endings.count, put_ending);
    put_list(&writer, "at_end", report->positions.count, put_open_stack);
    put_list(&writer, "losses", report->losses.count, put_loss);
    put_list(&writer, "names", MIN(report->names.rows.count, top), put_name);
    put_list(&writer, "categories", MIN(report->categories.count, top), put_category);
    put_list(&writer, "by_argument", MIN(report->split.rows.count, top), put_split);
    put_list(&writer, "spans", MIN(report->spans.rows.count, top), put_span);
    put_list(&writer, "threads", MIN(report->threads.count, top), put_thread);
    put_list(&writer, "outliers", report->outliers.count, put_outlier);
    put_list(&writer, "tasks", MIN(report->tasks.count, top), put_tasks);
    json_put_bool(out, "cores_partly_seen", report->cores_partly_seen);
    put_list(&writer, "cores", report->cores.count, put_core);
    put_list(&writer, "cpu_threads", MIN(report->cpu_threads.count, top), put_cpu_thread);
    put_list(&writer, "cpu_names", MIN(report->cpu_names.count, top), put_cpu_name);
    put_list(&writer, "cpu_waits", report->cpu_waits.count, put_cpu_wait);
    put_list(&writer, "growing_counters", MIN(report->growths.count, top), put_growth);
    json_put_text(out, "cpu_source", text_of(cpu_source_name(report->cpu_source)));
    put_groups(&writer, top);
    put_list(&writer, "tails", report->tails.count, put_tail);
    put_list(&writer, "leads", report->user_delays.count, put_user_delay);
    report_put_samples(&writer, top);
    report_put_calls(&writer, top);
    report_put_gpus(&writer, top);
    report_put_build(&writer, top);
    report_put_requests(&writer, top);
    json_put_close(out, '}');
    buffer_add_char(out, '\n');
}
