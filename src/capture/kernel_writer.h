/* Puts the launcher's own records into a ring, in blocks that are drained or overwritten like a thread's. */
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

/* Adds a RECORD_KERNEL or a RECORD_PROFILE of at most KERNEL_BLOCK_MAX_BYTES. False if it was dropped. */
bool kernel_writer_add(struct kernel_writer *writer, enum record_kind kind, const void *data, size_t bytes);

#endif
