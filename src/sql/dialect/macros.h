/* Expands calls of macros, such as `name!(a, b)`, into the macro's body with the arguments for its
 * parameters.
 *
 * Besides those that SQL defines, and Perfetto's cast_int!, cast_double! and cast_string!, there are three
 * that take a list in parentheses apart:
 *
 *     _first!((a, b, c))                                    a
 *     _each!((a, b, c), x, , $x as n$x_number)              , a as n0 , b as n1 , c as n2
 *     _each_but_first!((a, b, c), x, + $x * n$x_previous)   + b * n0 + c * n1
 */
#ifndef SQL_DIALECT_MACROS_H
#define SQL_DIALECT_MACROS_H

#include "sql/definitions.h"
#include "sql/parser/tokens.h"

/* A statement without macros, which knows where each of its tokens came from. A zeroed one is empty. */
struct expanded_sql {
    struct buffer text;
    VEC(struct expanded_place {
        size_t offset; /* In `text`, */
        size_t
            written_at; /* and in the statement as it was written: that of the call, for a token of a body. */
        struct text macro; /* Whose body has the token. Without data if it is the user's own. */
    })
    places;
};

bool macros_are_called(struct token_range statement);
/* Offsets, that of a mistake too, count from `start`. Free the result even after a failure. */
weft_status macros_expand(const struct sql_definitions *definitions, const char *start,
                          struct token_range statement, struct expanded_sql *expanded, weft_error *err);
/* Turns the place of a mistake in the expanded text into its place in what was written. err may be NULL. */
void macros_trace_back(const struct expanded_sql *expanded, weft_error *err);
void expanded_sql_free(struct expanded_sql *expanded);

#endif
