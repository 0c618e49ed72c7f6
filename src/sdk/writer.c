/* Appends records to a thread's block, and moves on to the next one with its open scopes carried over.
 *
 * A writer keeps its full block until it has another. While it gets none it drops events, except that ends
 * may use the block's last words, so that what was begun before the gap keeps its true length.
 * A session that must lose nothing may have more threads than blocks. The latecomers only borrow theirs: they
 * put the block down after each record and pick it up for the next, unless it has been recalled meanwhile. */
#include "sdk/writer.h"

#include <errno.h>
#include <sys/prctl.h>

#include "sdk/host.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/session.h"

#define MAX_STAND_INS 16 /* Dropped begins that a new block stands in for. Dropping goes on until then. */
#define CARRIED_ARG_WORDS 40
#define CARRIED_WORDS (CARRIED_ARG_WORDS + 256) /* With the options, which are never cut. */

_Static_assert(sizeof((struct weft_lane_v1 *)0)->open_at / 2 >= LARGE_BLOCK_WORDS / 2,
               "the lane must list every begin that a block can hold");

static uint32_t writer_position(const struct ring_writer *writer) {
    return (uint16_t)writer->lane.cursor;
}

static uint32_t block_limit(const struct ring *ring) {
    return ring->block_words - ring->block_words / 32;
}

static void store_words(uint32_t *to, const uint32_t *from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        STORE_RELAXED(&to[i], LOAD_RELAXED(&from[i]));
}

static uint32_t store_time(uint32_t *block, uint32_t at, uint32_t previous_at, uint64_t ticks) {
    const uint32_t record[TIME_RECORD_WORDS] = {tag_make(RECORD_TIME, previous_at), (uint32_t)ticks,
                                                (uint32_t)(ticks >> 32)};
    store_words(block + at, record, TIME_RECORD_WORDS);
    return at + TIME_RECORD_WORDS;
}

void writer_update_floor(struct ring_writer *writer) {
    uint32_t floor = writer->hidden ? writer->carried : 0;
    for (uint32_t i = 0; i < WEFT_MAX_TRIGGERS; i++) {
        const uint32_t depth = writer->watches[i].depth;
        if (depth > writer->hidden + floor)
            floor = depth - writer->hidden;
    }
    writer->lane.end_floor = (floor + 1) * WEFT_ONE_SCOPE_;
    writer->lane.turn_base = this_thread.turn_base + writer->hidden;
}

/* ---- Carrying open scopes ---- */

/* The words of fields of the record at `at`, within the block whatever has been scribbled there. */
static uint32_t field_words_at(const struct ring_writer *writer, uint32_t at) {
    const uint32_t *record = writer->lane.block + at;
    if (!(LOAD_RELAXED(record) & TAG_HAS_FIELDS) || at + 3 > writer_position(writer))
        return 0;
    const uint32_t count = LOAD_RELAXED(record + 2);
    return count <= writer_position(writer) - at - 3 ? count : 0;
}

static uint64_t ticks_of_record(const struct ring_writer *writer, uint32_t at) {
    const uint32_t *block = writer->lane.block;
    uint32_t time_at = writer->last_time_at;
    while (time_at > at) {
        const uint32_t previous = tag_site(LOAD_RELAXED(&block[time_at]));
        time_at = previous < time_at ? previous : 0;
    }
    const uint64_t base =
        time_at ? LOAD_RELAXED(&block[time_at + 1]) | (uint64_t)LOAD_RELAXED(&block[time_at + 2]) << 32
                : writer->block_ticks;
    return base + LOAD_RELAXED(&block[at + 1]);
}

/* Keeps the options, and the first `arg_words` of the arguments. */
static void shorten_fields(const uint32_t *words, uint32_t count, uint32_t arg_words,
                           struct field_writer *out) {
    struct field_reader reader = {(const unsigned char *)words, (const unsigned char *)(words + count)};
    struct wire_field field;
    for (const unsigned char *start = reader.at; field_read(&reader, &field); start = reader.at) {
        const uint32_t size = (uint32_t)(reader.at - start) / 4;
        const bool is_arg = field.role <= ROLE_KEYED_ARG;
        if (is_arg && size > arg_words) {
            if (field.role == ROLE_ARG && field.encoding == ENCODING_TEXT && arg_words > 3)
                field_put_text(out, wire_word(start), field.text,
                               wire_cut_text(field.text, (size_t)(arg_words - 2) * 4));
            arg_words = 0;
        } else if (size <= out->capacity - out->count) {
            memcpy(out->words + out->count, start, (size_t)size * 4);
            out->count += size;
            arg_words -= is_arg ? size : 0;
        }
    }
}

