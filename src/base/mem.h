/* The heap. The reading side allocates only through here, so that tests can fail any allocation. */
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* These return NULL when memory runs out or count * size overflows. */
void *mem_alloc(size_t bytes);
void *mem_zeroed(size_t count, size_t size);
void *mem_resize(void *block, size_t count, size_t size); /* On failure the block is untouched. */
char *mem_strdup(const char *text);
void mem_free(void *block);

/* For tests: fails the nth allocation from now (1 is the next; 0 turns this off), once or for good. */
void mem_fail_at(size_t nth, bool for_good);
/* Whether the allocation that mem_fail_at chose has been reached. */
bool mem_fault_reached(void);
/* Counts one allocation and tells whether it is to fail: for allocators that do not use the heap. */
bool mem_fault_due(void);

#endif
