/* Reads the relations of spans from nesting and from the labels of flows. */
#include "analysis/requests.h"

#include "analysis/scratch.h"
#include "store/args.h"
#include "store/index.h"
#include "store/span_flows.h"

enum relation {
    UNRELATED,
    AWAITED_CHILD,
    DETACHED_CHILD
};

static uint32_t find_arg(const struct store *store, uint32_t slice, struct text name) {
    return args_find_by_name(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), name);
}

/* Its data is NULL unless the argument is a string. */
static struct text text_arg(const struct store *store, uint32_t slice, struct text name) {
    const uint32_t row = find_arg(store, slice, name);
    return row != NO_ROW && args_get(store, row).type == ARG_STRING
               ? strings_get(store, args_get(store, row).bits)
               : (struct text){0};
}

bool request_is_span(const struct store *store, uint32_t slice) {
    return slice != NO_ROW && find_arg(store, slice, TEXT("span_id")) != NO_ROW &&
           find_arg(store, slice, TEXT("trace_id")) != NO_ROW &&
           find_arg(store, slice, TEXT("resource")) != NO_ROW;
}

/* Perfetto's format has no names for flows, so after a conversion to it the spans' arguments must tell. */
static enum relation relation_by_args(const struct store *store, uint32_t flow) {
    const uint32_t from = store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow),
                   to = store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow);
    const struct text parent = text_arg(store, to, TEXT("parent_span_id"));
    if (!parent.length || !text_equal(parent, text_arg(store, from, TEXT("span_id"))))
        return UNRELATED;
    return text_equal(text_arg(store, to, TEXT("span.kind")), TEXT("consumer")) ? DETACHED_CHILD
                                                                                : AWAITED_CHILD;
}

static enum relation relation_of(const struct store *store, uint32_t flow) {
    const uint32_t label = store_get_row(store, TABLE_FLOW, FLOW_LABEL, flow);
    if (!text_equal(store_text(store, TABLE_LABEL, LABEL_CATEGORY, label), TEXT(SPAN_FLOW_CATEGORY)))
        return relation_by_args(store, flow);
    const struct text name = store_text(store, TABLE_LABEL, LABEL_NAME, label);
    return text_equal(name, TEXT(SPAN_FLOW_CHILD))      ? AWAITED_CHILD
           : text_equal(name, TEXT(SPAN_FLOW_DETACHED)) ? DETACHED_CHILD
                                                        : UNRELATED;
}

static struct rows flows_at(const struct store *store, enum index_id index, uint32_t slice) {
    return store_rows(store, TABLE_FLOW) ? index_find(store, index, slice, slice) : (struct rows){0};
}

static bool has_parent(const struct store *store, uint32_t slice) {
    if (slice_parent(store, slice) != NO_ROW)
        return true;
    const struct rows entries = flows_at(store, INDEX_FLOW_BY_SLICE_IN, slice);
    for (uint32_t entry = entries.first; entry < entries.end; entry++)
        if (relation_of(store, index_row(store, INDEX_FLOW_BY_SLICE_IN, entry)) != UNRELATED)
            return true;
    return false;
}

static bool add_child(const struct store *store, uint32_t slice, bool awaited, struct request_children *out) {
    const struct request_child child = {slice_interval(store, slice), slice, awaited};
    return (!interval_length(child.time) && !request_is_span(store, slice)) || vec_push(&out->list, child);
}

bool request_add_children(const struct store *store, uint32_t slice, struct request_children *out) {
    const struct rows below = store_slice_descendants(store, slice);
    for (uint32_t child = below.first; child < below.end;
         child = MAX(store_slice_descendants(store, child).end, child + 1))
        if (!add_child(store, child, true, out))
            return false;
    const struct rows entries = flows_at(store, INDEX_FLOW_BY_SLICE_OUT, slice);
    for (uint32_t entry = entries.first; entry < entries.end; entry++) {
        const uint32_t flow = index_row(store, INDEX_FLOW_BY_SLICE_OUT, entry);
        const enum relation relation = relation_of(store, flow);
        if (relation != UNRELATED && !add_child(store, store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow),
                                                relation == AWAITED_CHILD, out))
            return false;
    }
    return true;
}

bool requests_fill_trace(const struct store *store) {
    bool has_spans = false;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const struct rows slices = store_track_slices(store, track);
        if (slices.first == slices.end || store_get_row(store, TABLE_TRACK, TRACK_UTID, track) == NO_ROW)
            continue;
        if (!request_is_span(store, slices.first))
            return false;
        has_spans = true;
    }
    return has_spans;
}

static int compare_by_name(const void *left, const void *right) {
    const struct request_root *a = left;
    const struct request_root *b = right;
    return a->label != b->label ? ORDER_OF(a->label, b->label)
           : a->ts != b->ts     ? ORDER_OF(a->ts, b->ts)
                                : ORDER_OF(a->slice, b->slice);
}

bool request_find_roots(const struct store *store, struct request_roots *out) {
    out->list.space = store->space;
    for (uint32_t slice = 0; slice < store_rows(store, TABLE_SLICE); slice++) {
        if (has_parent(store, slice) || !request_is_span(store, slice))
            continue;
        const struct request_root root = {store_get(store, TABLE_SLICE, SLICE_TS, slice), slice,
                                          store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice), 0};
        if (!vec_push(&out->list, root))
            return false;
    }
    scratch_sort(&out->list, compare_by_name);
    return true;
}
