/* Sorting rows by a key, and finding keys among them. */
#ifndef STORE_KEYED_H
#define STORE_KEYED_H

#include "base/stop.h"
#include "base/vec.h"
#include "store/column.h"

struct keyed {
    int64_t key;
    uint32_t row;
};

/* A stable sort in linear time. Returns false if `space` has no room for a copy, or if `stop` fires. The
 * items are then of no further use. */
bool keyed_sort(struct space *space, struct stop *stop, struct keyed *items, size_t count);
/* How many of the sorted items have a key below `key`, and how many have one of at most `key`. */
size_t keyed_count_below(const struct keyed *items, size_t count, int64_t key);
size_t keyed_count_up_to(const struct keyed *items, size_t count, int64_t key);

#endif
