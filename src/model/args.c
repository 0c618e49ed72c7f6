/* Interns argument keys and sets. Sets are told apart by 96 bits of a hash. The table of them is bounded:
 * when it is full it starts again, and a set that comes back after that is stored a second time. */
#include "model/trackers.h"

#define FIRST_SLOTS ((size_t)1 << 10)
#define MOST_SLOTS ((size_t)1 << 18)

struct set_slot {
    uint64_t low;
    uint32_t high, set;
};

struct arg_tracker {
    struct set_slot *slots; /* Linear probing; a power of two of them, at most 3/4 in use. */
    size_t slot_count, used;
    struct space *space;
    struct map key_ids;
    VEC(size_t) last_use; /* For each key: where it last stood in the set being added. */
    VEC(struct arg) merged;
    struct buffer flat_key;
};

struct arg_tracker *arg_tracker_create(struct space *space) {
    struct arg_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker)
        return NULL;
    tracker->space = tracker->key_ids.space = tracker->last_use.space = space;
    tracker->slot_count = FIRST_SLOTS;
    if ((tracker->slots = space_alloc(space, FIRST_SLOTS * sizeof *tracker->slots)))
        return tracker;
    mem_free(tracker);
    return NULL;
}

void arg_tracker_destroy(struct arg_tracker *tracker) {
    if (!tracker)
        return;
    space_free(tracker->space, tracker->slots, tracker->slot_count * sizeof *tracker->slots);
    map_free(&tracker->key_ids);
    vec_free(&tracker->last_use);
    vec_free(&tracker->merged);
    buffer_free(&tracker->flat_key);
    mem_free(tracker);
}

/* The path without its "[0]", "[1]" and so on. */
static uint32_t flat_key_of(struct model *model, uint32_t path) {
    const struct text text = model_string_text(model, path);
    struct buffer *flat = &model->args->flat_key;
    flat->length = 0;
    for (size_t at = 0; at < text.length; at++) {
        const size_t digits = text.data[at] == '[' ? strspn(text.data + at + 1, "0123456789") : 0;
        if (digits && text.data[at + 1 + digits] == ']')
            at += digits + 1;
        else
            buffer_add_char(flat, text.data[at]);
    }
    model_require(model, !flat->failed);
    return flat->length == text.length ? path : model_string(model, buffer_text(flat));
}

uint32_t model_arg_key(struct model *model, uint32_t path) {
    struct arg_tracker *tracker = model->args;
    uint32_t *slot = map_slot(&tracker->key_ids, path, 0);
    if (!model_require(model, slot != NULL))
        return 0;
    if (*slot == MAP_ABSENT) {
        if (!model_require(model, vec_push(&tracker->last_use, 0)))
            return 0;
        *slot = (uint32_t)tracker->last_use.count - 1;
        const int64_t row[ARG_KEY_STORED] = {
            [ARG_KEY_KEY] = path, [ARG_KEY_FLAT_KEY] = flat_key_of(model, path)};
        table_writer_add(model_writer(model, TABLE_ARG_KEY), row);
    }
    return *slot;
}

static struct set_slot *probe(const struct arg_tracker *tracker, uint64_t low, uint32_t high) {
    for (size_t at = low;; at++) {
        struct set_slot *slot = &tracker->slots[at & (tracker->slot_count - 1)];
        if (slot->set == ARGS_NONE || (slot->low == low && slot->high == high))
            return slot;
    }
}

static bool make_room(struct arg_tracker *tracker) {
    if (tracker->slot_count == MOST_SLOTS) {
        memset(tracker->slots, 0, MOST_SLOTS * sizeof *tracker->slots);
        tracker->used = 0;
        return true;
    }
    struct set_slot *old = tracker->slots;
    const size_t old_count = tracker->slot_count;
    struct set_slot *slots = space_alloc(tracker->space, old_count * 4 * sizeof *slots);
    if (!slots)
        return false;
    tracker->slots = slots;
    tracker->slot_count = old_count * 4;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].set != ARGS_NONE)
            *probe(tracker, old[i].low, old[i].high) = old[i];
    space_free(tracker->space, old, old_count * sizeof *old);
    return true;
}

