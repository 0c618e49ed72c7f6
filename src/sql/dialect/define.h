/* CREATE PERFETTO FUNCTION and MACRO:
 *
 *     FUNCTION name(parameter type, ...) RETURNS type AS select
 *     FUNCTION name(parameter type, ...) RETURNS TABLE(column type, ...) AS select
 *     MACRO name(parameter type, ...) RETURNS type AS any text
 *
 * The types are only comments. */
#ifndef SQL_DIALECT_DEFINE_H
#define SQL_DIALECT_DEFINE_H

#include "sql/dialect/script.h"

weft_status define_translate(const struct dialect_creation *creation, struct dialect_script *script);
/* Makes the script's definition take effect. Returns SQLite's code. */
int define_run(const struct dialect_script *script);

#endif
