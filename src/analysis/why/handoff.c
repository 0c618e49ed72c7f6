/* Reads flows as handoffs, and matches them with waits. */
#include "analysis/why/handoff.h"

#include "analysis/scratch.h"
#include "analysis/timeline.h"
#include "store/index.h"

/* A delay is prompt if it is at most this fraction of the wait before it... */
#define PROMPT_DIVISOR 4
/* ...or, for a thread that slept, about what waking takes. */
#define WAKING_NS 200000
#define CANDIDATES_TRIED 64

weft_status handoff_prepare(struct store *store, weft_error *err) {
    if (!store_rows(store, TABLE_FLOW))
        return WEFT_OK;
    const weft_status status = index_build(store, INDEX_FLOW_BY_SLICE_IN, err);
    return status == WEFT_OK ? index_build(store, INDEX_FLOW_BY_SLICE_OUT, err) : status;
}

static struct rows flows_into(const struct store *store, uint32_t first_slice, uint32_t last_slice) {
    return store_rows(store, TABLE_FLOW) ? index_find(store, INDEX_FLOW_BY_SLICE_IN, first_slice, last_slice)
                                         : (struct rows){0};
}

static bool receives_after(const struct store *store, uint32_t slice, int64_t ts) {
    const struct rows entries = flows_into(store, slice, slice);
    return entries.first < entries.end &&
           store_get(store, TABLE_FLOW, FLOW_IN_TS,
                     index_row(store, INDEX_FLOW_BY_SLICE_IN, entries.end - 1)) > ts;
}

static struct handoff handoff_of_flow(const struct store *store, uint32_t flow) {
    struct handoff handoff = {.sender = store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT, flow),
                              .receiver = store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, flow)};
    const struct interval sender = slice_interval(store, handoff.sender);
    const struct interval receiver = slice_interval(store, handoff.receiver);
    const int64_t sent_ts = MAX(store_get(store, TABLE_FLOW, FLOW_OUT_TS, flow), sender.ts);
    handoff.arrival_ts = MAX(store_get(store, TABLE_FLOW, FLOW_IN_TS, flow), receiver.ts);
    if (handoff.arrival_ts < sent_ts) /* The event stands for the whole receiver, which was waiting. */
        handoff.arrival_ts = MIN(sender.end_ts, receiver.end_ts);

    /* Flow events often mark a stage's begin, so the sender lets go as it ends: unless it awaits a reply, or
     * goes on for long.
     */
    const int64_t lingered = time_between(handoff.arrival_ts, sender.end_ts);
    const bool goes_on = lingered > time_between(sent_ts, handoff.arrival_ts) / PROMPT_DIVISOR ||
                         (lingered && receives_after(store, handoff.sender, handoff.arrival_ts));
    handoff.release_ts = MIN(goes_on ? sent_ts : sender.end_ts, handoff.arrival_ts);
    return handoff;
}

static void add_flows(struct handoff_finder *handoffs, uint32_t track, struct rows entries) {
    const struct store *store = handoffs->store;
    for (uint32_t entry = entries.first; entry < entries.end && !handoffs->failed; entry++) {
        handoffs->failed = stop_ask_at(handoffs->stop, entry + 1);
        const struct handoff handoff =
            handoff_of_flow(store, index_row(store, INDEX_FLOW_BY_SLICE_IN, entry));
        const uint32_t from = store_get_row(store, TABLE_SLICE, SLICE_TRACK_ID, handoff.sender);
        if (from != track && from != NO_ROW && handoff.release_ts > handoffs->scope.ts &&
            !vec_push(&handoffs->items, handoff))
            handoffs->failed = true;
    }
}

static int compare_releases(const void *left, const void *right) {
    const struct handoff *a = left;
    const struct handoff *b = right;
    return a->release_ts != b->release_ts ? ORDER_OF(a->release_ts, b->release_ts)
                                          : ORDER_OF(a->sender, b->sender);
}

static struct rows read_track(struct handoff_finder *handoffs, uint32_t track) {
    const struct store *store = handoffs->store;
    const struct interval scope = handoffs->scope;
    struct rows list = {.first = (uint32_t)handoffs->items.count};
    for (uint32_t open = timeline_slice_at(store, track, scope.ts); open != NO_ROW;
         open = slice_parent(store, open))
        add_flows(handoffs, track, flows_into(store, open, open));

    /* A wait that the scope's end cuts short is explained by the first slice after it. */
    const struct rows later = timeline_walk_slices(store, track, scope).later;
    const uint32_t last = column_lower_bound(store_column(store, TABLE_SLICE, SLICE_TS), later.first,
                                             later.end, time_add(scope.end_ts, WAKING_NS));
    if (later.first < later.end)
        add_flows(handoffs, track, flows_into(store, later.first, MIN(last, later.end - 1)));
    list.end = (uint32_t)handoffs->items.count;
    if (list.first < list.end && !handoffs->failed)
        qsort(handoffs->items.items + list.first, list.end - list.first, sizeof(struct handoff),
              compare_releases);
    return list;
}

