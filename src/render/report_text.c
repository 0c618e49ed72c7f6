/* The sections of a report, on a document. Each gets a part of `top` rows. */
#include <inttypes.h>
#include <math.h>

#include "render/report.h"
#include "render/report_sheet.h"
#include "render/tail.h"

#define MIN_TOP 2
#define MIN_NAMES_WHEN_FITTING 6
#define MIN_POSITIONS 12
#define CORES_A_LINE 8
#define CLUE_LINE_BYTES 100

static struct phrase how_it_ended(const struct report_ending *ending) {
    if (text_equal(ending->how, TEXT("exited")))
        return ending->exit_code == CELL_NULL
                   ? phrase_format("exited")
                   : phrase_format("exited with status %" PRId64, ending->exit_code);
    if (text_equal(ending->how, TEXT("signal")))
        return phrase_format("was killed by %s", phrase_signal(ending->exit_signal).text);
    if (text_equal(ending->how, TEXT("snapshot")))
        return phrase_format("was still running when this snapshot was taken");
    if (text_equal(ending->how, TEXT("trigger")))
        return phrase_format("was still running when %s took too long and set off this snapshot",
                             phrase_name(ending->trigger).text);
    if (text_equal(ending->how, TEXT("stopped")))
        return ending->pid == CELL_NULL
                   ? phrase_format("stopped its recording")
                   : phrase_format("was running already, and was watched as process %" PRId64, ending->pid);
    return phrase_format("did not end its recording: it crashed, was killed or is still running");
}

static bool ended_in_crash(const struct sheet *sheet, const struct report_ending *ending) {
    for (size_t i = 0; i < sheet->report->crashes.count; i++) {
        const struct report_crash *crash = &sheet->report->crashes.items[i];
        if (crash->ended_run &&
            store_get_row(sheet->store, TABLE_SAMPLE, SAMPLE_FILE_ID, crash->sample) == ending->file)
            return true;
    }
    return false;
}

static void add_endings(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const struct store *store = sheet->store;
    for (size_t i = 0; i < MIN(report->endings.count, sheet->top); i++) {
        const struct report_ending *ending = &report->endings.items[i];
        const struct phrase file = phrase_name(store_text(store, TABLE_FILE, FILE_NAME, ending->file));
        const struct phrase who =
            ending->command.length ? phrase_command(ending->command) : phrase_format("The program");
        const bool several = store_rows(store, TABLE_FILE) > 1;
        if (!ended_in_crash(sheet, ending))
            document_line(sheet->document, "%s%s%s %s.", several ? file.text : "", several ? ": " : "",
                          who.text, how_it_ended(ending).text);
    }
}

static void add_overview(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    int64_t slices = report->slices;
    int64_t threads = 0;
    for (size_t i = 0; i < report->spans.rows.count; i++)
        slices += report->spans.rows.items[i].count;
    for (size_t i = 0; i < report->threads.count; i++)
        threads += report->threads.items[i].utid != NO_ROW;
    const struct phrase on =
        threads ? phrase_format(" on %s", phrase_counted(threads, "thread").text) : (struct phrase){""};
    const struct phrase totals = report->totals_left_out
                                     ? phrase_format(", leaving out %s that the producer added",
                                                     phrase_counted(report->totals_left_out, "total").text)
                                     : (struct phrase){""};
    if (report->crashes.count && sheet->document->style == DOCUMENT_TEXT)
        buffer_add_char(sheet->document->out, '\n');
    sheet_add_profile_overview(sheet);
    if (slices || (!report->profile.samples && !report->waits.dur))
        document_line(sheet->document, "%s %s%s in %s%s.",
                      report->filtered ? "The filter keeps" : "The trace has",
                      slices ? phrase_counted(slices, "slice").text : "no slices", on.text,
                      phrase_duration(interval_length(report->time)).text, totals.text);
}

static struct phrase describe_position(const struct store *store, const struct report_position *position,
                                       int names) {
    if (!position->open)
        return phrase_format("nothing open; last in %s",
                             phrase_stack(store, position->slice, NO_ROW, names).text);
    uint32_t described = position->slice; /* The innermost with arguments says which request it was. */
    int below = 0;
    for (; slice_parent(store, described) != NO_ROW &&
           store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, described) == CELL_NULL;
         below++)
        described = slice_parent(store, described);
    const struct phrase arguments = phrase_arguments(store, described, 3);
    if (!below || !arguments.text[0])
        return phrase_format("%s%s", phrase_stack(store, position->slice, NO_ROW, names).text,
                             arguments.text);
    return phrase_format("%s%s > %s", phrase_stack(store, described, NO_ROW, MAX(names - below, 1)).text,
                         arguments.text,
                         phrase_stack(store, position->slice, described, MAX(names - 1, 2)).text);
}

