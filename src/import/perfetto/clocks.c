/* A graph of clocks, whose links hold the readings that snapshots took together. */
#include "import/perfetto/clocks.h"

#include "formats/perfetto.h"

#define MAX_SNAPSHOT_CLOCKS 16
#define MAX_CHAIN_LINKS 4
#define MAX_SEARCHED_CLOCKS 256

struct clock_point {
    int64_t from_ns, to_ns;
};

struct perfetto_clock_link {
    uint32_t to, next;
    VEC(struct clock_point) points; /* In order of from_ns. */
};

/* A clock that a search has come to, and how. */
struct clock_search_step {
    uint32_t clock, link, previous, length;
};

static bool is_sequence_clock(uint32_t id) {
    return id >= PB_FIRST_SEQUENCE_CLOCK && id <= PB_LAST_SEQUENCE_CLOCK;
}

/* A sequence's own clock is the trace's only if nothing ties it to another. */
static bool is_primary(const struct perfetto_clocks *clocks, uint32_t index) {
    const struct perfetto_clock *clock = &clocks->clocks.items[index];
    return clock->id == clocks->primary_id && (!is_sequence_clock(clock->id) || clock->first_link == NO_ROW);
}

static enum trace_clock model_clock_of(uint32_t id) {
    switch (id) {
    case PB_REALTIME:
        return TRACE_CLOCK_REALTIME;
    case PB_MONOTONIC:
        return TRACE_CLOCK_MONOTONIC;
    case PB_MONOTONIC_RAW:
        return TRACE_CLOCK_MONOTONIC_RAW;
    case PB_BOOTTIME:
        return TRACE_CLOCK_BOOTTIME;
    default:
        return TRACE_CLOCK_UNKNOWN;
    }
}

void clocks_init(struct perfetto_clocks *clocks, struct model *model) {
    *clocks = (struct perfetto_clocks){.model = model, .primary_id = PB_BOOTTIME, .version = 1};
}

uint32_t clocks_find(const struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id) {
    return map_get(&clocks->clock_ids, clock_id, is_sequence_clock(clock_id) ? sequence_id : 0);
}

static uint32_t define_clock(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t id) {
    uint32_t index = clocks_find(clocks, sequence_id, id);
    if (index != NO_ROW)
        return index;
    index = (uint32_t)clocks->clocks.count;
    const bool added =
        vec_push(&clocks->clocks, (struct perfetto_clock){.id = id, .unit_ns = 1, .first_link = NO_ROW}) &&
        map_put(&clocks->clock_ids, id, is_sequence_clock(id) ? sequence_id : 0, index);
    return model_require(clocks->model, added) ? index : NO_ROW;
}

