/* The report's sums of slices: by name, category, argument and thread. Where the trace tells when slices were
 * on a CPU, names and threads are ranked by that, since most other self time is waiting. */
#include <inttypes.h>

#include "render/report_sheet.h"

#define LIST_BYTES 72

/* Some rows of a summary: its first, or those that `cpu` lists. */
struct name_rows {
    const struct name_summary *summary;
    const struct report_cpu_name *cpu;
    size_t shown, count;
};

static const struct summary_row *row_at(const struct name_rows *rows, size_t at) {
    return &rows->summary->rows.items[rows->cpu ? rows->cpu[at].row : at];
}

/* The name, and its category if another of the rows shown has the same name. */
static struct phrase distinct_name(const struct sheet *sheet, const struct name_rows *rows, size_t at) {
    const struct name_patterns *patterns = report_patterns(sheet->report);
    const uint32_t label = row_at(rows, at)->label;
    const struct text category = store_text(sheet->store, TABLE_LABEL, LABEL_CATEGORY, label);
    for (size_t i = 0; i < rows->shown && category.length; i++) {
        if (i != at && name_patterns_key(patterns, sheet->store, row_at(rows, i)->label) ==
                           name_patterns_key(patterns, sheet->store, label))
            return phrase_format("%s [%s]", sheet_label(sheet, label).text, phrase_name(category).text);
    }
    return sheet_label(sheet, label);
}

static void add_grouping_note(const struct sheet *sheet, const struct name_rows *rows) {
    for (size_t i = 0; i < rows->shown; i++) {
        const struct name_pattern *pattern =
            name_patterns_of(report_patterns(sheet->report), row_at(rows, i)->label);
        if (pattern) {
            document_item(
                sheet->document,
                "Names that differ only in an id are grouped: %s stands for %s. --exact-names lists each.",
                sheet_label(sheet, row_at(rows, i)->label).text, phrase_count(pattern->names).text);
            return;
        }
    }
}

/* `whole` is what shares are of, or 0 for none. */
static void add_rows(const struct sheet *sheet, const struct name_rows *rows, int64_t whole) {
    const size_t skipped = rows->cpu ? 0 : whole ? 1 : 2;
    static const char *const first_titles[] = {"Share|On CPU|", "Share|", ""};
    document_table(sheet->document, &"rrrrrrrrrl"[skipped],
                   phrase_format("%sSelf|Total|Count|p50|p90|p99|Max|Name", first_titles[skipped]).text);
    for (size_t i = 0; i < rows->shown; i++) {
        const struct summary_row *row = row_at(rows, i);
        document_link(sheet->document, "slice", row->slowest);
        if (skipped < 2)
            document_cell(
                sheet->document,
                phrase_share((double)(rows->cpu ? rows->cpu[i].dur : row->self_dur), (double)whole));
        if (rows->cpu)
            document_cell(sheet->document, phrase_duration(rows->cpu[i].dur));
        document_cell(sheet->document, phrase_duration(row->self_dur));
        document_cell(sheet->document, phrase_duration(row->total_dur));
        document_cell(sheet->document, phrase_count(row->count));
        const int64_t durs[] = {row->p50_dur, row->p90_dur, row->p99_dur, row->max_dur};
        for (size_t column = 0; column < COUNT_OF(durs); column++)
            document_cell(sheet->document, phrase_duration(durs[column]));
        document_cell(sheet->document, distinct_name(sheet, rows, i));
    }
    document_table_end(sheet->document);
    add_grouping_note(sheet, rows);
}

static int64_t cpu_dur_of(const struct report *report, uint32_t row) {
    for (size_t i = 0; i < report->cpu_names.count; i++) {
        if (report->cpu_names.items[i].row == row)
            return report->cpu_names.items[i].dur;
    }
    return 0;
}

static void add_waiting_names(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    struct phrase list = {""};
    for (uint32_t row = 0; row < report->names.rows.count && strlen(list.text) < LIST_BYTES; row++) {
        const struct summary_row *name = &report->names.rows.items[row];
        if (name->self_dur <= report->self_dur / 100)
            break;
        const int64_t off_dur = name->self_dur - cpu_dur_of(report, row);
        if (off_dur > name->self_dur / 2)
            list = phrase_format("%s%s%s %s", list.text, list.text[0] ? ", " : "",
                                 sheet_label(sheet, name->label).text, phrase_duration(off_dur).text);
    }
    if (list.text[0])
        document_item(sheet->document, "Mostly off the CPU: %s", list.text);
}

static void add_names(const struct sheet *sheet, size_t top) {
    const struct report *report = sheet->report;
    const size_t count = report->cpu_names.count ? report->cpu_names.count : report->names.rows.count;
    const struct name_rows rows = {&report->names, report->cpu_names.items, MIN(count, top), count};
    int64_t whole = rows.cpu ? 0 : MAX(report->self_dur, 1);
    for (size_t i = 0; i < report->cpu_names.count; i++)
        whole = time_add(whole, report->cpu_names.items[i].dur);
    if (!rows.shown)
        return;
    document_heading(sheet->document, "Self time by name%s%s",
                     !rows.cpu               ? ""
                     : report->cpu_estimated ? ", ranked by an estimate of time on a CPU"
                                             : ", ranked by time on a CPU",
                     shown_of(rows.shown, report->names.rows.count).text);
    add_rows(sheet, &rows, whole);
    if (rows.cpu)
        add_waiting_names(sheet);
}

