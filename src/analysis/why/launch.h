/* Follows an operation of a GPU back to its launch. */
#ifndef ANALYSIS_WHY_LAUNCH_H
#define ANALYSIS_WHY_LAUNCH_H

#include "analysis/why/path.h"

/* For any other slice, the call is NO_ROW. False when memory runs out. */
bool why_find_launch(struct why_lookups *lookups, uint32_t slice, struct why_launch *out);

#endif
