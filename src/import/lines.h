/* Takes a text a line at a time, whichever way its lines end. */
#ifndef IMPORT_LINES_H
#define IMPORT_LINES_H

#include "base/input.h"
#include "model/model.h"

#define LINE_MAX_BYTES ((size_t)16 << 20)

struct text_line {
    struct text text; /* Without its ending and the blanks before that. Valid until the next line is read. */
    int64_t offset;
};

/* Returns false after the last line, or once the model has failed. Lines beyond the limit are counted and
 * skipped. */
bool lines_next(struct input *input, struct model *model, struct text_line *line);
/* The same for the front of a text in memory, which it advances. */
bool lines_take(struct text *rest, struct text *line);

#endif
