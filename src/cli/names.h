/* The names that SQL can use, for the shell's lists and its completion. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "base/vec.h"
#include "db/db.h"

/* Start it zeroed. When memory runs out `failed` is set. */
struct names {
    VEC(char *) list;
    bool failed;
};

void names_add(struct names *names, struct text name);
/* Weft's own, and those that the user has made. */
void names_add_tables(struct names *names, weft_db *db);
void names_add_columns(struct names *names, weft_db *db, const char *table);
/* Tables, their columns, functions and keywords. */
void names_add_all(struct names *names, weft_db *db);
/* Also drops repeats. */
void names_sort(struct names *names);
void names_free(struct names *names);

#endif
