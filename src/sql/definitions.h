/* The functions and macros that SQL has defined on a connection, and the modules that it has included. */
#ifndef SQL_DEFINITIONS_H
#define SQL_DEFINITIONS_H

#include <sqlite3.h>

#include "base/text.h"
#include "base/vec.h"

#define DEFINITION_MAX_PARAMETERS 16

enum sql_definition_kind {
    DEFINED_MACRO,
    DEFINED_SCALAR,
    DEFINED_TABLE
};

/* It lasts as long as the connection, even once it is replaced. A NUL follows each of its texts. */
struct sql_definition {
    struct sql_connection *connection;
    enum sql_definition_kind kind;
    struct text name;
    int parameter_count;
    struct text parameters[DEFINITION_MAX_PARAMETERS]; /* As the body has them, such as "$dur". */
    struct text body;                                  /* Of a function, a SELECT without macros. */

    /* Of a table function, whose body gives just these columns: */
    struct text columns; /* With commas between them. */
    int column_count;
    bool has_heavy_parts; /* Joins or windows, which repay the executor's cost of starting. */

    bool has_outer_join;
    sqlite3_stmt *idle; /* The body, prepared and not in use; or NULL. */
};

struct sql_module_state {
    struct text name;
    size_t done_bytes; /* Of its text. After a failure, the next INCLUDE goes on from there. */
    bool is_running, is_done;
};

/* A zeroed one is empty, once its arena is started. */
struct sql_definitions {
    struct arena arena;
    VEC(struct sql_definition *) all; /* Of two with one name, the later counts. */
    VEC(struct sql_module_state) modules;
    VEC(struct text) folders; /* With the user's own modules. */
    int depth;                /* Of the calls that are running. */
};

/* Macros have names of their own. NULL if there is none. Case is ignored. */
struct sql_definition *definitions_find(const struct sql_definitions *definitions, struct text name,
                                        bool of_macro);
/* A copy that lasts as long as they do, with a NUL after it. Its data is NULL when memory runs out. */
struct text definitions_copy(struct sql_definitions *definitions, struct text text);
/* The first comes before SQLite is closed, and the second after. */
void definitions_finalize(struct sql_definitions *definitions);
void definitions_free(struct sql_definitions *definitions);

#endif
