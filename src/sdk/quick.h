/* The path of most events that have arguments: one session, literal keys, numbers and short strings.
 * It writes the same words as fields.c and writer.c would, in one pass and straight into the block. Words
 * past the cursor are unpublished, so it can give up at any point. */
#ifndef SDK_QUICK_H
#define SDK_QUICK_H

#include "sdk/sdk.h"

#define QUICK_STRING_BYTES 128
#define QUICK_FIELD_WORDS (3 + QUICK_STRING_BYTES / 4) /* The most that one field writes. */
#define QUICK_EVENT_WORDS 200                          /* So that no limit on arguments can be reached. */

WEFT_INLINE_ uint32_t *quick_wide(uint32_t *out, uint32_t head, uint64_t bits) {
    STORE_RELAXED(out, head);
    STORE_RELAXED(out + 1, (uint32_t)bits);
    STORE_RELAXED(out + 2, (uint32_t)(bits >> 32));
    return out + 3;
}

WEFT_INLINE_ uint32_t *quick_integer(uint32_t *out, uint32_t head, int64_t value) {
    if (value != (int32_t)value)
        return quick_wide(out, head | ENCODING_INT64, (uint64_t)value);
    STORE_RELAXED(out, head | ENCODING_INT32);
    STORE_RELAXED(out + 1, (uint32_t)value);
    return out + 2;
}

/* The last word is read so that it ends with the text, and then shifted: no byte beyond is touched. */
WEFT_INLINE_ uint32_t *quick_text(uint32_t *out, uint32_t head, const char *text, size_t bytes) {
    if (bytes > QUICK_STRING_BYTES)
        return NULL;
    STORE_RELAXED(out, head | ENCODING_TEXT);
    STORE_RELAXED(out + 1, (uint32_t)bytes);
    out += 2;
    for (size_t at = 0; at + 4 <= bytes; at += 4)
        STORE_RELAXED(out++, wire_word(text + at));
    if (bytes % 4 == 0)
        return out;
    uint32_t last = 0;
    if (bytes > 4)
        last = wire_word(text + bytes - 4) >> (32 - 8 * (bytes % 4));
    for (size_t at = 0; bytes < 4 && at < bytes; at++)
        last |= (uint32_t)(unsigned char)text[at] << 8 * at;
    STORE_RELAXED(out, last);
    return out + 1;
}

WEFT_INLINE_ uint32_t *quick_option(uint32_t *out, const weft_arg *arg) {
    if (arg->type == WEFT_OPTION_VALUE_INT)
        return quick_integer(out, field_head(ROLE_VALUE, ENCODING_NULL, 0), arg->value.i);
    if (arg->type == WEFT_OPTION_VALUE_DOUBLE)
        return quick_wide(out, field_head(ROLE_VALUE, ENCODING_DOUBLE, 0), arg->value.u);
    if (arg->type == WEFT_OPTION_ID)
        return quick_integer(out, field_head(ROLE_ID, ENCODING_NULL, 0), arg->value.i);
    return NULL;
}

/* Returns the end of the field, or NULL. */
WEFT_INLINE_ uint32_t *quick_field(const struct writer *writer, uint32_t *out, const weft_arg *arg) {
    if (!arg->literal_key)
        return quick_option(out, arg);
    const size_t slot = literal_slot(arg->key);
    if (writer->literals[slot].text != arg->key || writer->literals[slot].id == 0)
        return NULL;
    const uint32_t head = field_head(ROLE_ARG, ENCODING_NULL, writer->literals[slot].id);
    if (arg->type == WEFT_ARG_INT)
        return quick_integer(out, head, arg->value.i);
    if (arg->type == WEFT_ARG_STRING)
        return arg->value.s ? quick_text(out, head, arg->value.s, strlen(arg->value.s)) : NULL;
    if (arg->type == WEFT_ARG_BYTES)
        return arg->value.s ? quick_text(out, head, arg->value.s, arg->extra) : NULL;
    if (arg->type == WEFT_ARG_UINT)
        return quick_wide(out, head | ENCODING_UINT64, arg->value.u);
    if (arg->type == WEFT_ARG_DOUBLE)
        return quick_wide(out, head | ENCODING_DOUBLE, arg->value.u);
    if (arg->type == WEFT_ARG_POINTER)
        return quick_wide(out, head | ENCODING_POINTER, arg->value.u);
    if (arg->type != WEFT_ARG_BOOL)
        return NULL;
    STORE_RELAXED(out, head | (arg->value.u ? ENCODING_TRUE : ENCODING_FALSE));
    return out + 1;
}

WEFT_INLINE_ bool quick_record(struct writer *writer, uint32_t tag, const weft_arg *list) {
    struct weft_lane_v1 *lane = &writer->lane;
    const uint64_t cursor = lane->cursor, ticks = weft_ticks_() - lane->base_ticks;
    const uint32_t at = (uint16_t)cursor;
    if (at + 3 + QUICK_FIELD_WORDS > lane->limit || ticks >= lane->window_ticks ||
        writer->literal_epoch != LOAD_RELAXED(&this_process.literal_epoch))
        return false;
    uint32_t *const record = lane->block + at, *out = record + 2;
    __builtin_prefetch(record + 128, 1);
    if (list && list->type != WEFT_ARG_LAST) {
        const uint32_t room = lane->limit - at - QUICK_FIELD_WORDS;
        const uint32_t *const last = record + (room < QUICK_EVENT_WORDS ? room : QUICK_EVENT_WORDS);
        for (out++; list->type != WEFT_ARG_LAST; list++) {
            if (out > last || !(out = quick_field(writer, out, list)))
                return false;
        }
        STORE_RELAXED(record + 2, (uint32_t)(out - record - 3));
        tag |= TAG_HAS_FIELDS;
    }
    STORE_RELAXED(record, tag);
    STORE_RELAXED(record + 1, (uint32_t)ticks);
    const bool begins = tag_kind(tag) == RECORD_BEGIN;
    if (begins)
        lane->open_at[cursor >> 32] = (uint16_t)at;
    weft_publish_(lane, lane->block,
                  cursor + (begins ? WEFT_ONE_SCOPE_ : 0) + WEFT_ONE_EVENT_ + (uint64_t)(out - record));
    return true;
}

/* `state` is the site's. Returns false, having recorded nothing, if the event needs the general path. */
WEFT_INLINE_ bool quick_emit(uint64_t state, weft_kind kind, const weft_arg *list) {
    if (kind == WEFT_KIND_END || kind >= WEFT_KIND_METADATA || !weft_enter_())
        return false;
    /* A lane is the start of its writer. */
    const bool done = weft_thread_v1.key == (uint32_t)state && state != 0 &&
                      quick_record((struct writer *)weft_thread_v1.lane,
                                   (uint32_t)(state >> 32) | tag_make((enum record_kind)kind, 0), list);
    weft_leave_();
    return done;
}

#endif
