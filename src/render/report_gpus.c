/* The report's sections on GPUs, and their JSON. */
#include <inttypes.h>

#include "render/report_json.h"
#include "render/report_sheet.h"

static struct phrase name_of(const struct store *store, const struct report_gpu *gpu) {
    const struct text labels = store_text(store, TABLE_PROCESS, PROCESS_LABELS, gpu->upid);
    const struct phrase name =
        labels.length ? phrase_name(labels) : phrase_format("GPU %" PRId64, gpu->number);
    if (store_rows(store, TABLE_FILE) < 2)
        return name;
    return phrase_format(
        "%s of %s", name.text,
        phrase_process(store_text(store, TABLE_FILE, FILE_NAME,
                                  store_get_row(store, TABLE_PROCESS, PROCESS_FILE_ID, gpu->upid)))
            .text);
}

static int64_t sum_of(const struct ranking *ranking) {
    int64_t sum = 0;
    for (size_t i = 0; i < ranking->rows.count; i++)
        sum = time_add(sum, ranking->rows.items[i].weight);
    return sum;
}

void sheet_add_gpu_overview(const struct sheet *sheet) {
    const struct report_gpus *gpus = &sheet->report->gpus;
    const size_t shown = MIN(gpus->devices.count, MAX(sheet->top, 8));
    for (const struct report_gpu *gpu = gpus->devices.items; gpu < gpus->devices.items + shown; gpu++) {
        const int64_t whole = time_add(gpu->busy_dur, gpu->idle_dur);
        const int64_t talk = gpu->durs[GPU_COMMUNICATION];
        const struct phrase communication =
            phrase_format(", communicating %s (%s of it beside compute)", phrase_duration(talk).text,
                          phrase_share((double)gpu->overlap_dur, (double)talk).text);
        document_line(sheet->document,
                      "%s was busy for %s of %s (%s): computing %s, copying %s%s. It was idle for %s.",
                      name_of(sheet->store, gpu).text, phrase_duration(gpu->busy_dur).text,
                      phrase_duration(whole).text, phrase_share((double)gpu->busy_dur, (double)whole).text,
                      phrase_duration(gpu->durs[GPU_COMPUTE]).text, phrase_duration(gpu->durs[GPU_COPY]).text,
                      talk ? communication.text : "", phrase_duration(gpu->idle_dur).text);
    }
    if (gpus->devices.count > shown)
        document_line(sheet->document, "%s; see --top.",
                      phrase_counted((int64_t)(gpus->devices.count - shown), "more GPU").text);
}

static void add_idle_causes(const struct sheet *sheet) {
    const struct ranking *causes = &sheet->report->gpus.idle_causes;
    const size_t shown = MIN(causes->rows.count, MAX(half_of_top(sheet), 3));
    if (!shown)
        return;
    document_heading(sheet->document, "GPU idle time, by what the launching thread was in%s",
                     shown_of(shown, causes->rows.count).text);
    document_table(sheet->document, "rrrl", "Share|Idle|Longest|Name");
    for (const struct ranking_row *row = causes->rows.items; row < causes->rows.items + shown; row++) {
        const uint32_t slice = row->example < GPU_IDLE_UNKNOWN ? row->example : NO_ROW;
        document_link(sheet->document, "slice", slice);
        document_cell(sheet->document, phrase_share((double)row->weight, (double)sum_of(causes)));
        document_cell(sheet->document, phrase_duration(row->weight));
        document_cell(sheet->document,
                      slice == NO_ROW ? phrase_format("-") : phrase_format("slice %" PRIu32, slice));
        document_cell(sheet->document, phrase_name(gpu_idle_cause_name(sheet->store, row->example)));
    }
    document_table_end(sheet->document);
}