static struct rows track_list(struct handoff_finder *handoffs, uint32_t track) {
    uint32_t *list = map_slot(&handoffs->list_of_track, track, 0);
    if (list && *list == MAP_ABSENT && vec_push(&handoffs->lists, read_track(handoffs, track)))
        *list = (uint32_t)handoffs->lists.count - 1;
    if (list && *list != MAP_ABSENT)
        return handoffs->lists.items[*list];
    handoffs->failed = true;
    return (struct rows){0};
}

static uint32_t first_released_after(const struct handoff_finder *handoffs, struct rows list, int64_t ts) {
    while (list.first < list.end) {
        const uint32_t middle = list.first + (list.end - list.first) / 2;
        if (handoffs->items.items[middle].release_ts > ts)
            list.end = middle;
        else
            list.first = middle + 1;
    }
    return list.first;
}

/* Whether the time belongs to an earlier job, after which the thread merely took the next message. Slices
 * that enclose a true wait and end before the arrival are little but that wait, and are not jobs: no flow
 * began them, and they are not called what the receiver is. */
static bool is_earlier_job(const struct store *store, struct interval wait, uint32_t slice,
                           const struct handoff *handoff) {
    const int64_t receiver_name = store_get(store, TABLE_SLICE, SLICE_NAME, handoff->receiver);
    for (; slice != NO_ROW && slice != handoff->receiver; slice = slice_parent(store, slice)) {
        const struct interval time = slice_interval(store, slice);
        if (time.end_ts > handoff->arrival_ts)
            break;
        /* The walk may have begun part way through a long wait, so a slice without children always passes. */
        const bool has_children =
            store_get(store, TABLE_SLICE, SLICE_SELF_DUR, slice) < interval_length(time);
        if ((has_children && interval_length(time) / 2 > interval_length(wait)) ||
            handoff_trigger(store, slice) != NO_ROW ||
            store_get(store, TABLE_SLICE, SLICE_NAME, slice) == receiver_name)
            return true;
    }
    return false;
}

const struct handoff *handoff_find(struct handoff_finder *handoffs, uint32_t track, struct interval wait,
                                   bool asleep, uint32_t slice) {
    if (track == NO_ROW || !store_rows(handoffs->store, TABLE_FLOW))
        return NULL;
    const struct rows list = track_list(handoffs, track);
    const int64_t waking_ns = asleep ? MIN(WAKING_NS, interval_length(wait)) : 0;
    const int64_t latest_ts = time_add(wait.end_ts, MAX(interval_length(wait) / PROMPT_DIVISOR, waking_ns));
    const uint32_t end = first_released_after(handoffs, list, latest_ts);
    for (uint32_t at = end; at > list.first && end - at < CANDIDATES_TRIED; at--) {
        const struct handoff *handoff = &handoffs->items.items[at - 1];
        if (handoff->release_ts <= wait.ts)
            break;
        const int64_t release_ts = MIN(handoff->release_ts, wait.end_ts);
        const int64_t allowed = MAX(time_between(wait.ts, release_ts) / PROMPT_DIVISOR, waking_ns);
        if (time_between(release_ts, handoff->arrival_ts) <= allowed &&
            slice_interval(handoffs->store, handoff->sender).ts <= wait.end_ts &&
            !is_earlier_job(handoffs->store, wait, slice, handoff))
            return handoff;
    }
    return NULL;
}

void handoff_finder_free(struct handoff_finder *handoffs) {
    map_free(&handoffs->list_of_track);
    vec_free(&handoffs->lists);
    vec_free(&handoffs->items);
}

uint32_t handoff_trigger(const struct store *store, uint32_t slice) {
    const struct interval time = slice_interval(store, slice);
    const struct rows entries = flows_into(store, slice, slice);
    struct handoff last = {.release_ts = INT64_MIN, .sender = NO_ROW};
    for (uint32_t entry = entries.first; entry < entries.end && entry - entries.first < CANDIDATES_TRIED;
         entry++) {
        const struct handoff handoff =
            handoff_of_flow(store, index_row(store, INDEX_FLOW_BY_SLICE_IN, entry));
        const bool at_once =
            time_between(time.ts, handoff.arrival_ts) <= interval_length(time) / PROMPT_DIVISOR;
        if (at_once && slice_interval(store, handoff.sender).ts <= time.ts &&
            handoff.release_ts > last.release_ts)
            last = handoff;
    }
    return last.sender;
}

uint32_t handoff_taker(const struct store *store, uint32_t slice) {
    const struct rows entries = store_rows(store, TABLE_FLOW)
                                    ? index_find(store, INDEX_FLOW_BY_SLICE_OUT, slice, slice)
                                    : (struct rows){0};
    for (uint32_t entry = entries.first; entry < entries.end; entry++) {
        const uint32_t receiver =
            store_get_row(store, TABLE_FLOW, FLOW_SLICE_IN, index_row(store, INDEX_FLOW_BY_SLICE_OUT, entry));
        if (slice_interval(store, receiver).ts == slice_interval(store, slice).end_ts)
            return receiver;
    }
    return NO_ROW;
}
