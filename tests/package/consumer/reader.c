/* A user's program that reads a trace through libweft-db. */
#include <stdio.h>
#include <weft/db.h>

/* Weft has an internal function of this name, which a static link must not expose. */
int store_create(void) {
    return 0;
}

int main(int argc, char **argv) {
    weft_db *db = NULL;
    weft_query *query = NULL;
    weft_error err;
    bool has_row = false;
    weft_status status = weft_db_open(argv[argc - 1], NULL, &db, &err);
    if (status == WEFT_OK)
        status =
            weft_db_query(db, "select name, count(*) from slice group by 1 order by 1", NULL, &query, &err);
    while (status == WEFT_OK && (status = weft_query_step(query, &has_row, &err)) == WEFT_OK && has_row)
        printf("%s %d\n", weft_query_text(query, 0, NULL), (int)weft_query_int(query, 1));
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", err.cause);
    weft_query_close(query);
    weft_db_close(db);
    return status == WEFT_OK ? store_create() : 1;
}
