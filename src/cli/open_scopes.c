/* Opens the process's ring as a trace, and asks it. */
#include "cli/open_scopes.h"

#include <stdio.h>
#include <unistd.h>
#include <weft/db.h>

#include "capture/rings.h"

static weft_status add_scopes(weft_query *query, struct open_scopes *scopes, weft_error *err) {
    weft_status status;
    for (bool has_row; (status = weft_query_step(query, &has_row, err)) == WEFT_OK && has_row;) {
        const char *name = weft_query_text(query, 2, NULL);
        const struct open_scope scope = {(int32_t)weft_query_int(query, 0), weft_query_int(query, 1),
                                         mem_strdup(name ? name : "")};
        if (!scope.name || !vec_push(&scopes->list, scope)) {
            mem_free(scope.name);
            return error_nomem(err);
        }
    }
    return status;
}

weft_status open_scopes_read(pid_t pid, struct open_scopes *scopes, weft_error *err) {
    const int fd = rings_copy_of_process(pid);
    if (fd < 0)
        return WEFT_OK;
    char path[64], sql[256];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    snprintf(sql, sizeof sql,
             "select tid, (select end_ts from trace_bounds) - ts, name from thread_slice "
             "where pid = %d and dur = -1 order by tid, depth",
             (int)pid);
    weft_db *db = NULL;
    weft_query *query = NULL;
    weft_status status = weft_db_open(path, NULL, &db, err);
    if (status == WEFT_OK)
        status = weft_db_query(db, sql, NULL, &query, err);
    if (status == WEFT_OK)
        status = add_scopes(query, scopes, err);
    weft_query_close(query);
    weft_db_close(db);
    close(fd);
    return status;
}

void open_scopes_free(struct open_scopes *scopes) {
    for (size_t i = 0; i < scopes->list.count; i++)
        mem_free(scopes->list.items[i].name);
    vec_free(&scopes->list);
}
