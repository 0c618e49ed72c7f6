/* The report's sections on a build, and their JSON. */
#include <inttypes.h>

#include "render/report_json.h"
#include "render/report_sheet.h"

#define STEP_NAME_BYTES 90

/* A step's name is its whole point, so it gets more room than others, and keeps its end. */
static struct phrase name_of(const struct build_step *step) {
    const size_t head = STEP_NAME_BYTES / 3;
    if (step->upid != NO_ROW && memchr(step->name.data ? step->name.data : "", ' ', step->name.length))
        return phrase_command(step->name);
    return phrase_cut(step->name, head, STEP_NAME_BYTES - head);
}

static void add_step(const struct sheet *sheet, const struct build_step *step, const char *note) {
    document_link(sheet->document, "slice", step->slice);
    document_link_time(sheet->document, step->time.ts, interval_length(step->time));
    document_cell(sheet->document, phrase_duration(interval_length(step->time)));
    const struct report_build *build = &sheet->report->build;
    document_cell(sheet->document, build->by_build_tool
                                       ? phrase_duration(time_between(build->time.ts, step->time.ts))
                                       : phrase_moment(sheet->store, step->time.ts));
    document_cell(sheet->document, phrase_format("%s%s", name_of(step).text, note));
}

static void add_slowest(const struct sheet *sheet, size_t top) {
    const struct report_build *build = &sheet->report->build;
    const size_t shown = MIN(build->steps.count, top);
    const struct phrase which = phrase_format(
        " of %s; the log has %" PRIu32 ", and --process picks another",
        phrase_name(store_text(sheet->store, TABLE_PROCESS, PROCESS_NAME, build->upid)).text, build->builds);
    document_heading(sheet->document, "%s%s%s",
                     build->by_build_tool ? "Slowest build steps" : "Longest child processes",
                     shown_of(shown, build->steps.count).text, build->builds > 1 ? which.text : "");
    document_table(sheet->document, "rrl", build->by_build_tool ? "Time|From|Step" : "Time|From|Command");
    for (size_t i = 0; i < shown; i++)
        add_step(sheet, &build->steps.items[i], "");
    document_table_end(sheet->document);
}

static void add_parallelism(const struct sheet *sheet) {
    const struct report_build *build = &sheet->report->build;
    const int64_t length = interval_length(build->time);
    if (!length)
        return;
    struct phrase periods = {""};
    for (int i = 0; i < BUILD_PERIODS; i++)
        periods = phrase_format("%s %.1f", periods.text, build->parallelism[i]);
    document_heading(
        sheet->document, "Parallelism: %.1f steps at once on average over %s, and at most %" PRId64,
        (double)build->steps_dur / (double)length, phrase_duration(length).text, build->most_at_once);
    document_item(sheet->document, "In each tenth of that time:%s", periods.text);
    if (build->most_at_once > 1)
        document_item(sheet->document, "At most one step ran for %s (%s).",
                      phrase_duration(build->serial_dur).text,
                      phrase_share((double)build->serial_dur, (double)length).text);
}

/* Whether fewer than `top` steps of the chain are longer than this one. */
static bool is_among_longest(const struct report_build *build, size_t index, size_t top) {
    const int64_t dur = interval_length(build->chain.items[index].time);
    size_t longer = 0;
    for (size_t i = 0; i < build->chain.count && longer < top; i++) {
        const int64_t other = interval_length(build->chain.items[i].time);
        longer += other > dur || (other == dur && i < index);
    }
    return longer < top;
}

static void add_chain(const struct sheet *sheet, size_t top) {
    const struct report_build *build = &sheet->report->build;
    int64_t dur = 0;
    for (size_t i = 0; i < build->chain.count; i++)
        dur = time_add(dur, interval_length(build->chain.items[i].time));
    document_heading(sheet->document, "The chain that set the length, %s: %s in %s%s",
                     build->chain_inferred ? "inferred from the times" : "as Bazel recorded it",
                     phrase_duration(dur).text, phrase_counted((int64_t)build->chain.count, "step").text,
                     build->chain.count > top ? ", of which the longest" : "");
    document_table(sheet->document, "rrl", "Time|From|Step");
    for (size_t i = 0; i < build->chain.count; i++) {
        if (is_among_longest(build, i, top))
            add_step(sheet, &build->chain.items[i],
                     build->chain.items[i].waited_for_slot ? " (began when a job slot came free)" : "");
    }
    document_table_end(sheet->document);
}

void sheet_add_build(const struct sheet *sheet, size_t steps) {
    const struct report_build *build = &sheet->report->build;
    if (!build->steps.count)
        return;
    add_slowest(sheet, build->of_slices_alone ? steps : MAX(half_of_top(sheet), 3));
    if (!build->by_build_tool)
        return;
    add_parallelism(sheet);
    if (build->most_at_once > 1)
        add_chain(sheet, build->of_slices_alone ? steps : MAX(half_of_top(sheet), 3));
}

static void put_step(const struct report_writer *writer, const struct build_step *step) {
    json_put_text(writer->out, "name", step->name);
    json_put_int(writer->out, "ts", step->time.ts);
    json_put_int(writer->out, "dur", interval_length(step->time));
    json_put_int(writer->out, "slice_id", cell_of_row(step->slice));
    json_put_int(writer->out, "upid", cell_of_row(step->upid));
}

static void put_slowest(const struct report_writer *writer, size_t index) {
    put_step(writer, &writer->report->build.steps.items[index]);
}

static void put_link(const struct report_writer *writer, size_t index) {
    put_step(writer, &writer->report->build.chain.items[index]);
    json_put_bool(writer->out, "waited_for_slot", writer->report->build.chain.items[index].waited_for_slot);
}

void report_put_build(const struct report_writer *writer, size_t top) {
    const struct report_build *build = &writer->report->build;
    if (!json_open_if(writer->out, "build", build->steps.count))
        return;
    json_put_int(writer->out, "ts", build->time.ts);
    json_put_int(writer->out, "dur", interval_length(build->time));
    json_put_int(writer->out, "step_count", (int64_t)build->steps.count);
    json_put_int(writer->out, "steps_dur", build->steps_dur);
    json_put_int(writer->out, "serial_dur", build->serial_dur);
    json_put_int(writer->out, "most_at_once", build->most_at_once);
    json_put_open(writer->out, "parallelism", '[');
    for (int i = 0; i < BUILD_PERIODS; i++)
        json_put_real(writer->out, NULL, build->parallelism[i]);
    json_put_close(writer->out, ']');
    put_list(writer, "steps", MIN(build->steps.count, top), put_slowest);
    json_put_bool(writer->out, "chain_inferred", build->chain_inferred);
    put_list(writer, "chain", build->chain.count, put_link);
    json_put_close(writer->out, '}');
}
