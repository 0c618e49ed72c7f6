/* What all parts of the executor share while one statement runs. */
#ifndef SQL_EXECUTOR_CONTEXT_H
#define SQL_EXECUTOR_CONTEXT_H

#include "sql/connection.h"
#include "sql/executor/pool.h"
#include "sql/executor/query.h"

/* After giving up, the parts go on with whatever values they have until they next ask exec_goes_on. So they
 * must be safe with any values, and need not pass failures on. */
struct exec_context {
    struct sql_connection *connection;
    struct exec_pool *pool;
    struct space *space;
    struct ast_context tree; /* Its `reason` also says why the executor gave up. */
    exec_expr_list exprs;    /* All of the statement, by id. */
    exec_source_list sources;
    unsigned walks;
    atomic_ullong stamps; /* The last that a batch was given. Relaxed: they need only differ. */
    /* Held by a thread that uses SQLite, or narrows a scan. */
    pthread_mutex_t lock;
    atomic_bool gave_up; /* Relaxed: it only saves work until the threads are joined. */
};

void exec_context_init(struct exec_context *context, struct sql_connection *connection,
                       struct exec_pool *pool);
/* Frees all but the bound query, after which only constants and the columns of relations can be read. */
void exec_context_release_work(struct exec_context *context);
void exec_context_free(struct exec_context *context);

/* Any thread may call these. The first two leave the statement to SQLite, and return false. */
bool exec_give_up(struct exec_context *context, const char *reason);
bool exec_out_of_memory(struct exec_context *context);
/* Whether the executor has neither given up nor been stopped. Until this says so, no result can be
 * trusted. */
bool exec_goes_on(struct exec_context *context);
/* Passes `ok` on, and gives up for lack of memory if it is false. */
static inline bool exec_had_memory(struct exec_context *context, bool ok) {
    if (UNLIKELY(!ok))
        exec_out_of_memory(context);
    return ok;
}

/* Zeroed memory that lasts as long as the context; or NULL, having given up. */
void *exec_alloc(struct exec_context *context, size_t count, size_t size);

static inline struct exec_walk exec_new_walk(struct exec_context *context,
                                             bool (*visit)(void *visitor, struct exec_expr *expr),
                                             void *visitor) {
    return (struct exec_walk){++context->walks, visit, visitor};
}

#endif
