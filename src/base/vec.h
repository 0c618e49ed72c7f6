/* Growable arrays: `VEC(int) numbers = {0};`. They live on the heap, or in `space` if that is set while
 * they are empty. The macros evaluate the vector more than once. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/space.h"

#define VEC(type)                                                                                            \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
        struct space *space;                                                                                 \
    }

/* These two give false, and change nothing, when memory runs out. */
#define vec_reserve(vec, total)                                                                              \
    (LIKELY((total) <= (vec)->capacity) ||                                                                   \
     vec_grow((vec)->space, &(vec)->items, &(vec)->capacity, (total), sizeof *(vec)->items))
#define vec_push(vec, ...)                                                                                   \
    (vec_reserve(vec, (vec)->count + 1) ? ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true) \
                                        : false)
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
/* A loop with a pointer to each item. An empty vector may have no memory, and nothing may be added to NULL.
 */
#define FOR_EACH_ITEM(item, vec)                                                                             \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count;   \
         (item)++)
#define vec_free(vec)                                                                                        \
    (space_free((vec)->space, (vec)->items, (vec)->capacity * sizeof *(vec)->items), (vec)->items = NULL,    \
     (void)((vec)->count = (vec)->capacity = 0))

bool vec_grow(struct space *space, void *items_pointer, size_t *capacity, size_t total, size_t item_bytes);

#endif
