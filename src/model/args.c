/* Interns argument keys and sets. Sets are told apart by 96 bits of a hash. The table of them is bounded:
 * at its largest, a new set may displace an old one, which is stored a second time if it comes back. */
#include "model/trackers.h"

#define WAYS 4
#define FIRST_BUCKETS ((size_t)1 << 8)
#define MOST_BUCKETS ((size_t)1 << 16)
#define LINE_BYTES 64

/* A cache line. Its ways fill in order, and then are replaced in turn. */
struct bucket {
    uint64_t low[WAYS];
    uint32_t high[WAYS], set[WAYS];
};

_Static_assert(sizeof(struct bucket) == LINE_BYTES, "a search touches one line");

struct set_table {
    struct bucket *buckets; /* A power of two of them, aligned within `block`. */
    size_t count;
    char *block;
};

struct arg_tracker {
    struct set_table table;
    struct space *space;
    struct map key_ids;
    VEC(size_t) last_use; /* For each key: where it last stood in the set being added. */
    VEC(struct arg) merged;
    struct buffer flat_key;
};

/* The largest table is a whole number of huge pages, which are aligned as they come. */
static size_t table_bytes(size_t buckets) {
    return (buckets + (buckets < MOST_BUCKETS)) * sizeof(struct bucket);
}

static bool table_create(struct set_table *table, struct space *space, size_t buckets) {
    char *block = space_alloc(space, table_bytes(buckets));
    if (block)
        *table = (struct set_table){(void *)(block + -(uintptr_t)block % LINE_BYTES), buckets, block};
    return block != NULL;
}

struct arg_tracker *arg_tracker_create(struct space *space) {
    struct arg_tracker *tracker = mem_zeroed(1, sizeof *tracker);
    if (!tracker)
        return NULL;
    tracker->space = tracker->key_ids.space = tracker->last_use.space = space;
    if (table_create(&tracker->table, space, FIRST_BUCKETS))
        return tracker;
    mem_free(tracker);
    return NULL;
}

void arg_tracker_destroy(struct arg_tracker *tracker) {
    if (!tracker)
        return;
    space_free(tracker->space, tracker->table.block, table_bytes(tracker->table.count));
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

static struct bucket *bucket_of(const struct set_table *table, uint64_t low) {
    return &table->buckets[low & (table->count - 1)];
}

/* Without a branch, since which way has it, if any, is unpredictable. */
ALWAYS_INLINE uint32_t find_in(const struct bucket *bucket, struct hash128 digest) {
    uint32_t set = ARGS_NONE;
#pragma GCC unroll 4
    for (int way = 0; way < WAYS; way++) {
        const uint64_t differs =
            (bucket->low[way] ^ digest.low) | (bucket->high[way] ^ (uint32_t)digest.high);
        set |= bucket->set[way] & -(uint32_t)(differs == 0);
    }
    return set;
}

ALWAYS_INLINE void put(struct set_table *table, uint64_t low, uint32_t high, uint32_t set) {
    struct bucket *bucket = bucket_of(table, low);
    const uint32_t used = (bucket->set[0] != ARGS_NONE) + (bucket->set[1] != ARGS_NONE) +
                          (bucket->set[2] != ARGS_NONE) + (bucket->set[3] != ARGS_NONE);
    const uint32_t way = (used + (set & -(used / WAYS))) % WAYS;
    bucket->low[way] = low;
    bucket->high[way] = high;
    bucket->set[way] = set;
}

static bool grow(struct arg_tracker *tracker) {
    const struct set_table old = tracker->table;
    if (!table_create(&tracker->table, tracker->space, old.count * 4))
        return false;
    for (const struct bucket *bucket = old.buckets; bucket < old.buckets + old.count; bucket++)
        for (int way = 0; way < WAYS && bucket->set[way] != ARGS_NONE; way++)
            put(&tracker->table, bucket->low[way], bucket->high[way], bucket->set[way]);
    space_free(tracker->space, old.block, table_bytes(old.count));
    return true;
}

static bool make_room(struct arg_tracker *tracker, uint64_t low) {
    while (tracker->table.count < MOST_BUCKETS && bucket_of(&tracker->table, low)->set[WAYS - 1] != ARGS_NONE)
        if (!grow(tracker))
            return false;
    return true;
}

void model_prefetch_arg_set(const struct model *model, struct hash128 digest) {
    __builtin_prefetch(bucket_of(&model->args->table, digest.low), 1);
}

uint32_t model_find_arg_set(const struct model *model, struct hash128 digest) {
    return find_in(bucket_of(&model->args->table, digest.low), digest);
}

ALWAYS_INLINE uint32_t write_set(struct model *model, const struct arg *args, size_t count) {
    struct arg_tracker *tracker = model->args;
    struct table_writer *rows = model_writer(model, TABLE_ARG), *sets = model_writer(model, TABLE_ARG_SET);
    if (UNLIKELY(count == 0 || !model_ok(model)))
        return ARGS_NONE;
    const uint32_t set = sets->rows, first_row = rows->rows;
    if (UNLIKELY(count >= NO_ROW - 1 - first_row)) {
        model_fail_limit(model, "arguments");
        return ARGS_NONE;
    }
    size_t *last_use = tracker->last_use.items;
    for (size_t i = 0; i < count; i++)
        last_use[args[i].key] = i;
    for (size_t i = 0; i < count; i++) {
        const int64_t row[ARG_STORED] = {[ARG_SET_ID] = set,
                                         [ARG_KEY_ID] = args[i].key,
                                         [ARG_TYPE] = args[i].type,
                                         [ARG_BITS] = args[i].bits};
        if (LIKELY(last_use[args[i].key] == i))
            table_writer_add_cells(rows, row, ARG_STORED);
    }
    table_writer_add_cells(sets, (int64_t[ARG_SET_STORED]){first_row, rows->rows - first_row},
                           ARG_SET_STORED);
    return set;
}

ALWAYS_INLINE uint32_t add_set(struct model *model, struct hash128 digest, const struct arg *args,
                               size_t count) {
    const uint32_t set =
        model_require(model, make_room(model->args, digest.low)) ? write_set(model, args, count) : ARGS_NONE;
    if (LIKELY(set != ARGS_NONE))
        put(&model->args->table, digest.low, (uint32_t)digest.high, set);
    return set;
}

uint32_t model_unique_arg_set(struct model *model, const struct arg *args, size_t count) {
    return write_set(model, args, count);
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
