/* api/tail: the answer of `weft why --tail` for a slice's name.
 *
 * api/why: the critical path of a `slice`, or of the thread `utid` from `begin` to `end`, to highlight, and
 * the answer of `weft why` as a document. `causes` has the largest few as the first release gave them. */
#include "render/tail.h"
#include "render/why.h"
#include "server/api.h"

#define MAX_CAUSES 6
#define MAX_STEPS 20000
#define TAIL_PERCENTILE 99

static void add_causes(const struct store *store, const struct why *why, struct buffer *out) {
    struct buffer sentence = {0};
    json_put_open(out, "causes", '[');
    for (size_t i = 0; i < MIN(why->causes.list.count, MAX_CAUSES); i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        const struct why_step *step = &cause->step;
        sentence.length = 0;
        why_describe_cause(store, why, i, &sentence);
        json_put_open(out, NULL, '{');
        json_put_text(out, "text", buffer_text(&sentence));
        json_put_text(out, "state", text_of(why_state_name(step->state)));
        json_put_int(out, "dur", cause->dur);
        json_put_row(out, "slice", step->place.slice);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    out->failed |= sentence.failed;
    buffer_free(&sentence);
}

/* On a path too long to send whole, steps shorter than its share of the time are left out. */
static void add_steps(const struct store *store, const struct why *why, struct buffer *out) {
    const int64_t least_dur = why->steps.count > MAX_STEPS ? why->dur / MAX_STEPS + 1 : 0;
    json_put_open(out, "steps", '[');
    for (size_t i = 0; i < why->steps.count; i++) {
        const struct why_step *step = &why->steps.items[i];
        if (step->dur < least_dur)
            continue;
        json_put_open(out, NULL, '{');
        json_put_exact(out, "ts", step->ts);
        json_put_exact(out, "dur", step->dur);
        json_put_text(out, "state", text_of(why_state_name(step->state)));
        json_put_row(out, "utid", step->place.utid);
        json_put_row(out, "track", step->place.track);
        json_put_row(out, "depth", store_get_row(store, TABLE_SLICE, SLICE_DEPTH, step->place.slice));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static weft_status explain(const struct api_request *request, struct why *why, weft_error *err) {
    struct stop stop = request_stop(request);
    uint32_t slice;
    int64_t utid;
    struct interval time;
    if (!request_text(request, "utid"))
        return request_slice(request, "slice", &slice, err)
                   ? why_explain(request->store, slice, &stop, why, err)
                   : WEFT_ERR_ARG;
    if (!request_int(request, "utid", 0, (int64_t)store_rows(request->store, TABLE_THREAD) - 1, &utid, err) ||
        !request_int(request, "begin", INT64_MIN + 1, INT64_MAX, &time.ts, err) ||
        !request_int(request, "end", time.ts, INT64_MAX, &time.end_ts, err))
        return WEFT_ERR_ARG;
    return why_explain_stretch(request->store, (uint32_t)utid, time, &stop, why, err);
}

weft_status api_why(const struct api_request *request, struct buffer *out, weft_error *err) {
    struct why why = {0};
    const weft_status status = explain(request, &why, err);
    if (status == WEFT_OK) {
        json_put_open(out, NULL, '{');
        json_put_int(out, "dur", why.dur);
        json_put_bool(out, "hasWakers", why.has_wakers);
        add_causes(request->store, &why, out);
        json_put_open(out, "document", '[');
        why_add_answer(&(struct document){.style = DOCUMENT_JSON, .out = out}, request->store, &why, 0);
        json_put_close(out, ']');
        add_steps(request->store, &why, out);
        json_put_close(out, '}');
    }
    why_free(&why);
    return status;
}

weft_status api_tail(const struct api_request *request, struct buffer *out, weft_error *err) {
    uint32_t slice;
    if (!request_slice(request, "slice", &slice, err))
        return WEFT_ERR_ARG;
    const struct text name = store_text(request->store, TABLE_SLICE, SLICE_NAME, slice);
    struct stop stop = request_stop(request);
    struct why_tail tail;
    const weft_status status =
        why_explain_tail(request->store, &(struct slice_filter){.stop = &stop}, name,
                         (struct tail_threshold){.percentile = TAIL_PERCENTILE}, &tail, err);
    if (status == WEFT_OK) {
        json_put_open(out, NULL, '[');
        tail_add_answer(&(struct document){.style = DOCUMENT_JSON, .out = out}, request->store, &tail, name,
                        0);
        json_put_close(out, ']');
    }
    why_tail_free(&tail);
    return status;
}
