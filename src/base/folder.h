/* Folders. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Whether the path names a folder, or a link to one. */
bool folder_exists(const char *path);
/* Makes the folder and those above it, where they are missing. */
weft_status folder_make(const char *path, mode_t mode, weft_error *err);

#endif
