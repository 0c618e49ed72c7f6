/* A batch is up to VECTOR_ROWS rows of a query. It holds no values: for each source it has that source's row,
 * and values are read only when an expression asks for them. A worker holds one thread's vectors of those
 * values. */
#ifndef SQL_EXECUTOR_BATCH_H
#define SQL_EXECUTOR_BATCH_H

#include "sql/executor/context.h"

struct exec_batch {
    uint32_t count;
    uint64_t stamp; /* Changes with the rows, so that a vector knows whether it is still right. */
    uint64_t slots;
    uint64_t rising_slots;          /* Those whose rows are known to rise strictly. */
    uint64_t uniform_slots;         /* Those that are known to have one row throughout. */
    uint32_t *rows[EXEC_MAX_SLOTS]; /* For each of `slots`. NO_ROW where a LEFT JOIN found none. */
    /* The aggregates of a correlated subquery are each thread's own, so they come with the batch. */
    const struct exec_source *own_source;
    const struct exec_column *own_columns;
    uint32_t *memory;
};

/* Returns false, having given up, when memory runs out. Close it either way. */
bool exec_batch_open(struct exec_context *context, struct exec_batch *batch, uint64_t slots);
void exec_batch_close(struct exec_batch *batch);
/* Call it after changing the rows. */
void exec_batch_renew(struct exec_context *context, struct exec_batch *batch, uint32_t count);
/* Gives `to` the chosen rows of `from`, in the slots that both have. They may be one batch, if the choices
 * rise. */
void exec_batch_take(struct exec_context *context, struct exec_batch *to, const struct exec_batch *from,
                     const uint32_t *chosen, uint32_t count);
/* Fills a slot with first, first + 1 and so on. */
void exec_batch_count_up(struct exec_batch *batch, int slot, uint32_t first, uint32_t count);

/* The results of a costly expression, by its operands: see evaluate/memo.h. */
struct exec_memo {
    struct key_table table;
    unsigned types_seen; /* As in a column. */
    uint64_t rows;       /* That it was asked for since it was last empty. */
    unsigned pause;      /* The batches for which it is not to be used. */
};

/* What a worker keeps of one expression. */
struct exec_register {
    struct exec_vector vector;
    struct exec_memo of_texts, of_integers, of_any;
};

struct exec_worker {
    struct exec_context *context;
    unsigned thread; /* Below parallel_threads(). */
    size_t job;
    struct exec_register **registers; /* By the expression's id, each made on first use. */
    struct exec_worker *inner;
};

/* It starts as {context}. */
void exec_worker_free(struct exec_worker *worker);
/* These two return NULL, having given up, when memory runs out. */
struct exec_register *exec_worker_register(struct exec_worker *worker, const struct exec_expr *expr);
/* A worker for another batch on the same thread, which leaves this one's vectors as they are. */
struct exec_worker *exec_worker_inner(struct exec_worker *worker);

#endif
