/* The quick paths, for events with literal keys, numbers and short strings. They write straight into the
 * blocks, and give up, having recorded nothing, at anything unusual: a full block, a sink, a trigger, a
 * trace point that is new to a session. The general path in emit.c then takes over. */
#ifndef SDK_QUICK_H
#define SDK_QUICK_H

#include "sdk/arguments.h"
#include "sdk/thread.h"

/* A trigger may be watching for the name, which only the general path looks at. A lane starts its writer. */
WEFT_INLINE_ uint32_t *put_quick_name(struct weft_lane_v1 *lane, uint32_t *out, const char *name) {
    struct ring_writer *writer = (struct ring_writer *)lane;
    const uint32_t id =
        name && !LOAD_RELAXED(&writer->session->trigger_count) ? arguments_name_id(writer, name) : 0;
    return id ? weft_put_word_(out, field_head(ROLE_NAME, ENCODING_STRING_ID, 0), id) : NULL;
}

WEFT_INLINE_ uint32_t *put_quick_category(struct weft_lane_v1 *lane, uint32_t *out, const char *category) {
    uint32_t id;
    return category && arguments_category_is_wanted((struct ring_writer *)lane, category, &id) && id
               ? weft_put_word_(out, field_head(ROLE_CATEGORY, ENCODING_STRING_ID, 0), id)
               : NULL;
}

/* Returns the end of the fields, or NULL. So few words can reach no limit on arguments. */
WEFT_INLINE_ uint32_t *put_quick_fields(struct weft_lane_v1 *lane, uint32_t *record, const weft_arg *list) {
    const uint32_t *const last = record + WEFT_QUICK_EVENT_WORDS_ - WEFT_QUICK_FIELD_WORDS_;
    uint32_t *out = record + 3;
    for (; out && list->type != WEFT_ARG_LAST; list++) {
        if (!WEFT_LIKELY_(out <= last))
            return NULL;
        out = list->type == WEFT_OPTION_NAME       ? put_quick_name(lane, out, list->value.s)
              : list->type == WEFT_OPTION_CATEGORY ? put_quick_category(lane, out, list->value.s)
                                                   : weft_put_field_(lane, out, list);
    }
    return out;
}

static inline uint64_t token_make(uint32_t sessions, uint32_t turn) {
    return (uint64_t)turn << 32 | sessions;
}

/* For the session that the thread's lane belongs to. `state` is not 0, and `kind` neither an end nor
 * metadata. Returns a scope's token, or 0 if it gave up. */
WEFT_INLINE_ uint64_t quick_emit(uint64_t state, weft_kind kind, const weft_arg *list) {
    if (!weft_enter_())
        return 0;
    uint32_t *const record =
        weft_open_record_(state, tag_make((enum record_kind)kind, 0) | (list ? TAG_HAS_FIELDS : 0));
    struct weft_lane_v1 *lane = weft_thread_v1.lane;
    const uint32_t *end = !record ? NULL : list ? put_quick_fields(lane, record, list) : record + 2;
    uint64_t token = 0;
    if (WEFT_LIKELY_(end)) {
        token = token_make((uint32_t)state, weft_turn_(lane, lane->cursor) + 1);
        weft_close_record_(lane, record, end, kind == WEFT_KIND_BEGIN);
    }
    weft_leave_();
    return token;
}

/* The same for the sessions in the bitmap `slots`, which has two bits or more. */
LOCAL uint64_t quick_emit_to_each(const weft_site *site, uint32_t slots, weft_kind kind,
                                  const weft_arg *list);
/* Ends the innermost scope in each of them. If `turn` is not NULL, that must be its turn in the first. */
LOCAL bool quick_end_in_each(uint32_t slots, const uint32_t *turn);

static inline bool has_several_bits(uint32_t bits) {
    return (bits & (bits - 1)) != 0;
}

#endif
