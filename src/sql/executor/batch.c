#include "sql/executor/batch.h"

bool exec_batch_open(struct exec_context *context, struct exec_batch *batch, uint64_t slots) {
    const size_t rows = (size_t)MAX(__builtin_popcountll(slots), 1) * VECTOR_ROWS;
    *batch = (struct exec_batch){.slots = slots, .memory = mem_alloc(rows * sizeof *batch->memory)};
    if (!batch->memory)
        return exec_out_of_memory(context);
    size_t used = 0;
    FOR_EACH_SLOT (slot, slots) {
        batch->rows[slot] = batch->memory + used;
        used += VECTOR_ROWS;
    }
    return true;
}

void exec_batch_close(struct exec_batch *batch) {
    mem_free(batch->memory);
    batch->memory = NULL;
}

void exec_batch_renew(struct exec_context *context, struct exec_batch *batch, uint32_t count) {
    batch->count = count;
    batch->stamp = atomic_fetch_add_explicit(&context->stamps, 1, memory_order_relaxed) + 1;
}

void exec_batch_take(struct exec_context *context, struct exec_batch *to, const struct exec_batch *from,
                     const uint32_t *chosen, uint32_t count) {
    FOR_EACH_SLOT (slot, to->slots & from->slots) {
        uint32_t *taken = to->rows[slot];
        const uint32_t *rows = from->rows[slot];
        for (uint32_t i = 0; i < count; i++)
            taken[i] = rows[chosen[i]];
    }
    to->rising_slots = to == from ? to->rising_slots : 0;
    to->uniform_slots = from->uniform_slots;
    to->own_source = from->own_source;
    to->own_columns = from->own_columns;
    exec_batch_renew(context, to, count);
}

void exec_batch_count_up(struct exec_batch *batch, int slot, uint32_t first, uint32_t count) {
    uint32_t *rows = batch->rows[slot];
    for (uint32_t i = 0; i < count; i++)
        rows[i] = first + i;
    batch->rising_slots |= SLOT_BIT(slot);
}

void exec_worker_free(struct exec_worker *worker) {
    for (int i = 0; worker->registers && i < worker->context->exprs.count; i++) {
        struct exec_register *kept = worker->registers[i];
        if (!kept)
            continue;
        key_table_free(&kept->of_texts.table);
        key_table_free(&kept->of_integers.table);
        key_table_free(&kept->of_any.table);
        mem_free(kept);
    }
    if (worker->inner)
        exec_worker_free(worker->inner);
    mem_free(worker->inner);
    mem_free(worker->registers);
    worker->registers = NULL;
    worker->inner = NULL;
}

struct exec_register *exec_worker_register(struct exec_worker *worker, const struct exec_expr *expr) {
    if (!worker->registers)
        worker->registers = mem_zeroed((size_t)worker->context->exprs.count, sizeof(struct exec_register *));
    if (worker->registers && !worker->registers[expr->id])
        worker->registers[expr->id] = mem_zeroed(1, sizeof(struct exec_register));
    return exec_had_memory(worker->context, worker->registers && worker->registers[expr->id])
               ? worker->registers[expr->id]
               : NULL;
}

struct exec_worker *exec_worker_inner(struct exec_worker *worker) {
    if (!worker->inner &&
        exec_had_memory(worker->context, (worker->inner = mem_alloc(sizeof *worker)) != NULL))
        *worker->inner = (struct exec_worker){.context = worker->context};
    return worker->inner;
}
