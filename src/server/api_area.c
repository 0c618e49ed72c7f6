/* api/names and api/stacks: the slices of some tracks between two times, summed up. The body lists the
 * tracks, with commas between.
 *
 * A summary uses all cores. So those of a kind take turns, and one whose
 * client left while it waited is not begun. */
#include "analysis/summary.h"
#include "base/decimal.h"
#include "server/api.h"

#define MAX_NAMES 2000
#define MAX_STACKS 20000

typedef weft_status summary_writer(const struct store *store, const struct slice_filter *filter,
                                   struct buffer *out, weft_error *err);

static void add_label(const struct store *store, const struct summary_row *row, struct buffer *out) {
    const struct text name = store_text(store, TABLE_LABEL, LABEL_NAME, row->label);
    json_put_text(out, "name", name.data ? name : TEXT(""));
    json_put_int(out, "count", row->count);
    json_put_int(out, "self", row->self_dur);
    json_put_row(out, "slowest", row->slowest);
}

static void add_names(const struct store *store, const struct name_summary *names, struct buffer *out) {
    json_put_int(out, "nameCount", (int64_t)names->rows.count);
    json_put_open(out, "names", '[');
    for (size_t i = 0; i < MIN(names->rows.count, MAX_NAMES); i++) {
        const struct summary_row *row = &names->rows.items[i];
        json_put_open(out, NULL, '{');
        add_label(store, row, out);
        json_put_text(out, "category", store_text(store, TABLE_LABEL, LABEL_CATEGORY, row->label));
        json_put_int(out, "total", row->total_dur);
        json_put_int(out, "median", row->p50_dur);
        json_put_int(out, "p99", row->p99_dur);
        json_put_int(out, "max", row->max_dur);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

/* The least power of two that at most MAX_STACKS stacks are as wide as, or 0 if there are no more than that.
 */
static uint64_t least_width(const struct stack_summary *stacks) {
    size_t by_bits[65] = {0}, left = stacks->rows.count;
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const uint64_t width = (uint64_t)stacks->tree.nodes.items[i].total;
        by_bits[width ? 64 - __builtin_clzll(width) : 0]++;
    }
    unsigned bits = 0;
    while (left > MAX_STACKS && bits < 64)
        left -= by_bits[bits++];
    return bits ? (uint64_t)1 << (bits - 1) : 0;
}

/* Depth first. A stack that is left out is no wider than its parent, so what remains is a tree. */
static void add_stacks(const struct store *store, const struct stack_summary *stacks, struct buffer *out) {
    const uint64_t fitting = least_width(stacks), least = MAX(fitting, (uint64_t)stacks->tree.least);
    json_put_int(out, "narrowest", (int64_t)least);
    json_put_int(out, "spansLeftOut", stacks->spans_left_out);
    json_put_open(out, "stacks", '[');
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct call_tree_node *node = &stacks->tree.nodes.items[i];
        if ((uint64_t)node->total < least)
            continue;
        json_put_open(out, NULL, '{');
        add_label(store, &stacks->rows.items[i], out);
        json_put_int(out, "depth", node->depth);
        json_put_int(out, "total", node->total);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static weft_status write_names(const struct store *store, const struct slice_filter *filter,
                               struct buffer *out, weft_error *err) {
    struct name_summary names = {0};
    const weft_status status = summary_by_name(store, filter, &names, err);
    if (status == WEFT_OK)
        add_names(store, &names, out);
    name_summary_free(&names);
    return status;
}

static weft_status write_stacks(const struct store *store, const struct slice_filter *filter,
                                struct buffer *out, weft_error *err) {
    struct stack_summary stacks = {0};
    const weft_status status = summary_of_heavy_stacks(store, filter, 1.0 / MAX_STACKS, &stacks, err);
    if (status == WEFT_OK)
        add_stacks(store, &stacks, out);
    stack_summary_free(&stacks);
    return status;
}

static weft_status parse_tracks(struct text list, uint32_t *tracks, size_t *count, weft_error *err) {
    while (list.length) {
        uint64_t track;
        if (!decimal_to_uint(text_take_until(&list, ','), &track) || track >= NO_ROW)
            return error_set(err, WEFT_ERR_ARG, NULL, -1, "the body must list track ids, with commas");
        tracks[(*count)++] = (uint32_t)track;
    }
    return WEFT_OK;
}

static weft_status summarise(const struct api_request *request, summary_writer *write, pthread_mutex_t *turn,
                             struct buffer *out, weft_error *err) {
    struct stop stop = request_stop(request);
    struct slice_filter filter = {.has_window = true, .stop = &stop};
    if (!request_int(request, "begin", INT64_MIN + 1, INT64_MAX, &filter.start_ts, err) ||
        !request_int(request, "end", filter.start_ts, INT64_MAX, &filter.end_ts, err))
        return WEFT_ERR_ARG;
    uint32_t *tracks = mem_zeroed(request->body.length / 2 + 1, sizeof *tracks);
    if (!tracks)
        return error_nomem(err);
    filter.tracks = tracks;
    weft_status status = parse_tracks(request->body, tracks, &filter.track_count, err);
    if (status == WEFT_OK) {
        json_put_open(out, NULL, '{');
        pthread_mutex_lock(turn);
        status = stop_ask(&stop) ? stop_error(err) : write(request->store, &filter, out, err);
        pthread_mutex_unlock(turn);
        json_put_close(out, '}');
    }
    mem_free(tracks);
    return status;
}

weft_status api_names(const struct api_request *request, struct buffer *out, weft_error *err) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    return summarise(request, write_names, &turn, out, err);
}

weft_status api_stacks(const struct api_request *request, struct buffer *out, weft_error *err) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    return summarise(request, write_stacks, &turn, out, err);
}
