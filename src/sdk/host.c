/* Reports failure to the host, and takes its options. */
#include "sdk/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void complain(const char *format, ...) {
    char line[1024] = "weft: ";
    const size_t prefix = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + prefix, sizeof line - prefix - 1, format, arguments);
    va_end(arguments);
    const size_t length = strlen(line);
    line[length] = '\n';
    (void)system_write(STDERR_FILENO, line, length + 1);
}

weft_status fail_with(weft_error *err, weft_status status, const char *file, const char *cause, int error) {
    if (err) {
        copy_text(err->file, sizeof err->file, file);
        err->offset = -1;
        (void)snprintf(err->cause, sizeof err->cause, "%s%s%s", cause, error ? ": " : "",
                       error ? strerror(error) : "");
    }
    return status;
}

bool options_copy(void *to, size_t bytes, const void *from) {
    size_t given = 0;
    memset(to, 0, bytes);
    if (from)
        memcpy(&given, from, sizeof given);
    if (given < sizeof given)
        return false;
    memcpy(to, from, given < bytes ? given : bytes);
    for (size_t at = bytes; at < given; at++) {
        if (((const unsigned char *)from)[at] != 0)
            return false;
    }
    return true;
}
