/* The side of extractor.h that runs in the child, and calls libtracecmd. */
#ifndef IMPORT_TRACEDAT_CHILD_H
#define IMPORT_TRACEDAT_CHILD_H

#include "base/error.h"

#define TRACEDAT_CHILD_OUT_OF_MEMORY 12 /* An exit status. */

/* Call it before the fork. */
weft_status tracedat_child_load(weft_error *err);
/* Reads `file`, writes to `out`, and ends the process. */
_Noreturn void tracedat_child_run(int file, int out);

#endif
