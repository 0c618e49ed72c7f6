/* See interpose.h. */
#include "preload/interpose.h"

#include <dlfcn.h>
#include <errno.h>

/* The linker defines these at the ends of the section. */
extern struct next_symbol first_symbol[] __asm__("__start_weft_next") __attribute__((visibility("hidden")));
extern struct next_symbol end_of_symbols[] __asm__("__stop_weft_next") __attribute__((visibility("hidden")));

static void *find_next(const char *name) {
#if defined(__x86_64__) && !__GLIBC_PREREQ(2, 36) /* Its dlsym gives a name's oldest version. */
    void *current = strncmp(name, "pthread_cond_", 13) == 0 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
    if (current)
        return current;
#endif
    return dlsym(RTLD_NEXT, name);
}

__attribute__((cold)) any_function *interpose_look_up(struct next_symbol *symbol) {
    const int saved_errno = errno;
    any_function *function = (any_function *)find_next(symbol->name);
    if (!function)
        (void)dlerror(); /* The program must not find our failure there. */
    STORE_RELAXED(&symbol->function, function);
    errno = saved_errno;
    return function;
}

void interpose_look_up_all(void) {
    for (struct next_symbol *symbol = first_symbol; symbol < end_of_symbols; symbol++)
        (void)interpose_next(symbol);
}

void *interpose_library_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}
