/* Gets the preloaded library into a command. */
#ifndef CAPTURE_PRELOAD_LIBRARY_H
#define CAPTURE_PRELOAD_LIBRARY_H

#include "base/error.h"

/* Puts it first in this process's LD_PRELOAD, for the command to inherit. */
weft_status library_preload(weft_error *err);
/* Why it will not be loaded into this command, as in "is statically linked"; or NULL. */
const char *library_obstacle(const char *command);

#endif
