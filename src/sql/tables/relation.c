/* Binds the catalog's lists of columns to a store, and reads fields. */
#include "sql/tables/relation.h"

#include "sql/connection.h"

/* A batch with at least one row in this many is read whole, with vector code. */
#define DENSE_ENOUGH 8

static struct rows rows_of_arg_set(const struct store *store, uint32_t set) {
    return store_set_args(store, set);
}

static const struct clustering clusterings[] = {
    {TABLE_SLICE, TABLE_TRACK, SLICE_TRACK_ID, SLICE_TS, store_track_slices},
    {TABLE_COUNTER, TABLE_TRACK, COUNTER_TRACK_ID, COUNTER_TS, store_track_counter_rows},
    {TABLE_SCHED, TABLE_CPU, SCHED_UCPU, SCHED_TS, store_cpu_sched},
    {TABLE_THREAD_STATE, TABLE_THREAD, STATE_UTID, STATE_TS, store_thread_states},
    {TABLE_ARG, TABLE_ARG_SET, ARG_SET_ID, -1, rows_of_arg_set},
};

/* Takes the text up to the separator, or all of it. */
static struct text take_until(struct text *text, char separator) {
    const char *found = memchr(text->data, separator, text->length);
    const struct text taken = {text->data, found ? (size_t)(found - text->data) : text->length};
    const size_t skipped = taken.length + (found != NULL);
    *text = (struct text){text->data + skipped, text->length - skipped};
    return taken;
}

static const struct table *find_table(const struct store *store, struct text name) {
    for (int id = 0; id < TABLE_COUNT; id++)
        if (text_equal(text_of(store->tables[id].spec->name), name))
            return &store->tables[id];
    return NULL;
}

static const struct column *find_column(const struct table *table, struct text name) {
    for (int i = 0; table && i < table->spec->column_count; i++)
        if (text_equal(text_of(table->spec->columns[i].name), name))
            return &table->columns[i];
    return NULL;
}

/* The store's own lookups become steps too, so that a test of a slice's name is a test of its label. */
static bool add_step(struct sql_field *field, const struct column *column) {
    while (column && field->steps < FIELD_MAX_STEPS) {
        const struct column_spec *spec = column->spec;
        if (spec->kind != COLUMN_LOOKUP) {
            field->path[field->steps++] = column;
            field->type = spec->type;
            return true;
        }
        field->path[field->steps++] = &column->table->columns[spec->via];
        column = store_column(column->table->store, spec->table, spec->column);
    }
    return false;
}

static bool add_field(struct relation *relation, struct text word, bool hidden) {
    if (relation->field_count == RELATION_MAX_FIELDS)
        return false;
    struct sql_field *field = &relation->fields[relation->field_count++];
    *field = (struct sql_field){.name = take_until(&word, '='), .hidden = hidden};
    field->formula = catalog_find_formula(relation->entry->table, field->name);
    if (field->formula) {
        field->path[field->steps++] = &relation->table->columns[0];
        field->type = field->formula->type;
        return true;
    }
    bool ok =
        add_step(field, find_column(relation->table, word.length ? take_until(&word, '>') : field->name));
    while (ok && word.length) {
        const struct table *table = find_table(relation->store, take_until(&word, '.'));
        ok = add_step(field, find_column(table, take_until(&word, '>')));
    }
    return ok;
}

static bool add_remaining_fields(struct relation *relation) {
    const struct table_spec *spec = relation->table->spec;
    for (int i = 0; i < spec->column_count; i++) {
        const struct text name = text_of(spec->columns[i].name);
        if (!spec->columns[i].internal && !relation_find(relation, name) && !add_field(relation, name, false))
            return false;
    }
    return true;
}

static weft_status bind(struct relation *relation, weft_error *err) {
    const struct catalog_entry *entry = relation->entry;
    bool hidden = false;
    for (struct text list = text_of(entry->columns ? entry->columns : "*"); list.length;) {
        const struct text word = take_until(&list, ' ');
        if (text_equal(word, TEXT("|")))
            hidden = true;
        else if (text_equal(word, TEXT("*")) ? !add_remaining_fields(relation)
                                             : !add_field(relation, word, hidden))
            return error_set(err, WEFT_ERR_ARG, NULL, -1, "the store has no column for %s.%.*s", entry->name,
                             (int)word.length, word.data);
    }
    if (entry->required)
        relation->required = relation_find(relation, text_of(entry->required));
    if (entry->tracks != ANY_TRACK)
        add_step(&relation->track_kind, store_column(relation->store, TABLE_TRACK, TRACK_KIND));
    for (size_t i = 0; i < COUNT_OF(clusterings); i++)
        if (clusterings[i].table == entry->table)
            relation->clustering = &clusterings[i];
    return WEFT_OK;
}

