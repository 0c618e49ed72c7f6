/* Fields for the store's columns, for the values of arguments, and for a trace's tags. */
#include "export/parquet/datasets.h"

#include "store/args.h"
#include "store/strings.h"

/* trace_file comes last, so that a trace which it lists has all its other tables in place. */
static const enum table_id exported[] = {
    TABLE_SLICE,    TABLE_TRACK,        TABLE_COUNTER,      TABLE_FLOW, TABLE_PROCESS, TABLE_THREAD,
    TABLE_SCHED,    TABLE_THREAD_STATE, TABLE_FTRACE_EVENT, TABLE_TASK, TABLE_ARG,     TABLE_STATS,
    TABLE_METADATA, TABLE_BOUNDS,       TABLE_CLOCK_SYNC,   TABLE_FILE};

static void read_column(const void *column, uint32_t first, uint32_t count, int64_t *cells) {
    column_read(column, first, count, cells);
}

static struct text column_string(const void *source, int64_t cell, struct buffer *scratch) {
    const struct column *column = source;
    (void)scratch;
    return strings_get(column->table->store, cell);
}

/* ---- Arguments, whose one stored value shows in several columns ---- */

static void read_args(const struct store *store, uint32_t first, uint32_t count, int64_t *cells,
                      int64_t (*pick)(int64_t type, int64_t bits, uint32_t row)) {
    const struct column *types = store_column(store, TABLE_ARG, ARG_TYPE);
    column_read(store_column(store, TABLE_ARG, ARG_BITS), first, count, cells);
    for (uint32_t i = 0; i < count; i++)
        cells[i] = pick(column_get(types, first + i), cells[i], first + i);
}

static int64_t pick_int(int64_t type, int64_t bits, uint32_t row) {
    (void)row;
    return type == ARG_NULL || type == ARG_REAL || type == ARG_STRING ? CELL_NULL : bits;
}

static int64_t pick_real(int64_t type, int64_t bits, uint32_t row) {
    (void)row;
    return type == ARG_REAL ? cell_of_real(cell_to_real(bits)) : CELL_NULL;
}

static int64_t pick_string(int64_t type, int64_t bits, uint32_t row) {
    (void)row;
    return type == ARG_STRING && bits != STRING_NONE ? bits : CELL_NULL;
}

/* A string's id, so that equal strings share a dictionary entry; or else the complement of the row. */
static int64_t pick_display(int64_t type, int64_t bits, uint32_t row) {
    if (type == ARG_NULL)
        return CELL_NULL;
    return type == ARG_STRING ? bits : ~(int64_t)row;
}

static void read_ints(const void *store, uint32_t first, uint32_t count, int64_t *cells) {
    read_args(store, first, count, cells, pick_int);
}

static void read_reals(const void *store, uint32_t first, uint32_t count, int64_t *cells) {
    read_args(store, first, count, cells, pick_real);
}

static void read_strings(const void *store, uint32_t first, uint32_t count, int64_t *cells) {
    read_args(store, first, count, cells, pick_string);
}

static void read_displays(const void *store, uint32_t first, uint32_t count, int64_t *cells) {
    read_args(store, first, count, cells, pick_display);
}

static struct text arg_text(const void *store, int64_t cell, struct buffer *scratch) {
    if (cell >= 0)
        return strings_get(store, cell);
    arg_display(store, args_get(store, (uint32_t)~cell), scratch);
    return buffer_text(scratch);
}

static struct text arg_type_text(const void *column, int64_t cell, struct buffer *scratch) {
    (void)column;
    (void)scratch;
    return text_of(arg_type_name((uint64_t)cell <= ARG_STRING ? (enum arg_type)cell : ARG_NULL));
}

static void add_arg_fields(struct field_table *table, const struct store *store) {
    const struct parquet_field fields[] = {
        {"int_value", FIELD_INT, store, read_ints, NULL},
        {"string_value", FIELD_TEXT, store, read_strings, arg_text},
        {"real_value", FIELD_REAL, store, read_reals, NULL},
        {"value_type", FIELD_TEXT, store_column(store, TABLE_ARG, ARG_TYPE), read_column, arg_type_text},
        {"display_value", FIELD_TEXT, store, read_displays, arg_text}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        table->fields[table->field_count++] = fields[i];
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

static void describe_table(struct field_table *out, const struct table *table) {
    *out = (struct field_table){.name = table->spec->name, .rows = table->rows};
    for (int i = 0; i < table->spec->column_count; i++) {
        const struct column_spec *spec = &table->spec->columns[i];
        const enum field_type type = spec->type == COLUMN_INT    ? FIELD_INT
                                     : spec->type == COLUMN_TEXT ? FIELD_TEXT
                                                                 : FIELD_REAL;
        if (!spec->internal)
            out->fields[out->field_count++] =
                (struct parquet_field){spec->name, type, &table->columns[i], read_column, column_string};
    }
}

void datasets_describe(struct datasets *datasets, const struct store *store,
                       const struct parquet_options *options) {
    datasets->tables[0] =
        (struct field_table){.name = "tag",
                             .rows = (uint32_t)options->tag_count,
                             .field_count = 2,
                             .fields = {{"key", FIELD_TEXT, options->tags, read_row_numbers, tag_key},
                                        {"value", FIELD_TEXT, options->tags, read_row_numbers, tag_value}}};
    datasets->count = 1;
    for (size_t i = 0; i < COUNT_OF(exported); i++) {
        struct field_table *table = &datasets->tables[datasets->count++];
        describe_table(table, &store->tables[exported[i]]);
        if (exported[i] == TABLE_ARG)
            add_arg_fields(table, store);
    }
}
