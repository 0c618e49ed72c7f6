/* Cutting a trace down before it is written, as `convert` and `view --save` do. */
#ifndef CLI_CUTTING_H
#define CLI_CUTTING_H

#include "cli/filter_flags.h"
#include "transform/copy.h"

/* Start it zeroed. */
struct cutting {
    struct cut cut;
    struct window_flags window;
};

/* Entries for a table of flags. */
/* clang-format off */
#define CUTTING_FLAGS(cutting)                                                                               \
    WINDOW_FLAGS(&(cutting)->window),                                                                        \
    {"clip", 0, FLAG_SWITCH, &(cutting)->cut.clip, NULL,                                                     \
     "trim slices to those times, rather than keep them whole"},                                             \
    FILTER_FLAGS(&(cutting)->cut.filter)
/* clang-format on */

bool cutting_is_asked(const struct cutting *cutting);
/* Replaces *store with the part that the flags keep, and returns the exit status. The window must have passed
 * window_flags_check. The caller destroys *store even after a failure. */
int cutting_apply(const char *command, const struct cutting *cutting, uint64_t memory_bytes,
                  struct store **store);

#endif
