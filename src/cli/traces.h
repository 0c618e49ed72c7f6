/* Opening the TRACE... of a command line, with the flags that all commands share for it. */
#ifndef CLI_TRACES_H
#define CLI_TRACES_H

#include "cli/flags.h"
#include "db/db.h"

/* Start it zeroed. */
struct traces {
    bool strict, no_cache, same_run;
    uint64_t memory_bytes;
    struct flag_list offsets;
    const char *symbols_dir;
    weft_db_progress *progress; /* May be set, to be told of the progress too. */
    void *progress_context;
};

/* Entries for a table of flags. */
/* clang-format off */
#define TRACE_FLAGS(traces)                                                                                  \
    {"strict", 0, FLAG_SWITCH, &(traces)->strict, NULL, "fail if a trace is faulty or lost data"},           \
    {"offset", 0, FLAG_LIST, &(traces)->offsets, "[TRACE=]TIME",                                             \
     "shift that trace, or the next one named, by a time such as -1.5ms"},                                   \
    {"symbols", 0, FLAG_TEXT, &(traces)->symbols_dir, "DIR", "where binaries and debug files lie"},          \
    {"same-run", 0, FLAG_SWITCH, &(traces)->same_run, NULL,                                                  \
     "the traces show one run: join their equal pids and tids"},                                             \
    {"memory", 0, FLAG_SIZE, &(traces)->memory_bytes, "SIZE", "memory to use before spilling to disk"},      \
    {"no-cache", 0, FLAG_SWITCH, &(traces)->no_cache, NULL, "do not use the cache of large traces"}
/* clang-format on */

/* Merges the traces into one store, showing progress, and then their warnings. Returns the exit status; with
 * EXIT_DONE the caller destroys *out, which is otherwise NULL, and the reason has been printed. */
int traces_open(const char *command, const struct traces *traces, char *const *paths, int count,
                struct store **out);

#endif
