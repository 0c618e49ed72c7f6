/* The questions that the page asks of a trace, apart from HTTP. docs/guides/viewer.md lists them.
 *
 * Times travel as decimal strings, since JavaScript's numbers lose digits beyond 2^53. */
#ifndef SERVER_API_H
#define SERVER_API_H

#include "base/json.h"
#include "base/stop.h"
#include "store/store.h"

#define API_MAX_PARAMETERS 16

struct api_request {
    struct store *store;
    struct {
        const char *name, *value;
    } parameters[API_MAX_PARAMETERS];
    int parameter_count;
    struct text body; /* A NUL follows it. */
    /* Whether nobody waits for the answer any more. Any thread may ask. */
    bool (*abandoned)(void *context);
    void *context;
};

/* Adds the answer to `out`, which is not to be shown after a failure. */
typedef weft_status api_handler(const struct api_request *request, struct buffer *out, weft_error *err);

api_handler api_trace, api_items, api_search, api_peers, api_names, api_stacks, api_profile, api_report,
    api_why, api_tail, api_sql, api_csv, api_tables;

/* ---- For handlers ---- */

/* NULL if the parameter is absent. */
const char *request_text(const struct api_request *request, const char *name);
/* These return false, with err filled as WEFT_ERR_ARG, unless the parameter is there and in range. */
bool request_int(const struct api_request *request, const char *name, int64_t least, int64_t most,
                 int64_t *value, weft_error *err);
bool request_slice(const struct api_request *request, const char *name, uint32_t *slice, weft_error *err);

/* For work that is to end once the request is abandoned. */
struct stop request_stop(const struct api_request *request);

/* Calls `visit` for these slices, at most CHUNK_ROWS at a time, on all cores. Fails if the request is
 * abandoned. */
typedef void api_slice_visitor(void *context, uint32_t first, uint32_t count, unsigned worker);
weft_status request_scan_slices(const struct api_request *request, struct rows rows, api_slice_visitor *visit,
                                void *context, weft_error *err);

/* An integer as a JSON string. */
void json_put_exact(struct buffer *out, const char *name, int64_t value);
/* Adds nothing for NO_ROW. */
void json_put_row(struct buffer *out, const char *name, uint32_t row);

#endif
