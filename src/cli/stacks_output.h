/* The stacks of a process's threads as `weft stacks` prints them. Threads with equal stacks, waits and scopes
 * make one group. Deadlocked groups come first, and then the smallest, which are the unusual ones. */
#ifndef CLI_STACKS_OUTPUT_H
#define CLI_STACKS_OUTPUT_H

#include "capture/stacks/moment.h"
#include "cli/open_scopes.h"

void stacks_add_text(struct buffer *out, const struct process_moment *moment,
                     const struct open_scopes *scopes);
void stacks_add_json(struct buffer *out, const struct process_moment *moment,
                     const struct open_scopes *scopes);

#endif