void sheet_add_spans(const struct sheet *sheet) {
    const struct name_summary *spans = &sheet->report->spans;
    struct name_rows rows = {spans, NULL, MIN(spans->rows.count, third_of_top(sheet)), spans->rows.count};
    while (rows.shown && !spans->rows.items[rows.shown - 1].total_dur)
        rows.shown--;
    if (!rows.shown)
        return;
    document_heading(sheet->document, "Spans outside threads%s", shown_of(rows.shown, rows.count).text);
    add_rows(sheet, &rows, 0);
}

static void add_categories(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    struct phrase list = {""};
    for (size_t i = 0; i < report->categories.count && strlen(list.text) < LIST_BYTES; i++) {
        const struct summary_row *row = &report->categories.items[i];
        list =
            phrase_format("%s%s%s %s", list.text, i ? ", " : "",
                          phrase_name(store_text(sheet->store, TABLE_LABEL, LABEL_CATEGORY, row->label)).text,
                          phrase_share((double)row->self_dur, (double)report->self_dur).text);
    }
    if (report->categories.count > 1)
        document_item(sheet->document, "By category: %s", list.text);
}

static void add_split(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const size_t shown = MIN(report->split.rows.count, 2 * sheet->top);
    if (!report->options.split_key)
        return;
    document_heading(
        sheet->document, shown ? "Total time by name and %s%s" : "No slice has the argument %s%s",
        phrase_name(text_of(report->options.split_key)).text, shown_of(shown, report->split.rows.count).text);
    if (!shown)
        return;
    document_table(sheet->document, "rrrrrrll", "Total|Self|Count|p50|Max|Slowest|Name|Value");
    for (size_t i = 0; i < shown; i++) {
        const struct summary_row *row = &report->split.rows.items[i];
        document_link(sheet->document, "slice", row->slowest);
        document_cell(sheet->document, phrase_duration(row->total_dur));
        document_cell(sheet->document, phrase_duration(row->self_dur));
        document_cell(sheet->document, phrase_count(row->count));
        document_cell(sheet->document, phrase_duration(row->p50_dur));
        document_cell(sheet->document, phrase_duration(row->max_dur));
        document_cell(sheet->document, phrase_format("%" PRIu32, row->slowest));
        document_cell(sheet->document, sheet_label(sheet, row->label));
        document_cell(sheet->document,
                      phrase_argument_value(sheet->store, report_split_argument(sheet->store, report, row)));
    }
    document_table_end(sheet->document);
}

static struct phrase heaviest_names(const struct sheet *sheet, const struct report_thread *thread) {
    struct phrase list = {""};
    for (size_t i = 0; i < REPORT_THREAD_NAMES && thread->heaviest[i].self_dur; i++) {
        const struct phrase longer = phrase_format(
            "%s%s%s %s", list.text, i ? ", " : "", sheet_label(sheet, thread->heaviest[i].label).text,
            phrase_share((double)thread->heaviest[i].self_dur, (double)thread->self_dur).text);
        if (i && strlen(longer.text) > 64)
            break;
        list = longer;
    }
    return list;
}

/* The thread that comes after `last`, which may be NULL, by time on a CPU and then by self time. */
static const struct report_thread *next_thread(const struct report *report,
                                               const struct report_thread *last) {
    const struct report_thread *next = NULL;
    FOR_EACH_ITEM (at, &report->threads) {
        const bool is_later =
            !last || at->cpu_dur < last->cpu_dur || (at->cpu_dur == last->cpu_dur && at > last);
        if (is_later && (!next || at->cpu_dur > next->cpu_dur))
            next = at;
    }
    return next;
}

static void add_threads(const struct sheet *sheet) {
    const struct report *report = sheet->report;
    const size_t shown = report->self_dur ? MIN(report->threads.count, half_of_top(sheet)) : 0;
    const bool by_cpu = report->cpu_names.count;
    if (!shown)
        return;
    document_heading(sheet->document, "Self time by %s%s",
                     report->threads.items[0].utid == NO_ROW ? "track" : "thread",
                     shown_of(shown, report->threads.count).text);
    document_table(sheet->document, "rrll",
                   by_cpu ? "On CPU|Self|Where|Mostly in" : "Share|Self|Where|Mostly in");
    const struct report_thread *thread = NULL;
    for (size_t i = 0; i < shown; i++) {
        thread = by_cpu ? next_thread(report, thread) : &report->threads.items[i];
        document_link(sheet->document, thread->utid == NO_ROW ? "track" : "thread",
                      thread->utid == NO_ROW ? thread->track : thread->utid);
        document_cell(sheet->document,
                      by_cpu ? phrase_duration(thread->cpu_dur)
                             : phrase_share((double)thread->self_dur, (double)report->self_dur));
        document_cell(sheet->document, phrase_duration(thread->self_dur));
        document_cell(sheet->document, phrase_place(sheet->store, thread->utid, thread->track, true));
        document_cell(sheet->document, heaviest_names(sheet, thread));
    }
    document_table_end(sheet->document);
}

void sheet_add_names(const struct sheet *sheet, size_t names) {
    add_split(sheet);
    add_names(sheet, names);
    add_categories(sheet);
    if (sheet->report->wrapped && sheet->report->slices)
        document_item(
            sheet->document,
            "The ring wrapped: a slice that outlived its early children has their time as its self time.");
    add_threads(sheet);
}
