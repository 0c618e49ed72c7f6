/* Growing a VEC. */
#include "base/vec.h"

#include <string.h>

bool vec_grow(struct space *space, void *items_pointer, size_t *capacity, size_t total, size_t item_bytes) {
    const size_t wanted = MAX(total, MAX(*capacity * 2, 4));
    if (wanted > SIZE_MAX / 2 / item_bytes)
        return false;
    void *old;
    memcpy(&old, items_pointer, sizeof old);
    void *grown = space_grow(space, old, *capacity * item_bytes, wanted * item_bytes);
    if (!grown)
        return false;
    memcpy(items_pointer, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}
