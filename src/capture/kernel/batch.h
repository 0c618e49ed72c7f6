/* The records of one round of polling. The CPUs' buffers are read one after another, so their records are
 * gathered here, and put in time order before they go on. */
#ifndef CAPTURE_KERNEL_BATCH_H
#define CAPTURE_KERNEL_BATCH_H

#include "base/text.h"
#include "base/vec.h"
#include "wire/kernel.h"

struct batch_record {
    struct kernel_head head; /* Its size is not set. */
    struct kernel_body body;
    uint32_t text_offset, text_length;
    uint32_t order;
};

/* A zeroed batch is empty. */
struct kernel_batch {
    VEC(struct batch_record) records;
    struct buffer texts;
    int64_t dropped; /* For want of memory. */
};

void batch_add(struct kernel_batch *batch, struct kernel_head head, struct kernel_body body,
               struct text text);
void batch_sort(struct kernel_batch *batch);
void batch_clear(struct kernel_batch *batch);
void batch_free(struct kernel_batch *batch);

/* Valid until the next record is added. */
static inline struct text batch_text(const struct kernel_batch *batch, const struct batch_record *record) {
    return record->text_length ? (struct text){batch->texts.data + record->text_offset, record->text_length}
                               : (struct text){0};
}

/* Writes the record as wire/kernel.h lays it out, and returns its size. */
size_t batch_encode(const struct kernel_batch *batch, const struct batch_record *record,
                    char out[static KERNEL_RECORD_MAX_BYTES]);

#endif
