/* Shared libraries that are loaded on first use. Each library that is linked in adds to the start of every
 * command, though most commands never call it.
 *
 * List the functions that you call. Their types come from the library's own header:
 *
 *     #define ARCHIVE_FUNCTIONS(F) F(archive_read_new) F(archive_read_free)
 *     LAZY_LIBRARY_DECLARE(libarchive, ARCHIVE_FUNCTIONS);                      in a header, or a .c file
 *     LAZY_LIBRARY_DEFINE(libarchive, ARCHIVE_FUNCTIONS, "libarchive.so.13");   in one .c file
 *
 *     if (lazy_library_load(&libarchive.library, "reading an archive", err) == WEFT_OK)
 *         reader = libarchive.archive_read_new();
 *
 * A function may also belong to a library that this one links. The package's dependencies cannot be worked
 * out for such libraries, so name each in cmake/Install.cmake. */
#ifndef BASE_LAZY_LIBRARY_H
#define BASE_LAZY_LIBRARY_H

#include <stdbool.h>

#include "base/error.h"

struct lazy_library {
    const char *soname;
    const char *const
        *names; /* Of its functions; the last is NULL. A pointer for each follows this struct. */
    bool loaded;
};

#define LAZY_LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define LAZY_LIBRARY_NAME(name) #name,

#define LAZY_LIBRARY_DECLARE(object, FUNCTIONS)                                                              \
    extern struct object {                                                                                   \
        struct lazy_library library;                                                                         \
        FUNCTIONS(LAZY_LIBRARY_MEMBER)                                                                       \
    } object

#define LAZY_LIBRARY_DEFINE(object, FUNCTIONS, soname)                                                       \
    struct object object = {                                                                                 \
        .library = {soname, (const char *const[]){FUNCTIONS(LAZY_LIBRARY_NAME) NULL}, false}}

/* Loads the library for good, unless that has been done. Any thread may call it. The error reads
 * "PURPOSE needs SONAME: cause". */
weft_status lazy_library_load(struct lazy_library *library, const char *purpose, weft_error *err);

#endif
