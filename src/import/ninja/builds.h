/* Works out which edges of a ninja log ran in the same build. An edge is one run of one command. */
#ifndef IMPORT_NINJA_BUILDS_H
#define IMPORT_NINJA_BUILDS_H

#include "model/model.h"

struct ninja_edge {
    int64_t start_ns, end_ns; /* From the start of its build. */
    int64_t mtime;            /* Of its newest output, as the log has it; 0 if it made none. */
    uint32_t first_output, last_output;
    uint32_t command_hash; /* A string id. */
    uint32_t rebuilds;     /* The latest earlier edge that made one of its outputs, or NO_ROW. */
    uint32_t build;
};

/* Takes the edges in the log's order, and numbers their builds from 0, the oldest first. */
void ninja_assign_builds(struct model *model, struct ninja_edge *edges, size_t count);
/* When the last build began by the wall clock, or CELL_NULL if the log does not tell. */
int64_t ninja_last_build_start(const struct ninja_edge *edges, size_t count);

#endif
