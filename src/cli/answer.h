/* What report, why and diff share: the flags that choose slices, and writing the answer. */
#ifndef CLI_ANSWER_H
#define CLI_ANSWER_H

#include "analysis/filter.h"
#include "cli/flags.h"

/* What a flag's number holds until the flag is given. */
#define NOT_GIVEN INT64_MIN

/* Entries for a table of flags. */
/* clang-format off */
#define FILTER_FLAGS(filter)                                                                                 \
    {"thread", 0, FLAG_TEXT, &(filter)->threads, "LIST", "only these threads: names, patterns or ids"},      \
    {"process", 0, FLAG_TEXT, &(filter)->processes, "LIST", "only these processes: names, patterns or ids"}, \
    {"category", 0, FLAG_TEXT, &(filter)->categories, "LIST", "only these categories: names or patterns"}
/* clang-format on */

/* Whether the paths name the same file, which an answer must then not replace. Either may be NULL. */
bool answer_would_replace(const char *output_path, const char *input_path);
/* Writes the whole answer to the file, or for NULL to stdout, and frees it. Returns the exit status. */
int answer_write(struct buffer *answer, const char *path);

#endif
