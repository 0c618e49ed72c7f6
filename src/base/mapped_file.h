/* A file mapped for reading that cannot crash its reader. If the file shrinks or its disk fails, the kernel
 * raises SIGBUS; a handler then puts zeros in place of the whole file and sets a flag. The handler is
 * installed only while such a mapping exists, and passes every other SIGBUS on. */
#ifndef BASE_MAPPED_FILE_H
#define BASE_MAPPED_FILE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct mapped_file {
    const char *data; /* A page of zeros follows the file's bytes. */
    size_t bytes;
    struct mapped_range *guard;
};

/* *lost is set when the zeros come in. Returns false, with errno set, on failure. */
bool mapped_file_open(struct mapped_file *mapping, int fd, size_t bytes, atomic_bool *lost);
/* Does nothing to a zeroed mapping. */
void mapped_file_close(struct mapped_file *mapping);

#endif
