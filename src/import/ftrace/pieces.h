/* Reads ftrace text a piece of whole lines at a time: from an input on all cores, or as ftrace.h's feed. */
#ifndef IMPORT_FTRACE_PIECES_H
#define IMPORT_FTRACE_PIECES_H

#include "import/ftrace/ftrace.h"

/* A line that is longer is skipped, and counted. The kernel writes none above a few pages. */
#define FTRACE_LINE_MAX_BYTES ((size_t)128 << 10)

/* Reads the rest of the input. */
weft_status ftrace_read_lines(struct input *input, struct model *model, weft_error *err);

#endif
