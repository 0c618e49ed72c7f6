#include "sql/definitions.h"

#include "sql/parser/tokens.h"

struct sql_definition *definitions_find(const struct sql_definitions *definitions, struct text name,
                                        bool of_macro) {
    for (size_t i = definitions->all.count; i--;) {
        struct sql_definition *definition = definitions->all.items[i];
        if ((definition->kind == DEFINED_MACRO) == of_macro && names_equal(definition->name, name))
            return definition;
    }
    return NULL;
}

struct text definitions_copy(struct sql_definitions *definitions, struct text text) {
    char *copy = arena_alloc(&definitions->arena, text.length + 1);
    if (copy && text.length)
        memcpy(copy, text.data, text.length);
    return (struct text){copy, text.length};
}

void definitions_finalize(struct sql_definitions *definitions) {
    for (size_t i = 0; i < definitions->all.count; i++)
        sqlite3_finalize(definitions->all.items[i]->idle);
    vec_free(&definitions->all);
}

void definitions_free(struct sql_definitions *definitions) {
    vec_free(&definitions->modules);
    vec_free(&definitions->folders);
    arena_clear(&definitions->arena);
}
