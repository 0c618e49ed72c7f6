/* Filling and printing a weft_error. */
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

weft_status error_set(weft_error *err, weft_status status, const char *file, int64_t offset,
                      const char *format, ...) {
    if (!err)
        return status;
    weft_error filled = {.offset = offset}; /* The arguments may point into *err. */
    va_list args;
    va_start(args, format);
    vsnprintf(filled.cause, sizeof filled.cause, format, args);
    va_end(args);
    snprintf(filled.file, sizeof filled.file, "%s", file ? file : "");
    *err = filled;
    return status;
}

weft_status error_errno(weft_error *err, const char *file, const char *action) {
    const int code = errno;
    return error_set(err, code == ENOMEM ? WEFT_ERR_NOMEM : WEFT_ERR_IO, file, -1, "cannot %s: %s", action,
                     strerror(code));
}

weft_status error_nomem(weft_error *err) {
    return error_set(err, WEFT_ERR_NOMEM, NULL, -1, "out of memory");
}

void error_locate(weft_error *err, const char *file, int64_t offset) {
    if (err && !err->file[0])
        error_set(err, WEFT_OK, file, offset, "%s", err->cause);
}

const char *error_describe(const weft_error *err, char text[static ERROR_TEXT_BYTES]) {
    char place[32] = "";
    if (err->offset >= 0)
        snprintf(place, sizeof place, "byte %" PRId64 ": ", err->offset);
    snprintf(text, ERROR_TEXT_BYTES, "%s%s%s%s", err->file, err->file[0] ? ": " : "", place, err->cause);
    return text;
}
