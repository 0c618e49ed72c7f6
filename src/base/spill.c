/* The file is mapped into one reserved range, so an address tells whether it is spilled, and its offset.
 * A large block has its own part of the file, whose disk is given back when it is freed. Small blocks are
 * rounded up to a power of two, and used again. */
#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define UNIT_BYTES ((size_t)64 << 10) /* A multiple of every page size. */
#define SMALLEST_BLOCK_BYTES ((size_t)32)
#define SMALL_LIMIT_BYTES (SMALLEST_BLOCK_BYTES << (SPILL_SIZE_CLASSES - 1))
#define CARVING_BYTES (SMALL_LIMIT_BYTES * 8)
#define RANGE_BYTES ((size_t)1 << 39)
#define PRIME_LIMIT_BYTES ((size_t)1 << 30) /* Larger blocks may not stay in memory until they are used. */
#define LEAST_WRITE_BYTES 2048

void spill_init(struct spill *spill, const char *folder) {
    *spill = (struct spill){.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!folder)
        folder = getenv("TMPDIR");
    /* Not /tmp, which is often memory itself. */
    (void)snprintf(spill->folder, sizeof spill->folder, "%s", folder && *folder ? folder : "/var/tmp");
}

void spill_close(struct spill *spill) {
    if (atomic_load(&spill->range))
        munmap(atomic_load(&spill->range), spill->range_bytes);
    if (spill->fd >= 0)
        close(spill->fd);
    pthread_mutex_destroy(&spill->lock);
}

int spill_temporary_file(const struct spill *spill) {
    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/weft-spill-XXXXXX", spill->folder);
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static size_t whole_units(size_t bytes) {
    return (bytes + UNIT_BYTES - 1) / UNIT_BYTES * UNIT_BYTES;
}

/* Under a limit on address space, leaves half of it to the rest of the program. */
static bool reserve_range(struct spill *spill) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    (void)getrlimit(RLIMIT_AS, &limit);
    for (size_t bytes = MIN(RANGE_BYTES, limit.rlim_cur / 2); bytes >= CARVING_BYTES; bytes /= 2) {
        char *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range != MAP_FAILED) {
            spill->range_bytes = bytes;
            atomic_store(&spill->range, range);
            return true;
        }
    }
    errno = ENOMEM;
    return false;
}

/* The disk is claimed first: touching a page that a full disk cannot back would be a SIGBUS. */
static char *extend_file(struct spill *spill, size_t bytes) {
    if (spill->fd < 0 && (spill->fd = spill_temporary_file(spill)) < 0)
        return NULL;
    if (!atomic_load(&spill->range) && !reserve_range(spill))
        return NULL;
    const size_t offset = spill->file_bytes;
    errno = bytes > spill->range_bytes - offset ? ENOMEM
                                                : posix_fallocate(spill->fd, (off_t)offset, (off_t)bytes);
    if (errno)
        return NULL;
    char *block = mmap(atomic_load(&spill->range) + offset, bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED, spill->fd, (off_t)offset);
    if (block == MAP_FAILED)
        return NULL;
    spill->file_bytes += bytes;
    return block;
}

static int size_class(size_t bytes) {
    int index = 0;
    while (SMALLEST_BLOCK_BYTES << index < bytes)
        index++;
    return index;
}

static void *take_small(struct spill *spill, size_t bytes) {
    const int index = size_class(bytes);
    void *block = spill->free_blocks[index];
    if (block) {
        memcpy(&spill->free_blocks[index], block, sizeof block);
        return memset(block, 0, bytes);
    }
    bytes = SMALLEST_BLOCK_BYTES << index;
    if (bytes > spill->carved_room) {
        spill->carved = extend_file(spill, CARVING_BYTES);
        spill->carved_room = spill->carved ? CARVING_BYTES : 0;
    }
    if (!(block = spill->carved))
        return NULL;
    spill->carved += bytes;
    spill->carved_room -= bytes;
    return block;
}

void *spill_alloc(struct spill *spill, size_t bytes) {
    pthread_mutex_lock(&spill->lock);
    void *block =
        bytes <= SMALL_LIMIT_BYTES ? take_small(spill, bytes) : extend_file(spill, whole_units(bytes));
    if (!block)
        spill->failure = errno;
    pthread_mutex_unlock(&spill->lock);
    return block;
}

static off_t offset_of(const struct spill *spill, const void *address) {
    return (const char *)address - atomic_load(&spill->range);
}

void spill_free(struct spill *spill, void *block, size_t bytes) {
    if (bytes > SMALL_LIMIT_BYTES) {
        /* If the file system cannot do this, the disk comes back when the file is closed. */
        (void)fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(spill, block),
                        (off_t)whole_units(bytes));
        return;
    }
    void **first = &spill->free_blocks[size_class(bytes)];
    pthread_mutex_lock(&spill->lock);
    memcpy(block, first, sizeof *first);
    *first = block;
    pthread_mutex_unlock(&spill->lock);
}

bool spill_holds(const struct spill *spill, const void *address) {
    const char *range = atomic_load(&spill->range);
    return range && (uintptr_t)address - (uintptr_t)range < spill->range_bytes;
}

/* Pages that come from writes cost a third of those that come from faults. They also stay in small groups,
 * whereas read-ahead makes large ones, all of which the file system goes over for each fault after writeback.
 */
void spill_prime(const struct spill *spill, void *block, size_t bytes) {
    static char zeros[UNIT_BYTES]; /* Not const, which would put them in the program's file. */
    if (bytes <= SMALL_LIMIT_BYTES || bytes > PRIME_LIMIT_BYTES || !spill_holds(spill, block))
        return;
    for (size_t at = 0; at < bytes; at += UNIT_BYTES)
        if (pwrite(spill->fd, zeros, UNIT_BYTES, offset_of(spill, block) + (off_t)at) < 0)
            return;
}

void spill_copy(const struct spill *spill, void *destination, const void *data, size_t bytes) {
    /* One write costs less than a fault on each page. */
    if (bytes < LEAST_WRITE_BYTES || !spill_holds(spill, destination) ||
        pwrite(spill->fd, data, bytes, offset_of(spill, destination)) != (ssize_t)bytes)
        memcpy(destination, data, bytes);
}

int spill_failure(struct spill *spill) {
    pthread_mutex_lock(&spill->lock);
    const int failure = spill->failure;
    pthread_mutex_unlock(&spill->lock);
    return failure;
}

size_t spill_bytes(struct spill *spill) {
    pthread_mutex_lock(&spill->lock);
    const size_t bytes = spill->file_bytes;
    pthread_mutex_unlock(&spill->lock);
    return bytes;
}
