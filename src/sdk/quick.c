/* The quick path for an event that several sessions want. It reads the counter once, writes the record past
 * the cursor of each lane, and publishes the records only when every lane has taken one. */
#include "sdk/quick.h"

/* The thread's lane for that slot, if it has room for a quick record at that time. */
WEFT_INLINE_ struct weft_lane_v1 *lane_with_room(uint32_t slots, uint64_t ticks) {
    struct ring_writer *writer = this_thread.writers[__builtin_ctz(slots)];
    if (!WEFT_LIKELY_(writer))
        return NULL;
    const weft_session *session = writer->session;
    struct weft_lane_v1 *lane = &writer->lane;
    const bool ready = writer->quick_key == LOAD_RELAXED(&session->key) && session_is_active(session) &&
                       (uint16_t)lane->cursor + (uint32_t)WEFT_QUICK_EVENT_WORDS_ <= lane->limit &&
                       ticks - lane->base_ticks < lane->window_ticks;
    return WEFT_LIKELY_(ready) ? lane : NULL;
}

uint64_t quick_emit_to_each(const weft_site *site, uint32_t slots, weft_kind kind, const weft_arg *list) {
    if (this_thread.track || this_thread.exiting || !weft_enter_())
        return 0;
    const uint64_t ticks = weft_ticks_();
    const uint32_t tag = tag_make((enum record_kind)kind, 0) | (list ? TAG_HAS_FIELDS : 0);
    const uint32_t *ends[WEFT_MAX_SESSIONS];
    for (uint32_t left = slots; left; left &= left - 1) {
        const int slot = __builtin_ctz(left);
        const uint32_t id = LOAD_RELAXED(&site->ids[slot]); /* Above the largest if a trigger watches it. */
        struct weft_lane_v1 *lane = lane_with_room(left, ticks);
        ends[slot] = NULL;
        if (WEFT_LIKELY_(lane && id - FIRST_DEFINITION_ID <= MAX_DEFINITION_ID - FIRST_DEFINITION_ID)) {
            uint32_t *record = lane->block + (uint16_t)lane->cursor;
            __builtin_prefetch(record + 96, 1);
            weft_put_word_(record, tag | id << 8, (uint32_t)(ticks - lane->base_ticks));
            ends[slot] = list ? put_quick_fields(lane, record, list) : record + 2;
        }
        if (!WEFT_LIKELY_(ends[slot])) {
            weft_leave_();
            return 0;
        }
    }
    for (uint32_t left = slots; left; left &= left - 1) {
        struct weft_lane_v1 *lane = &this_thread.writers[__builtin_ctz(left)]->lane;
        weft_close_record_(lane, lane->block + (uint16_t)lane->cursor, ends[__builtin_ctz(left)],
                           kind == WEFT_KIND_BEGIN);
    }
    const struct weft_lane_v1 *first = &this_thread.writers[__builtin_ctz(slots)]->lane;
    const uint64_t token = token_make(slots, weft_turn_(first, first->cursor));
    weft_leave_();
    return token;
}

bool quick_end_in_each(uint32_t slots, const uint32_t *turn) {
    if (this_thread.track || this_thread.exiting || !weft_enter_())
        return false;
    const uint64_t ticks = weft_ticks_();
    for (uint32_t left = slots; left; left &= left - 1, turn = NULL) {
        const struct weft_lane_v1 *lane = lane_with_room(left, ticks);
        if (!WEFT_LIKELY_(lane && lane->cursor >= lane->end_floor &&
                          (!turn || *turn == weft_turn_(lane, lane->cursor)))) {
            weft_leave_();
            return false;
        }
    }
    for (; slots; slots &= slots - 1) {
        struct weft_lane_v1 *lane = &this_thread.writers[__builtin_ctz(slots)]->lane;
        const uint64_t cursor = lane->cursor;
        STORE_RELAXED(lane->block + (uint16_t)cursor,
                      (uint32_t)(ticks - lane->base_ticks) << 1 | TAG_SHORT_END);
        weft_publish_(lane, lane->block, cursor - WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 1);
    }
    weft_leave_();
    return true;
}
