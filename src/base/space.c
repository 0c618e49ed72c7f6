/* Anonymous memory within a budget, and a spill file beyond it.
 * The spill file is mapped into one reserved range, so a block's address tells its kind and its offset. */
#include "base/space.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_BUDGET_BYTES ((size_t)768 << 20)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define SPILL_UNIT_BYTES ((size_t)64 << 10) /* A multiple of every page size; smaller blocks never spill. */
#define SPILL_RANGE_BYTES ((size_t)1 << 39)
#define FIRST_SLAB_BYTES ((size_t)64 << 10)
#define LARGEST_SLAB_BYTES ((size_t)8 << 20)

struct space {
    size_t budget_bytes;
    atomic_size_t anonymous_bytes; /* Relaxed: only a tally. */
    char spill_dir[PATH_MAX];

    pthread_mutex_t lock; /* Guards the rest. */
    int fd;
    int spill_errno;
    char *range;
    size_t range_bytes, spilled_bytes;
};

struct slab {
    struct slab *older;
    char *data;
    size_t bytes, used;
    off_t spill_offset; /* -1 if it is anonymous. */
};

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

struct space *space_create(size_t budget_bytes, const char *spill_dir) {
    struct space *space = mem_zeroed(1, sizeof *space);
    if (!space)
        return NULL;
    const size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    space->budget_bytes = budget_bytes ? budget_bytes : MIN(DEFAULT_BUDGET_BYTES, installed / 4);
    if (!spill_dir)
        spill_dir = getenv("TMPDIR");
    /* Not /tmp, which is often memory itself. */
    snprintf(space->spill_dir, sizeof space->spill_dir, "%s",
             spill_dir && *spill_dir ? spill_dir : "/var/tmp");
    space->fd = -1;
    pthread_mutex_init(&space->lock, NULL);
    return space;
}

void space_destroy(struct space *space) {
    if (!space)
        return;
    if (space->range)
        munmap(space->range, space->range_bytes);
    if (space->fd >= 0)
        close(space->fd);
    pthread_mutex_destroy(&space->lock);
    mem_free(space);
}

int space_temporary_file(const struct space *space) {
    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/weft-spill-XXXXXX", space->spill_dir);
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static bool spill_open(struct space *space) {
    if (space->fd < 0 && (space->fd = space_temporary_file(space)) < 0)
        return false;
    for (size_t bytes = SPILL_RANGE_BYTES; !space->range && bytes >= LARGEST_SLAB_BYTES; bytes /= 2) {
        void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range != MAP_FAILED) {
            space->range = range;
            space->range_bytes = bytes;
        }
    }
    return space->range != NULL;
}

/* The disk is claimed first: touching a page that a full disk cannot back would be a SIGBUS. */
static void *spill_extend(struct space *space, size_t bytes) {
    if (!spill_open(space))
        return NULL;
    const size_t offset = space->spilled_bytes;
    errno = bytes > space->range_bytes - offset ? ENOMEM
                                                : posix_fallocate(space->fd, (off_t)offset, (off_t)bytes);
    if (errno)
        return NULL;
    void *block = mmap(space->range + offset, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                       space->fd, (off_t)offset);
    if (block == MAP_FAILED)
        return NULL;
    space->spilled_bytes += bytes;
    return block;
}

static void *spill_alloc(struct space *space, size_t bytes) {
    pthread_mutex_lock(&space->lock);
    void *block = spill_extend(space, round_up(bytes, SPILL_UNIT_BYTES));
    if (!block)
        space->spill_errno = errno;
    pthread_mutex_unlock(&space->lock);
    return block;
}

static off_t spill_offset_of(struct space *space, const void *block) {
    pthread_mutex_lock(&space->lock);
    const uintptr_t offset = (uintptr_t)block - (uintptr_t)space->range;
    const bool spilled = offset < space->spilled_bytes;
    pthread_mutex_unlock(&space->lock);
    return spilled ? (off_t)offset : -1;
}

/* First touch is several times faster with huge pages, which need an aligned range. */
static void *huge_alloc(size_t bytes) {
    bytes = round_up(bytes, HUGE_PAGE_BYTES);
    char *start =
        mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    const size_t before = round_up((uintptr_t)start, HUGE_PAGE_BYTES) - (uintptr_t)start;
    if (before)
        munmap(start, before);
    munmap(start + before + bytes, HUGE_PAGE_BYTES - before);
    madvise(start + before, bytes, MADV_HUGEPAGE);
    return start + before;
}

