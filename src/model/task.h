/* Tasks of event loops and thread pools: a row of the task table, and two slices joined by a flow. */
#ifndef MODEL_TASK_H
#define MODEL_TASK_H

#include "model/model.h"

struct task {
    uint32_t label; /* Its category, and its name without "QueueWait" or "Dispatch". */
    uint32_t args;  /* For both slices. */
    uint32_t utid;  /* The thread that ran it. */
    int64_t type_id, priority;
    int64_t post_ts, dispatch_ts, finish_ts; /* In any order: a span that would be negative is 0. */
};

void task_add(struct model *model, struct task task);

#endif
