#include "import/perf/rounds.h"

void perf_rounds_add(struct perf_rounds *rounds, struct text record, int64_t offset) {
    const struct perf_description *description = rounds->events->description;
    struct model *model = description->model;
    const struct perf_counter *counter = perf_counter_of_record(description, record);
    struct perf_record decoded;
    if (!counter || !perf_record_decode(&counter->layout, record, &decoded)) {
        model_warn(model, STAT_perf_record_damaged, offset, "%s",
                   counter ? "a record is shorter than its fields"
                           : "a record is of an event that the file does not describe");
        return;
    }
    /* A record without a time keeps its place in the file. */
    const int64_t time =
        counter->layout.sample_type & PERF_SAMPLE_TIME && decoded.time > 0 ? decoded.time : rounds->newest;
    const struct perf_held_record held = {time, offset, rounds->bytes.count,
                                          (uint32_t)(counter - description->counters.items),
                                          (uint32_t)record.length};
    if (!model_require(model,
                       vec_reserve(&rounds->bytes, held.at + record.length) && vec_push(&rounds->held, held)))
        return;
    memcpy(rounds->bytes.items + held.at, record.data, record.length);
    rounds->bytes.count += record.length;
    rounds->newest = MAX(rounds->newest, time);
}

static bool pass_on(void *context, const struct event *events, size_t count) {
    struct perf_rounds *rounds = context;
    struct perf_description *description = rounds->events->description;
    for (size_t i = 0; i < count && model_ok(description->model); i++) {
        const struct perf_held_record *held = &rounds->held.items[events[i].order];
        struct perf_counter *counter = &description->counters.items[held->counter];
        struct perf_record record;
        if (perf_record_decode(&counter->layout, (struct text){rounds->bytes.items + held->at, held->length},
                               &record))
            perf_events_add(rounds->events, counter, &record, held->offset);
    }
    return true;
}

static void release(struct perf_rounds *rounds, int64_t until) {
    struct model *model = rounds->events->description->model;
    struct arena arena;
    arena_init(&arena, model_space(model));
    struct sorter sorter = {.arena = &arena};
    for (uint32_t i = 0; i < rounds->held.count && model_ok(model); i++)
        if (rounds->held.items[i].time <= until)
            model_require(model,
                          sorter_add(&sorter, (struct event){.ts = rounds->held.items[i].time, .order = i}));
    model_require(model, sorter_drain(&sorter, pass_on, rounds));
    arena_clear(&arena);

    size_t kept = 0, kept_bytes = 0;
    for (size_t i = 0; i < rounds->held.count; i++) {
        struct perf_held_record held = rounds->held.items[i];
        if (held.time <= until)
            continue;
        memmove(rounds->bytes.items + kept_bytes, rounds->bytes.items + held.at, held.length);
        held.at = kept_bytes;
        kept_bytes += held.length;
        rounds->held.items[kept++] = held;
    }
    rounds->held.count = kept;
    rounds->bytes.count = kept_bytes;
}

/* Holding records longer than needed does no harm, and a sort of a few is not worth its start. */
#define LEAST_RELEASE_BYTES ((size_t)1 << 20)

void perf_rounds_end_round(struct perf_rounds *rounds) {
    if (rounds->bytes.count >= LEAST_RELEASE_BYTES)
        release(rounds, rounds->newest_of_last_round);
    rounds->newest_of_last_round = rounds->newest;
}

void perf_rounds_finish(struct perf_rounds *rounds) {
    if (rounds->events)
        release(rounds, INT64_MAX);
    vec_free(&rounds->held);
    vec_free(&rounds->bytes);
}
