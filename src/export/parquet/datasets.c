/* Fields for the store's columns and for a trace's tags. */
#include "export/parquet/datasets.h"

static void read_column(const void *column, uint32_t first, uint32_t count, int64_t *cells) {
    column_read(column, first, count, cells);
}

static struct text column_string(const void *column, int64_t cell, struct buffer *scratch) {
    return column_cell_text(column, cell, scratch);
}

/* ---- Tags ---- */

static void read_row_numbers(const void *source, uint32_t first, uint32_t count, int64_t *cells) {
    (void)source;
    for (uint32_t i = 0; i < count; i++)
        cells[i] = (int64_t)first + i;
}

static struct text tag_key(const void *tags, int64_t row, struct buffer *scratch) {
    buffer_add_utf8(scratch, ((const struct parquet_tag *)tags)[row].key);
    return buffer_text(scratch);
}

static struct text tag_value(const void *tags, int64_t row, struct buffer *scratch) {
    buffer_add_utf8(scratch, ((const struct parquet_tag *)tags)[row].value);
    return buffer_text(scratch);
}

/* ---- The list ---- */

static void add_table(struct datasets *datasets, const struct table *table) {
    struct parquet_field *fields = datasets->fields[datasets->count];
    struct field_table *out = &datasets->tables[datasets->count++];
    *out = (struct field_table){.name = table->spec->name, .rows = table->rows, .fields = fields};
    for (int i = 0; i < table->spec->column_count; i++) {
        const struct column_spec *spec = &table->spec->columns[i];
        const enum field_type type = spec->type == COLUMN_INT    ? FIELD_INT
                                     : spec->type == COLUMN_TEXT ? FIELD_TEXT
                                                                 : FIELD_REAL;
        if (!spec->internal && !spec->sql_only)
            fields[out->field_count++] = (struct parquet_field){
                spec->name, type, &table->columns[i], read_column, column_string, false};
    }
}

void datasets_describe(struct datasets *datasets, const struct store *store,
                       const struct parquet_options *options) {
    datasets->fields[0][0] =
        (struct parquet_field){"key", FIELD_TEXT, options->tags, read_row_numbers, tag_key, false};
    datasets->fields[0][1] =
        (struct parquet_field){"value", FIELD_TEXT, options->tags, read_row_numbers, tag_value, false};
    datasets->tables[0] = (struct field_table){"tag", (uint32_t)options->tag_count, 2, datasets->fields[0]};
    datasets->count = 1;
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (schema_table(id)->exports & IN_PARQUET && id != TABLE_FILE)
            add_table(datasets, &store->tables[id]);
    /* It comes last, so that a trace which it lists has all its other tables in place. */
    add_table(datasets, &store->tables[TABLE_FILE]);
}
