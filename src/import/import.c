/* Tells a trace's format from its first bytes, and runs that importer. */
#include "import/import.h"

#include "import/ftrace/ftrace.h"
#include "import/fxt/fxt.h"
#include "import/json/json.h"
#include "import/native/native.h"
#include "import/ninja/ninja.h"
#include "import/perf/perf.h"
#include "import/perfetto/perfetto.h"
#include "import/profiles/profiles.h"
#include "import/spans/spans.h"
#include "import/tracedat/tracedat.h"
#include "import/unread_kinds.h"

/* Formats with a signature come first, and those that are only recognised by their look last. */
static const struct importer importers[] = {
    {"weft", recording_detect, recording_read, NULL},
    {"weft-ring", ring_detect, ring_read, NULL},
    {"fxt", fxt_detect, fxt_read, NULL},
    {"trace.dat", tracedat_detect, tracedat_read, NULL},
    {"perf", perf_data_detect, perf_data_read, NULL},
    {"ninja", ninja_detect, ninja_read, NULL},
    {"otlp", otlp_protobuf_detect, otlp_protobuf_read, NULL},
    {"otlp", otlp_json_detect, span_json_read, NULL},
    {"jaeger", jaeger_detect, span_json_read, NULL},
    {"cpuprofile", cpuprofile_detect, cpuprofile_read, NULL},
    {"speedscope", speedscope_detect, speedscope_read, NULL},
    {"pprof", pprof_detect, pprof_read, NULL},
    {"perfetto", perfetto_detect, perfetto_read, NULL},
    {"json", json_detect, json_read, json_confirm},
    {"perf-script", perf_script_detect, perf_script_read, NULL},
    {"ftrace", ftrace_detect, ftrace_read, ftrace_confirm},
    {"json", json_detect_within, json_read, json_confirm},
    {"folded", folded_detect, folded_read, folded_confirm},
};

static const struct importer *importer_for(struct text head) {
    head.length = MIN(head.length, IMPORT_HEAD_BYTES);
    for (size_t i = 0; i < COUNT_OF(importers); i++)
        if (importers[i].detect(head))
            return &importers[i];
    return NULL;
}

bool import_is_surely_trace(struct input *input) {
    const struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    const struct importer *importer = head.length ? importer_for(head) : NULL;
    if (!importer || !importer->confirm ||
        importer->confirm((struct text){head.data, MIN(head.length, IMPORT_HEAD_BYTES)}))
        return importer != NULL;
    const struct text more = input_peek(input, IMPORT_CONFIRM_BYTES);
    return importer->confirm((struct text){more.data, MIN(more.length, IMPORT_CONFIRM_BYTES)});
}

static weft_status refuse(struct input *input, struct text head, weft_error *err) {
    if (input_status(input, NULL) != WEFT_OK)
        return input_status(input, err);
    if (head.length == 0)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), 0, "the file is empty");
    struct buffer start = {0};
    buffer_add_printable(&start, (struct text){head.data, MIN(head.length, 24)});
    error_set(err, WEFT_ERR_FORMAT, input_name(input), input_offset(input),
              "not a trace in a format that Weft reads; it begins \"%s\"", buffer_string(&start));
    buffer_free(&start);
    return WEFT_ERR_FORMAT;
}

weft_status import_judge_input(struct input *input, struct model *model, weft_status read, weft_error *err) {
    weft_error broken;
    const weft_status status = input_status(input, &broken);
    if (status == WEFT_OK)
        return read;
    if (read != WEFT_OK || status == WEFT_ERR_NOMEM || status == WEFT_ERR_LIMIT)
        return input_status(input, err);
    model_warn(model, STAT_input_damaged, broken.offset, "%s", broken.cause);
    return WEFT_OK;
}

weft_status import_trace(struct input *input, struct model *model, int64_t offset_ns, weft_error *err) {
    if (unread_kind_refuse(input, err) != WEFT_OK)
        return WEFT_ERR_FORMAT;
    const struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    const struct importer *importer = head.length ? importer_for(head) : NULL;
    if (!importer)
        return refuse(input, head, err);
    model_begin_file(model, input_name(input), importer->name, offset_ns);
    weft_status status = WEFT_OK;
    if (model_ok(model))
        status = import_judge_input(input, model, importer->read(input, model, err), err);
    if (model_ok(model) && (status == WEFT_OK || status == WEFT_ERR_FORMAT || status == WEFT_ERR_IO))
        model_end_file(model);
    if (!model_ok(model))
        status = model_status(model, err);
    if (status != WEFT_OK)
        error_locate(err, input_name(input), input_offset(input));
    return status;
}
