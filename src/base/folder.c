/* Folders. Other processes may be making the same ones at the same time. */
#include "base/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool folder_exists(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool make_one(const char *path, mode_t mode) {
    if (mkdir(path, mode) == 0)
        return true;
    const int cause = errno;
    if (folder_exists(path))
        return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return false;
}

weft_status folder_make(const char *path, mode_t mode, weft_error *err) {
    char part[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(part, sizeof part, "%s", path) >= PATH_MAX)
        return error_errno(err, path, "make the folder");
    for (char *end = part + strspn(part, "/");; end++) {
        end = strchrnul(end, '/');
        const char separator = *end;
        *end = '\0';
        if (!make_one(part, mode))
            return error_errno(err, part, "make the folder");
        if (!separator)
            return WEFT_OK;
        *end = separator;
    }
}
