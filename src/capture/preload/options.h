/* What the preloaded library is to record. */
#ifndef CAPTURE_PRELOAD_OPTIONS_H
#define CAPTURE_PRELOAD_OPTIONS_H

#include "wire/preload.h"

struct preload_options {
    struct preload_settings settings; /* With no parts, nothing is preloaded. */
    const char *functions; /* Globs with commas between them; a "-" before one drops. May be NULL. */
};

#endif
