/* Testing a TERM_ARG: a comparison of extract_arg with a constant. */
#ifndef SQL_TABLES_ARG_TERM_H
#define SQL_TABLES_ARG_TERM_H

#include "sql/tables/term.h"

bool arg_term_accepts(const struct term *term, const struct store *store, int64_t arg_set_id);
/* Sets the verdict of every set, in one pass over the arguments on all cores, unless the query is stopped. */
void arg_term_judge_all(struct term *term, struct sql_connection *connection);

#endif
