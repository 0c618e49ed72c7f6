/* Weft's own recordings and rings. */
#ifndef IMPORT_NATIVE_NATIVE_H
#define IMPORT_NATIVE_NATIVE_H

#include "import/import.h"

bool recording_detect(struct text head);
weft_status recording_read(struct input *input, struct model *model, weft_error *err);

/* A ring may change while it keeps its size and its time of modification. */
bool ring_detect(struct text head);
weft_status ring_read(struct input *input, struct model *model, weft_error *err);

#endif
