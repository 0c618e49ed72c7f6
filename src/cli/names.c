#include "cli/names.h"

#include <ctype.h>
#include <sqlite3.h>
#include <stdlib.h>

void names_add(struct names *names, struct text name) {
    char *copy = mem_zeroed(name.length + 1, 1);
    if (copy && vec_push(&names->list, copy)) {
        memcpy(copy, name.data, name.length);
        return;
    }
    mem_free(copy);
    names->failed = true;
}

/* A query that fails, as one of a broken view does, adds nothing. */
static void add_results(struct names *names, weft_db *db, const char *sql) {
    weft_query *query = NULL;
    bool has_row;
    weft_status status = weft_db_query(db, sql, NULL, &query, NULL);
    while (status == WEFT_OK && (status = weft_query_step(query, &has_row, NULL)) == WEFT_OK && has_row)
        if (db_value(query, 0).type == VALUE_TEXT)
            names_add(names, db_value(query, 0).text);
    names->failed |= status == WEFT_ERR_NOMEM;
    weft_query_close(query);
}

void names_add_tables(struct names *names, weft_db *db) {
    for (size_t i = 0; db_table_name(i); i++)
        names_add(names, text_of(db_table_name(i)));
    add_results(names, db,
                "select name from (select * from sqlite_master union all select * from sqlite_temp_master) "
                "where type in ('table', 'view') and name not glob 'weft_indexed_*'");
}

void names_add_columns(struct names *names, weft_db *db, const char *table) {
    char *sql = sqlite3_mprintf("select name from pragma_table_info(%Q)", table);
    names->failed |= !sql;
    add_results(names, db, sql);
    sqlite3_free(sql);
}

void names_add_all(struct names *names, weft_db *db) {
    const size_t first = names->list.count;
    names_add_tables(names, db);
    for (size_t i = first, end = names->list.count; i < end; i++)
        names_add_columns(names, db, names->list.items[i]);
    add_results(names, db,
                "select name from pragma_function_list where name glob '[a-z]*' and name not glob 'weft_*'");
    for (int i = 0; i < sqlite3_keyword_count() && !names->failed; i++) {
        const char *keyword;
        int length;
        sqlite3_keyword_name(i, &keyword, &length);
        names_add(names, (struct text){keyword, (size_t)length});
        for (int j = 0; j < length && !names->failed; j++)
            (*vec_last(&names->list))[j] = (char)tolower(keyword[j]);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names) {
    char **list = names->list.items;
    size_t kept = 0;
    if (names->list.count)
        qsort(list, names->list.count, sizeof *list, compare_names);
    for (size_t i = 0; i < names->list.count; i++) {
        if (kept && strcmp(list[kept - 1], list[i]) == 0)
            mem_free(list[i]);
        else
            list[kept++] = list[i];
    }
    names->list.count = kept;
}

void names_free(struct names *names) {
    for (size_t i = 0; i < names->list.count; i++)
        mem_free(names->list.items[i]);
    vec_free(&names->list);
}
