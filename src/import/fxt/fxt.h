/* Reads the Fuchsia trace format. */
#ifndef IMPORT_FXT_FXT_H
#define IMPORT_FXT_FXT_H

#include "import/import.h"

bool fxt_detect(struct text head);
weft_status fxt_read(struct input *input, struct model *model, weft_error *err);

#endif
