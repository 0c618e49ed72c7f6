/* Memory for whatever grows with the trace. A space hands out anonymous memory up to its budget, and
 * beyond that the pages of an unlinked temporary file, which the kernel can write out and drop.
 * Every function may be called from any thread. */
#ifndef BASE_SPACE_H
#define BASE_SPACE_H

#include <pthread.h>

#include "base/error.h"
#include "base/mem.h"

struct space;

/* budget_bytes 0 selects the default. spill_dir NULL selects $TMPDIR, or else /var/tmp. */
struct space *space_create(size_t budget_bytes, const char *spill_dir);
void space_destroy(struct space *space);
/* Returns zeroed memory, or NULL. A NULL space stands for the heap. */
void *space_alloc(struct space *space, size_t bytes);
/* Makes a block larger, as realloc does. The rest is not zeroed. Returns NULL, and keeps the block, on
 * failure. */
void *space_grow(struct space *space, void *block, size_t bytes, size_t new_bytes);
/* bytes is what the block was allocated with. */
void space_free(struct space *space, void *block, size_t bytes);
/* Explains why an allocation failed: the heap, or the disk that takes the spill. */
weft_status space_error(struct space *space, weft_error *err);
bool space_has_spilled(const struct space *space);
size_t space_spilled_bytes(struct space *space);
/* Opens a new, unlinked file where the space spills. Returns its descriptor, or -1 with errno set. */
int space_temporary_file(const struct space *space);

/* Blocks that are all freed together. Start it with arena_init. */
struct arena {
    struct space *space;
    pthread_mutex_t lock;
    struct slab *slab; /* The newest; it links to the others. */
};

#define ARENA_SLACK_BYTES 8 /* This much may be read past the end of any block. */

void arena_init(struct arena *arena, struct space *space);
/* Returns zeroed memory aligned to 8 bytes, or NULL. */
void *arena_alloc(struct arena *arena, size_t bytes);
/* Returns a copy that must not be changed, or NULL. Once the space spills, this is the faster call. */
const void *arena_copy(struct arena *arena, const void *data, size_t bytes);
/* Frees every block. The arena can be used again. */
void arena_clear(struct arena *arena);

#endif