weft_status relation_get(struct sql_connection *connection, size_t entry, struct relation **out,
                         weft_error *err) {
    *out = connection->relations[entry];
    if (*out)
        return WEFT_OK;
    struct relation *relation = mem_zeroed(1, sizeof *relation);
    if (!relation)
        return error_nomem(err);
    relation->connection = connection;
    relation->store = connection->store;
    relation->entry = catalog_at(entry);
    relation->table = &connection->store->tables[relation->entry->table];
    const weft_status status = bind(relation, err);
    if (status == WEFT_OK)
        *out = connection->relations[entry] = relation;
    else
        relation_destroy(relation);
    return status;
}

void relation_destroy(struct relation *relation) {
    for (int i = 0; relation && i < relation->field_count; i++)
        vec_free(&relation->indexes[i].rows);
    mem_free(relation);
}

const struct sql_field *relation_find(const struct relation *relation, struct text name) {
    for (int i = 0; i < relation->field_count; i++) {
        const struct sql_field *field = &relation->fields[i];
        if (field->name.length == name.length &&
            !sqlite3_strnicmp(field->name.data, name.data, (int)name.length))
            return field;
    }
    return NULL;
}

/* SQLite takes min() from the first row of an order only if the column cannot be NULL. */
static bool is_time(const struct relation *relation, const struct sql_field *field) {
    const struct clustering *clustering = relation->clustering;
    return clustering && clustering->ts_column >= 0 &&
           field_is(field, &relation->table->columns[clustering->ts_column]);
}

int relation_declare(const struct relation *relation, const char *extra) {
    /* A COLUMN_NUMBER has no type, for either affinity would change some of its values when they are copied.
     */
    static const char *const types[] = {
        [COLUMN_INT] = "INT", [COLUMN_REAL] = "REAL", [COLUMN_TEXT] = "TEXT", [COLUMN_NUMBER] = ""};
    struct buffer sql = {0};
    for (int i = 0; i < relation->field_count; i++) {
        const struct sql_field *field = &relation->fields[i];
        buffer_printf(&sql, "%s\"%.*s\" %s%s%s", i ? ", " : "create table x(", (int)field->name.length,
                      field->name.data, types[field->type], is_time(relation, field) ? " NOT NULL" : "",
                      field->hidden ? " HIDDEN" : "");
    }
    buffer_printf(&sql, "%s)", extra);
    const int code = sql.failed ? sql_fail_memory(relation->connection)
                                : sqlite3_declare_vtab(relation->connection->sqlite, buffer_string(&sql));
    buffer_free(&sql);
    return code;
}

struct value field_value(const struct sql_field *field, uint32_t row, struct buffer *scratch) {
    if (field->formula)
        return field->formula->value(field->path[0]->table->store, row, scratch);
    for (int step = 0; step < field->steps - 1; step++)
        row = column_get_row(field->path[step], row);
    return column_value(field->path[field->steps - 1], row);
}

void batch_read_column(const struct sql_batch *batch, const struct column *column, int64_t *cells) {
    const uint32_t first = batch->rows[0];
    const uint32_t span = batch->rows[batch->count - 1] - first + 1;
    if (span > batch->count * DENSE_ENOUGH || span == 1) {
        for (uint32_t i = 0; i < batch->count; i++)
            cells[i] = column_get(column, batch->rows[i]);
        return;
    }
    column_read(column, first, span, cells);
    for (uint32_t i = 0; span != batch->count && i < batch->count; i++)
        cells[i] = cells[batch->rows[i] - first];
}

static void add_column(const struct sql_batch *batch, const struct column *addend, int64_t *cells) {
    int64_t more[CHUNK_ROWS];
    batch_read_column(batch, addend, more);
    for (uint32_t i = 0; i < batch->count; i++)
        if (cells[i] == CELL_NULL || more[i] == CELL_NULL ||
            __builtin_add_overflow(cells[i], more[i], &cells[i]))
            cells[i] = CELL_NULL;
}

void batch_read_keys(const struct sql_batch *batch, const struct sql_field *field, int64_t *cells) {
    if (field->formula) {
        for (uint32_t i = 0; i < batch->count; i++)
            cells[i] = field->formula->cell(field->path[0]->table->store, batch->rows[i]);
        return;
    }
    batch_read_column(batch, field->path[0], cells);
    if (field->addend)
        add_column(batch, field->addend, cells);
    for (uint32_t i = 0; field_has_reals(field) && i < batch->count; i++)
        if (cells[i] != CELL_NULL)
            cells[i] = key_of_real(cell_to_real(cells[i]));
}

void batch_read_cells(const struct sql_batch *batch, const struct sql_field *field, int64_t *cells) {
    batch_read_keys(batch, field, cells);
    int64_t key = CELL_NULL;
    int64_t cell = CELL_NULL;
    for (uint32_t i = 0; field->steps > 1 && i < batch->count; i++) {
        if (cells[i] != key) {
            key = cells[i];
            cell = field_cell_of_key(field, key);
        }
        cells[i] = cell;
    }
}
