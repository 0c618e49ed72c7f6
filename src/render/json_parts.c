/* Threads, slices and arguments as JSON. */
#include "render/json_parts.h"

#include "analysis/callsites.h"
#include "analysis/interval.h"
#include "analysis/waits.h"
#include "store/args.h"

void json_put_thread(struct buffer *out, const char *name, const struct store *store, uint32_t utid) {
    if (utid == NO_ROW) {
        json_put_null(out, name);
        return;
    }
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, utid);
    json_put_open(out, name, '{');
    json_put_int(out, "utid", utid);
    json_put_int(out, "tid", store_get(store, TABLE_THREAD, THREAD_TID, utid));
    json_put_text(out, "name", store_text(store, TABLE_THREAD, THREAD_NAME, utid));
    json_put_int(out, "pid", store_get(store, TABLE_PROCESS, PROCESS_PID, upid));
    json_put_text(out, "process_name", store_text(store, TABLE_PROCESS, PROCESS_NAME, upid));
    json_put_close(out, '}');
}

void json_put_label(struct buffer *out, const struct store *store, uint32_t label) {
    json_put_text(out, "category", store_text(store, TABLE_LABEL, LABEL_CATEGORY, label));
    json_put_text(out, "name", store_text(store, TABLE_LABEL, LABEL_NAME, label));
}

void json_put_argument(struct buffer *out, const char *name, const struct store *store, uint32_t row) {
    const struct value value =
        row == NO_ROW ? (struct value){VALUE_NULL} : arg_value(store, args_get(store, row));
    if (value.type == VALUE_INT)
        json_put_int(out, name, value.integer);
    else if (value.type == VALUE_REAL)
        json_put_real(out, name, value.real);
    else if (value.type == VALUE_TEXT)
        json_put_text(out, name, value.text);
    else
        json_put_null(out, name);
}

void json_put_slice(struct buffer *out, const char *name, const struct store *store, uint32_t slice) {
    if (slice == NO_ROW) {
        json_put_null(out, name);
        return;
    }
    const struct interval time = slice_interval(store, slice);
    json_put_open(out, name, '{');
    json_put_int(out, "id", slice);
    json_put_label(out, store, store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice));
    json_put_int(out, "ts", time.ts);
    json_put_int(out, "dur", interval_length(time));
    json_put_bool(out, "unfinished", store_get(store, TABLE_SLICE, SLICE_DUR, slice) < 0);
    json_put_open(out, "args", '[');
    const struct rows args = store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
    for (uint32_t row = args.first; row < args.end; row++) {
        json_put_open(out, NULL, '{');
        json_put_text(out, "key", arg_bare_key(store_text(store, TABLE_ARG, ARG_KEY, row)));
        json_put_argument(out, "value", store, row);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
    json_put_close(out, '}');
}

bool json_open_if(struct buffer *out, const char *name, bool present) {
    if (present)
        json_put_open(out, name, '{');
    else
        json_put_null(out, name);
    return present;
}

void json_put_rivals(struct buffer *out, const struct store *store, const struct rivals *rivals) {
    json_put_thread(out, "rival", store, rivals_chief(rivals));
    if (!json_open_if(out, "cpu_went_to", rivals->dur || rivals->idle_dur || rivals->outside_dur))
        return;
    json_put_thread(out, "thread", store, rivals->utid);
    json_put_int(out, "thread_dur", rivals->dur);
    json_put_int(out, "other_threads_dur", rivals->others_dur);
    json_put_int(out, "idle_dur", rivals->idle_dur);
    json_put_int(out, "outside_dur", rivals->outside_dur);
    json_put_close(out, '}');
}

void json_put_frame(struct buffer *out, const char *name, const struct store *store, uint32_t frame) {
    if (!json_open_if(out, name, frame != NO_ROW))
        return;
    const int64_t line = store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, frame);
    json_put_text(out, "function", store_text(store, TABLE_FRAME, FRAME_NAME, frame));
    json_put_text(out, "mapping", frame_binary(store, frame));
    json_put_text(out, "source_file", store_text(store, TABLE_FRAME, FRAME_SOURCE_FILE, frame));
    json_put_int(out, "source_line", line > 0 ? line : CELL_NULL);
    json_put_close(out, '}');
}

void json_put_wait_site(struct buffer *out, const char *name, const struct store *store, uint32_t sample) {
    if (!json_open_if(out, name, sample != NO_ROW))
        return;
    const struct wait_site site = wait_site_of(store, sample);
    json_put_int(out, "sample_id", sample);
    json_put_text(out, "call", site.call);
    json_put_text(out, "object", site.object);
    json_put_frame(out, "caller", store, callsite_frame(store, site.caller));
    json_put_int(out, "owner_tid", site.owner_tid);
    json_put_bool(out, "estimated", site.estimated);
    json_put_close(out, '}');
}
