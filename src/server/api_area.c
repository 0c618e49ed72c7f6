/* api/names and api/stacks: an area's slices, summed up. Each has the total of all, so that what it leaves
 * out for its size still counts in shares. */
#include "analysis/summary.h"
#include "analysis/track_sets.h"
#include "server/area.h"

#define MAX_NAMES 2000

static void add_label(const struct store *store, const struct summary_row *row, struct buffer *out) {
    const struct text name = store_text(store, TABLE_LABEL, LABEL_NAME, row->label);
    json_put_text(out, "name", name.data ? name : TEXT(""));
    json_put_int(out, "count", row->count);
    json_put_int(out, "self", row->self_dur);
    json_put_row(out, "slowest", row->slowest);
}

static void add_names(const struct store *store, const struct name_summary *names, struct buffer *out) {
    int64_t count = 0, self_dur = 0;
    for (size_t i = 0; i < names->rows.count; i++) {
        count += names->rows.items[i].count;
        self_dur = time_add(self_dur, names->rows.items[i].self_dur);
    }
    json_put_int(out, "count", count);
    json_put_int(out, "self", self_dur);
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

/* Depth first. */
static void add_stacks(const struct store *store, const struct stack_summary *stacks, struct buffer *out) {
    const int64_t least = area_least_total(&stacks->tree);
    json_put_int(out, "total", stacks->tree.total);
    json_put_int(out, "narrowest", least);
    json_put_int(out, "spansLeftOut", stacks->spans_left_out);
    json_put_open(out, "stacks", '[');
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct call_tree_node *node = &stacks->tree.nodes.items[i];
        if (node->total < least)
            continue;
        json_put_open(out, NULL, '{');
        add_label(store, &stacks->rows.items[i], out);
        json_put_int(out, "depth", node->depth);
        json_put_int(out, "total", node->total);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

/* As in the report, the slices in which a producer sums up others are left out. */
static weft_status write_names(const struct area *area, struct buffer *out, weft_error *err) {
    static const uint32_t no_tracks[1];
    const struct store *store = area->request->store;
    struct slice_filter filter = area->filter;
    struct name_summary names = {0};
    struct track_sets sets;
    bool ok = track_sets_init(&sets, store, &filter);
    area_put_left_out(area, &sets, out);
    for (size_t i = 0; ok && i < sets.spans.tracks.count; i++)
        ok = vec_push(&sets.threads.tracks, sets.spans.tracks.items[i]);
    filter.track_count = sets.threads.tracks.count;
    filter.tracks = filter.track_count ? sets.threads.tracks.items : no_tracks;
    const weft_status status = ok ? summary_by_name(store, &filter, &names, err) : error_nomem(err);
    if (status == WEFT_OK)
        add_names(store, &names, out);
    name_summary_free(&names);
    track_sets_free(&sets);
    return status;
}

static weft_status write_stacks(const struct area *area, struct buffer *out, weft_error *err) {
    const struct store *store = area->request->store;
    struct stack_summary stacks = {0};
    const weft_status status =
        summary_of_heavy_stacks(store, &area->filter, 1.0 / AREA_MAX_STACKS, &stacks, err);
    if (status == WEFT_OK)
        add_stacks(store, &stacks, out);
    stack_summary_free(&stacks);
    return status;
}

weft_status api_names(const struct api_request *request, struct buffer *out, weft_error *err) {
    return area_answer(request, lod_kind_named(TEXT("slice")), write_names, out, err);
}

weft_status api_stacks(const struct api_request *request, struct buffer *out, weft_error *err) {
    return area_answer(request, lod_kind_named(TEXT("slice")), write_stacks, out, err);
}
