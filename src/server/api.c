/* What the handlers share. */
#include "server/api.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/parallel.h"

#define SCAN_JOB_ROWS ((uint64_t)64 * CHUNK_ROWS)

const char *request_text(const struct api_request *request, const char *name) {
    for (int i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].name, name) == 0)
            return request->parameters[i].value;
    return NULL;
}

bool request_int(const struct api_request *request, const char *name, int64_t least, int64_t most,
                 int64_t *value, weft_error *err) {
    const char *text = request_text(request, name);
    if (text && decimal_to_int(text_of(text), value) && *value >= least && *value <= most)
        return true;
    error_set(err, WEFT_ERR_ARG, NULL, -1, "`%s` must be a whole number from %" PRId64 " to %" PRId64, name,
              least, most);
    return false;
}

bool request_slice(const struct api_request *request, const char *name, uint32_t *slice, weft_error *err) {
    int64_t id;
    if (!request_int(request, name, 0, (int64_t)store_rows(request->store, TABLE_SLICE) - 1, &id, err))
        return false;
    *slice = (uint32_t)id;
    return true;
}

struct stop request_stop(const struct api_request *request) {
    return (struct stop){.is_wanted = request->abandoned, .context = request->context};
}

struct chunk_scan {
    struct rows rows;
    api_slice_visitor *visit;
    void *context;
    struct stop stop;
};

static void scan_job(void *context, size_t job, unsigned worker) {
    struct chunk_scan *scan = context;
    if (stop_ask(&scan->stop))
        return;
    const uint64_t end = MIN(scan->rows.first + (job + 1) * SCAN_JOB_ROWS, scan->rows.end);
    for (uint64_t first = scan->rows.first + job * SCAN_JOB_ROWS; first < end; first += CHUNK_ROWS)
        scan->visit(scan->context, (uint32_t)first, (uint32_t)MIN(CHUNK_ROWS, end - first), worker);
}

weft_status request_scan_slices(const struct api_request *request, struct rows rows, api_slice_visitor *visit,
                                void *context, weft_error *err) {
    struct chunk_scan scan = {
        .rows = rows, .visit = visit, .context = context, .stop = request_stop(request)};
    parallel_for((rows.end - rows.first + SCAN_JOB_ROWS - 1) / SCAN_JOB_ROWS, scan_job, &scan);
    return stop_fired(&scan.stop) ? stop_error(err) : WEFT_OK;
}

void json_put_exact(struct buffer *out, const char *name, int64_t value) {
    char digits[sizeof "-9223372036854775808"];
    (void)snprintf(digits, sizeof digits, "%" PRId64, value);
    json_put_text(out, name, text_of(digits));
}

void json_put_row(struct buffer *out, const char *name, uint32_t row) {
    if (row != NO_ROW)
        json_put_int(out, name, row);
}
