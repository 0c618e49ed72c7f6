/* The report's sections on requests, and their JSON. */
#include <inttypes.h>

#include "render/report_json.h"
#include "render/report_sheet.h"

static struct phrase span_name(const struct store *store, uint32_t label) {
    return phrase_format("%s of %s", phrase_name(store_text(store, TABLE_LABEL, LABEL_NAME, label)).text,
                         phrase_name(store_text(store, TABLE_LABEL, LABEL_CATEGORY, label)).text);
}

static uint32_t label_of_cause(const struct store *store, const struct why_cause *cause) {
    return store_get_row(store, TABLE_SLICE, SLICE_LABEL, cause->step.place.slice);
}

static void add_kinds(const struct sheet *sheet) {
    const struct report_requests *requests = &sheet->report->requests;
    const size_t shown = MIN(requests->kinds.count, half_of_top(sheet));
    document_heading(sheet->document, "%s, by their first span%s",
                     phrase_counted(requests->count, "request").text,
                     shown_of(shown, requests->kinds.count).text);
    document_table(sheet->document, "rrrrrl", "Count|p50|p99|Max|Slowest|Name");
    for (size_t i = 0; i < shown; i++) {
        const struct request_kind *kind = &requests->kinds.items[i];
        document_link(sheet->document, "slice", kind->slowest);
        document_cell(sheet->document, phrase_count(kind->count));
        document_cell(sheet->document, phrase_duration(kind->p50_dur));
        document_cell(sheet->document, phrase_duration(kind->p99_dur));
        document_cell(sheet->document,
                      phrase_duration(interval_length(slice_interval(sheet->store, kind->slowest))));
        document_cell(sheet->document, phrase_format("%" PRIu32, kind->slowest));
        document_cell(sheet->document, span_name(sheet->store, kind->label));
    }
    document_table_end(sheet->document);
}

static void add_path(const struct sheet *sheet, const struct request_kind *kind) {
    const struct tail_side *paths = &kind->paths;
    const size_t shown = MIN(paths->causes.list.count, half_of_top(sheet));
    document_heading(sheet->document, "The critical path of %s, on average over %s%s",
                     span_name(sheet->store, kind->label).text,
                     phrase_counted((int64_t)paths->slices.count, "request").text,
                     shown_of(shown, paths->causes.list.count).text);
    document_table(sheet->document, "rrl", "Share|Time|Span");
    for (size_t i = 0; i < shown; i++) {
        const struct why_cause *cause = &paths->causes.list.items[i];
        document_link(sheet->document, "slice", cause->step.place.slice);
        document_cell(sheet->document, phrase_share((double)cause->dur, (double)paths->dur));
        document_cell(sheet->document, phrase_duration(tail_side_mean(paths, cause->dur)));
        document_cell(sheet->document, span_name(sheet->store, label_of_cause(sheet->store, cause)));
    }
    document_table_end(sheet->document);
}

void sheet_add_requests(const struct sheet *sheet) {
    const struct report_requests *requests = &sheet->report->requests;
    if (!requests->kinds.count)
        return;
    add_kinds(sheet);
    for (size_t i = 0; i < requests->kinds.count; i++)
        if (requests->kinds.items[i].paths.causes.list.count > 1)
            add_path(sheet, &requests->kinds.items[i]);
    document_item(sheet->document,
                  "In what follows, a span's self time includes its waits for other services and threads.");
}

static void put_name(const struct report_writer *writer, uint32_t label) {
    json_put_text(writer->out, "service", store_text(writer->store, TABLE_LABEL, LABEL_CATEGORY, label));
    json_put_text(writer->out, "name", store_text(writer->store, TABLE_LABEL, LABEL_NAME, label));
}

static void put_kind(const struct report_writer *writer, size_t index) {
    const struct request_kind *kind = &writer->report->requests.kinds.items[index];
    put_name(writer, kind->label);
    json_put_int(writer->out, "count", kind->count);
    json_put_int(writer->out, "total_dur", kind->total_dur);
    json_put_int(writer->out, "p50_dur", kind->p50_dur);
    json_put_int(writer->out, "p99_dur", kind->p99_dur);
    json_put_int(writer->out, "slowest_slice_id", kind->slowest);
    json_put_open(writer->out, "path", '[');
    for (size_t i = 0; i < kind->paths.causes.list.count; i++) {
        const struct why_cause *cause = &kind->paths.causes.list.items[i];
        json_put_open(writer->out, NULL, '{');
        put_name(writer, label_of_cause(writer->store, cause));
        json_put_int(writer->out, "mean_dur", tail_side_mean(&kind->paths, cause->dur));
        json_put_close(writer->out, '}');
    }
    json_put_close(writer->out, ']');
}

void report_put_requests(const struct report_writer *writer, size_t top) {
    put_list(writer, "requests", MIN(writer->report->requests.kinds.count, top), put_kind);
}
