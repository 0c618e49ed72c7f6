/* why(slice_id), with a row for each cause, and critical_path(slice_id), with one for each step. */
#include "render/why.h"
#include "sql/tables/computed.h"

#define STEP_COLUMNS                                                                                         \
    "part TEXT, state TEXT, utid INT, thread_name TEXT, slice_id INT, name TEXT, hops INT, link TEXT"

static weft_status explain(struct store *store, struct value id, struct stop *stop, struct why *why,
                           weft_error *err) {
    *why = (struct why){0};
    if (id.type != VALUE_INT)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "a slice id must be an integer");
    return why_explain(store, cell_to_row(id.integer), stop, why, err);
}

static void add_step(const struct store *store, const struct why *why, const struct why_step *step,
                     struct sql_rows *rows) {
    const struct why_wait *wait = step->wait == NO_ROW ? NULL : &why->waits.items[step->wait];
    sql_add_text(rows, text_of(why_part_name(step->part)));
    sql_add_text(rows, text_of(why_state_name(step->state)));
    sql_add_int(rows, cell_of_row(step->place.utid));
    sql_add_value(rows, column_value(store_column(store, TABLE_THREAD, THREAD_NAME), step->place.utid));
    sql_add_int(rows, cell_of_row(step->place.slice));
    sql_add_value(rows, column_value(store_column(store, TABLE_SLICE, SLICE_NAME), step->place.slice));
    sql_add_int(rows, wait ? wait->hops : 0);
    sql_add_text(rows, text_of(wait ? why_link_name(wait->link) : NULL));
}

static weft_status fill_causes(struct store *store, const struct value *arguments, struct stop *stop,
                               struct sql_rows *rows, weft_error *err) {
    struct why why;
    struct buffer sentence = {0};
    const weft_status status = explain(store, arguments[0], stop, &why, err);
    for (size_t i = 0; status == WEFT_OK && i < why.causes.list.count && !stop_ask_at(stop, i); i++) {
        sql_add_int(rows, why.causes.list.items[i].dur);
        add_step(store, &why, &why.causes.list.items[i].step, rows);
        sentence.length = 0;
        why_describe_cause(store, &why, i, &sentence);
        sql_add_text(rows, buffer_text(&sentence));
        sql_add_text(rows, text_of(why_name_cause(store, &why.causes.list.items[i]).text));
    }
    rows->failed |= sentence.failed;
    buffer_free(&sentence);
    why_free(&why);
    return status;
}

static weft_status fill_steps(struct store *store, const struct value *arguments, struct stop *stop,
                              struct sql_rows *rows, weft_error *err) {
    struct why why;
    const weft_status status = explain(store, arguments[0], stop, &why, err);
    for (size_t i = 0; status == WEFT_OK && i < why.steps.count && !stop_ask_at(stop, i); i++) {
        sql_add_int(rows, why.steps.items[i].ts);
        sql_add_int(rows, why.steps.items[i].dur);
        add_step(store, &why, &why.steps.items[i], rows);
    }
    why_free(&why);
    return status;
}

const struct computed_table why_table = {
    "why", "dur INT, " STEP_COLUMNS ", description TEXT, cause TEXT, of_slice INT HIDDEN", fill_causes};
const struct computed_table critical_path_table = {
    "critical_path", "ts INT, dur INT, " STEP_COLUMNS ", of_slice INT HIDDEN", fill_steps};
