/* Memory that is backed by an unlinked temporary file, so that the kernel can write it out and drop it.
 * Every function but spill_init and spill_close may be called from any thread. */
#ifndef BASE_SPILL_H
#define BASE_SPILL_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/mem.h"

#define SPILL_SIZE_CLASSES 14

struct spill {
    char folder[PATH_MAX];
    _Atomic(char *) range; /* Where the file is mapped; NULL until first use. The next two are set before. */
    size_t range_bytes;
    int fd;

    pthread_mutex_t lock; /* Guards the rest. */
    size_t file_bytes;
    int failure;  /* The errno of the latest. */
    char *carved; /* The part of the file that small blocks are being cut from. */
    size_t carved_room;
    void *free_blocks[SPILL_SIZE_CLASSES]; /* Each starts with a pointer to the next. */
};

/* folder NULL selects $TMPDIR, or else /var/tmp. No file is made until it is needed. */
void spill_init(struct spill *spill, const char *folder);
void spill_close(struct spill *spill);

/* Returns zeroed memory, or NULL. */
void *spill_alloc(struct spill *spill, size_t bytes);
void spill_free(struct spill *spill, void *block, size_t bytes);
bool spill_holds(const struct spill *spill, const void *address);
/* Readies a new block for writes in any order. Does nothing to memory that the spill does not hold. */
void spill_prime(const struct spill *spill, void *block, size_t bytes);
/* As memcpy, and faster where the spill holds the destination and it has not been touched yet. */
void spill_copy(const struct spill *spill, void *destination, const void *data, size_t bytes);

/* The errno of the latest failure, or 0. */
int spill_failure(struct spill *spill);
/* All that was ever taken from the file. */
size_t spill_bytes(struct spill *spill);
/* Opens another unlinked file in the same folder. Returns its descriptor, or -1 with errno set. */
int spill_temporary_file(const struct spill *spill);

#endif
