/* api/report: the findings of `weft report`, as a document with links. */
#include "render/report.h"
#include "server/api.h"

#define TOP 15

weft_status api_report(const struct api_request *request, struct buffer *out, weft_error *err) {
    struct stop stop = request_stop(request);
    const struct report_options options = {.filter = {.stop = &stop}, .top = TOP};
    struct report report;
    const weft_status status = report_make(request->store, &options, &report, err);
    if (status == WEFT_OK) {
        struct document document = {.style = DOCUMENT_JSON, .out = out};
        json_put_open(out, NULL, '[');
        report_add_headline(&document, request->store, &report, TOP);
        report_add_findings(&document, request->store, &report, TOP, TOP);
        json_put_close(out, ']');
    }
    report_free(&report);
    return stop_fired(&stop) ? stop_error(err) : status;
}
