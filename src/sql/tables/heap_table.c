/* Perfetto's heap_profile_allocation, in which what was freed has rows of its own, with negative sizes.
 *
 * Each sample of what was allocated ("alloc") or freed ("freed") is a row. Not every file tells when memory
 * was freed, so each process and call site gets one more row, at its file's end, if that is needed to leave
 * the sum at what was never freed ("live"). A file that has only the heap at its largest ("peak") gives that.
 */
#include "base/map.h"
#include "sql/tables/computed.h"
#include "store/args.h"

enum heap_kind {
    KIND_ALLOC,
    KIND_FREED,
    KIND_LIVE,
    KIND_PEAK,
    KIND_OTHER
};

struct heap_balance {
    uint32_t upid, callsite, file;
    uint32_t heap_name;  /* A string id, or STRING_NONE for the C library's heap. */
    int64_t count, size; /* What is live, less the rows so far. */
};

struct heap_rows {
    const struct store *store;
    struct sql_rows *rows;
    struct arg_query count_key, name_key;
    VEC(struct heap_balance) balances;
    struct map balance_ids;
};

static void add_row(struct heap_rows *heap, int64_t ts, const struct heap_balance *change) {
    sql_add_int(heap->rows, (int64_t)sql_rows_count(heap->rows));
    sql_add_int(heap->rows, ts);
    sql_add_int(heap->rows, cell_of_row(change->upid));
    sql_add_value(heap->rows,
                  (struct value){.type = VALUE_TEXT,
                                 .text = change->heap_name ? strings_get(heap->store, change->heap_name)
                                                           : TEXT("libc.malloc")});
    sql_add_int(heap->rows, cell_of_row(change->callsite));
    sql_add_int(heap->rows, change->count);
    sql_add_int(heap->rows, change->size);
}

static int64_t wrapping_add(int64_t sum, int64_t amount, bool negate) {
    return (int64_t)((uint64_t)sum + (negate ? -(uint64_t)amount : (uint64_t)amount));
}

static int64_t arg_or(const struct store *store, uint32_t sample, const struct arg_query *key,
                      enum arg_type type, int64_t otherwise) {
    const uint32_t row = args_find(store, store_get(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample), key);
    return row != NO_ROW && args_get(store, row).type == type ? args_get(store, row).bits : otherwise;
}

static bool add_sample(struct heap_rows *heap, uint32_t row, enum heap_kind kind) {
    const struct store *store = heap->store;
    const uint32_t utid = store_get_row(store, TABLE_SAMPLE, SAMPLE_UTID, row);
    const struct heap_balance sample = {
        store_get_row(store, TABLE_THREAD, THREAD_UPID, utid),
        store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, row),
        store_get_row(store, TABLE_SAMPLE, SAMPLE_FILE_ID, row),
        (uint32_t)arg_or(store, row, &heap->name_key, ARG_STRING, STRING_NONE),
        wrapping_add(0, arg_or(store, row, &heap->count_key, ARG_INT, 1), kind == KIND_FREED),
        wrapping_add(0, store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, row), kind == KIND_FREED)};
    if (kind != KIND_LIVE)
        add_row(heap, store_get(store, TABLE_SAMPLE, SAMPLE_TS, row), &sample);
    if (kind == KIND_PEAK)
        return true;
    uint32_t *id = map_slot(&heap->balance_ids, (uint64_t)sample.file << 32 | sample.upid,
                            (uint64_t)sample.heap_name << 32 | sample.callsite);
    if (id && *id == MAP_ABSENT &&
        vec_push(&heap->balances,
                 (struct heap_balance){sample.upid, sample.callsite, sample.file, sample.heap_name, 0, 0}))
        *id = (uint32_t)heap->balances.count - 1;
    if (!id || *id == MAP_ABSENT)
        return false;
    struct heap_balance *balance = &heap->balances.items[*id];
    balance->count = wrapping_add(balance->count, sample.count, kind != KIND_LIVE);
    balance->size = wrapping_add(balance->size, sample.size, kind != KIND_LIVE);
    return true;
}

static enum heap_kind kind_of(const struct store *store, uint32_t series) {
    static const char *const names[] = {"alloc", "freed", "live", "peak"};
    const struct text name = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
    enum heap_kind kind = KIND_ALLOC;
    while (kind < KIND_OTHER && !text_equal(name, text_of(names[kind])))
        kind++;
    return kind;
}

static bool file_has_allocations(const struct store *store, int64_t file) {
    for (uint32_t series = 0; series < store_rows(store, TABLE_SAMPLE_SERIES); series++)
        if (store_get(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_FILE_ID, series) == file &&
            kind_of(store, series) == KIND_ALLOC)
            return true;
    return false;
}

static weft_status fill(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    struct heap_rows heap = {store,
                             rows,
                             args_query(store, TEXT("count")),
                             args_query(store, TEXT("heap_name")),
                             {.space = store->space},
                             {.space = store->space}};
    bool ok = true;
    for (uint32_t series = 0; ok && series < store_rows(store, TABLE_SAMPLE_SERIES); series++) {
        const enum heap_kind kind = kind_of(store, series);
        const int64_t file = store_get(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_FILE_ID, series);
        if (kind == KIND_OTHER || (kind == KIND_PEAK && file_has_allocations(store, file)))
            continue;
        const struct rows samples = store_series_samples(store, series);
        for (uint32_t row = samples.first; ok && row < samples.end && !stop_ask_at(stop, row); row++)
            ok = add_sample(&heap, row, kind);
    }
    for (size_t i = 0; ok && i < heap.balances.count; i++) {
        const struct heap_balance *balance = &heap.balances.items[i];
        if (balance->count || balance->size)
            add_row(&heap, store_file_end_ts(store, balance->file), balance);
    }
    vec_free(&heap.balances);
    map_free(&heap.balance_ids);
    return ok ? WEFT_OK : space_error(store->space, err);
}

const struct computed_table heap_allocation_table = {
    "heap_profile_allocation",
    "id INT, ts INT, upid INT, heap_name TEXT, callsite_id INT, count INT, size INT", fill};
