/* Each call becomes a time record and a record whose one field is the bytes, as text. */
#include "capture/kernel_writer.h"

#include <unistd.h>

#include "wire/kernel.h"

#define KERNEL_RECORD_WORDS (TIME_RECORD_WORDS + 5 + KERNEL_BLOCK_MAX_BYTES / 4)

static void store_words(uint32_t *to, const void *from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        STORE_RELAXED(&to[i], wire_word((const char *)from + (size_t)4 * i));
}

static bool next_block(struct kernel_writer *writer, uint64_t ticks) {
    const struct ring *ring = writer->ring;
    const uint32_t pid = (uint32_t)getpid();
    uint64_t ticket = 0;
    const enum ring_claim claim = system_tid() != pid ? drain_claim_block(ring, pid, &ticket)
                                  : writer->drain     ? drain_claim_own_block(writer->drain, pid, &ticket)
                                                      : ring_claim_block(ring, pid, &ticket);
    if (claim != CLAIM_DONE) {
        ring_count(ring, claim == CLAIM_FULL ? LOSS_BUFFER_FULL : LOSS_NO_BLOCK, 1);
        return false;
    }
    if (!writer->ticket)
        writer->id = ADD_RELAXED(&ring->header->writers, 1);
    const struct block_header header = {.used = BLOCK_HEADER_WORDS,
                                        .ticks = ticks,
                                        .writer = writer->id,
                                        .sequence = writer->sequence++,
                                        .previous_end = writer->used & 0xffff,
                                        .pid = pid,
                                        .tid = pid,
                                        .pid_space = ring->pid_space,
                                        .flags = RUN_NO_THREAD};
    store_words(ring_block(ring, ticket), &header, BLOCK_HEADER_WORDS);
    ring_publish_block(ring, ticket);
    if (writer->ticket)
        ring_move_block(ring, writer->ticket, BLOCK_OPEN, BLOCK_FULL);
    writer->ticket = ticket;
    writer->used = BLOCK_HEADER_WORDS;
    return true;
}

bool kernel_writer_add(struct kernel_writer *writer, enum record_kind kind, const void *data, size_t bytes) {
    const uint64_t ticks = system_ticks(writer->ring->tick_source);
    uint32_t words[KERNEL_RECORD_WORDS] = {tag_make(RECORD_TIME, 0), (uint32_t)ticks, (uint32_t)(ticks >> 32),
                                           tag_make(kind, SITE_INLINE) | TAG_HAS_FIELDS};
    const uint32_t head_words = TIME_RECORD_WORDS + 3;
    struct field_writer fields = {words + head_words, 0, KERNEL_RECORD_WORDS - head_words};
    if (!field_put_text(&fields, field_head(ROLE_VALUE, ENCODING_TEXT, 0), data, bytes))
        return false;
    words[head_words - 1] = fields.count;
    const uint32_t count = head_words + fields.count;
    if ((!writer->ticket || (writer->used & 0xffff) + count > writer->ring->block_words) &&
        !next_block(writer, ticks))
        return false;
    uint32_t *block = ring_block(writer->ring, writer->ticket);
    store_words(block + (writer->used & 0xffff), words, count);
    writer->used += (1U << 16) + count;
    /* publish:A pairs with copy:B, as a trace point's does. */
    __atomic_store_n(block, writer->used, __ATOMIC_RELEASE);
    return true;
}