struct preamble {
    uint32_t *block;
    uint32_t end;
    uint64_t base_ticks; /* 0 while a begin needs a time record before it. */
};

/* Repeats the begin at `from` in the new block. Returns where it is there, or 0 if the preamble is full. */
static uint32_t carry_scope(const struct ring_writer *writer, uint32_t from, struct preamble *preamble) {
    const uint32_t room = writer->session->ring.block_words / 4;
    uint32_t record[3 + CARRIED_WORDS];
    struct field_writer fields = {record + 3, 0, CARRIED_WORDS};
    shorten_fields(writer->lane.block + from + 3, field_words_at(writer, from),
                   preamble->end < room - room / 4 ? CARRIED_ARG_WORDS : 0, &fields);
    const uint32_t words = fields.count ? 3 + fields.count : 2;
    if (preamble->end + TIME_RECORD_WORDS + words > room)
        return 0;
    const uint64_t ticks = ticks_of_record(writer, from);
    if (preamble->base_ticks == 0 || ticks - preamble->base_ticks >= MAX_WINDOW_TICKS) {
        preamble->end = store_time(preamble->block, preamble->end, 0, ticks);
        preamble->base_ticks = ticks;
    }
    record[0] = tag_make(RECORD_BEGIN, tag_site(LOAD_RELAXED(&writer->lane.block[from]))) |
                (fields.count ? TAG_HAS_FIELDS : 0);
    record[1] = (uint32_t)(ticks - preamble->base_ticks);
    record[2] = fields.count;
    store_words(preamble->block + preamble->end, record, words);
    preamble->end += words;
    return preamble->end - words;
}

/* Writes the preamble of the new block, and returns where it ends. */
static uint32_t carry_scopes(struct ring_writer *writer, uint32_t *block) {
    uint16_t *open_at = writer->lane.open_at;
    const uint32_t open = (uint32_t)(writer->lane.cursor >> 32);
    uint32_t at = BLOCK_HEADER_WORDS, carried = open < writer->carried ? open : writer->carried;
    while (carried > 0 && open_at[carried - 1] >= writer->preamble_end)
        carried--;
    if (carried > 0) { /* These keep their places. */
        const uint32_t last = open_at[carried - 1], fields = field_words_at(writer, last);
        at = last + (fields ? 3 + fields : 2);
        at = at < writer->preamble_end ? at : writer->preamble_end;
        store_words(block + BLOCK_HEADER_WORDS, writer->lane.block + BLOCK_HEADER_WORDS,
                    at - BLOCK_HEADER_WORDS);
    }
    struct preamble preamble = {block, at, 0};
    for (; carried < open && !writer->hidden; carried++) {
        const uint32_t place = carry_scope(writer, open_at[carried], &preamble);
        if (place == 0)
            break;
        open_at[carried] = (uint16_t)place;
    }
    writer->hidden += open - carried;
    writer->carried = carried;
    writer->preamble_end = preamble.end;
    return preamble.end;
}

/* ---- Changing blocks ---- */

static void store_block_header(const struct ring_writer *writer, uint32_t *block, uint32_t end,
                               uint64_t ticks) {
    struct block_header header = {.used = end,
                                  .ticks = ticks,
                                  .writer = writer->id,
                                  .sequence = writer->sequence,
                                  .previous_end = writer_position(writer),
                                  .pid = this_process.pid,
                                  .tid = this_thread.tid,
                                  .pid_space = writer->session->ring.pid_space,
                                  .image = this_process.image,
                                  .birth = process_birth(),
                                  .depth = writer->carried + writer->hidden,
                                  .carried = writer->carried,
                                  .flags = writer->starts_thread ? RUN_STARTS_THREAD : 0,
                                  .departed = LOAD_RELAXED(&this_process.exiting)};
    memcpy(header.thread_name, this_thread.name, sizeof header.thread_name);
    uint32_t words[BLOCK_HEADER_WORDS];
    memcpy(words, &header, sizeof header);
    store_words(block, words, BLOCK_HEADER_WORDS);
}

static void set_time_base(struct ring_writer *writer, uint64_t ticks) {
    const uint64_t window = 8 * ring_clock_interval(&writer->session->ring, ticks);
    writer->lane.base_ticks = ticks;
    writer->lane.window_ticks = window < MAX_WINDOW_TICKS ? window : MAX_WINDOW_TICKS;
}

void writer_release_blocks(struct ring_writer *writer) {
    const struct ring *ring = &writer->session->ring;
    if (writer->held_ticket)
        ring_move_block(ring, writer->held_ticket, BLOCK_HELD, BLOCK_FULL);
    if (writer->ticket && !ring_move_block(ring, writer->ticket, BLOCK_OPEN, BLOCK_FULL) && writer->borrows)
        ring_move_block(ring, writer->ticket, BLOCK_HELD, BLOCK_FULL);
}

