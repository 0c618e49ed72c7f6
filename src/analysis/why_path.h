/* The first half of why_explain: the critical path. */
#ifndef ANALYSIS_WHY_PATH_H
#define ANALYSIS_WHY_PATH_H

#include "analysis/why.h"

/* Given the origin, ts and dur, fills the steps, the waits and unscheduled_dur. False if memory runs out. */
bool why_trace_path(const struct store *store, struct why *why);

#endif
