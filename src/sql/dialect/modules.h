/* Finds modules. The module a.b.c is the file a/b/c.sql: in one of the user's folders, or else in
 * src/sql/modules, whose files are built into Weft. */
#ifndef SQL_DIALECT_MODULES_H
#define SQL_DIALECT_MODULES_H

#include "sql/definitions.h"

struct builtin_module {
    const char *name, *sql;
};

/* In the order of their names, up to one without a name. */
extern const struct builtin_module builtin_modules[];

weft_status modules_add_folder(struct sql_definitions *definitions, const char *folder, weft_error *err);
/* Sets *is_builtin. Fails if there is no such module. */
weft_status modules_read(const struct sql_definitions *definitions, const char *name, struct buffer *sql,
                         bool *is_builtin, weft_error *err);
/* Adds the name of each module that begins with the prefix, which is empty or ends with a dot, and a NUL
 * after each. */
void modules_list(const struct sql_definitions *definitions, const char *prefix, struct buffer *names);

#endif
