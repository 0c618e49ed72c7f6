/* What report, why and diff share: writing the answer. */
#ifndef CLI_ANSWER_H
#define CLI_ANSWER_H

#include "cli/cli.h"

/* What a flag's number holds until the flag is given. */
#define NOT_GIVEN INT64_MIN

/* Whether the paths name the same file, which an answer must then not replace. Either may be NULL. */
bool answer_would_replace(const char *output_path, const char *input_path);
/* The path may be NULL. Case does not matter. */
bool answer_has_extension(const char *path, const char *extension);
/* Writes the whole answer to the file, or for NULL to stdout, and frees it. Returns the exit status. */
int answer_write(struct buffer *answer, const char *path);

#endif
