/* What the launcher does for descendants that are cut off from it: by a cleared environment, another user or
 * a pid namespace of their own. For the main thread. */
#ifndef CAPTURE_DESCENDANTS_H
#define CAPTURE_DESCENDANTS_H

#include "ring/ring.h"

/* Leaves the ring's mark on this process, for its children to inherit. */
void descendants_mark(const struct ring *ring);
/* Opens the socket of that type which is named after the mark, or returns -1. Descendants that cannot join
 * report with a datagram, and those that save a snapshot ask for its stacks through a stream. */
int descendants_listen(const struct ring *ring, int type);
/* Counts the reports that have come. */
void descendants_count_absent(const struct ring *ring, int socket);

/* Answers a RECORD_WHO. *last_pid is the caller's, starts as 0, and spares most searches. */
void descendants_identify(const struct ring *ring, struct field_reader request, pid_t *last_pid);

#endif
