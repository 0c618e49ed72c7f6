/* Ninja's build log, .ninja_log. */
#ifndef IMPORT_NINJA_NINJA_H
#define IMPORT_NINJA_NINJA_H

#include "import/import.h"

bool ninja_detect(struct text head);
weft_status ninja_read(struct input *input, struct model *model, weft_error *err);

#endif
