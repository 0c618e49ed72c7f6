/* Fuzzes what reads SQL before SQLite does: the Perfetto dialect and the recogniser of plain aggregates. */
#include "fuzz/fuzz.h"

#include "db/db.h"

enum {
    MAX_ROWS = 1000
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *sql = fuzz_text(data, size);
    weft_db *db = NULL;
    weft_query *query = NULL;
    weft_error err = {0};
    int questions = 0;
    fuzz_require(db_connect(fuzz_sample_store(), WEFT_DB_SANDBOX, &db, &err) == WEFT_OK, "it connects");
    db_watch(db, fuzz_has_run_long, &questions);

    weft_status status = weft_db_query(db, sql, NULL, &query, &err);
    bool has_row = query != NULL;
    for (int rows = 0; status == WEFT_OK && has_row && rows < MAX_ROWS; rows++)
        status = weft_query_step(query, &has_row, &err);
    fuzz_require(status == WEFT_OK || err.cause[0], "a failure has a cause");
    weft_query_close(query);
    weft_db_close(db);
    free(sql);
    return 0;
}