static void enter_block(struct ring_writer *writer, uint64_t ticket, uint64_t ticks) {
    const struct ring *ring = &writer->session->ring;
    uint32_t *block = ring_block(ring, ticket);
    uint32_t at = carry_scopes(writer, block), open = writer->carried;
    if (open > 0)
        at = store_time(block, at, 0, ticks);
    for (; writer->dropped > 0; writer->dropped--, at += 2) {
        store_words(block + at, (const uint32_t[]){tag_make(RECORD_BEGIN, SITE_DROPPED), 0}, 2);
        writer->lane.open_at[open++] = (uint16_t)at;
    }
    store_block_header(writer, block, at, ticks);
    ring_publish_block(ring, ticket);

    const uint64_t previous = writer->ticket;
    if (ring->policy == POLICY_RING && previous) {
        ring_move_block(ring, previous, BLOCK_OPEN, BLOCK_HELD);
        writer->ticket = 0;
    }
    writer_release_blocks(writer);
    writer->held_ticket = ring->policy == POLICY_RING ? previous : 0;
    writer->ticket = ticket;
    writer->sequence++;
    writer->block_ticks = ticks;
    writer->last_time_at = writer->copied_words = 0;
    writer->retry_ticks = 0;
    writer->lane.block = block;
    writer->lane.cursor = open * WEFT_ONE_SCOPE_ + at;
    writer->lane.limit = block_limit(ring);
    set_time_base(writer, ticks);
    writer_update_floor(writer);
}

static bool change_block(struct ring_writer *writer, uint64_t ticks) {
    weft_session *session = writer->session;
    if (ticks < writer->retry_ticks || writer->dropped > MAX_STAND_INS)
        return false;
    uint64_t ticket = 0;
    enum ring_claim claim = drain_claim_block(&session->ring, this_process.pid, &ticket);
    if (claim != CLAIM_DONE && output_is_unattended(session)) {
        output_drain(session, DRAIN_EVENTS);
        claim = drain_claim_block(&session->ring, this_process.pid, &ticket);
    }
    if (claim == CLAIM_DONE) {
        writer->borrows = (writer->borrows || !writer->ticket) && session->ring.policy == POLICY_STREAM &&
                          ring_is_crowded(&session->ring);
        enter_block(writer, ticket, ticks);
        return true;
    }
    writer->drop_reason = claim == CLAIM_FULL ? LOSS_BUFFER_FULL : LOSS_NO_BLOCK;
    writer->retry_ticks = ticks + ring_clock_interval(&session->ring, ticks) / 256 + 1;
    writer->lane.limit = 0;
    return false;
}

static void pick_block_up(struct ring_writer *writer) {
    const struct ring *ring = &writer->session->ring;
    if (!ring_move_block(ring, writer->ticket, BLOCK_HELD, BLOCK_OPEN)) {
        writer->ticket = 0;
        return;
    }
    writer->lane.block = ring_block(ring, writer->ticket);
    writer->lane.limit = block_limit(ring);
}

/* With a limit of 0, every record takes the way through make_room. */
static __attribute__((noinline)) void put_block_down(struct ring_writer *writer) {
    const uint32_t from = writer->copied_words;
    writer->copied_words = writer_position(writer);
    store_words(writer->block_copy + from, writer->lane.block + from, writer->copied_words - from);
    ring_move_block(&writer->session->ring, writer->ticket, BLOCK_OPEN, BLOCK_HELD);
    writer->lane.block = writer->block_copy;
    writer->lane.limit = 0;
}

/* What needs doing now and then, without a thread to do it. */
static void do_chores(struct ring_writer *writer, uint64_t ticks) {
    weft_session *session = writer->session;
    writer->next_chores_ticks = ticks + ring_clock_interval(&session->ring, ticks);
    ring_clock_sync(&session->ring, ticks, false);
    output_check(session);
    if (output_is_unattended(session))
        output_drain(session, DRAIN_EVENTS);
    writers_refresh_name(ticks, writer);
}

/* Makes room for a record of `words`, with `ticks` inside the window. It may take the block's last words if
 * it `closes` a scope. */
