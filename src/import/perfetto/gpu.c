/* GPU counters. Unless its description says otherwise, a sample tells of the time since the one before, while
 * a counter's value holds from its own time on. So each value moves back one sample, and a 0 ends the track.
 */
#include "import/perfetto/gpu.h"

/* The fields of GpuCounterEvent, and of the messages inside it. */
enum {
    GPU_DESCRIPTOR = 1,
    GPU_SAMPLES,
    GPU_ID
};
enum {
    GPU_SPECS = 1,
    GPU_COUNTER_ID = 1,
    GPU_SPEC_NAME = 2,
    GPU_SPEC_DIRECTION = 11,
    GPU_SAMPLE_INT = 2,
    GPU_SAMPLE_REAL = 3
};
#define LOOKS_FORWARDS 2

/* Lasts until the next call; NULL when memory runs out. */
static struct perfetto_gpu_counter *counter_of(struct perfetto_reader *reader, uint64_t gpu,
                                               const struct proto_message *entry) {
    struct model *model = reader->model;
    const uint64_t id = message_uint(entry, GPU_COUNTER_ID);
    const uint32_t index = map_get(&reader->gpu_counter_ids, gpu, id);
    if (index != MAP_ABSENT)
        return &reader->gpu_counters.items[index];
    reader->scratch.length = 0;
    buffer_printf(&reader->scratch, "gpu counter %u", (uint32_t)id);
    const uint32_t name = model_string(model, buffer_text(&reader->scratch));
    const uint32_t track =
        track_create(model, (struct track_info){.kind = TRACK_COUNTER, .name = name, .parent = NO_ROW});
    const bool added =
        track != NO_ROW &&
        vec_push(&reader->gpu_counters, (struct perfetto_gpu_counter){track, false, CELL_NULL}) &&
        map_put(&reader->gpu_counter_ids, gpu, id, (uint32_t)reader->gpu_counters.count - 1);
    return model_require(model, added) ? vec_last(&reader->gpu_counters) : NULL;
}

static void describe(struct perfetto_reader *reader, struct perfetto_gpu_counter *counter,
                     const struct proto_message *spec) {
    if (message_has(spec, GPU_SPEC_NAME))
        track_at(reader->model, counter->track)->name = reader_name(reader, spec, GPU_SPEC_NAME);
    counter->looks_forwards = message_uint(spec, GPU_SPEC_DIRECTION) == LOOKS_FORWARDS;
}

static void add_sample(struct model *model, struct perfetto_gpu_counter *counter,
                       const struct proto_message *sample, int64_t ts) {
    const int64_t from_ts = counter->looks_forwards ? ts : counter->last_ts;
    if (!counter->looks_forwards)
        counter->last_ts = ts;
    if (from_ts == CELL_NULL)
        return;
    if (message_has(sample, GPU_SAMPLE_REAL))
        counter_add_real(model, counter->track, from_ts, cell_to_real(message_int(sample, GPU_SAMPLE_REAL)));
    else
        counter_add_int(model, counter->track, from_ts, message_int(sample, GPU_SAMPLE_INT));
}

void gpu_read_counters(struct perfetto_reader *reader, struct text counters, int64_t ts) {
    struct proto_message event;
    struct proto_message entry;
    struct perfetto_gpu_counter *counter;
    if (!reader_decode(reader, &event, counters))
        return;
    const uint64_t gpu = message_uint(&event, GPU_ID);
    struct proto_reader proto = proto_open(message_text(&event, GPU_DESCRIPTOR));
    for (struct proto_field field; proto_find(&proto, GPU_SPECS, &field);)
        if (reader_decode(reader, &entry, field.bytes) && (counter = counter_of(reader, gpu, &entry)))
            describe(reader, counter, &entry);
    proto = proto_open(counters);
    for (struct proto_field field; proto_find(&proto, GPU_SAMPLES, &field);)
        if (reader_decode(reader, &entry, field.bytes) && (counter = counter_of(reader, gpu, &entry)))
            add_sample(reader->model, counter, &entry, ts);
}

void gpu_finish(struct perfetto_reader *reader) {
    for (size_t i = 0; i < reader->gpu_counters.count; i++) {
        const struct perfetto_gpu_counter *counter = &reader->gpu_counters.items[i];
        if (counter->last_ts != CELL_NULL)
            counter_add_int(reader->model, counter->track, counter->last_ts, 0);
    }
    vec_free(&reader->gpu_counters);
    map_free(&reader->gpu_counter_ids);
}
