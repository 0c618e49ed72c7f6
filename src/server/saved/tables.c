/* A packed table is a line of JSON that lists its columns and its strings, and then each column's bytes.
 *
 * The bytes are laid out to compress well. A cell becomes a small number: itself or its difference from the
 * cell before, whichever suits the column, with the sign in the lowest bit. The numbers are then written in
 * planes: the lowest byte of each, then the second byte of each, and so on while any is not 0. So the times
 * 1000, 1003 and 1001 become 2000, 6 and 3, and then the planes D0 06 03 and 07 00 00. A column with NULLs
 * has one more plane first, with a 1 for each. A cell of text is an index into the table's strings. */
#include "server/saved/tables.h"

#include "analysis/lod/kind.h"
#include "analysis/scratch.h"
#include "base/json.h"
#include "store/args.h"

/* What the page can work out, such as a slice's parent, is left out. A kind of track need not be listed: its
 * table is then saved with the columns of `select *`. */
static const struct {
    enum table_id table;
    const char *columns;
} listed[] = {
    {TABLE_SLICE, "ts dur track_id label arg_set_id thread_dur"},
    {TABLE_LABEL, "category name source_file source_line callsite_id"},
    {TABLE_COUNTER, "ts dur track_id value int_value"},
    {TABLE_SCHED, "ts dur ucpu utid end_state priority"},
    {TABLE_THREAD_STATE, "ts dur utid state cpu waker_utid irq_context blocked_function"},
    {TABLE_FLOW, "slice_out slice_in"},
    {TABLE_SAMPLE, "ts utid cpu callsite_id kind weight unit slice_id arg_set_id"},
    {TABLE_CALLSITE, "parent_id frame_id"},
    {TABLE_FRAME, "name mapping source_file source_line"},
    {TABLE_MAPPING, "name"},
    {TABLE_ARG, ""},
};

struct packer {
    const struct store *store;
    VEC(int64_t) cells;    /* Of the column at hand. */
    VEC(uint32_t) indexes; /* For each string of the store: its index in `strings` plus one, or 0. */
    uint32_t string_count;
    struct buffer columns, strings, planes;
};

static uint64_t fold_sign(uint64_t number) {
    return number << 1 ^ (uint64_t)((int64_t)number >> 63);
}

static unsigned bytes_in(uint64_t number) {
    return number ? (71 - (unsigned)__builtin_clzll(number)) / 8 : 0;
}

static void number_strings(struct packer *packer) {
    FOR_EACH_ITEM (cell, &packer->cells) {
        const struct text text = strings_get(packer->store, *cell);
        if (!text.data) {
            *cell = CELL_NULL;
            continue;
        }
        uint32_t *index = &packer->indexes.items[*cell];
        if (!*index) {
            *index = ++packer->string_count;
            json_put_text(&packer->strings, NULL, text);
        }
        *cell = *index - 1;
    }
}

static bool suits_differences(const struct packer *packer, bool *has_nulls) {
    uint64_t before = 0, plain_bytes = 0, difference_bytes = 0;
    for (size_t i = 0; i < packer->cells.count; i++) {
        const uint64_t cell = (uint64_t)packer->cells.items[i];
        *has_nulls |= packer->cells.items[i] == CELL_NULL;
        if (packer->cells.items[i] == CELL_NULL)
            continue;
        plain_bytes += bytes_in(fold_sign(cell));
        difference_bytes += bytes_in(fold_sign(cell - before));
        before = cell;
    }
    return difference_bytes < plain_bytes;
}

/* Uses the cells up. `type` is "integer", "real", "text" or "time". */
static void pack_column(struct packer *packer, const char *name, const char *type) {
    int64_t *cells = packer->cells.items;
    const size_t count = packer->cells.count;
    if (strcmp(type, "text") == 0)
        number_strings(packer);
    bool has_nulls = false;
    const bool differences = suits_differences(packer, &has_nulls);
    uint64_t before = 0, all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        if (has_nulls)
            buffer_add_char(&packer->planes, (char)(cells[i] == CELL_NULL));
        const uint64_t cell = cells[i] == CELL_NULL ? before : (uint64_t)cells[i];
        cells[i] = (int64_t)fold_sign(cell - before);
        all_bits |= (uint64_t)cells[i];
        before = differences ? cell : 0;
    }
    for (unsigned plane = 0; plane < bytes_in(all_bits); plane++)
        for (size_t i = 0; i < count; i++)
            buffer_add_char(&packer->planes, (char)((uint64_t)cells[i] >> 8 * plane));
    json_put_open(&packer->columns, NULL, '{');
    json_put_text(&packer->columns, "name", text_of(name));
    json_put_text(&packer->columns, "type", text_of(type));
    json_put_int(&packer->columns, "planes", bytes_in(all_bits));
    json_put_bool(&packer->columns, "hasNulls", has_nulls);
    json_put_bool(&packer->columns, "differences", differences);
    json_put_close(&packer->columns, '}');
}

static const char *type_name(const struct column_spec *spec) {
    if (spec->type == COLUMN_INT)
        return spec->role == HOLDS_TIME ? "time" : "integer";
    return spec->type == COLUMN_TEXT ? "text" : "real";
}

static const char *listed_columns(enum table_id table) {
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        if (listed[i].table == table)
            return listed[i].columns;
    return NULL;
}

static bool is_saved(enum table_id table, const struct column_spec *column) {
    struct text names = text_of(listed_columns(table));
    if (!names.data)
        return column->kind != COLUMN_ROW_ID && !column->internal && !column->hidden && !column->views_only;
    while (names.length)
        if (text_equal(text_take_until(&names, ' '), text_of(column->name)))
            return true;
    return false;
}

