/* Perfetto has a newer SQLite than some systems do. */
#ifndef SQL_PARSER_NEWER_SYNTAX_H
#define SQL_PARSER_NEWER_SYNTAX_H

#include "base/error.h"

/* If SQLite refused the statement for something that a later version has, adds which version to the cause. */
void newer_syntax_explain(const char *sql, weft_error *err);

#endif
