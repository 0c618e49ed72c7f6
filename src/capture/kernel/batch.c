/* Gathers, sorts and encodes the kernel's records. */
#include "capture/kernel/batch.h"

#include <stdlib.h>

void batch_add(struct kernel_batch *batch, struct kernel_head head, struct kernel_body body,
               struct text text) {
    if (text.length > KERNEL_TEXT_MAX_BYTES) {
        text.length = KERNEL_TEXT_MAX_BYTES;
        head.flags |= KERNEL_FLAG_CUT;
    }
    const struct batch_record record = {head, body, (uint32_t)batch->texts.length, (uint32_t)text.length,
                                        (uint32_t)batch->records.count};
    buffer_add_text(&batch->texts, text);
    if (batch->texts.failed || !vec_push(&batch->records, record))
        batch->dropped++;
}

static int compare_records(const void *left, const void *right) {
    const struct batch_record *a = left, *b = right;
    if (a->head.ts != b->head.ts)
        return a->head.ts < b->head.ts ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void batch_sort(struct kernel_batch *batch) {
    const struct batch_record *records = batch->records.items;
    for (size_t i = 1; i < batch->records.count; i++) {
        if (records[i].head.ts < records[i - 1].head.ts) {
            qsort(batch->records.items, batch->records.count, sizeof *records, compare_records);
            return;
        }
    }
}

void batch_clear(struct kernel_batch *batch) {
    batch->records.count = 0;
    batch->texts.length = 0;
    batch->texts.failed = false;
}

void batch_free(struct kernel_batch *batch) {
    vec_free(&batch->records);
    buffer_free(&batch->texts);
}

size_t batch_encode(const struct kernel_batch *batch, const struct batch_record *record,
                    char out[static KERNEL_RECORD_MAX_BYTES]) {
    struct kernel_head head = record->head;
    size_t bytes = sizeof head;
    if (head.kind > KERNEL_EXIT) {
        const struct text text = batch_text(batch, record);
        memcpy(out + bytes, &record->body, sizeof record->body);
        bytes += sizeof record->body;
        if (text.length)
            memcpy(out + bytes, text.data, text.length);
        for (bytes += text.length; bytes % 8; bytes++)
            out[bytes] = 0;
    }
    head.bytes = (uint16_t)bytes;
    memcpy(out, &head, sizeof head);
    return bytes;
}
