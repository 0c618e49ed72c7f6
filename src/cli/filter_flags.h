/* The flags that choose part of a trace. They mean the same in every command that has them. */
#ifndef CLI_FILTER_FLAGS_H
#define CLI_FILTER_FLAGS_H

#include "analysis/filter.h"
#include "cli/flags.h"

/* --start and --end as they were typed, or NULL.
 *
 * A time counts from the trace's start. With "@" before it, it is a timestamp, as SQL shows them. The "@" may
 * be left out where the trace's timestamps are all greater than its length, since nothing else can be meant.
 */
struct window_flags {
    const char *start, *end;
};

/* Entries for a table of flags. The first takes a struct slice_filter. */
/* clang-format off */
#define FILTER_FLAGS(filter)                                                                                 \
    {"thread", 0, FLAG_TEXT, &(filter)->threads, "LIST", "only these threads: names, patterns or ids"},      \
    {"process", 0, FLAG_TEXT, &(filter)->processes, "LIST", "only these processes: names, patterns or ids"}, \
    {"category", 0, FLAG_TEXT, &(filter)->categories, "LIST", "only these categories: names or patterns"}
#define WINDOW_FLAGS(window)                                                                                 \
    {"start", 0, FLAG_TEXT, &(window)->start, "TIME",                                                        \
     "only from this long after the trace's start, or from @TIMESTAMP"},                                     \
    {"end", 0, FLAG_TEXT, &(window)->end, "TIME", "only until then, counted in the same way"}
/* clang-format on */

/* These return the exit status, and have printed the reason unless it is EXIT_DONE. */

/* Finds the mistakes that show without a trace. */
int window_flags_check(const char *command, const struct window_flags *window);
/* Sets the filter's window for this trace. The flags must have passed the check. */
int window_flags_apply(const char *command, const struct window_flags *window, const struct store *store,
                       struct slice_filter *filter);

#endif
