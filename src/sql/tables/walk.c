#include "sql/tables/walk.h"

#include "analysis/interval.h"
#include "base/map.h"
#include "store/index.h"

weft_status walk_ancestors(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                           weft_error *err) {
    (void)stop;
    for (uint32_t row = slice_parent(store, slice); row != NO_ROW; row = slice_parent(store, row))
        if (!vec_push(rows, (struct rows){row, row + 1}))
            return error_nomem(err);
    return WEFT_OK;
}

weft_status walk_descendants(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                             weft_error *err) {
    (void)stop;
    return vec_push(rows, store_slice_descendants(store, slice)) ? WEFT_OK : error_nomem(err);
}

struct flow_walk {
    struct store *store;
    struct stop *stop;
    size_t flows_read;
    bool forward;
    struct map seen; /* Keyed by a row, and by one of the kinds below. */
    VEC(uint32_t) reached;
    row_ranges *flows;
    bool failed; /* Or stopped. */
};

enum {
    SEEN_FLOW,
    SEEN_FORWARD,
    SEEN_BACKWARD
};

static bool first_sight(struct flow_walk *walk, uint32_t row, int kind) {
    uint32_t *slot = map_slot(&walk->seen, row, (uint64_t)kind);
    walk->failed |= !slot;
    if (!slot || *slot != MAP_ABSENT)
        return false;
    *slot = 0;
    return true;
}

static enum index_id index_of_walk(const struct flow_walk *walk) {
    return walk->forward ? INDEX_FLOW_BY_SLICE_OUT : INDEX_FLOW_BY_SLICE_IN;
}

/* Takes the flows of the slices from `first` to `last`. */
static void take_flows(struct flow_walk *walk, uint32_t first, uint32_t last) {
    const struct rows entries = index_find(walk->store, index_of_walk(walk), first, last);
    for (uint32_t entry = entries.first; entry < entries.end && !walk->failed; entry++) {
        walk->failed = stop_ask_at(walk->stop, ++walk->flows_read);
        const uint32_t flow = index_row(walk->store, index_of_walk(walk), entry);
        const uint32_t next =
            store_get_row(walk->store, TABLE_FLOW, walk->forward ? FLOW_SLICE_IN : FLOW_SLICE_OUT, flow);
        if (next == NO_ROW)
            continue;
        if (first_sight(walk, flow, SEEN_FLOW))
            walk->failed |= !vec_push(walk->flows, (struct rows){flow, flow + 1});
        if (first_sight(walk, next, walk->forward ? SEEN_FORWARD : SEEN_BACKWARD))
            walk->failed |= !vec_push(&walk->reached, next);
    }
}

static void visit(struct flow_walk *walk, uint32_t slice, bool with_relatives) {
    const uint32_t end =
        with_relatives && walk->forward ? store_slice_descendants(walk->store, slice).end : 0;
    take_flows(walk, slice, end > slice ? end - 1 : slice);
    if (!with_relatives || walk->forward)
        return;
    /* An ancestor that has been seen has its own ancestors taken, or will have. */
    for (uint32_t row = slice_parent(walk->store, slice);
         row != NO_ROW && first_sight(walk, row, SEEN_BACKWARD); row = slice_parent(walk->store, row))
        take_flows(walk, row, row);
}

static weft_status walk_flows(struct store *store, uint32_t slice, struct stop *stop, bool forward,
                              bool backward, row_ranges *rows, weft_error *err) {
    struct flow_walk walk = {.store = store, .stop = stop, .flows = rows};
    const bool with_relatives = forward != backward;
    weft_status status = WEFT_OK;
    for (int direction = !backward; direction <= forward && !walk.failed && status == WEFT_OK; direction++) {
        walk.forward = direction;
        status = index_build(store, index_of_walk(&walk), err);
        if (status == WEFT_OK)
            visit(&walk, slice, with_relatives);
        while (walk.reached.count && !walk.failed)
            visit(&walk, walk.reached.items[--walk.reached.count], with_relatives);
    }
    map_free(&walk.seen);
    vec_free(&walk.reached);
    return stop_fired(stop) ? stop_error(err) : walk.failed ? error_nomem(err) : status;
}

weft_status walk_following_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err) {
    return walk_flows(store, slice, stop, true, false, rows, err);
}

weft_status walk_preceding_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err) {
    return walk_flows(store, slice, stop, false, true, rows, err);
}

weft_status walk_connected_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err) {
    return walk_flows(store, slice, stop, true, true, rows, err);
}
