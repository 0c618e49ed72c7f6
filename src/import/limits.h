/* What importers say when an event goes beyond one of the model's limits. */
#ifndef IMPORT_LIMITS_H
#define IMPORT_LIMITS_H

#include "model/model.h"

static inline void import_warn_too_many_args(struct model *model, int64_t offset) {
    model_warn(model, STAT_args_too_many, offset, "an event has more than %d arguments", EVENT_MAX_ARGS);
}

#endif
