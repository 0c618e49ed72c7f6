/* The binaries that have been met, and how the one behind a mapping is found. */
#ifndef SYMBOLS_BINARIES_H
#define SYMBOLS_BINARIES_H

#include "symbols/address_space.h"
#include "symbols/binary.h"

/* A build runs the same compiler again and again, so this many binaries stay open after their last user. */
#define BINARIES_KEPT_OPEN 64

struct symbols {
    char *folder;
    VEC(struct binary *) binaries; /* By id. */
    struct map ids;                /* By what tells a file from all others. */
    uint32_t unused[BINARIES_KEPT_OPEN];
    size_t unused_count; /* Oldest first. */
    struct binary *kernel;
    struct buffer text; /* Of the frames that were last described. */
};

/* These return an open binary that has one more user, or NULL when memory runs out. A file that cannot be
 * found gives a binary without an image. `pid` is 0 for a process that is not live. */
struct binary *binaries_open_file(struct symbols *symbols, pid_t pid, const struct code_mapping *mapping);
struct binary *binaries_open_new(struct symbols *symbols, enum binary_kind kind, const char *name);

void binaries_retain(struct symbols *symbols, struct binary *binary);
/* Accepts NULL. */
void binaries_release(struct symbols *symbols, struct binary *binary);

#endif
