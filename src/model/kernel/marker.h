/* The distinct markers of a file. A queued marker is an index into this table, and a number. */
#ifndef MODEL_KERNEL_MARKER_H
#define MODEL_KERNEL_MARKER_H

#include "model/kernel/kernel.h"

#define RECENT_MARKERS 8192

/* The marker that some text stands for. Most texts come again and again, and then need no parsing. */
struct recent_marker {
    struct hash128 text;
    uint32_t marker;
};

struct marker_table {
    VEC(struct marker) list;
    struct map indexes;
    struct map open_async; /* The ids of the async slices that have begun and not ended. */
    struct recent_marker recent[RECENT_MARKERS];
};

/* A marker that a driver wrote as fields. `name` is a string id. Returns false if the phase is unknown. */
bool marker_add_typed(struct model *model, struct kernel_site site, char phase, int64_t pid, uint32_t name,
                      int64_t value);
void marker_table_free(struct marker_table *table);

#endif
