/* slice_summary and stack_summary. */
#include "analysis/summary.h"
#include "sql/tables/computed.h"

#define SUMMARY_COLUMNS                                                                                      \
    "category TEXT, name TEXT, count INT, total_dur INT, self_dur INT, min_dur INT, p50_dur INT, "           \
    "p90_dur INT, p99_dur INT, max_dur INT"

static void add_summary(const struct store *store, const struct summary_row *row, struct sql_rows *rows) {
    sql_add_value(rows, column_value(store_column(store, TABLE_LABEL, LABEL_CATEGORY), row->label));
    sql_add_value(rows, column_value(store_column(store, TABLE_LABEL, LABEL_NAME), row->label));
    const int64_t cells[] = {row->count,   row->total_dur, row->self_dur, row->min_dur,
                             row->p50_dur, row->p90_dur,   row->p99_dur,  row->max_dur};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        sql_add_int(rows, cells[i]);
}

static weft_status fill_by_name(struct store *store, const struct value *arguments, struct stop *stop,
                                struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    struct name_summary summary;
    const weft_status status = summary_by_name(store, &(struct slice_filter){.stop = stop}, &summary, err);
    for (size_t i = 0; status == WEFT_OK && i < summary.rows.count && !stop_ask_at(stop, i); i++)
        add_summary(store, &summary.rows.items[i], rows);
    name_summary_free(&summary);
    return status;
}

static weft_status fill_by_stack(struct store *store, const struct value *arguments, struct stop *stop,
                                 struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    struct stack_summary summary;
    const weft_status status = summary_by_stack(store, &(struct slice_filter){.stop = stop}, &summary, err);
    for (size_t i = 0; status == WEFT_OK && i < summary.rows.count && !stop_ask_at(stop, i); i++) {
        const struct call_tree_node *nodes = summary.tree.nodes.items;
        sql_add_int(rows, nodes[i].stack_id);
        sql_add_int(rows, nodes[i].parent == NO_ROW ? 0 : nodes[nodes[i].parent].stack_id);
        sql_add_int(rows, nodes[i].depth);
        add_summary(store, &summary.rows.items[i], rows);
    }
    stack_summary_free(&summary);
    return status;
}

const struct computed_table slice_summary_table = {"slice_summary", SUMMARY_COLUMNS, fill_by_name};
const struct computed_table stack_summary_table = {
    "stack_summary", "stack_id INT, parent_stack_id INT, depth INT, " SUMMARY_COLUMNS, fill_by_stack};
