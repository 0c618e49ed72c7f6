/* Chrome's JSON trace format. */
#ifndef IMPORT_JSON_JSON_H
#define IMPORT_JSON_JSON_H

#include "import/import.h"

bool json_detect(struct text head);
bool json_confirm(struct text head);
/* A last resort, for a trace whose first bytes are damaged, or that follows a program's own output. */
bool json_detect_within(struct text head);
weft_status json_read(struct input *input, struct model *model, weft_error *err);

/* For other formats that embed a JSON value as an argument: calls `add` for each scalar in it, with its key
 * under `path`. Returns false, having added nothing, if the text is not JSON. */
bool json_flatten(struct model *model, struct text path, struct text json,
                  void (*add)(void *context, struct arg arg), void *context);

/* For tests: the same, reading about piece_bytes at a time. The result does not depend on it. */
weft_status json_read_in_pieces(struct input *input, struct model *model, size_t piece_bytes,
                                weft_error *err);

#endif
