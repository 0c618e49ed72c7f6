/* A relation: an entry of the catalog, bound to the columns of one store. Its columns are called fields. */
#ifndef SQL_TABLES_RELATION_H
#define SQL_TABLES_RELATION_H

#include <math.h>

#include "sql/tables/catalog.h"
#include "store/keyed.h"

#define FIELD_MAX_STEPS 6
#define RELATION_MAX_FIELDS VIEW_MAX_COLUMNS

struct sql_connection;

struct sql_field {
    struct text name;
    enum column_type type;
    bool hidden;
    /* path[0] is a column of the relation's own table: the field's key. Each cell is a row of the next step's
     * table, so rows with one key have one value. */
    const struct column *path[FIELD_MAX_STEPS];
    int steps;
    const struct column_formula *formula; /* Set if cells do not tell all its values. */
    const struct column *addend;          /* If set, the field is the sum of this and path[0]. */
};

/* Rows that belong to one owner, such as a track, are adjacent, and in order of `ts` if the table has that.
 * store_group_rows gives them. */
struct clustering {
    enum table_id table, owners;
    int owner_column, ts_column; /* -1 for none. */
};

/* An index that is built in the middle of a statement, once scans for a field have cost as much. */
struct adaptive_index {
    uint64_t statement, rows_scanned;
    VEC(struct keyed) rows;
};

struct relation {
    struct sql_connection *connection;
    struct store *store;
    const struct catalog_entry *entry;
    const struct table *table;
    const struct clustering *clustering; /* Or NULL. */
    int field_count;
    struct sql_field fields[RELATION_MAX_FIELDS];
    struct adaptive_index indexes[RELATION_MAX_FIELDS];
    struct sql_field required, selector; /* Those of the view. They have no steps if it lacks them. */
    struct clustering own_clustering;
};

/* The connection's relation for an entry of the catalog. */
weft_status relation_get(struct sql_connection *connection, size_t entry, struct relation **out,
                         weft_error *err);
void relation_destroy(struct relation *relation);
/* NULL if there is none. Case is ignored. */
const struct sql_field *relation_find(const struct relation *relation, struct text name);
/* Declares the fields to SQLite, and then `extra`, which is empty or such as ", x HIDDEN". */
int relation_declare(const struct relation *relation, const char *extra);

/* Whether its cells are its values: equal, ordered and NULL alike. Those of text are string ids. */
static inline bool field_has_cells(const struct sql_field *field) {
    return !field->formula && (field->type == COLUMN_INT || field->type == COLUMN_TEXT);
}

/* Reals are read as keys that are in the order of their values. A COLUMN_NUMBER at or above this limit may be
 * an integer that its key only comes near. */
#define EXACT_REAL_LIMIT 0x1p53

static inline bool field_has_reals(const struct sql_field *field) {
    return !field->formula && field->steps == 1 &&
           (field->type == COLUMN_REAL || field->type == COLUMN_NUMBER);
}

static inline int64_t key_of_real(double real) {
    const int64_t bits = cell_of_real(real);
    return isnan(real) ? CELL_NULL : bits < 0 ? -(bits & INT64_MAX) : bits;
}

static inline double real_of_key(int64_t key) {
    return key < 0 ? -cell_to_real(-key) : cell_to_real(key);
}

/* Whether the field is just this column. */
static inline bool field_is(const struct sql_field *field, const struct column *column) {
    return field->path[0] == column && field->steps == 1 && !field->formula && !field->addend;
}

static inline bool field_is_id(const struct sql_field *field) {
    return field_is(field, field->path[0]) && field->path[0]->spec->kind == COLUMN_ROW_ID;
}

static inline int64_t field_cell_of_key(const struct sql_field *field, int64_t key) {
    for (int step = 1; step < field->steps; step++)
        key = column_get(field->path[step], cell_to_row(key));
    return key;
}

/* The value's text lives in `scratch` if the field is a formula, and otherwise in the store. */
struct value field_value(const struct sql_field *field, uint32_t row, struct buffer *scratch);

/* Some rows of one chunk, ascending. */
struct sql_batch {
    uint32_t count;
    uint32_t rows[CHUNK_ROWS];
};

/* These read a cell for each row of a batch, into room for CHUNK_ROWS. */
void batch_read_column(const struct sql_batch *batch, const struct column *column, int64_t *cells);
void batch_read_keys(const struct sql_batch *batch, const struct sql_field *field, int64_t *cells);
void batch_read_cells(const struct sql_batch *batch, const struct sql_field *field, int64_t *cells);

#endif
