/* Puts events in time order, however many there are. sorter.c explains how, with an example. */
#ifndef MODEL_SORTER_H
#define MODEL_SORTER_H

#include "base/vec.h"

#define SORTER_BLOCK_EVENTS 4096

/* Events come out by ts, then by `order`. The rest is the user's: slices use the names given here. */
struct event {
    int64_t ts;
    int64_t value;
    uint32_t order;
    uint32_t label, args, extra;
};

/* A zeroed sorter is empty, and needs only its arena. */
struct sorter {
    struct arena *arena; /* Takes the packed blocks. */
    bool longest_first;  /* At equal ts, the greater value comes first. */
    size_t count;
    VEC(struct event) open;
    VEC(const struct packed_block *) blocks;
};

bool sorter_make_room(struct sorter *sorter);

/* Returns false when memory runs out. */
static inline bool sorter_add(struct sorter *sorter, struct event event) {
    if (UNLIKELY(sorter->open.count == sorter->open.capacity) && !sorter_make_room(sorter))
        return false;
    struct event *slot = &sorter->open.items[sorter->open.count++];
    *slot = event;
    /* Hundreds of sorters may be filled in turns, which the processor does not foresee. */
    __builtin_prefetch((char *)slot + 2 * sizeof event, 1);
    sorter->count++;
    return true;
}

/* Leaves it empty and usable. The packed blocks go when the arena is cleared. */
void sorter_free(struct sorter *sorter);

/* Calls visit with all events in order, some at a time, then frees the sorter. visit must not add to this
 * sorter. Returns false if memory ran out or visit returned false. */
typedef bool sorter_visitor(void *context, const struct event *events, size_t count);
bool sorter_drain(struct sorter *sorter, sorter_visitor *visit, void *context);

#endif