/* The number of points that are not after ns. */
static size_t points_up_to(const struct perfetto_clock_link *link, int64_t ns) {
    size_t low = 0;
    for (size_t high = link->points.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (link->points.items[middle].from_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool link_clocks(struct perfetto_clocks *clocks, uint32_t from, uint32_t to,
                        struct clock_point point) {
    uint32_t index = map_get(&clocks->link_ids, from, to);
    if (index == MAP_ABSENT) {
        struct perfetto_clock_link added = {.to = to, .next = clocks->clocks.items[from].first_link};
        index = (uint32_t)clocks->links.count;
        if (!vec_push(&added.points, point) || !vec_push(&clocks->links, added)) {
            vec_free(&added.points);
            return false;
        }
        clocks->clocks.items[from].first_link = index;
        return map_put(&clocks->link_ids, from, to, index);
    }
    struct perfetto_clock_link *link = &clocks->links.items[index];
    const size_t at = points_up_to(link, point.from_ns);
    if (!vec_push(&link->points, point))
        return false;
    memmove(&link->points.items[at + 1], &link->points.items[at],
            (link->points.count - 1 - at) * sizeof point);
    link->points.items[at] = point;
    return true;
}

void clocks_add_snapshot(struct perfetto_clocks *clocks, uint32_t sequence_id, struct text snapshot,
                         bool preview) {
    uint32_t members[MAX_SNAPSHOT_CLOCKS];
    int64_t readings[MAX_SNAPSHOT_CLOCKS];
    size_t count = 0;
    struct proto_reader proto = proto_open(snapshot);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PB_SNAPSHOT_PRIMARY && field.value && !clocks->primary_fixed &&
            !is_sequence_clock((uint32_t)field.value)) {
            clocks->primary_id = (uint32_t)field.value;
            clocks->primary_fixed = true;
        }
        struct proto_message entry;
        if (field.number != PB_SNAPSHOT_CLOCKS || count == MAX_SNAPSHOT_CLOCKS ||
            !message_decode(&entry, field.bytes)) {
            model_count(clocks->model, STAT_perfetto_field_skipped,
                        !preview && field.number != PB_SNAPSHOT_PRIMARY);
            continue;
        }
        members[count] = define_clock(clocks, sequence_id, (uint32_t)message_uint(&entry, PB_CLOCK_ID));
        if (members[count] == NO_ROW)
            return;
        const uint64_t unit_ns = MAX(message_uint(&entry, PB_CLOCK_UNIT_NS), 1);
        readings[count] = (int64_t)(message_uint(&entry, PB_CLOCK_TIMESTAMP) * unit_ns);
        struct perfetto_clock *clock = &clocks->clocks.items[members[count]];
        if (!preview || clock->first_link == NO_ROW) {
            clock->unit_ns = (int64_t)unit_ns;
            clock->incremental =
                is_sequence_clock(clock->id) && message_uint(&entry, PB_CLOCK_IS_INCREMENTAL);
            clock->last_ns = readings[count];
        }
        if (readings[count] >= 0 && readings[count] <= TIME_LIMIT_NS)
            count++;
    }
    /* No chain leads from a shared clock through a sequence's own, which keeps searches short. */
    for (size_t from = 0; from < count; from++)
        for (size_t to = 0; to < count; to++)
            if (members[from] != members[to] && (is_sequence_clock(clocks->clocks.items[members[from]].id) ||
                                                 !is_sequence_clock(clocks->clocks.items[members[to]].id)))
                model_require(clocks->model, link_clocks(clocks, members[from], members[to],
                                                         (struct clock_point){readings[from], readings[to]}));
    clocks->has_snapshot = true;
    clocks->version++;
}

static bool was_reached(const struct clock_search_step *steps, size_t count, uint32_t clock) {
    for (size_t i = 0; i < count; i++)
        if (steps[i].clock == clock)
            return true;
    return false;
}

/* Searches breadth first for the primary clock, and stops there. Returns the number of steps filled. */
static size_t search(const struct perfetto_clocks *clocks, uint32_t start,
                     struct clock_search_step steps[static MAX_SEARCHED_CLOCKS]) {
    size_t count = 0;
    steps[count++] = (struct clock_search_step){.clock = start};
    if (is_primary(clocks, start))
        return count;
    for (uint32_t at = 0; at < count && steps[at].length < MAX_CHAIN_LINKS; at++) {
        uint32_t link = clocks->clocks.items[steps[at].clock].first_link;
        for (; link != NO_ROW && count < MAX_SEARCHED_CLOCKS; link = clocks->links.items[link].next) {
            const uint32_t to = clocks->links.items[link].to;
            if (was_reached(steps, count, to))
                continue;
            steps[count++] = (struct clock_search_step){to, link, at, steps[at].length + 1};
            if (is_primary(clocks, to))
                return count;
        }
    }
    return count;
}

bool clocks_find_shift(struct perfetto_clocks *clocks, uint32_t index, int64_t ns) {
    struct clock_search_step steps[MAX_SEARCHED_CLOCKS];
    const struct clock_search_step *last = &steps[search(clocks, index, steps) - 1];
    if (!is_primary(clocks, last->clock))
        return false;
    uint32_t chain[MAX_CHAIN_LINKS] = {0};
    for (const struct clock_search_step *step = last; step->length; step = &steps[step->previous])
        chain[step->length - 1] = step->link;

    __extension__ __int128 shift = 0, from = INT64_MIN, to = INT64_MAX;
    for (uint32_t i = 0; i < last->length; i++) {
        const struct perfetto_clock_link *link = &clocks->links.items[chain[i]];
        const size_t at = MAX(points_up_to(link, (int64_t)(ns + shift)), 1) - 1;
        const struct clock_point *point = &link->points.items[at];
        if (at > 0)
            from = MAX(from, point->from_ns - shift);
        if (at + 1 < link->points.count)
            to = MIN(to, point[1].from_ns - shift);
        shift += point->to_ns - point->from_ns;
    }
    struct perfetto_clock *clock = &clocks->clocks.items[index];
    clock->version = clocks->version;
    clock->from_ns = (int64_t)from;
    clock->to_ns = (int64_t)to;
    clock->shift_ns = (int64_t)shift;
    return true;
}

bool clocks_reach(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id) {
    const uint32_t index = clocks_find(clocks, sequence_id, clock_id);
    if (index == NO_ROW)
        return clock_id == clocks->primary_id;
    return clocks->clocks.items[index].version == clocks->version || clocks_find_shift(clocks, index, 0);
}

void clocks_adopt(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id) {
    const uint32_t index = clocks_find(clocks, sequence_id, clock_id);
    if (clocks->primary_fixed)
        return;
    if (is_sequence_clock(clock_id) && index != NO_ROW) {
        struct clock_search_step steps[MAX_SEARCHED_CLOCKS];
        const size_t count = search(clocks, index, steps);
        for (size_t i = 0; i < count && is_sequence_clock(clock_id); i++)
            clock_id = clocks->clocks.items[steps[i].clock].id;
    }
    if (!is_sequence_clock(clock_id) ||
        (index != NO_ROW && clocks->clocks.items[index].first_link == NO_ROW)) {
        clocks->primary_id = clock_id;
        clocks->primary_fixed = clocks->has_snapshot = true;
        clocks->version++;
    }
}

bool clocks_convert(struct perfetto_clocks *clocks, uint32_t sequence_id, uint32_t clock_id, uint64_t reading,
                    int64_t *ts) {
    const uint32_t index = clocks_find(clocks, sequence_id, clock_id);
    if (index != NO_ROW)
        return clocks_convert_reading(clocks, index, reading, ts);
    *ts = (int64_t)reading;
    return clock_id == clocks->primary_id;
}

/* Without a snapshot the clock is unknown: writers then use any clock that they like. */
void clocks_finish(struct perfetto_clocks *clocks) {
    if (clocks->has_snapshot)
        model_set_clock(clocks->model, model_clock_of(clocks->primary_id));
    for (uint32_t i = 0; i < clocks->clocks.count; i++) {
        const struct perfetto_clock *clock = &clocks->clocks.items[i];
        if (model_clock_of(clock->id) == TRACE_CLOCK_UNKNOWN || clock->id == clocks->primary_id ||
            clock->first_link == NO_ROW)
            continue;
        const int64_t reading = clocks->links.items[clock->first_link].points.items[0].from_ns;
        if (clocks_find_shift(clocks, i, reading))
            model_sync_clock(clocks->model, model_clock_of(clock->id), reading,
                             (int64_t)((uint64_t)reading + (uint64_t)clock->shift_ns));
    }
    for (size_t i = 0; i < clocks->links.count; i++)
        vec_free(&clocks->links.items[i].points);
    vec_free(&clocks->links);
    vec_free(&clocks->clocks);
    map_free(&clocks->clock_ids);
    map_free(&clocks->link_ids);
}