static void add_positions(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const size_t shown = MIN(report->positions.count,
                             report->ended_badly ? MAX(2 * sheet->top, MIN_POSITIONS) : third_of_top(sheet));
    if (!shown)
        return;
    document_heading(sheet->document, "%s%s",
                     report->ended_badly ? "What each thread was inside at the end" : "Still open at the end",
                     shown_of(shown, report->positions.count).text);
    document_table(sheet->document, "rrll", "For|Slice|Thread|Inside");
    for (size_t i = 0; i < shown; i++) {
        const struct report_position *position = &report->positions.items[i];
        document_link(sheet->document, "slice", position->slice);
        document_cell(sheet->document, phrase_duration(time_between(position->ts, report->time.end_ts)));
        document_cell(sheet->document, phrase_format("%" PRIu32, position->slice));
        document_cell(sheet->document, position->utid == NO_ROW
                                           ? phrase_format("(async)")
                                           : phrase_thread_fully(sheet->store, position->utid));
        document_cell(sheet->document,
                      describe_position(sheet->store, position, report->ended_badly ? 6 : 2));
    }
    document_table_end(sheet->document);
}

static void add_losses(const struct sheet *sheet) {
    const size_t shown = MIN(sheet->report->losses.count, half_of_top(sheet));
    if (shown)
        document_heading(sheet->document, "Lost data%s", shown_of(shown, sheet->report->losses.count).text);
    for (size_t i = 0; i < shown; i++) {
        const uint32_t row = sheet->report->losses.items[i];
        const struct text description = store_text(sheet->store, TABLE_STATS, STATS_DESCRIPTION, row);
        document_item(sheet->document, "%s = %s: %s",
                      phrase_name(store_text(sheet->store, TABLE_STATS, STATS_NAME, row)).text,
                      phrase_count(store_get(sheet->store, TABLE_STATS, STATS_VALUE, row)).text,
                      phrase_text(description).text);
    }
}

static struct phrase describe_inside(const struct store *store, const struct report_outlier *outlier) {
    const uint32_t slice = outlier->inside.longest;
    const struct phrase self = phrase_duration(outlier->inside.self_dur);
    const struct phrase name = phrase_stack(store, slice, NO_ROW, 1);
    const struct phrase usual =
        outlier->inside.usual_count > 0
            ? phrase_format("usually %s", phrase_duration(outlier->inside.usual_self_dur).text)
            : phrase_format("usually not called");
    if (slice == outlier->name.slowest)
        return phrase_format("%s of self time (%s)", self.text, usual.text);
    if (outlier->inside.count == 1)
        return phrase_format("%s in %s%s, slice %" PRIu32 " (%s)", self.text, name.text,
                             phrase_arguments(store, slice, 1).text, slice, usual.text);
    const struct phrase calls = phrase_counted(outlier->inside.count, "call");
    if (outlier->inside.usual_count > 0 && (double)outlier->inside.count >= 2 * outlier->inside.usual_count)
        return phrase_format("%s in %s of %s (%s in %s)", self.text, calls.text, name.text, usual.text,
                             phrase_quantity(ceil(outlier->inside.usual_count * 10) / 10, TEXT("")).text);
    return phrase_format("%s in %s of %s (%s)", self.text, calls.text, name.text, usual.text);
}

static struct phrase describe_off_cpu(const struct report_outlier *outlier) {
    const char *how = "off the CPU";
    if (outlier->runnable_dur != CELL_NULL)
        how = outlier->runnable_dur > outlier->off_cpu_dur / 2 ? "off the CPU, mostly waiting for one"
                                                               : "off the CPU, mostly blocked";
    return phrase_format("%s %s (usually %s)", phrase_duration(outlier->off_cpu_dur).text, how,
                         phrase_duration(outlier->usual_off_cpu_dur).text);
}

