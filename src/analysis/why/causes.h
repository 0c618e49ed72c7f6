/* The second half of why_explain: sums the steps of one path, or of many, into causes.
 *
 * Steps are alike if they have the same state and part and, where samples tell, wait in the same call. For
 * one path they must also have the same thread and stack. For many paths, which run on any thread, they must
 * be in slices of the same name instead, and all waits of the slices' own threads for a CPU are alike. */
#ifndef ANALYSIS_WHY_CAUSES_H
#define ANALYSIS_WHY_CAUSES_H

#include "analysis/why/path.h"

/* Where a cause was last met, and its time in that path. */
struct why_sighting {
    uint32_t slice, path;
    int64_t dur;
};

/* Set the first three fields and zero the rest. */
struct why_summer {
    struct why_lookups *lookups;
    bool many_paths;
    struct why_causes *out;
    struct map cause_of_key;
    VEC(struct why_sighting) sightings; /* For each cause. */
    uint32_t paths, leader;             /* The latter is the largest cause of the latest path. */
    /* The key of each row is a cause. */
    struct ranking runners, telling_functions, functions;
};

/* Both give false if memory runs out or it is stopped. Finishing sorts the causes and frees the summer, so it
 * is needed even after a failure. */
bool why_summer_add(struct why_summer *summer, const struct why *path);
bool why_summer_finish(struct why_summer *summer);

void why_causes_free(struct why_causes *causes);

#endif