void model_prefetch_arg_set(const struct model *model, struct hash128 digest) {
    __builtin_prefetch(&model->args->slots[digest.low & (model->args->slot_count - 1)]);
}

uint32_t model_find_arg_set(const struct model *model, struct hash128 digest) {
    return probe(model->args, digest.low, (uint32_t)digest.high)->set;
}

static uint32_t add_set(struct model *model, struct hash128 digest, const struct arg *args, size_t count) {
    struct arg_tracker *tracker = model->args;
    if (count == 0 || !model_ok(model) ||
        (tracker->used >= tracker->slot_count / 4 * 3 && !model_require(model, make_room(tracker))))
        return ARGS_NONE;
    struct table_writer *rows = model_writer(model, TABLE_ARG), *sets = model_writer(model, TABLE_ARG_SET);
    const uint32_t set = sets->rows, first_row = rows->rows;
    if (count >= NO_ROW - 1 - first_row) {
        model_fail_limit(model, "arguments");
        return ARGS_NONE;
    }
    for (size_t i = 0; i < count; i++)
        tracker->last_use.items[args[i].key] = i;
    for (size_t i = 0; i < count; i++) {
        const int64_t row[ARG_STORED] = {[ARG_SET_ID] = set,
                                         [ARG_KEY_ID] = args[i].key,
                                         [ARG_TYPE] = args[i].type,
                                         [ARG_BITS] = args[i].bits};
        if (tracker->last_use.items[args[i].key] == i)
            table_writer_add(rows, row);
    }
    table_writer_add(sets, (int64_t[ARG_SET_STORED]){first_row, rows->rows - first_row});
    *probe(tracker, digest.low, (uint32_t)digest.high) =
        (struct set_slot){digest.low, (uint32_t)digest.high, set};
    tracker->used++;
    return set;
}

uint32_t model_arg_set_by(struct model *model, struct hash128 digest, const struct arg *args, size_t count) {
    const uint32_t set = model_find_arg_set(model, digest);
    return set != ARGS_NONE ? set : add_set(model, digest, args, count);
}

uint32_t model_arg_set(struct model *model, const struct arg *args, size_t count) {
    _Static_assert(sizeof *args == 16, "padding would spoil the hash");
    return count ? model_arg_set_by(model, hash_bytes_wide(args, count * sizeof *args), args, count)
                 : ARGS_NONE;
}

static void read_back(struct model *model, uint32_t set) {
    const struct table_writer *rows = model_writer(model, TABLE_ARG),
                              *sets = model_writer(model, TABLE_ARG_SET);
    const uint32_t first = (uint32_t)table_writer_get(sets, ARG_SET_FIRST_ROW, set);
    const uint32_t end = first + (uint32_t)table_writer_get(sets, ARG_SET_ROW_COUNT, set);
    for (uint32_t row = first; row < end && model_ok(model); row++) {
        const struct arg arg = {(uint32_t)table_writer_get(rows, ARG_KEY_ID, row),
                                (enum arg_type)table_writer_get(rows, ARG_TYPE, row),
                                table_writer_get(rows, ARG_BITS, row)};
        model_require(model, vec_push(&model->args->merged, arg));
    }
}

uint32_t arg_sets_merge(struct model *model, uint32_t first, uint32_t second) {
    if (first == ARGS_NONE || second == ARGS_NONE || first == second)
        return MAX(first, second);
    struct arg_tracker *tracker = model->args;
    tracker->merged.count = 0;
    read_back(model, first);
    read_back(model, second);
    return model_arg_set(model, tracker->merged.items, tracker->merged.count);
}
