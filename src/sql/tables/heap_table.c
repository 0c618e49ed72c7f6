/* Perfetto's heap_profile_allocation, in which what was freed has rows of its own, with negative sizes.
 *
 * Weft has samples of what was allocated ("alloc") and of what was never freed ("live"). So each sample of
 * the first kind is a row, and each process and call site gets one more, at its file's end, that leaves the
 * sum at what is live. */
#include "base/map.h"
#include "sql/tables/computed.h"
#include "store/args.h"

struct heap_balance {
    uint32_t upid, callsite, file;
    uint32_t heap_name;  /* A string id, or STRING_NONE for the C library's heap. */
    int64_t count, size; /* What is live, less what was allocated. */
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

static bool add_sample(struct heap_rows *heap, uint32_t row, bool is_live) {
    const struct store *store = heap->store;
    const uint32_t utid = store_get_row(store, TABLE_SAMPLE, SAMPLE_UTID, row);
    const struct heap_balance sample = {
        store_get_row(store, TABLE_THREAD, THREAD_UPID, utid),
        store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, row),
        store_get_row(store, TABLE_SAMPLE, SAMPLE_FILE_ID, row),
        (uint32_t)arg_or(store, row, &heap->name_key, ARG_STRING, STRING_NONE),
        arg_or(store, row, &heap->count_key, ARG_INT, 1),
        store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, row)};
    if (!is_live)
        add_row(heap, store_get(store, TABLE_SAMPLE, SAMPLE_TS, row), &sample);
    uint32_t *id = map_slot(&heap->balance_ids, (uint64_t)sample.file << 32 | sample.upid,
                            (uint64_t)sample.heap_name << 32 | sample.callsite);
    if (id && *id == MAP_ABSENT &&
        vec_push(&heap->balances,
                 (struct heap_balance){sample.upid, sample.callsite, sample.file, sample.heap_name, 0, 0}))
        *id = (uint32_t)heap->balances.count - 1;
    if (!id || *id == MAP_ABSENT)
        return false;
    struct heap_balance *balance = &heap->balances.items[*id];
    balance->count = wrapping_add(balance->count, sample.count, !is_live);
    balance->size = wrapping_add(balance->size, sample.size, !is_live);
    return true;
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
        const struct text kind = store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
        const bool is_live = text_equal(kind, TEXT("live"));
        if (!is_live && !text_equal(kind, TEXT("alloc")))
            continue;
        const struct rows samples = store_series_samples(store, series);
        for (uint32_t row = samples.first; ok && row < samples.end && !stop_ask_at(stop, row); row++)
            ok = add_sample(&heap, row, is_live);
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