static void add_operators(const struct sheet *sheet) {
    const struct report_gpus *gpus = &sheet->report->gpus;
    const size_t shown = MIN(gpus->operators.rows.count, MAX(half_of_top(sheet), 3));
    if (!shown)
        return;
    document_heading(sheet->document, "GPU time, by the operator that launched it%s",
                     shown_of(shown, gpus->operators.rows.count).text);
    document_table(sheet->document, "rrrll", "Share|GPU time|Count|Operator|Mostly");
    for (const struct ranking_row *row = gpus->operators.rows.items; row < gpus->operators.rows.items + shown;
         row++) {
        const struct ranking_row *kernel = report_gpus_main_kernel(gpus, row);
        document_link(sheet->document, "slice", kernel->example);
        document_cell(sheet->document, phrase_share((double)row->weight, (double)sum_of(&gpus->operators)));
        document_cell(sheet->document, phrase_duration(row->weight));
        document_cell(sheet->document, phrase_count(row->count));
        document_cell(sheet->document, gpu_is_op(sheet->store, row->example)
                                           ? phrase_format("-")
                                           : phrase_stack(sheet->store, row->example, NO_ROW, 1));
        document_cell(sheet->document,
                      phrase_format("%s %s", phrase_stack(sheet->store, kernel->example, NO_ROW, 1).text,
                                    phrase_share((double)kernel->weight, (double)row->weight).text));
    }
    document_table_end(sheet->document);
}

void sheet_add_gpus(const struct sheet *sheet) {
    add_idle_causes(sheet);
    add_operators(sheet);
}

static void put_device(const struct report_writer *writer, size_t index) {
    const struct report_gpu *gpu = &writer->report->gpus.devices.items[index];
    json_put_int(writer->out, "device", gpu->number);
    json_put_text(writer->out, "name", text_of(name_of(writer->store, gpu).text));
    json_put_int(writer->out, "upid", cell_of_row(gpu->upid));
    json_put_int(writer->out, "busy_dur", gpu->busy_dur);
    json_put_int(writer->out, "idle_dur", gpu->idle_dur);
    json_put_int(writer->out, "compute_dur", gpu->durs[GPU_COMPUTE]);
    json_put_int(writer->out, "copy_dur", gpu->durs[GPU_COPY]);
    json_put_int(writer->out, "communication_dur", gpu->durs[GPU_COMMUNICATION]);
    json_put_int(writer->out, "overlap_dur", gpu->overlap_dur);
}

static void put_idle_cause(const struct report_writer *writer, size_t index) {
    const struct ranking_row *row = &writer->report->gpus.idle_causes.rows.items[index];
    json_put_text(writer->out, "cause", gpu_idle_cause_name(writer->store, row->example));
    json_put_int(writer->out, "dur", row->weight);
    json_put_int(writer->out, "slice_id", row->example < GPU_IDLE_UNKNOWN ? row->example : CELL_NULL);
}

static void put_operator(const struct report_writer *writer, size_t index) {
    const struct ranking_row *row = &writer->report->gpus.operators.rows.items[index];
    const struct ranking_row *kernel = report_gpus_main_kernel(&writer->report->gpus, row);
    json_put_text(writer->out, "name", store_text(writer->store, TABLE_SLICE, SLICE_NAME, row->example));
    json_put_int(writer->out, "dur", row->weight);
    json_put_int(writer->out, "count", row->count);
    json_put_text(writer->out, "main_kernel",
                  store_text(writer->store, TABLE_SLICE, SLICE_NAME, kernel->example));
    json_put_int(writer->out, "main_kernel_dur", kernel->weight);
}

void report_put_gpus(const struct report_writer *writer, size_t top) {
    const struct report_gpus *gpus = &writer->report->gpus;
    put_list(writer, "gpus", gpus->devices.count, put_device);
    put_list(writer, "gpu_idle", MIN(gpus->idle_causes.rows.count, top), put_idle_cause);
    put_list(writer, "gpu_operators", MIN(gpus->operators.rows.count, top), put_operator);
}
