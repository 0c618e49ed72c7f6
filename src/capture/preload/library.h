/* Gets the preloaded library into a command. */
#ifndef CAPTURE_PRELOAD_LIBRARY_H
#define CAPTURE_PRELOAD_LIBRARY_H

#include <stdbool.h>

#include "base/error.h"

/* Puts it first in this process's LD_PRELOAD, for the command to inherit. */
weft_status library_preload(weft_error *err);

/* Why it will not be loaded into a command. */
struct library_obstacle {
    const char *what; /* As in "is statically linked"; NULL if there is none. */
    bool gains_rights;
};

struct library_obstacle library_obstacle(const char *command);

#endif