static void pack_columns(struct packer *packer, enum table_id table) {
    for (int index = 0; index < schema_table(table)->column_count; index++) {
        const struct column *column = store_column(packer->store, table, index);
        if (!is_saved(table, column->spec))
            continue;
        for (size_t first = 0; first < packer->cells.count; first += CHUNK_ROWS)
            column_read(column, (uint32_t)first, (uint32_t)MIN(CHUNK_ROWS, packer->cells.count - first),
                        packer->cells.items + first);
        pack_column(packer, column->spec->name, type_name(column->spec));
    }
}

/* What the kind makes of each row: its depth, or by how much it is drawn longer than its duration's cell. */
static void read_items(struct packer *packer, const struct lod_kind *kind, bool depths) {
    const struct store *store = packer->store;
    struct lod_item items[LOD_BATCH_ROWS];
    for (size_t row = 0; row < packer->cells.count; row++)
        packer->cells.items[row] = 0;
    for (uint32_t id = 0; id < store_rows(store, kind->owner); id++) {
        const struct rows rows = lod_series_rows(store, (struct lod_series){kind, id});
        for (uint32_t first = rows.first, count; first < rows.end; first += count) {
            count = MIN(LOD_BATCH_ROWS, rows.end - first);
            lod_read_rows(store, kind, first, count, items);
            for (uint32_t i = 0; i < count; i++) {
                const int64_t dur = store_get(store, kind->columns.table, kind->columns.dur, first + i);
                packer->cells.items[first + i] = depths ? items[i].depth : items[i].busy_ns - MAX(dur, 0);
            }
        }
    }
}

static void pack_drawing(struct packer *packer, enum table_id table, struct buffer *out) {
    const struct lod_kind *kind = lod_kind_named(text_of(schema_table(table)->name));
    if (!kind || kind->is_plot)
        return;
    read_items(packer, kind, true);
    pack_column(packer, "depth", "integer");
    read_items(packer, kind, false);
    pack_column(packer, "drawn_beyond", "integer");
    json_put_text(out, "length", text_of(schema_table(table)->columns[kind->columns.dur].name));
    json_put_text(out, "key", text_of(schema_table(table)->columns[kind->columns.key].name));
}

static void mark_sets(const struct store *store, enum table_id table, int column, bool *is_used) {
    for (uint32_t row = 0; row < store_rows(store, table); row++)
        is_used[MIN(store_get_row(store, table, column, row), store_rows(store, TABLE_ARG_SET))] = true;
}

/* Only those of slices and samples. A string is in `text`, and any other value in `bits`. */
static bool pack_arguments(struct packer *packer) {
    static const struct {
        const char *name, *type;
        int column;
    } columns[] = {{"arg_set_id", "integer", ARG_SET_ID},
                   {"key", "text", ARG_KEY},
                   {"type", "integer", ARG_TYPE},
                   {"bits", "integer", ARG_BITS},
                   {"text", "text", ARG_BITS}};
    const struct store *store = packer->store;
    VEC(bool) is_used = {0};
    if (!scratch_make(&is_used, store, (size_t)store_rows(store, TABLE_ARG_SET) + 1))
        return false;
    mark_sets(store, TABLE_SLICE, SLICE_ARG_SET_ID, is_used.items);
    mark_sets(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, is_used.items);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const bool is_text = strcmp(columns[i].type, "text") == 0;
        packer->cells.count = 0;
        for (uint32_t row = 0; row < store_rows(store, TABLE_ARG); row++) {
            const uint32_t set = store_get_row(store, TABLE_ARG, ARG_SET_ID, row);
            if (set >= store_rows(store, TABLE_ARG_SET) || !is_used.items[set])
                continue;
            const bool is_elsewhere =
                columns[i].column == ARG_BITS && (args_get(store, row).type == ARG_STRING) != is_text;
            packer->cells.items[packer->cells.count++] =
                is_elsewhere ? CELL_NULL : store_get(store, TABLE_ARG, columns[i].column, row);
        }
        pack_column(packer, columns[i].name, columns[i].type);
    }
    vec_free(&is_used);
    return true;
}

bool saved_page_holds(enum table_id table) {
    return listed_columns(table) || lod_kind_named(text_of(schema_table(table)->name));
}

void saved_table_pack(const struct store *store, enum table_id table, struct buffer *out) {
    struct packer packer = {.store = store};
    json_put_open(out, NULL, '{');
    json_put_open(&packer.columns, NULL, '[');
    json_put_open(&packer.strings, NULL, '[');
    const bool ok = scratch_make(&packer.cells, store, store_rows(store, table)) &&
                    scratch_make(&packer.indexes, store, store_rows(store, TABLE_STRING)) &&
                    (table != TABLE_ARG || pack_arguments(&packer));
    if (ok) {
        pack_columns(&packer, table);
        pack_drawing(&packer, table, out);
    }
    json_put_int(out, "rows", (int64_t)packer.cells.count);
    buffer_add_string(out, ",\"columns\":");
    buffer_add_text(out, buffer_text(&packer.columns));
    buffer_add_string(out, "],\"strings\":");
    buffer_add_text(out, buffer_text(&packer.strings));
    buffer_add_string(out, "]}\n");
    buffer_add_text(out, buffer_text(&packer.planes));
    out->failed |= !ok || packer.columns.failed || packer.strings.failed || packer.planes.failed;
    vec_free(&packer.cells);
    vec_free(&packer.indexes);
    buffer_free(&packer.columns);
    buffer_free(&packer.strings);
    buffer_free(&packer.planes);
}
