/* A dump gives, for each stack, the bytes allocated and freed since the profile began. What has been
 * allocated and freed since the dump before are two samples at the dump's time. A dump names no thread, so
 * the main one stands for its process. */
#include "import/perfetto/heap_dumps.h"

#include "import/perfetto/stacks.h"

/* `count` is how many allocations the sample stands for, or 0 if the dump does not tell. */
static uint32_t with_count(struct model *model, uint32_t args, uint64_t count) {
    if ((int64_t)count <= 0)
        return args;
    const struct arg arg = {model_arg_key(model, model_string(model, TEXT("count"))), ARG_INT,
                            (int64_t)count};
    return arg_sets_merge(model, args, model_arg_set(model, &arg, 1));
}

static void add_bytes(struct perfetto_reader *reader, const struct perfetto_heap_total *total,
                      const char *kind, uint64_t bytes, uint64_t count) {
    if ((int64_t)bytes < 0)
        READER_WARN(reader, bad_event, "the totals of a heap dump do not add up");
    if ((int64_t)bytes > 0)
        frame_tree_add_sample(
            &reader->profile.tree,
            &(struct profile_sample){.ts = total->ts,
                                     .weight = (int64_t)bytes,
                                     .type = import_sample_type(reader->model, kind, "bytes"),
                                     .callsite = total->node,
                                     .utid = total->utid,
                                     .cpu = NO_ROW,
                                     .args = with_count(reader->model, total->args, count)});
}

static void take_total(struct perfetto_reader *reader, struct perfetto_heap_total *total) {
    struct perfetto_profile_state *state = &reader->profile;
    total->node = stacks_of_iid(reader, total->callstack_iid);
    uint32_t *index = map_slot(&state->heap_total_ids, hash_pair(total->callstack_iid, total->node),
                               (uint64_t)total->utid << 32 | total->args);
    if (index && *index == MAP_ABSENT && vec_push(&state->heap_totals, (struct perfetto_heap_total){0}))
        *index = (uint32_t)state->heap_totals.count - 1;
    if (!model_require(reader->model, index && *index != MAP_ABSENT))
        return;
    struct perfetto_heap_total *last = &state->heap_totals.items[*index];
    add_bytes(reader, total, "alloc", total->allocated - last->allocated, total->count - last->count);
    add_bytes(reader, total, "freed", total->freed - last->freed, total->freed_count - last->freed_count);
    *last = *total;
}

/* Takes the totals of the sequence in hand. Android 10 sends their stacks only in a dump's last packet. */
static void end_dump(struct perfetto_reader *reader) {
    struct perfetto_profile_state *state = &reader->profile;
    size_t kept = 0;
    for (size_t i = 0; i < state->dumped.count && model_ok(reader->model); i++) {
        if (state->dumped.items[i].sequence_id == reader->sequence->id)
            take_total(reader, &state->dumped.items[i]);
        else
            state->dumped.items[kept++] = state->dumped.items[i];
    }
    state->dumped.count = kept;
}

