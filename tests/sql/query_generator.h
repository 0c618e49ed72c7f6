/* The parts from which the differential tests build seeded random queries. */
#ifndef TESTS_SQL_QUERY_GENERATOR_H
#define TESTS_SQL_QUERY_GENERATOR_H

#include "sql/sample.h"

/* What a query reads. Each list has a space between its columns, and one that is named twice is chosen twice
 * as often. */
struct query_shape {
    const char *from;
    const char *id; /* The columns that tell its rows apart, with commas between them. */
    const char *numbers, *texts;
    const char *keys; /* Columns with few values. */
    bool has_args, has_span;
};

struct query_generator {
    uint64_t random;
    const struct store *store;
    const struct query_shape *shape;
    const char *qualifier; /* Such as "a.", to be written before each of the shape's columns; or NULL. */
    struct buffer sql;
};

/* WEFT_TEST_ROUNDS, which multiplies the number of queries. */
int test_rounds(void);

uint64_t below(struct query_generator *generator, uint64_t limit);
struct text choose(struct query_generator *generator, const char *words, char separator);

/* Each of these adds to the query's text. Words have spaces between them, and phrases have "|". */
void add(struct query_generator *generator, const char *text);
void add_word(struct query_generator *generator, const char *words);
void add_phrase(struct query_generator *generator, const char *phrases);
void add_column(struct query_generator *generator, const char *columns);
void add_text_constant(struct query_generator *generator);
void add_number_constant(struct query_generator *generator, bool is_time);
/* A comparison of one of the shape's columns with constants. */
void add_condition(struct query_generator *generator);

#endif
