/* The part of a report on a build. A "step" is one command of it: an edge of a ninja log, an action of a
 * Bazel profile, or in a recording a process that a build tool started, with all that it started in turn. */
#ifndef ANALYSIS_REPORT_BUILD_H
#define ANALYSIS_REPORT_BUILD_H

#include "analysis/filter.h"
#include "base/vec.h"

#define BUILD_PERIODS 10

struct build_step {
    struct interval time;
    struct text name;     /* Its source file or its target where the command line shows one. */
    uint32_t slice, upid; /* One of them is NO_ROW. */
    /* On an inferred chain: as many steps ran as ever did until it began, so it may only have waited for a
     * free slot. */
    bool waited_for_slot;
};

typedef VEC(struct build_step) build_step_list;

struct report_build {
    build_step_list steps; /* Longest first. Empty if the trace shows no build. */
    bool of_slices_alone;  /* The trace has nothing but these steps. */
    bool by_build_tool;    /* Otherwise they are just the children of a command, such as a script. */
    uint32_t upid, builds; /* For a ninja log: the build that is described, and how many there are. */
    struct interval time;
    int64_t steps_dur;
    int64_t serial_dur; /* In which at most one step ran. */
    int64_t most_at_once;
    double parallelism[BUILD_PERIODS]; /* How many steps ran on average, in equal parts of the time. */
    build_step_list chain;             /* The steps that set the length, in their order. */
    bool chain_inferred;               /* From the times alone. */
};

/* command_upid is the recorded command, or NO_ROW. False when memory runs out. Free the result even then. */
bool report_build_make(const struct store *store, const struct slice_filter *filter, uint32_t command_upid,
                       struct report_build *out);
void report_build_free(struct report_build *build);

/* The first half of that: fills the steps, and the chain if the trace has it. */
bool build_find_steps(const struct store *store, const struct slice_filter *filter, uint32_t command_upid,
                      struct report_build *out);

#endif
