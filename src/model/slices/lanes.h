/* Shares intervals out among as few lanes as keep them from overlapping. They must come in order of begin. */
#ifndef MODEL_SLICES_LANES_H
#define MODEL_SLICES_LANES_H

#include "base/vec.h"

struct lane {
    int64_t busy_until;
    uint32_t id; /* The user's. */
};

/* A heap, with the lane that is free first on top. A zeroed one is empty. */
struct lanes {
    VEC(struct lane) heap;
};

/* The id of a lane that is free at `begin`, and is now busy until `end`; or NO_LANE. */
#define NO_LANE UINT32_MAX
uint32_t lanes_reuse(struct lanes *lanes, int64_t begin, int64_t end);
/* Returns false when memory runs out. */
bool lanes_add(struct lanes *lanes, uint32_t id, int64_t end);
void lanes_free(struct lanes *lanes);

#endif
