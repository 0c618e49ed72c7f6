/* function_summary: the call tree of each kind of sample, summed up by function. */
#include "analysis/call_tree/samples.h"
#include "analysis/call_tree/views.h"
#include "sql/tables/computed.h"

typedef VEC(uint32_t) series_list;

/* Weights in different units cannot be added, even if two files call their kind the same. */
static uint64_t type_of(const struct store *store, uint32_t series) {
    return (uint64_t)store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series) << 32 |
           store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
}

static void add_text(struct sql_rows *rows, struct text text) {
    sql_add_value(rows, (struct value){.type = text.data ? VALUE_TEXT : VALUE_NULL, .text = text});
}

static bool add_functions(const struct store *store, const series_list *series, struct stop *stop,
                          struct sql_rows *rows) {
    const struct sample_query query = {
        &(struct slice_filter){.stop = stop}, {0}, series->items, series->count};
    struct call_tree tree;
    struct call_tree_sums sums = {0};
    const bool ok = call_tree_of_samples(store, &query, &tree) && call_tree_sort(&tree, stop) &&
                    call_tree_sum_functions(&tree, &sums);
    for (size_t i = 0; ok && i < sums.rows.count; i++) {
        const struct call_tree_sum *sum = &sums.rows.items[i];
        add_text(rows, store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series->items[0]));
        add_text(rows, tree.functions.items[sum->function].name);
        add_text(rows, tree.functions.items[sum->function].module);
        sql_add_int(rows, sum->self);
        sql_add_int(rows, sum->total);
        add_text(rows, store_text(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series->items[0]));
    }
    vec_free(&sums.rows);
    call_tree_free(&tree);
    return ok;
}

static weft_status fill(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    const uint32_t count = store_rows(store, TABLE_SAMPLE_SERIES);
    struct map done = {0};
    series_list series = {.space = store->space};
    bool ok = true;
    for (uint32_t first = 0; ok && first < count; first++) {
        const uint64_t type = type_of(store, first);
        if (map_get(&done, type, 0) != MAP_ABSENT)
            continue;
        series.count = 0;
        for (uint32_t other = first; ok && other < count; other++)
            ok = (other != first && type_of(store, other) != type) || vec_push(&series, other);
        ok = ok && map_put(&done, type, 0, first) && add_functions(store, &series, stop, rows);
    }
    vec_free(&series);
    map_free(&done);
    return ok || stop_fired(stop) ? WEFT_OK : space_error(store->space, err);
}

const struct computed_table function_summary_table = {
    "function_summary",
    "kind TEXT, name TEXT, mapping_name TEXT, self_weight INT, total_weight INT, unit TEXT", fill};
