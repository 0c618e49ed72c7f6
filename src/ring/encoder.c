/* Packs blocks into runs of delta varints, and runs into chunks. A block is not trusted: its records end
 * at the first one that does not fit. */
#include "ring/encoder.h"

/* A one-word end can become ten bytes, but only after a time record, which becomes none. */
_Static_assert(CHUNK_TARGET_BYTES + 10 * LARGE_BLOCK_WORDS + 256 <= CHUNK_MAX_BYTES, "a run must always fit");

int encoder_write_fd(void *context, const void *data, size_t bytes) {
    return system_write(*(const int *)context, data, bytes);
}

static void write_encoded(struct encoder *encoder, const void *data, size_t bytes) {
    if (!encoder->error)
        encoder->error = encoder->output.write(encoder->output.context, data, bytes);
    encoder->written_bytes += encoder->error ? 0 : bytes;
}

void encoder_start_file(struct encoder *encoder, uint32_t flags) {
    struct recording_header header = {.version = RECORDING_VERSION, .flags = flags};
    memcpy(header.magic, RECORDING_MAGIC, MAGIC_BYTES);
    write_encoded(encoder, &header, sizeof header);
}

void encoder_flush(struct encoder *encoder) {
    if (encoder->used == 0)
        return;
    const struct compressor *zstd = &encoder->output.compressor;
    const size_t packed = zstd->compress ? zstd->compress(zstd->context, encoder->packed.data, encoder->used,
                                                          encoder->raw.data, encoder->used)
                                         : 0;
    struct chunk_buffer *chunk = packed ? &encoder->packed : &encoder->raw;
    const size_t stored = packed ? packed : encoder->used;
    chunk->header = (struct chunk_header){.marker = CHUNK_MARKER,
                                          .type = (uint16_t)encoder->type,
                                          .codec = packed ? CHUNK_CODEC_ZSTD : CHUNK_CODEC_PLAIN,
                                          .stored_bytes = (uint32_t)stored,
                                          .raw_bytes = (uint32_t)encoder->used,
                                          .checksum = (uint32_t)wire_hash(chunk->data, stored, 0)};
    chunk->header.header_checksum = chunk_header_checksum(&chunk->header);
    write_encoded(encoder, chunk, sizeof chunk->header + stored);
    encoder->used = 0;
}

static unsigned char *room_in_chunk(struct encoder *encoder, enum chunk_type type) {
    if (encoder->type != type || encoder->used >= CHUNK_TARGET_BYTES)
        encoder_flush(encoder);
    encoder->type = type;
    return encoder->raw.data + encoder->used;
}

void encoder_add(struct encoder *encoder, enum chunk_type type, const void *data, size_t bytes) {
    memcpy(room_in_chunk(encoder, type), data, bytes);
    encoder->used += bytes;
}

void encoder_add_definition(struct encoder *encoder, const struct ring *ring, uint32_t at, uint32_t head) {
    unsigned char *out = room_in_chunk(encoder, CHUNK_DEFINITIONS);
    for (uint32_t i = 0; i < definition_words(head); i++) {
        const uint32_t word = i ? LOAD_RELAXED(&ring->definitions[at + i]) : (head & ~15U) | DEFINITION_READY;
        memcpy(out + (size_t)4 * i, &word, 4);
    }
    encoder->used += (size_t)4 * definition_words(head);
}

static inline unsigned char *put_varint(unsigned char *out, uint64_t value) {
    if (value < 1 << 14) { /* Without a branch on the length, which real programs make unpredictable. */
        const unsigned more = value >= 128;
        out[0] = (unsigned char)(value | more << 7);
        out[1] = (unsigned char)(value >> 7);
        return out + 1 + more;
    }
    for (; value >= 128; value >>= 7)
        *out++ = (unsigned char)(value | 128);
    *out++ = (unsigned char)value;
    return out;
}

static inline unsigned char *put_record_body(unsigned char *out, const uint32_t *record, uint32_t words) {
    const uint32_t tag = record[0];
    if ((tag & 0xff) == tag_make(RECORD_BEGIN, 0))
        return put_varint(out, (uint64_t)tag_site(tag) << 1);
    out = put_varint(out, (uint64_t)tag << 1 | 1);
    if (!(tag & TAG_HAS_FIELDS))
        return out;
    out = put_varint(out, words - 3);
    memcpy(out, record + 3, (size_t)4 * (words - 3));
    return out + (size_t)4 * (words - 3);
}

/* The first release's blocks have no birth, but their pid namespace tells containers apart. */
static struct run_header start_run(const struct block_header *block, uint32_t from, uint32_t home_space) {
    struct run_header run = {
        .writer = block->writer, .pid = block->pid, .tid = block->tid, .image = block->image};
    run.birth = block->birth ? block->birth : block->pid_space != home_space ? block->pid_space : 0;
    run.flags = block->flags & (RUN_STARTS_THREAD | RUN_NO_THREAD);
    if (from != 0) {
        run.follows = (uint64_t)block->sequence << 16 | from;
        return run;
    }
    if (block->previous_end != 0)
        run.follows = (uint64_t)(block->sequence - 1) << 16 | (block->previous_end & 0xffff);
    run.depth = block->depth;
    run.carried = (uint16_t)block->carried;
    run.flags |= RUN_STARTS_BLOCK;
    run.name_bytes = (uint8_t)strnlen(block->thread_name, THREAD_NAME_BYTES);
    return run;
}

void encoder_add_run(struct encoder *encoder, const struct ring *ring, const uint32_t *block, uint32_t from,
                     uint32_t end, uint64_t until_ticks) {
    struct block_header header;
    memcpy(&header, block, sizeof header);
    if (header.ticks > until_ticks)
        return;
    struct run_header run = start_run(&header, from, ring->header->pid_space);
    unsigned char *const start = room_in_chunk(encoder, CHUNK_EVENTS);
    memcpy(start + sizeof run, header.thread_name, run.name_bytes);
    unsigned char *const records = start + sizeof run + run.name_bytes;
    unsigned char *out = records;

    uint64_t base = header.ticks, previous = 0, events = 0;
    uint32_t at = BLOCK_HEADER_WORDS;
    run.ticks = header.ticks;
    for (uint32_t words; at < end; at += words) {
        const uint32_t tag = block[at], short_end = tag & TAG_SHORT_END;
        words = block_record_words(block, tag, at, end);
        if (words == 0) {
            encoder->damaged_blocks++;
            break;
        }
        if (!short_end && tag_kind(tag) == RECORD_TIME) {
            memcpy(&base, block + at + 1, sizeof base);
            continue;
        }
        if (at < from)
            continue;
        uint64_t ticks = base + (short_end ? tag >> 1 : block[at + 1]);
        if (ticks > until_ticks)
            break;
        if (out == records)
            run.ticks = previous = ticks;
        ticks = ticks < previous ? previous : ticks; /* The counters of two cores can differ slightly. */
        out = put_varint(out, (ticks - previous) << 1 | short_end);
        previous = ticks;
        if (!short_end) {
            out = put_record_body(out, block + at, words);
            events += record_is_event(tag_kind(tag));
        } else {
            events++;
        }
    }
    if (from != 0 && out == records)
        return;
    run.ends = (uint64_t)header.sequence << 16 | at;
    run.bytes = (uint32_t)(out - records);
    memcpy(start, &run, sizeof run);
    encoder->used += (size_t)(out - start);
    encoder->events += events > run.carried ? events - run.carried : 0;
}