static void add_differences(const struct sheet *sheet, const struct report_outlier *outlier) {
    const struct store *store = sheet->store;
    const uint32_t slice = outlier->name.slowest;
    struct phrase clues[3];
    size_t count = 0;
    if (outlier->argument != NO_ROW)
        clues[count++] = phrase_format("%s (usually %s)", phrase_argument(store, outlier->argument).text,
                                       outlier->usual_argument == NO_ROW
                                           ? "absent"
                                           : phrase_argument_value(store, outlier->usual_argument).text);
    /* That a slice without children is slow in its self time says nothing. */
    const bool is_leaf =
        outlier->inside.longest == slice && outlier->inside.self_dur >= outlier->name.max_dur;
    if (outlier->inside.longest != NO_ROW && !is_leaf)
        clues[count++] = describe_inside(store, outlier);
    if (outlier->off_cpu_dur)
        clues[count++] = describe_off_cpu(outlier);
    for (size_t i = 0; i < count; i++) {
        struct phrase line = clues[i];
        while (i + 1 < count && strlen(line.text) + strlen(clues[i + 1].text) < CLUE_LINE_BYTES)
            line = phrase_format("%s; %s", line.text, clues[++i].text);
        document_item(sheet->document, "    %s", line.text);
    }
}

static void add_outliers(const struct sheet *sheet) {
    const struct store *store = sheet->store;
    const size_t shown = MIN(sheet->report->outliers.count, third_of_top(sheet));
    if (shown)
        document_heading(sheet->document, "Outliers, and what sets them apart");
    for (size_t i = 0; i < shown; i++) {
        const struct report_outlier *outlier = &sheet->report->outliers.items[i];
        const struct summary_row *name = &outlier->name;
        document_link(sheet->document, "slice", name->slowest);
        const uint32_t track = store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, name->slowest);
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        document_item(sheet->document, "%s%s %s %s, against a median of %s: slice %" PRIu32 "%s%s",
                      phrase_stack(store, name->slowest, NO_ROW, 1).text,
                      outlier->argument == NO_ROW ? phrase_arguments(store, name->slowest, 1).text : "",
                      store_get(store, TABLE_SLICE, SLICE_DUR, name->slowest) < 0 ? "was open for" : "took",
                      phrase_duration(name->max_dur).text, phrase_duration(name->p50_dur).text, name->slowest,
                      utid == NO_ROW ? "" : " on ", utid == NO_ROW ? "" : phrase_thread(store, utid).text);
        add_differences(sheet, outlier);
    }
}

static struct text tail_name(const struct store *store, const struct report *report, size_t index) {
    return name_patterns_text(&report->patterns, store, report->tails.items[index].label);
}

static void add_tails(const struct sheet *sheet) {
    const size_t shown = MIN(sheet->report->tails.count, third_of_top(sheet));
    if (shown)
        document_heading(sheet->document, "Tails: what makes the slowest 1%% slow");
    for (size_t i = 0; i < shown; i++)
        tail_add_summary(sheet->document, sheet->store, &sheet->report->tails.items[i].tail,
                         tail_name(sheet->store, sheet->report, i));
}

static void add_tasks(const struct sheet *sheet) {
    const size_t shown = MIN(sheet->report->tasks.count, half_of_top(sheet));
    if (!shown)
        return;
    document_heading(sheet->document, "Tasks, by time in the queue%s",
                     shown_of(shown, sheet->report->tasks.count).text);
    document_table(sheet->document, "rrrrrrrrl", "Count|Queue p50|p90|p99|Run p50|p90|p99|Priority|Name");
    for (size_t i = 0; i < shown; i++) {
        const struct report_tasks *tasks = &sheet->report->tasks.items[i];
        const int64_t durs[] = {tasks->queue.p50, tasks->queue.p90, tasks->queue.p99,
                                tasks->run.p50,   tasks->run.p90,   tasks->run.p99};
        const int64_t priority = store_get(sheet->store, TABLE_TASK, TASK_PRIORITY, tasks->first);
        document_cell(sheet->document, phrase_count(tasks->count));
        for (size_t column = 0; column < COUNT_OF(durs); column++)
            document_cell(sheet->document, phrase_duration(durs[column]));
        document_cell(sheet->document, priority == CELL_NULL ? phrase_format("-") : phrase_count(priority));
        document_cell(sheet->document,
                      phrase_name(store_text(sheet->store, TABLE_TASK, TASK_NAME, tasks->first)));
    }
    document_table_end(sheet->document);
}

