/* Calls of kernel functions, as slices. kernel.h has the calls that add them. */
#ifndef MODEL_KERNEL_CALLS_H
#define MODEL_KERNEL_CALLS_H

#include "model/kernel/kernel.h"

/* A zeroed one is ready. */
struct kernel_calls {
    VEC(struct call_stack) stacks;
    struct map stack_ids; /* By track. */
};

/* Adds the calls that never returned, and those inside them. */
void kernel_calls_end(struct kernel_calls *calls, struct model *model);
void kernel_calls_free(struct kernel_calls *calls);

#endif
