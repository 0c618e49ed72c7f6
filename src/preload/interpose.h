/* Standing in for another library's function, and calling the one that the program would have reached.
 *
 *     INTERPOSE(int, fsync, (int fd)) {
 *         return NEXT(fsync)(fd);
 *     }
 *
 * The C name of the stand-in is not the symbol's, so it need not agree with any header's declaration. */
#ifndef PRELOAD_INTERPOSE_H
#define PRELOAD_INTERPOSE_H

#include <weft/inline.h>

#include "ring/system.h"

typedef void any_function(void);

struct next_symbol {
    any_function *function; /* NULL until it has been looked up. */
    const char *name;
};

#define STAND_IN(type, name, parameters)                                                                     \
    __attribute__((visibility("default"))) type stand_in_##name parameters __asm__(#name);                   \
    type stand_in_##name parameters

#define INTERPOSE(type, name, parameters)                                                                    \
    static struct next_symbol next_##name __attribute__((section("weft_next"), used)) = {NULL, #name};       \
    STAND_IN(type, name, parameters)

#define NEXT(name) ((__typeof__(&stand_in_##name))interpose_next(&next_##name))

/* `UNWRAP (a, b)` is `a, b`: for a list that a macro was given in parentheses. */
#define UNWRAP(...) __VA_ARGS__

/* NULL if no later library defines it. */
any_function *interpose_look_up(struct next_symbol *symbol);
/* The start of the library or the program that an address lies in, or NULL. */
void *interpose_library_of(const void *address);
/* Looks up all of them, since that is not safe in a signal handler or after a vfork. */
void interpose_look_up_all(void);

static inline any_function *interpose_next(struct next_symbol *symbol) {
    any_function *function = LOAD_RELAXED(&symbol->function);
    return WEFT_LIKELY_(function) ? function : interpose_look_up(symbol);
}

#endif
