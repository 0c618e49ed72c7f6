/* trace-cmd's trace.dat, of versions 6 and 7. */
#ifndef IMPORT_TRACEDAT_TRACEDAT_H
#define IMPORT_TRACEDAT_TRACEDAT_H

#include "import/import.h"

bool tracedat_detect(struct text head);
weft_status tracedat_read(struct input *input, struct model *model, weft_error *err);

#endif
