/* Turns runs of varints into events, and pairs each begin with its end where both are in one run.
 * A slice keeps the place of its begin, so a run's events are in order of time. */
#include "import/native/decode.h"

#define NOTHING_OPEN UINT32_MAX

/* Reads at most ten bytes, which may lie in the slack: the caller checks the place afterwards. */
ALWAYS_INLINE const unsigned char *read_varint(const unsigned char *at, uint64_t *value) {
    const uint32_t first = at[0], second = at[1], more = first >> 7;
    if (LIKELY((first & second) < 128)) { /* Without a branch on the length, which is unpredictable. */
        *value = (first & 127) | (second << 7 & -more);
        return at + 1 + more;
    }
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        *value |= (uint64_t)(*at & 127) << shift;
        if (*at++ < 128)
            break;
    }
    return at;
}

/* The same for a tag, which mostly has three bytes. */
ALWAYS_INLINE const unsigned char *read_tag(const unsigned char *at, uint64_t *value) {
    const uint32_t word = wire_word(at), stops = ~word & 0x808080;
    if (UNLIKELY(!stops))
        return read_varint(at, value);
    const uint32_t own = word & (stops ^ (stops - 1));
    *value = (own & 0x7f) | (own >> 1 & 0x3f80) | (own >> 2 & 0x1fc000);
    return at + (__builtin_ctz(stops) + 1) / 8;
}

struct run_decoder {
    const unsigned char *data, *end;
    struct event *events;
    uint32_t *with_fields;
    uint32_t count, with_fields_count;
    uint32_t carried_end; /* The events before it are the preamble's. */
    uint32_t open;        /* The innermost open begin. Each links to the one around it by its `extra`. */
};

ALWAYS_INLINE void open_scope(struct run_decoder *decoder, struct event event) {
    if (UNLIKELY(decoder->count < decoder->carried_end)) {
        event.value = DECODED_CARRIED;
    } else {
        event.value = EVENT_BEGIN;
        event.extra = decoder->open;
        decoder->open = decoder->count;
    }
    decoder->events[decoder->count++] = event;
}

/* Returns the begin that is closed, or NULL if that is in an earlier run. */
ALWAYS_INLINE struct event *close_scope(struct run_decoder *decoder) {
    if (UNLIKELY(decoder->open == NOTHING_OPEN))
        return NULL;
    struct event *begin = &decoder->events[decoder->open];
    decoder->open = begin->extra;
    begin->extra = EXTRA_NONE;
    return begin;
}

/* Returns the end of the record, or NULL if it is damaged. */
ALWAYS_INLINE const unsigned char *decode_tagged(struct run_decoder *decoder, const unsigned char *at,
                                                 uint32_t tag, int64_t ts) {
    struct event event = {.ts = ts, .value = DECODED_KIND(tag_kind(tag)), .label = tag_site(tag)};
    if (tag & TAG_HAS_FIELDS) {
        uint64_t words;
        at = read_varint(at, &words);
        if (at > decoder->end || words > (size_t)(decoder->end - at) / 4)
            return NULL;
        event.order = words ? (uint32_t)(at - decoder->data) : 0;
        event.args = (uint32_t)words;
        if (words && tag_kind(tag) == RECORD_BEGIN)
            decoder->with_fields[decoder->with_fields_count++] = decoder->count;
        at += words * 4;
    }
    if (tag_kind(tag) == RECORD_BEGIN) {
        open_scope(decoder, event);
        return at;
    }
    if (tag_kind(tag) == RECORD_END) {
        (void)close_scope(decoder);
        event.value = EVENT_END;
    }
    decoder->events[decoder->count++] = event;
    return at;
}

/* Each record has a byte at least, and makes an event at most. Returns false at damage. */
static bool decode_run(struct decoded_run *run, struct run_decoder decoder, const unsigned char *at,
                       struct timebase clock) {
    struct timebase_segment segment = {0};
    uint64_t ticks = run->header.ticks;
    int64_t ts = timebase_convert(clock, &segment, (int64_t)ticks);
    while (at && at < decoder.end) {
        uint64_t head, code;
        const bool is_bare_end = *at & 1; /* From the byte, so that a wrong guess is known early. */
        at = read_varint(at, &head);
        ticks += head >> 1;
        ts = timebase_convert(clock, &segment, (int64_t)ticks);
        if (is_bare_end) {
            struct event *begin = close_scope(&decoder);
            if (begin)
                begin->value = MAX((int64_t)((uint64_t)ts - (uint64_t)begin->ts), 0);
            else
                decoder.events[decoder.count++] = (struct event){.ts = ts, .value = EVENT_END};
            continue;
        }
        if (*at & 1) {
            at = read_tag(at, &code);
            at = decode_tagged(&decoder, at, (uint32_t)(code >> 1), ts);
        } else {
            at = read_varint(at, &code);
            open_scope(&decoder, (struct event){.ts = ts, .label = (uint32_t)(code >> 1)});
        }
    }
    while (close_scope(&decoder)) {
    }
    run->count = decoder.count - run->first;
    run->end_with_fields = decoder.with_fields_count;
    run->last_ts = ts;
    return at == decoder.end;
}

bool decode_chunk(struct decoded_chunk *chunk, const unsigned char *data, size_t bytes,
                  struct timebase clock) {
    chunk->events.count = chunk->runs.count = chunk->with_fields.count = 0;
    chunk->damaged = false;
    if (!vec_reserve(&chunk->events, bytes) || !vec_reserve(&chunk->with_fields, bytes / 4 + 1))
        return false;
    for (size_t at = 0; at < bytes && !chunk->damaged;) {
        struct decoded_run run = {.first = chunk->events.count,
                                  .first_with_fields = chunk->with_fields.count};
        chunk->damaged = bytes - at < sizeof run.header;
        if (chunk->damaged)
            break;
        memcpy(&run.header, data + at, sizeof run.header);
        at += sizeof run.header;
        chunk->damaged = (uint64_t)run.header.name_bytes + run.header.bytes > bytes - at;
        if (chunk->damaged)
            break;
        run.name = (struct text){(const char *)data + at, run.header.name_bytes};
        const unsigned char *records = data + at + run.header.name_bytes;
        at += (size_t)run.header.name_bytes + run.header.bytes;
        const struct run_decoder decoder = {.data = data,
                                            .end = data + at,
                                            .events = chunk->events.items,
                                            .with_fields = chunk->with_fields.items,
                                            .count = (uint32_t)run.first,
                                            .with_fields_count = (uint32_t)run.first_with_fields,
                                            .carried_end = (uint32_t)run.first + run.header.carried,
                                            .open = NOTHING_OPEN};
        chunk->damaged = !decode_run(&run, decoder, records, clock);
        chunk->events.count += run.count;
        chunk->with_fields.count = run.end_with_fields;
        if (!vec_push(&chunk->runs, run))
            return false;
    }
    return true;
}

void decoded_chunk_free(struct decoded_chunk *chunk) {
    vec_free(&chunk->events);
    vec_free(&chunk->runs);
    vec_free(&chunk->with_fields);
}
