/* Finds libmicrohttpd's functions by name. */
#include "server/http_library.h"

#include <dlfcn.h>

#define LIBRARY "libmicrohttpd.so.12"

struct http_library mhd;

weft_status http_library_load(weft_error *err) {
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    int found = library != NULL;
#define HTTP_FIND(name) found = found && (mhd.name = (__typeof__(mhd.name))dlsym(library, "MHD_" #name));
    HTTP_FUNCTIONS(HTTP_FIND)
#undef HTTP_FIND
    return found ? WEFT_OK
                 : error_set(err, WEFT_ERR_IO, NULL, -1, "the viewer needs libmicrohttpd: %s", dlerror());
}
