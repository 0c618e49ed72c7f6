/* Finds a library's functions by name. */
#include "base/lazy_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards every library until it is loaded. */

static bool find_functions(struct lazy_library *library) {
    void *handle = dlopen(library->soname, RTLD_LAZY);
    if (!handle)
        return false;
    char *pointers = (char *)(library + 1);
    for (size_t i = 0; library->names[i]; i++) {
        const void *function = dlsym(handle, library->names[i]);
        if (!function)
            return false;
        memcpy(pointers + i * sizeof function, &function, sizeof function);
    }
    return true;
}

weft_status lazy_library_load(struct lazy_library *library, const char *purpose, weft_error *err) {
    weft_status status = WEFT_OK;
    pthread_mutex_lock(&lock);
    library->loaded = library->loaded || find_functions(library);
    if (!library->loaded)
        status =
            error_set(err, WEFT_ERR_IO, NULL, -1, "%s needs %s: %s", purpose, library->soname, dlerror());
    pthread_mutex_unlock(&lock);
    return status;
}
