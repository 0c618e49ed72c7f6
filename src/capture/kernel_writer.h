/* Puts the kernel's records into a ring, in blocks that are drained or overwritten like a thread's. */
#ifndef CAPTURE_KERNEL_WRITER_H
#define CAPTURE_KERNEL_WRITER_H

#include "ring/encoder.h"

/* Zeroed but for `ring`, it is ready. */
struct kernel_writer {
    const struct ring *ring;
    struct drain *drain; /* The main thread's, if it has one: that thread cannot wait for itself. */
    uint64_t ticket;
    uint32_t id, sequence, used;
};

/* At most KERNEL_BLOCK_MAX_BYTES. */
void kernel_writer_add(struct kernel_writer *writer, const void *data, size_t bytes);

#endif