static void read_dump(struct perfetto_reader *reader, struct text bytes, int64_t ts) {
    struct model *model = reader->model;
    struct proto_message dump, sample;
    if (!reader_decode(reader, &dump, bytes))
        return;
    const int64_t pid = message_int32(&dump, PB_DUMP_PID);
    if (message_uint(&dump, PB_DUMP_REJECTED) || message_uint(&dump, PB_DUMP_DISCONNECTED) ||
        message_uint(&dump, PB_DUMP_OVERRAN) || message_uint(&dump, PB_DUMP_CORRUPTED) ||
        message_uint(&dump, PB_DUMP_HIT_GUARDRAIL) || message_uint(&dump, PB_DUMP_CLIENT_ERROR))
        READER_WARN(reader, recorder_lost_data, "the heap profile of process %lld is incomplete",
                    (long long)pid);
    struct perfetto_heap_total total = {.sequence_id = reader->sequence->id,
                                        .utid = thread_of_pair(model, process_of_pid(model, pid), pid)};
    if (!message_has(&dump, PB_DUMP_TIMESTAMP) ||
        !clocks_convert(&reader->clocks, 0, PB_MONOTONIC_COARSE, message_uint(&dump, PB_DUMP_TIMESTAMP),
                        &total.ts))
        total.ts = ts || !message_has(&dump, PB_DUMP_TIMESTAMP) ? ts : message_int(&dump, PB_DUMP_TIMESTAMP);
    const uint32_t heap = reader_name(reader, &dump, PB_DUMP_HEAP_NAME);
    if (heap != STRING_NONE) {
        const uint32_t key = model_arg_key(model, model_string(model, TEXT("heap_name")));
        total.args = model_arg_set(model, &(struct arg){key, ARG_STRING, heap}, 1);
    }
    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field; proto_find(&proto, PB_DUMP_SAMPLES, &field);) {
        if (!reader_decode(reader, &sample, field.bytes))
            continue;
        total.callstack_iid = message_uint(&sample, PB_ALLOCATION_CALLSTACK);
        total.allocated = message_uint(&sample, PB_ALLOCATION_ALLOCATED);
        total.freed = message_uint(&sample, PB_ALLOCATION_FREED);
        total.peak = message_uint(&sample, PB_ALLOCATION_PEAK);
        total.peak_count = message_uint(&sample, PB_ALLOCATION_PEAK_COUNT);
        total.count = message_uint(&sample, PB_ALLOCATION_COUNT);
        total.freed_count = message_uint(&sample, PB_ALLOCATION_FREED_COUNT);
        reader_count_unread(reader, field.bytes,
                            (FIELD_BIT(PB_ALLOCATION_FREED + 1) - 1) | FIELD_BIT(PB_ALLOCATION_COUNT) |
                                FIELD_BIT(PB_ALLOCATION_FREED_COUNT) | FIELD_BIT(PB_ALLOCATION_PEAK) |
                                FIELD_BIT(PB_ALLOCATION_PEAK_COUNT));
        model_require(model, vec_push(&reader->profile.dumped, total));
    }
}

void heap_dumps_read(struct perfetto_reader *reader, struct text body, int64_t ts) {
    struct proto_reader proto = proto_open(body);
    bool continued = false;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PB_HEAP_STRINGS) { /* One table serves for all three. */
            stacks_intern(reader, PB_INTERNED_FUNCTION_NAMES, field.bytes);
            stacks_intern(reader, PB_INTERNED_BUILD_IDS, field.bytes);
            stacks_intern(reader, PB_INTERNED_MAPPING_PATHS, field.bytes);
        } else if (field.number == PB_HEAP_FRAMES) {
            stacks_intern(reader, PB_INTERNED_FRAMES, field.bytes);
        } else if (field.number == PB_HEAP_CALLSTACKS) {
            stacks_intern(reader, PB_INTERNED_CALLSTACKS, field.bytes);
        } else if (field.number == PB_HEAP_MAPPINGS) {
            stacks_intern(reader, PB_INTERNED_MAPPINGS, field.bytes);
        } else if (field.number == PB_HEAP_DUMPS) {
            read_dump(reader, field.bytes, ts);
        } else if (field.number == PB_HEAP_CONTINUED) {
            continued = field.value;
        }
    }
    reader_check(reader, &proto);
    if (!continued)
        end_dump(reader);
}

void heap_dumps_finish(struct perfetto_reader *reader) {
    struct perfetto_profile_state *state = &reader->profile;
    if (state->dumped.count)
        model_warn(reader->model, STAT_input_cut_short, reader->offset, "the file ends inside a heap dump");
    for (size_t i = 0; i < reader->sequences.count && state->dumped.count; i++) {
        reader->sequence = &reader->sequences.items[i];
        end_dump(reader);
    }
    for (size_t i = 0; i < state->heap_totals.count && model_ok(reader->model); i++) {
        const struct perfetto_heap_total *total = &state->heap_totals.items[i];
        add_bytes(reader, total, "live", total->allocated - total->freed, total->count - total->freed_count);
        add_bytes(reader, total, "peak", total->peak, total->peak_count);
    }
}