static __attribute__((noinline)) bool make_room(struct ring_writer *writer, uint32_t words, uint64_t ticks,
                                                bool closes) {
    const int saved_errno = errno;
    struct weft_lane_v1 *lane = &writer->lane;
    if (ticks >= writer->next_chores_ticks)
        do_chores(writer, ticks);
    if (writer->ticket && lane->block == writer->block_copy)
        pick_block_up(writer);
    bool ready =
        writer_position(writer) + TIME_RECORD_WORDS + words <= lane->limit || change_block(writer, ticks);
    if (!ready && closes && writer->ticket)
        ready = writer_position(writer) + TIME_RECORD_WORDS + words <= writer->session->ring.block_words;
    if (ready && ticks >= lane->base_ticks && ticks - lane->base_ticks >= lane->window_ticks) {
        const uint32_t at = writer_position(writer);
        store_time(lane->block, at, writer->last_time_at, ticks);
        writer->last_time_at = at;
        lane->cursor += TIME_RECORD_WORDS;
        set_time_base(writer, ticks);
    }
    errno = saved_errno;
    return ready;
}

/* ---- Records ---- */

static void pop_scope(struct ring_writer *writer) {
    if (writer->hidden && writer->lane.cursor >> 32 == writer->carried) {
        writer->hidden--;
        writer_update_floor(writer);
    } else {
        writer->lane.cursor -= WEFT_ONE_SCOPE_;
    }
}

static void drop_record(struct ring_writer *writer, enum record_kind kind) {
    ring_count(&writer->session->ring, writer->drop_reason, record_is_event(kind));
    if (kind == RECORD_BEGIN)
        writer->dropped++;
    else if (kind == RECORD_END && writer->dropped)
        writer->dropped--;
    else if (kind == RECORD_END)
        pop_scope(writer);
}

void writer_add(struct ring_writer *writer, uint32_t tag, uint64_t ticks, const struct field_writer *fields) {
    struct weft_lane_v1 *lane = &writer->lane;
    const enum record_kind kind = tag_kind(tag);
    const uint32_t count = fields ? fields->count : 0;
    const uint32_t words = count ? 3 + count : kind == RECORD_END ? 1 : 2;
    if (!WEFT_LIKELY_(writer_position(writer) + words <= lane->limit &&
                      ticks - lane->base_ticks < lane->window_ticks)) {
        if ((kind == RECORD_END && writer->dropped) || !make_room(writer, words, ticks, kind == RECORD_END)) {
            drop_record(writer, kind);
            return;
        }
        ticks = ticks < lane->base_ticks ? lane->base_ticks : ticks;
    }
    const uint32_t at = writer_position(writer), offset = (uint32_t)(ticks - lane->base_ticks);
    uint32_t *record = lane->block + at;
    __builtin_prefetch(record + 96, 1);
    if (words == 1) {
        STORE_RELAXED(record, offset << 1 | TAG_SHORT_END);
    } else {
        STORE_RELAXED(record, tag | (count ? TAG_HAS_FIELDS : 0));
        STORE_RELAXED(record + 1, offset);
    }
    if (count) {
        STORE_RELAXED(record + 2, count);
        store_words(record + 3, fields->words, count);
    }
    if (kind == RECORD_BEGIN) {
        lane->open_at[lane->cursor >> 32] = (uint16_t)at;
        lane->cursor += WEFT_ONE_SCOPE_;
    } else if (kind == RECORD_END) {
        pop_scope(writer);
    }
    weft_publish_(lane, lane->block, lane->cursor + (record_is_event(kind) ? WEFT_ONE_EVENT_ : 0) + words);
    if (writer->borrows)
        put_block_down(writer);
}

void writer_describe(struct ring_writer *writer, enum record_kind kind, const struct field_writer *fields) {
    if (!ring_define(&writer->session->ring, kind, fields, SHARE_DESCRIPTOR))
        writer_add(writer, tag_make(kind, SITE_INLINE), writer_ticks(writer), fields);
}

/* ---- The thread's name ---- */

bool thread_read_kernel_name(void) {
    char name[THREAD_NAME_BYTES] = "";
    if (this_thread.named || prctl(PR_GET_NAME, name) != 0 || strcmp(name, this_thread.name) == 0)
        return false;
    copy_text(this_thread.name, sizeof this_thread.name, name);
    return true;
}

/* A writer without a block needs no record: its first block will have the name. */
void writers_announce_name(uint64_t ticks, const struct ring_writer *current) {
    uint32_t words[2 + THREAD_NAME_BYTES / 4];
    struct field_writer fields = {words, 0, sizeof words / sizeof words[0]};
    field_put_text(&fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), this_thread.name,
                   strlen(this_thread.name));
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        struct ring_writer *writer = this_thread.writers[slot];
        if (writer && writer->sequence && session_is_active(writer->session))
            writer_add(writer, tag_make(RECORD_THREAD_NAME, SITE_INLINE),
                       writer == current ? ticks : writer_ticks(writer), &fields);
    }
}

void writers_refresh_name(uint64_t ticks, const struct ring_writer *current) {
    if (thread_read_kernel_name())
        writers_announce_name(ticks, current);
}
