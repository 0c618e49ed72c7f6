/* A binary heap of lanes. */
#include "model/slices/lanes.h"

uint32_t lanes_reuse(struct lanes *lanes, int64_t begin, int64_t end) {
    struct lane *heap = lanes->heap.items;
    const size_t count = lanes->heap.count;
    if (count == 0 || heap[0].busy_until > begin)
        return NO_LANE;
    const struct lane taken = {end, heap[0].id};
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].busy_until < heap[child].busy_until;
        if (heap[child].busy_until >= end)
            break;
        heap[at] = heap[child];
    }
    heap[at] = taken;
    return taken.id;
}

bool lanes_add(struct lanes *lanes, uint32_t id, int64_t end) {
    if (!vec_reserve(&lanes->heap, lanes->heap.count + 1))
        return false;
    struct lane *heap = lanes->heap.items;
    size_t at = lanes->heap.count++;
    for (; at && heap[(at - 1) / 2].busy_until > end; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = (struct lane){end, id};
    return true;
}

void lanes_free(struct lanes *lanes) {
    vec_free(&lanes->heap);
}
