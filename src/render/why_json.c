/* The answer to why as JSON, in the shape that docs/guides/why.md gives. */
#include "analysis/callsites.h"
#include "analysis/gpu/gpu.h"
#include "render/json_parts.h"
#include "render/why.h"

static void put_place(struct buffer *out, const char *name, struct why_place place) {
    json_put_open(out, name, '{');
    json_put_int(out, "utid", cell_of_row(place.utid));
    json_put_int(out, "track_id", cell_of_row(place.track));
    json_put_int(out, "slice_id", cell_of_row(place.slice));
    json_put_close(out, '}');
}

void why_put_cause(struct buffer *out, const struct store *store, const struct why_cause *cause) {
    const struct why_step *step = &cause->step;
    json_put_text(out, "cause", text_of(why_name_cause(store, cause).text));
    json_put_text(out, "part", text_of(why_part_name(step->part)));
    json_put_text(out, "state", text_of(why_state_name(step->state)));
    json_put_bool(out, "assumed", step->assumed);
    json_put_thread(out, "thread", store, step->place.utid);
    json_put_slice(out, "slice", store, step->place.slice);
    json_put_rivals(out, store, &cause->rivals);
    json_put_wait_site(out, "blocked_in", store, step->sample);
    json_put_frame(out, "function", store, callsite_frame(store, cause->callsite));
}

static void put_causes(struct buffer *out, const struct store *store, const struct why *why) {
    struct buffer sentence = {0};
    json_put_open(out, "causes", '[');
    for (size_t i = 0; i < why->causes.list.count; i++) {
        const struct why_cause *cause = &why->causes.list.items[i];
        sentence.length = 0;
        why_describe_cause(store, why, i, &sentence);
        json_put_open(out, NULL, '{');
        json_put_int(out, "dur", cause->dur);
        json_put_text(out, "description", buffer_text(&sentence));
        why_put_cause(out, store, cause);
        json_put_int(out, "slices", cause->slices);
        json_put_int(out, "wait", cell_of_row(cause->step.wait));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    out->failed |= sentence.failed;
    buffer_free(&sentence);
}

static void put_functions(struct buffer *out, const struct store *store, const struct why *why) {
    json_put_open(out, "functions", '[');
    for (size_t i = 0; i < why->causes.functions.count; i++) {
        const struct why_function *function = &why->causes.functions.items[i];
        json_put_open(out, NULL, '{');
        json_put_int(out, "dur", function->dur);
        json_put_int(out, "samples", function->samples);
        json_put_frame(out, "frame", store, callsite_frame(store, function->callsite));
        json_put_frame(out, "telling_frame", store,
                       callsite_frame(store, callsite_telling(store, function->callsite)));
        json_put_int(out, "cause", function->cause);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static void put_launch(struct buffer *out, const struct store *store, const struct why_launch *launch) {
    if (!json_open_if(out, "launch", launch->call != NO_ROW))
        return;
    json_put_slice(out, "call", store, launch->call);
    json_put_int(out, "queued_dur", launch->queued_dur);
    json_put_int(out, "behind_dur", launch->behind_dur);
    json_put_slice(out, "behind", store, launch->behind);
    json_put_int(out, "idle_dur", launch->idle_dur);
    json_put_slice(out, "idle_in", store,
                   launch->idle_cause < GPU_IDLE_UNKNOWN ? launch->idle_cause : NO_ROW);
    json_put_close(out, '}');
}

static void put_path(struct buffer *out, const struct why *why) {
    json_put_open(out, "path", '[');
    for (size_t i = 0; i < why->steps.count; i++) {
        const struct why_step *step = &why->steps.items[i];
        json_put_open(out, NULL, '{');
        json_put_int(out, "ts", step->ts);
        json_put_int(out, "dur", step->dur);
        json_put_text(out, "part", text_of(why_part_name(step->part)));
        json_put_text(out, "state", text_of(why_state_name(step->state)));
        put_place(out, "place", step->place);
        json_put_int(out, "wait", cell_of_row(step->wait));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_open(out, "waits", '[');
    for (size_t i = 0; i < why->waits.count; i++) {
        const struct why_wait *wait = &why->waits.items[i];
        json_put_open(out, NULL, '{');
        json_put_int(out, "ts", wait->ts);
        json_put_int(out, "dur", wait->dur);
        json_put_text(out, "link", text_of(why_link_name(wait->link)));
        put_place(out, "waiter", wait->waiter);
        put_place(out, "waker", wait->waker);
        json_put_int(out, "sample_id", cell_of_row(wait->sample));
        json_put_int(out, "outer", cell_of_row(wait->outer));
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

void why_render_json(const struct store *store, const struct why *why, struct buffer *out) {
    json_put_open(out, NULL, '{');
    json_put_int(out, "version", 1);
    json_put_slice(out, "slice", store, why->subject.slice);
    json_put_thread(out, "thread", store, why->subject.utid);
    json_put_int(out, "ts", why->ts);
    json_put_int(out, "dur", why->dur);
    json_put_slice(out, "carrier", store,
                   why->origin.slice == why->subject.slice ? NO_ROW : why->origin.slice);
    json_put_open(out, "parts", '{');
    for (int part = 0; part < WHY_PARTS; part++)
        json_put_int(out, why_part_name((enum why_part)part), why->parts[part]);
    json_put_close(out, '}');
    json_put_int(out, "unscheduled_dur", why->unscheduled_dur);
    json_put_text(out, "advice", text_of(why_advice(why)));
    json_put_slice(out, "trigger", store, why->trigger);
    json_put_slice(out, "suspect", store, why->suspect);
    put_launch(out, store, &why->launch);
    put_causes(out, store, why);
    put_functions(out, store, why);
    json_put_open(out, "children", '[');
    for (size_t i = 0; i < why->children.count; i++) {
        const struct why_child *child = &why->children.items[i];
        json_put_open(out, NULL, '{');
        json_put_label(out, store, store_get_row(store, TABLE_SLICE, SLICE_LABEL, child->longest));
        json_put_int(out, "count", child->count);
        json_put_int(out, "dur", child->dur);
        json_put_int(out, "longest_slice_id", child->longest);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    put_path(out, why);
    json_put_close(out, '}');
    buffer_add_char(out, '\n');
}
