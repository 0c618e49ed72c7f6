/* Terms: the conditions on one field that Weft tests on the columns, with SQLite's rules for comparing. */
#ifndef SQL_TABLES_TERM_H
#define SQL_TABLES_TERM_H

#include <sqlite3.h>

#include "sql/tables/relation.h"

enum term_comparison {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_LESS,
    COMPARE_AT_MOST,
    COMPARE_GREATER,
    COMPARE_AT_LEAST,
    COMPARE_IS,
    COMPARE_IS_NULL,
    COMPARE_NOT_NULL,
    COMPARE_IN,
    COMPARE_GLOB,
    COMPARE_LIKE
};

enum term_kind {
    TERM_RANGE,   /* low <= cell <= high, where NULL is the least cell. */
    TERM_UNEQUAL, /* The cell is neither `low` nor NULL. */
    TERM_SET,     /* The cell is one of `cells`. */
    TERM_PATTERN  /* Its text matches `value`. */
};

enum term_verdict {
    VERDICT_UNKNOWN,
    VERDICT_NO,
    VERDICT_YES
};

struct term {
    const struct sql_field *field;
    enum term_kind kind;
    bool inexact; /* It lets through rows that the condition does not: SQLite must test them too. */
    bool done;    /* Every row that is left to scan passes it. */
    int64_t low, high;
    VEC(struct keyed) cells; /* Sorted by term_close_set. */
    enum term_comparison comparison;
    sqlite3_value *operand; /* A copy, */
    struct value value;     /* and its value. */
    /* An enum term_verdict for each key and then one for NULL, where a test takes several reads and rows are
     * many.
     */
    atomic_uchar *verdicts;
    uint32_t keys;
};

/* Whether a term can be made for it, and whether that term is exact whatever the operand. */
bool term_is_possible(const struct sql_field *field, enum term_comparison comparison);
bool term_is_always_exact(const struct sql_field *field, enum term_comparison comparison);

static inline struct term term_range(const struct sql_field *field, int64_t low, int64_t high) {
    return (struct term){.field = field, .kind = TERM_RANGE, .low = low, .high = high};
}

/* These return SQLite's code; free the term either way. The tests for NULL need no operand. For COMPARE_IN,
 * make the term without one, add each operand, and close the set. */
int term_make(struct term *term, struct relation *relation, const struct sql_field *field,
              enum term_comparison comparison, sqlite3_value *operand);
int term_add_to_set(struct term *term, struct relation *relation, sqlite3_value *operand);
int term_close_set(struct term *term, struct relation *relation);
void term_free(struct term *term, struct relation *relation);

/* Readies the term for testing about this many rows. */
int term_prepare(struct term *term, struct relation *relation, uint64_t rows);
/* Any thread may call these two. */
bool term_accepts_key(const struct term *term, int64_t key);
void term_filter(const struct term *term, struct sql_batch *batch);

#endif
