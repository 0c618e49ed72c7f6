/* Folders. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include <sys/types.h>

#include "base/error.h"

/* Makes the folder and those above it, where they are missing. */
weft_status folder_make(const char *path, mode_t mode, weft_error *err);

#endif
