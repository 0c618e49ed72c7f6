/* A file mapped for reading that cannot crash its reader. If the file shrinks or its disk fails, the kernel
 * raises SIGBUS; a handler then puts zeros in place of the whole file and sets a flag. The handler is
 * installed only while such a mapping exists, and passes every other SIGBUS on. */
#ifndef STORE_MAPPING_H
#define STORE_MAPPING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct mapping {
    const char *data; /* A page of zeros follows the file's bytes. */
    size_t bytes;
    struct guard *guard;
};

/* *lost is set when the zeros come in. Returns false, with errno set, on failure. */
bool mapping_open(struct mapping *mapping, int fd, size_t bytes, atomic_bool *lost);
/* Does nothing to a zeroed mapping. */
void mapping_close(struct mapping *mapping);

#endif
