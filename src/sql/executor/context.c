#include "sql/executor/context.h"

#include <stdio.h>

void exec_context_init(struct exec_context *context, struct sql_connection *connection,
                       struct exec_pool *pool) {
    *context = (struct exec_context){.connection = connection,
                                     .pool = pool,
                                     .space = connection->store->space,
                                     .lock = PTHREAD_MUTEX_INITIALIZER};
    arena_init(&context->tree.arena, NULL);
}

void exec_context_release_work(struct exec_context *context) {
    for (int i = 0; i < context->exprs.count; i++) {
        struct exec_expr *expr = context->exprs.items[i];
        key_table_free(&expr->codes);
        if (expr->release)
            expr->release(expr->state);
        expr->release = NULL;
    }
    for (int i = 0; i < context->sources.count; i++)
        exec_source_free_columns(context->sources.items[i]);
}

void exec_context_free(struct exec_context *context) {
    exec_context_release_work(context);
    arena_clear(&context->tree.arena);
}

bool exec_give_up(struct exec_context *context, const char *reason) {
    if (!atomic_exchange(&context->gave_up, true))
        (void)snprintf(context->tree.reason, sizeof context->tree.reason, "%s", reason);
    return false;
}

bool exec_out_of_memory(struct exec_context *context) {
    return exec_give_up(context, "memory ran out");
}

bool exec_goes_on(struct exec_context *context) {
    if (atomic_load_explicit(&context->pool->failed, memory_order_relaxed)) /* Relaxed: as `gave_up`. */
        return exec_out_of_memory(context);
    if (sql_stopped(context->connection))
        return exec_give_up(context, "it was stopped");
    return !atomic_load_explicit(&context->gave_up, memory_order_relaxed);
}

void *exec_alloc(struct exec_context *context, size_t count, size_t size) {
    void *block = arena_alloc(&context->tree.arena, count * size);
    if (!block)
        exec_out_of_memory(context);
    return block;
}
