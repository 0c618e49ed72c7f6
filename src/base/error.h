/* Filling and printing a weft_error. Every function accepts a NULL error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stddef.h>
#include <stdint.h>
#include <weft/status.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define ERROR_TEXT_BYTES 600

/* Fills err and returns status. file may be NULL, and offset -1. */
weft_status error_set(weft_error *err, weft_status status, const char *file, int64_t offset,
                      const char *format, ...) PRINTF_LIKE(5, 6);
/* Reports errno as "cannot ACTION: reason". */
weft_status error_errno(weft_error *err, const char *file, const char *action);
weft_status error_nomem(weft_error *err);
/* Names the file and the offset in an error that names no file yet. */
void error_locate(weft_error *err, const char *file, int64_t offset);
/* Writes "FILE: byte N: CAUSE", without the parts that are absent, and returns text. */
const char *error_describe(const weft_error *err, char text[static ERROR_TEXT_BYTES]);

#endif
