/* The second half of why_explain: sums the steps of one path, or of many, into causes.
 *
 * Steps are alike if they have the same state and part and, where samples tell, wait in the same call. For
 * one path they must also have the same thread and stack. For many paths, which run on any thread, they must
 * be in slices of the same name instead, and all waits of the slices' own threads for a CPU are alike. */
#ifndef ANALYSIS_WHY_CAUSES_H
#define ANALYSIS_WHY_CAUSES_H

#include "analysis/why/path.h"

/* Set the first three fields and zero the rest. */
struct why_summer {
    struct why_lookups *lookups;
    bool many_paths;
    struct why_causes *out;
    struct map cause_of_key;
    VEC(uint32_t) last_slices; /* For each cause. */
    /* The key of each row is a cause. */
    struct ranking runners, own_functions, functions;
};

/* Both give false if memory runs out or it is stopped. Finishing sorts the causes and frees the summer, so it
 * is needed even after a failure. */
bool why_summer_add(struct why_summer *summer, const struct why *path);
bool why_summer_finish(struct why_summer *summer);

void why_causes_free(struct why_causes *causes);

#endif