static void add_cores(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const size_t shown = MIN(report->cores.count, CORES_A_LINE * half_of_top(sheet));
    document_heading(sheet->document, "CPU use%s%s",
                     report->cores_partly_seen ? ", counting the recorded processes alone" : "",
                     shown_of(shown, report->cores.count).text);
    for (size_t first = 0; first < shown; first += CORES_A_LINE) {
        struct phrase line = {""};
        for (size_t i = first; i < MIN(shown, first + CORES_A_LINE); i++)
            line = phrase_format(
                "%s%scpu%" PRId64 " %s", line.text, i > first ? ", " : "",
                store_get(sheet->store, TABLE_CPU, CPU_CPU, report->cores.items[i].id),
                phrase_share((double)report->cores.items[i].dur, (double)interval_length(report->time)).text);
        document_item(sheet->document, "%s", line.text);
    }
}

static void add_cpu_thread(const struct sheet *sheet, const struct report_cpu_use *use) {
    const bool is_outside = sheet->report->of_command.count && !use->of_command;
    document_link(sheet->document, "thread", use->id);
    document_cell(sheet->document,
                  phrase_share((double)use->dur, (double)interval_length(sheet->report->time)));
    document_cell(sheet->document, phrase_duration(use->dur));
    document_cell(sheet->document, phrase_format("%s%s", phrase_thread_fully(sheet->store, use->id).text,
                                                 is_outside ? ", outside the command" : ""));
}

/* The command's threads come first, but the busiest of the others is always shown. */
static void add_cpu_threads(const struct sheet *sheet, size_t top) {
    const struct report *report = sheet->report;
    const struct report_cpu_use *uses = report->cpu_threads.items;
    document_table(sheet->document, "rrl", "Of a core|CPU time|Thread");
    for (size_t i = 0; i < report->cpu_threads.count; i++) {
        if (i < top || (uses[i - 1].of_command && !uses[i].of_command))
            add_cpu_thread(sheet, &uses[i]);
    }
    document_table_end(sheet->document);
}

static void add_cpu_use(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    /* A trace with nothing else has the room for more. A profile has said who ran. */
    const size_t top = report->self_dur || report->profile.samples || report->build.steps.count
                           ? third_of_top(sheet)
                           : sheet->top;
    if (report->cpu_threads.count && !(report->profile.samples && report->cores_partly_seen)) {
        add_cores(sheet);
        add_cpu_threads(sheet, top);
    }
    if (!report->cpu_waits.count ||
        (report->profile.samples && report->runnable_dur < report->profile.weight / 10))
        return;
    document_heading(sheet->document, "Worst waits for a CPU");
    for (size_t i = 0; i < MIN(report->cpu_waits.count, report->profile.samples ? (top + 3) / 4 : top); i++) {
        const struct report_cpu_wait *wait = &report->cpu_waits.items[i];
        document_link_time(sheet->document, wait->ts, wait->dur);
        document_link(sheet->document, "thread", wait->utid);
        const struct phrase in =
            wait->slice == NO_ROW
                ? (struct phrase){""}
                : phrase_format(" in %s (slice %" PRIu32 ")",
                                phrase_stack(sheet->store, wait->slice, NO_ROW, 1).text, wait->slice);
        document_item(sheet->document, "%s at %s: %s%s%s", phrase_duration(wait->dur).text,
                      phrase_moment(sheet->store, wait->ts).text,
                      phrase_thread_fully(sheet->store, wait->utid).text, in.text,
                      phrase_rivals(sheet->store, &wait->rivals, wait->dur, 1).text);
    }
}

static struct phrase counter_owner(const struct store *store, uint32_t track) {
    const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
    const uint32_t upid = store_get_row(store, TABLE_TRACK, TRACK_UPID, track);
    const struct text process = store_text(store, TABLE_PROCESS, PROCESS_NAME, upid);
    if (utid != NO_ROW)
        return phrase_format(" of %s", phrase_thread(store, utid).text);
    return process.length ? phrase_format(" of %s", phrase_process(process).text) : (struct phrase){""};
}

