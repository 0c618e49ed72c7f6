/* api/why: a slice's critical path, to highlight, and its causes as sentences. */
#include "analysis/render/why.h"
#include "server/api.h"

#define MAX_CAUSES 12
#define MAX_STEPS 20000

static void add_causes(const struct store *store, const struct why *why, struct buffer *out) {
    struct buffer sentence = {0};
    json_open(out, "causes", '[');
    for (size_t i = 0; i < MIN(why->causes.count, MAX_CAUSES); i++) {
        const struct why_cause *cause = &why->causes.items[i];
        const struct why_step *step = &why->steps.items[cause->longest];
        sentence.length = 0;
        why_describe_cause(store, why, i, &sentence);
        json_open(out, NULL, '{');
        json_text(out, "text", buffer_text(&sentence));
        json_text(out, "state", text_of(why_state_name(step->state)));
        json_int(out, "dur", cause->dur);
        json_row(out, "slice", step->place.slice);
        json_close(out, '}');
    }
    json_close(out, ']');
    out->failed |= sentence.failed;
    buffer_free(&sentence);
}

/* On a path too long to send whole, steps shorter than its share of the time are left out. */
static void add_steps(const struct store *store, const struct why *why, struct buffer *out) {
    const int64_t least_dur = why->steps.count > MAX_STEPS ? why->dur / MAX_STEPS + 1 : 0;
    json_open(out, "steps", '[');
    for (size_t i = 0; i < why->steps.count; i++) {
        const struct why_step *step = &why->steps.items[i];
        if (step->dur < least_dur)
            continue;
        json_open(out, NULL, '{');
        json_exact(out, "ts", step->ts);
        json_exact(out, "dur", step->dur);
        json_text(out, "state", text_of(why_state_name(step->state)));
        json_row(out, "utid", step->place.utid);
        json_row(out, "track", step->place.track);
        json_int(out, "depth", store_get(store, TABLE_SLICE, SLICE_DEPTH, step->place.slice));
        json_close(out, '}');
    }
    json_close(out, ']');
}

weft_status api_why(const struct request *request, struct buffer *out, weft_error *err) {
    uint32_t slice;
    if (!request_slice(request, "slice", &slice, err))
        return WEFT_ERR_ARG;
    struct why why = {0};
    const weft_status status = why_explain(request->store, slice, &why, err);
    if (status == WEFT_OK) {
        json_open(out, NULL, '{');
        json_int(out, "dur", why.dur);
        json_int(out, "hasWakers", why.has_wakers);
        add_causes(request->store, &why, out);
        add_steps(request->store, &why, out);
        json_close(out, '}');
    }
    why_free(&why);
    return status;
}
