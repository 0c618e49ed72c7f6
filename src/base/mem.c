/* The heap, with the fault injection that tests use. */
#include "base/mem.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Relaxed throughout: a test sets these before it starts threads, and they guard no other data. */
static atomic_size_t fault_at, allocations;
static atomic_bool fault_lasts;

void mem_fail_at(size_t nth, bool for_good) {
    atomic_store_explicit(&allocations, 0, memory_order_relaxed);
    atomic_store_explicit(&fault_lasts, for_good, memory_order_relaxed);
    atomic_store_explicit(&fault_at, nth, memory_order_relaxed);
}

bool mem_fault_reached(void) {
    const size_t nth = atomic_load_explicit(&fault_at, memory_order_relaxed);
    return nth && atomic_load_explicit(&allocations, memory_order_relaxed) >= nth;
}

bool mem_fault_due(void) {
    const size_t nth = atomic_load_explicit(&fault_at, memory_order_relaxed);
    if (LIKELY(nth == 0))
        return false;
    const size_t made = atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed) + 1;
    if (made < nth || (made > nth && !atomic_load_explicit(&fault_lasts, memory_order_relaxed)))
        return false;
    errno = ENOMEM;
    return true;
}

void *mem_alloc(size_t bytes) {
    return mem_resize(NULL, bytes, 1);
}

void *mem_zeroed(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || mem_fault_due())
        return NULL;
    return calloc(MAX(bytes, 1), 1);
}

void *mem_resize(void *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || mem_fault_due())
        return NULL;
    return realloc(block, MAX(bytes, 1));
}

char *mem_strdup(const char *text) {
    const size_t bytes = strlen(text) + 1;
    char *copy = mem_alloc(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void mem_free(void *block) {
    free(block);
}