static void *alloc_within(struct space *space, size_t bytes, size_t budget_bytes) {
    if (bytes > SIZE_MAX / 2 || mem_fault_due())
        return NULL;
    const size_t used = atomic_load_explicit(&space->anonymous_bytes, memory_order_relaxed);
    if (bytes >= SPILL_UNIT_BYTES && used + bytes > budget_bytes)
        return spill_alloc(space, bytes);
    void *block = bytes >= HUGE_PAGE_BYTES ? huge_alloc(bytes) : calloc(MAX(bytes, 1), 1);
    if (block)
        atomic_fetch_add_explicit(&space->anonymous_bytes, bytes, memory_order_relaxed);
    return block;
}

void *space_alloc(struct space *space, size_t bytes) {
    return space ? alloc_within(space, bytes, space->budget_bytes) : mem_zeroed(bytes, 1);
}

void space_free(struct space *space, void *block, size_t bytes) {
    if (!space || !block) {
        mem_free(block);
        return;
    }
    const off_t offset = bytes >= SPILL_UNIT_BYTES ? spill_offset_of(space, block) : -1;
    if (offset >= 0) {
        /* If the file system cannot do this, the disk comes back when the file is closed. */
        (void)fallocate(space->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                        (off_t)round_up(bytes, SPILL_UNIT_BYTES));
        return;
    }
    atomic_fetch_sub_explicit(&space->anonymous_bytes, bytes, memory_order_relaxed);
    if (bytes >= HUGE_PAGE_BYTES)
        munmap(block, round_up(bytes, HUGE_PAGE_BYTES));
    else
        free(block);
}

weft_status space_error(struct space *space, weft_error *err) {
    if (!space)
        return error_nomem(err);
    pthread_mutex_lock(&space->lock);
    const int code = space->spill_errno;
    pthread_mutex_unlock(&space->lock);
    if (code == 0 || code == ENOMEM)
        return error_nomem(err);
    return error_set(err, WEFT_ERR_IO, space->spill_dir, -1,
                     "cannot spill to disk: %s (set TMPDIR, or allow more memory)", strerror(code));
}

size_t space_spilled_bytes(struct space *space) {
    pthread_mutex_lock(&space->lock);
    const size_t bytes = space->spilled_bytes;
    pthread_mutex_unlock(&space->lock);
    return bytes;
}

void arena_init(struct arena *arena, struct space *space) {
    *arena = (struct arena){.space = space, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static bool arena_add_slab(struct arena *arena, size_t needed_bytes) {
    struct space *space = arena->space;
    struct slab *slab = mem_zeroed(1, sizeof *slab);
    if (!slab)
        return false;
    slab->bytes = arena->slab ? MIN(arena->slab->bytes * 4, LARGEST_SLAB_BYTES) : FIRST_SLAB_BYTES;
    slab->bytes = MAX(slab->bytes, needed_bytes);
    /* Arenas are written once and spill cheaply. They leave room for hash tables, which do not. */
    slab->data =
        space ? alloc_within(space, slab->bytes, space->budget_bytes / 3 * 2) : mem_zeroed(slab->bytes, 1);
    if (!slab->data) {
        mem_free(slab);
        return false;
    }
    slab->spill_offset = space ? spill_offset_of(space, slab->data) : -1;
    slab->older = arena->slab;
    arena->slab = slab;
    return true;
}

static void *arena_take(struct arena *arena, size_t bytes, off_t *spill_offset) {
    if (bytes > SIZE_MAX / 2)
        return NULL;
    bytes = round_up(bytes, 8);
    void *block = NULL;
    pthread_mutex_lock(&arena->lock);
    const size_t needed = bytes + ARENA_SLACK_BYTES;
    if ((arena->slab && needed <= arena->slab->bytes - arena->slab->used) || arena_add_slab(arena, needed)) {
        struct slab *slab = arena->slab;
        block = slab->data + slab->used;
        *spill_offset = slab->spill_offset < 0 ? -1 : slab->spill_offset + (off_t)slab->used;
        slab->used += bytes;
    }
    pthread_mutex_unlock(&arena->lock);
    return block;
}

void *arena_alloc(struct arena *arena, size_t bytes) {
    off_t spill_offset;
    return arena_take(arena, bytes, &spill_offset);
}

const void *arena_copy(struct arena *arena, const void *data, size_t bytes) {
    off_t spill_offset;
    void *block = arena_take(arena, bytes, &spill_offset);
    if (!block || bytes == 0)
        return block;
    /* One write costs less than a fault on each page. */
    if (spill_offset < 0 || bytes < 2048 ||
        pwrite(arena->space->fd, data, bytes, spill_offset) != (ssize_t)bytes)
        memcpy(block, data, bytes);
    return block;
}

void arena_clear(struct arena *arena) {
    while (arena->slab) {
        struct slab *slab = arena->slab;
        arena->slab = slab->older;
        space_free(arena->space, slab->data, slab->bytes);
        mem_free(slab);
    }
}
