/* Anonymous memory within a budget, and the spill beyond it. */
#include "base/space.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory_limit.h"
#include "base/spill.h"

#define DEFAULT_BUDGET_BYTES ((size_t)768 << 20)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
/* Small blocks are the busiest, so they may overdraw the budget a little. */
#define SMALL_BLOCK_BYTES ((size_t)256 << 10)
#define OVERDRAFT_BYTES ((size_t)8 << 20)
#define FIRST_SLAB_BYTES ((size_t)64 << 10)
#define LARGEST_SLAB_BYTES ((size_t)8 << 20)

struct space {
    size_t budget_bytes;
    atomic_size_t anonymous_bytes; /* Relaxed: only a tally. */
    struct spill spill;
};

struct slab {
    struct slab *older;
    char *data;
    size_t bytes, used;
};

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

struct space *space_create(size_t budget_bytes, const char *spill_dir) {
    struct space *space = mem_zeroed(1, sizeof *space);
    if (!space)
        return NULL;
    if (budget_bytes == 0) {
        budget_bytes = memory_limit_bytes() / 4;
        budget_bytes = MIN(budget_bytes, DEFAULT_BUDGET_BYTES);
    }
    space->budget_bytes = MIN(budget_bytes, SIZE_MAX / 2);
    spill_init(&space->spill, spill_dir);
    return space;
}

void space_destroy(struct space *space) {
    if (space)
        spill_close(&space->spill);
    mem_free(space);
}

int space_temporary_file(const struct space *space) {
    return spill_temporary_file(&space->spill);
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
    void *block = NULL;
    if (used + bytes <= budget_bytes + (bytes <= SMALL_BLOCK_BYTES ? OVERDRAFT_BYTES : 0))
        block = bytes >= HUGE_PAGE_BYTES ? huge_alloc(bytes) : calloc(MAX(bytes, 1), 1);
    if (!block)
        return spill_alloc(&space->spill, bytes);
    atomic_fetch_add_explicit(&space->anonymous_bytes, bytes, memory_order_relaxed);
    return block;
}

void *space_alloc(struct space *space, size_t bytes) {
    if (!space)
        return mem_zeroed(bytes, 1);
    void *block = alloc_within(space, bytes, space->budget_bytes);
    spill_prime(&space->spill, block, bytes);
    return block;
}

void space_free(struct space *space, void *block, size_t bytes) {
    if (!space || !block) {
        mem_free(block);
        return;
    }
    if (spill_holds(&space->spill, block)) {
        spill_free(&space->spill, block, bytes);
        return;
    }
    atomic_fetch_sub_explicit(&space->anonymous_bytes, bytes, memory_order_relaxed);
    if (bytes >= HUGE_PAGE_BYTES)
        munmap(block, round_up(bytes, HUGE_PAGE_BYTES));
    else
        free(block);
}

/* Moves the block's pages to a larger range. A copy would have to touch as many fresh pages as it fills. */
static void *grow_by_moving(struct space *space, void *block, size_t bytes, size_t new_bytes) {
    const size_t used = atomic_load_explicit(&space->anonymous_bytes, memory_order_relaxed);
    if (bytes < HUGE_PAGE_BYTES || spill_holds(&space->spill, block) || new_bytes > SIZE_MAX / 2 ||
        used + (new_bytes - bytes) > space->budget_bytes)
        return NULL;
    const size_t length = round_up(new_bytes, HUGE_PAGE_BYTES);
    void *range = huge_alloc(new_bytes);
    if (!range || mremap(block, round_up(bytes, HUGE_PAGE_BYTES), length, MREMAP_MAYMOVE | MREMAP_FIXED,
                         range) == MAP_FAILED)
        return NULL; /* The range may be unmapped by now, and then be another thread's. It holds no memory. */
    atomic_fetch_add_explicit(&space->anonymous_bytes, new_bytes - bytes, memory_order_relaxed);
    return range;
}

void *space_grow(struct space *space, void *block, size_t bytes, size_t new_bytes) {
    if (!space)
        return mem_resize(block, new_bytes, 1);
    void *grown = grow_by_moving(space, block, bytes, new_bytes);
    if (!grown && (grown = space_alloc(space, new_bytes)) && block) {
        memcpy(grown, block, bytes);
        space_free(space, block, bytes);
    }
    return grown;
}

weft_status space_error(struct space *space, weft_error *err) {
    const int code = space ? spill_failure(&space->spill) : 0;
    if (code == 0 || code == ENOMEM)
        return error_nomem(err);
    return error_set(err, WEFT_ERR_IO, space->spill.folder, -1,
                     "cannot spill to disk: %s (set TMPDIR, or allow more memory)", strerror(code));
}

bool space_has_spilled(const struct space *space) {
    return atomic_load(&space->spill.range) != NULL;
}

size_t space_spilled_bytes(struct space *space) {
    return spill_bytes(&space->spill);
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
    slab->older = arena->slab;
    arena->slab = slab;
    return true;
}

void *arena_alloc(struct arena *arena, size_t bytes) {
    if (bytes > SIZE_MAX / 2)
        return NULL;
    bytes = round_up(bytes, 8);
    void *block = NULL;
    pthread_mutex_lock(&arena->lock);
    const size_t needed = bytes + ARENA_SLACK_BYTES;
    if ((arena->slab && needed <= arena->slab->bytes - arena->slab->used) || arena_add_slab(arena, needed)) {
        struct slab *slab = arena->slab;
        block = slab->data + slab->used;
        slab->used += bytes;
    }
    pthread_mutex_unlock(&arena->lock);
    return block;
}

const void *arena_copy(struct arena *arena, const void *data, size_t bytes) {
    void *block = arena_alloc(arena, bytes);
    if (block && arena->space)
        spill_copy(&arena->space->spill, block, data, bytes);
    else if (block && bytes)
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
