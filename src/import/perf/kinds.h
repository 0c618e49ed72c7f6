/* A perf event's name is the kind of its samples. */
#ifndef IMPORT_PERF_KINDS_H
#define IMPORT_PERF_KINDS_H

#include "model/profile/profile.h"

static inline uint32_t perf_sample_type(struct model *model, struct text event) {
    const bool is_time =
        text_starts_with(event, TEXT("cpu-clock")) || text_starts_with(event, TEXT("task-clock"));
    return profile_sample_type(model, model_string(model, event),
                               model_string(model, is_time ? TEXT("nanoseconds") : TEXT("count")));
}

#endif