static void add_growths(const struct sheet *sheet) {
    const struct store *store = sheet->store;
    const size_t shown = MIN(sheet->report->growths.count, third_of_top(sheet));
    if (shown)
        document_heading(sheet->document, "Counters that only grow%s",
                         shown_of(shown, sheet->report->growths.count).text);
    for (size_t i = 0; i < shown; i++) {
        const struct report_growth *growth = &sheet->report->growths.items[i];
        document_link(sheet->document, "track", growth->track);
        const struct text unit = store_text(store, TABLE_TRACK, TRACK_UNIT, growth->track);
        document_item(sheet->document, "%s%s: from %s to %s in %s, over %s",
                      phrase_name(store_text(store, TABLE_TRACK, TRACK_NAME, growth->track)).text,
                      counter_owner(store, growth->track).text, phrase_quantity(growth->first, unit).text,
                      phrase_quantity(growth->last, unit).text, phrase_duration(growth->dur).text,
                      phrase_counted(growth->samples, "sample").text);
    }
}

void report_add_headline(struct document *document, const struct store *store, const struct report *report,
                         size_t top) {
    const struct sheet sheet = {document, store, report, top};
    add_endings(&sheet);
    sheet_add_crashes(&sheet);
    add_overview(&sheet);
    sheet_add_gpu_overview(&sheet);
    sheet_add_user_delays(&sheet);
    sheet_add_stacks(&sheet);
    if (report->ended_badly)
        add_positions(&sheet);
    add_losses(&sheet);
}

void report_add_findings(struct document *document, const struct store *store, const struct report *report,
                         size_t names, size_t top) {
    const struct sheet sheet = {document, store, report, top};
    if (report->build.by_build_tool)
        sheet_add_build(&sheet, names);
    if (report->build.of_slices_alone && !report->options.split_key)
        return;
    sheet_add_requests(&sheet);
    sheet_add_gpus(&sheet);
    sheet_add_heap(&sheet);
    sheet_add_calls(&sheet);
    sheet_add_profile(&sheet, report->build.by_build_tool && report->build.steps.count ? MAX(top, 4) : names);
    if (!report->build.by_build_tool)
        sheet_add_build(&sheet, names);
    sheet_add_names(&sheet, report->profile.samples ? top : names);
    add_tails(&sheet);
    add_outliers(&sheet);
    add_tasks(&sheet);
    sheet_add_spans(&sheet);
    add_cpu_use(&sheet);
    add_growths(&sheet);
    if (!report->ended_badly)
        add_positions(&sheet);
}

static void add_next_step(struct document *document, const struct store *store, const struct report *report,
                          const char *trace) {
    const struct phrase path = phrase_for_shell(text_of(trace));
    if (report->build.of_slices_alone)
        return;
    if (report->user_delays.count) {
        document_heading(document, "Next: weft why %s %" PRIu32, path.text,
                         report->user_delays.items[0].why.subject.slice);
        return;
    }
    if (report->tails.count) {
        document_heading(document, "Next: weft why %s --tail %s", path.text,
                         phrase_for_shell(tail_name(store, report, 0)).text);
        return;
    }
    if (!report->outliers.count) {
        if (report->profile.samples || report->waits.dur)
            document_heading(document,
                             "Next: weft view %s, or add -o report.html to `weft report` for flame graphs",
                             path.text);
        return;
    }
    const uint32_t slice = report->outliers.items[0].name.slowest;
    const struct rows args = store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
    const struct text key = arg_bare_key(store_text(store, TABLE_ARG, ARG_KEY, args.first));
    const bool splits =
        !report->options.split_key && args.first < args.end && args_get(store, args.first).type == ARG_STRING;
    document_heading(document, "Next: weft why %s %" PRIu32 "%s%s", path.text, slice,
                     splits ? ", or split this report with --by " : "",
                     splits ? phrase_for_shell(key).text : "");
}

static size_t lines_in(struct text text) {
    size_t lines = 0;
    for (size_t i = 0; i < text.length; i++)
        lines += text.data[i] == '\n';
    return lines;
}

void report_render_text(const struct store *store, const struct report *report, size_t top, bool fit,
                        const char *trace, struct buffer *out) {
    struct document document = {.style = DOCUMENT_TEXT, .out = out};
    do {
        out->length = 0;
        report_add_headline(&document, store, report, top);
        report_add_findings(&document, store, report, fit ? MAX(top, MIN_NAMES_WHEN_FITTING) : top, top);
        if (trace)
            add_next_step(&document, store, report, trace);
    } while (fit && top-- > MIN_TOP && lines_in(buffer_text(out)) > REPORT_SCREEN_LINES);
}
