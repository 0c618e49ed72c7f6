/* CREATE PERFETTO TABLE and VIEW: name [(column type, ...)] AS select. The types are only comments. */
#ifndef SQL_DIALECT_TABLES_H
#define SQL_DIALECT_TABLES_H

#include "sql/dialect/script.h"

weft_status tables_translate(const struct dialect_creation *creation, struct dialect_script *script);

#endif
