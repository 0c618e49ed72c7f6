/* Binds the views of the schema to a store, and reads fields. */
#include "sql/tables/relation.h"

#include <assert.h>

#include "sql/connection.h"

/* A batch with at least one row in this many is read whole, with vector code. */
#define DENSE_ENOUGH 8

/* The store's own lookups become steps too, so that a test of a slice's name is a test of its label. */
static void add_step(struct sql_field *field, const struct column *column) {
    for (; column->spec->kind == COLUMN_LOOKUP;
         column = store_column(column->table->store, column->spec->table, column->spec->column)) {
        assert(field->steps + 1 < FIELD_MAX_STEPS);
        field->path[field->steps++] = &column->table->columns[column->spec->via];
    }
    field->path[field->steps++] = column;
    field->type = column->spec->type;
    field->formula = column->spec->formula && column->spec->formula->value ? column->spec->formula : NULL;
}

static struct sql_field bind_field(const struct relation *relation, const struct view_column *source) {
    struct sql_field field = {.name = text_of(source->name), .hidden = source->hidden};
    enum table_id table = relation->entry->table;
    for (int step = 0; step < source->steps; step++) {
        const struct column *column = store_column(relation->store, table, source->path[step]);
        add_step(&field, column);
        table = column->spec->target;
    }
    return field;
}

static void bind(struct relation *relation) {
    const struct catalog_entry *entry = relation->entry;
    struct view_column columns[VIEW_MAX_COLUMNS];
    const int count = schema_view_columns(&entry->view, columns);
    for (int i = 0; i < count; i++)
        if (!entry->walk || !columns[i].hidden)
            relation->fields[relation->field_count++] = bind_field(relation, &columns[i]);
    relation->required = bind_field(relation, &entry->view.required);
    relation->selector = bind_field(relation, &entry->view.selector);

    const struct table_spec *spec = relation->table->spec;
    relation->own_clustering =
        (struct clustering){entry->table, spec->columns[spec->group_column].target, spec->group_column,
                            spec->is_ordered ? spec->order_column : NO_COLUMN};
    relation->clustering = spec->is_grouped ? &relation->own_clustering : NULL;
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
    bind(relation);
    *out = connection->relations[entry] = relation;
    return WEFT_OK;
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
    return clustering && clustering->ts_column >= 0 && !field->path[0]->spec->optional &&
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
