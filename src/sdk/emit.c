/* The way of an event through the library. The general path takes it to each session that wants it, with its
 * sink and its triggers; most events are simple enough for those of quick.h. */
#include <errno.h>
#include <weft/task.h>

#include "sdk/arguments.h"
#include "sdk/filter.h"
#include "sdk/host.h"
#include "sdk/lifetime.h"
#include "sdk/output.h"
#include "sdk/process.h"
#include "sdk/quick.h"
#include "sdk/registry.h"
#include "sdk/session.h"
#include "sdk/sink.h"
#include "sdk/site.h"
#include "sdk/thread.h"
#include "sdk/trigger.h"
#include "sdk/writer.h"

_Static_assert((int)RECORD_TASK == (int)WEFT_KIND_TASK && (int)WIRE_CLOCK_USER == (int)WEFT_CLOCK_USER,
               "records and the public header number these alike");

_Static_assert((int)WEFT_FIELD_FALSE_ == ENCODING_FALSE && (int)WEFT_FIELD_INT32_ == ENCODING_INT32 &&
                   (int)WEFT_FIELD_TEXT_ == ENCODING_TEXT && WEFT_FIELD_ID_ == ROLE_ID << 4 &&
                   WEFT_FIELD_VALUE_ == ROLE_VALUE << 4 && WEFT_HAS_FIELDS_ == TAG_HAS_FIELDS,
               "the inline code writes these");

/* In a token: the scope is on a fiber's track, and not on the thread's stack. */
#define TOKEN_ON_TRACK 0x80000000U

struct emission {
    weft_site *site; /* NULL for the end of a scope. */
    enum record_kind kind;
    bool is_scope;               /* Its end knows no track, so it stays on the thread's stack. */
    bool on_fiber;               /* It has the track of weft_thread_set_track. */
    const char *category, *name; /* Those given at run time. */
    const weft_arg *list;
    bool lazy, cut;
    weft_track track;
    uint64_t ticks; /* Of the counter; read once for all sessions. */
};

static void read_options(struct emission *event) {
    event->lazy = false;
    for (const weft_arg *arg = event->list; arg && arg->type != WEFT_ARG_LAST; arg++) {
        if (arg->type == WEFT_ARG_LAZY)
            event->lazy = true;
        else if (arg->type == WEFT_OPTION_NAME && arg->value.s)
            event->name = arg->value.s;
        else if (arg->type == WEFT_OPTION_CATEGORY)
            event->category = arg->value.s ? arg->value.s : "";
        else if (arg->type == WEFT_OPTION_TRACK)
            event->track = arg->value.u;
    }
}

/* Counters and async slices belong to no thread, and so to no fiber. */
static void move_to_fiber(struct emission *event) {
    const bool is_flow = event->kind >= RECORD_FLOW_BEGIN && event->kind <= RECORD_FLOW_END;
    if (event->track || (event->kind > RECORD_COMPLETE && !is_flow) ||
        (event->kind == RECORD_END && event->is_scope))
        return;
    event->track = this_thread.track;
    event->on_fiber = true;
    event->is_scope = false;
}

static enum record_kind kind_on_track(const struct emission *event) {
    if (event->kind > RECORD_END || event->is_scope || event->track == 0 ||
        event->track == weft_track_thread())
        return event->kind;
    return event->kind == RECORD_BEGIN ? RECORD_TRACK_BEGIN : RECORD_TRACK_END;
}

static uint64_t ticks_of_event(struct emission *event, const struct ring_writer *writer) {
    if (writer->session->ring.tick_source != TICKS_COUNTER)
        return writer_ticks(writer);
    if (event->ticks == 0)
        event->ticks = weft_ticks_();
    return event->ticks;
}

static void encode_event(const struct emission *event, struct ring_writer *writer, uint32_t site_id,
                         struct field_writer *fields) {
    bool whole = !event->cut;
    if (event->kind != RECORD_END) {
        if (site_id == SITE_INLINE && event->site) {
            site_put_fields(event->site, fields);
            ring_count(&writer->session->ring, LOSS_NAMES_INLINE, 1);
        }
        if (event->name)
            whole &= arguments_add_name(writer, fields, ROLE_NAME, event->name);
        if (event->category) {
            char bare[WEFT_MAX_NAME_BYTES + 1];
            category_without_tags(event->category, bare);
            whole &= arguments_add_name(writer, fields, ROLE_CATEGORY, bare);
        }
    }
    if (event->on_fiber)
        field_put(fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0), event->track);
    if (event->list)
        whole &= arguments_add_list(writer, fields, event->list);
    if (event->kind == RECORD_TASK && system_clock_offset_ns(WIRE_CLOCK_TRACE)) { /* Its value is a time. */
        const struct field_reader written = {(unsigned char *)fields->words,
                                             (unsigned char *)(fields->words + fields->count)};
        field_put(fields, field_head(ROLE_VALUE, ENCODING_INT64, 0),
                  machine_time(WIRE_CLOCK_TRACE, (int64_t)field_read_numbers(written).of[ROLE_VALUE]));
    }
    if (!whole)
        ring_count(&writer->session->ring, LOSS_ARGS_CUT, 1);
}

static __attribute__((noinline)) void forward_event(const struct emission *event, weft_session *session) {
    const weft_site *site = event->site;
    const char *category = event->category ? event->category : site ? site->category : NULL;
    char bare[WEFT_MAX_NAME_BYTES + 1];
    if (category)
        category_without_tags(category, bare);
    weft_event forwarded = {
        .category = category ? bare : NULL,
        .name = event->name ? event->name
                : site      ? site->name
                            : NULL,
        .file = site ? site->file : NULL,
        .line = site ? site->line : 0,
        .args = event->list,
        .track = event->kind > RECORD_END || kind_on_track(event) != event->kind ? event->track : 0,
        .kind = event->kind};
    sink_forward(session, &forwarded);
}

static uint32_t site_id_in(const struct emission *event, weft_session *session) {
    if (!event->site)
        return SITE_INLINE;
    const uint32_t id = LOAD_RELAXED(&event->site->ids[session->slot]);
    return id ? id : site_define(event->site, session);
}

/* Returns false if the session does not want the event. */
static bool emit_to(struct emission *event, struct ring_writer *writer) {
    weft_session *session = writer->session;
    if (event->category && !filter_wants(session->filter, event->category))
        return false;
    const uint32_t id = site_id_in(event, session), key = LOAD_RELAXED(&session->key);
    if (writer->key != key) {
        memset(writer->lane.literals, 0, sizeof writer->lane.literals);
        writer->key = key;
        writer->quick_key = !session->sink && session->ring.tick_source == TICKS_COUNTER ? key : 0;
    }
    /* An end whose begin came before the session, or before a fork, is not an event. */
    if (kind_on_track(event) == RECORD_END && writer_depth(writer) == 0)
        return false;
    if (event->lazy) {
        const weft_args *expanded = arguments_expand(writer, event->list);
        event->list = expanded->list;
        event->cut = expanded->cut;
        read_options(event);
    }
    const enum record_kind kind = kind_on_track(event);
    struct field_writer fields = writer_scratch(writer);
    encode_event(event, writer, id & MAX_DEFINITION_ID, &fields);
    if (kind == RECORD_METADATA)
        writer_describe(writer, kind, &fields);
    else
        writer_add(writer, tag_make(kind, id & MAX_DEFINITION_ID), ticks_of_event(event, writer), &fields);

    if (kind <= RECORD_END && LOAD_RELAXED(&session->trigger_count)) {
        if (kind == RECORD_END)
            triggers_end(writer);
        else
            triggers_begin(writer,
                           event->name ? triggers_matching(session, event->name) : id >> SITE_ID_BITS);
    }
    if (session->sink)
        forward_event(event, session);
    if (this_thread.exiting && output_is_unattended(session))
        output_drain(session, DRAIN_EVENTS);
    return true;
}

/* Returns a scope's token: with the key of the one session that took the event, or else with the bitmap of
 * those that did. */
static __attribute__((noinline)) uint64_t emit(struct emission *event, uint32_t slots) {
    if (!weft_enter_()) {
        thread_count_reentry(slots);
        return 0;
    }
    read_options(event);
    if (this_thread.track)
        move_to_fiber(event);
    uint32_t taken = 0;
    struct ring_writer *first = NULL;
    for (slots &= 0xff; slots; slots &= slots - 1) {
        struct ring_writer *writer = thread_writer((uint32_t)__builtin_ctz(slots));
        if (writer && emit_to(event, writer)) {
            taken |= slots & -slots;
            first = first ? first : writer;
        }
    }
    if (first && first->quick_key && !has_several_bits(taken) && !this_thread.exiting && !this_thread.track) {
        weft_thread_v1.lane = &first->lane;
        weft_thread_v1.key = taken = first->quick_key;
    }
    const uint64_t token = first ? token_make(taken | (event->on_fiber ? TOKEN_ON_TRACK : 0),
                                              this_thread.turn_base + writer_depth(first))
                                 : 0;
    weft_leave_();
    return token;
}

static __attribute__((noinline)) uint64_t emit_from_site(weft_site *site, const weft_arg *list,
                                                         weft_kind kind, bool is_scope) {
    const uint32_t slots = site_sessions(site);
    uint64_t token = 0;
    if (has_several_bits(slots) && kind < WEFT_KIND_METADATA)
        token = kind != WEFT_KIND_END ? quick_emit_to_each(site, slots, kind, list)
                                      : !list && quick_end_in_each(slots, NULL);
    if (token || !slots)
        return token;
    return emit(
        &(struct emission){.site = site, .kind = (enum record_kind)kind, .is_scope = is_scope, .list = list},
        slots);
}

uint64_t weft_scope_open(weft_site *site, const weft_arg *args) {
    const uint64_t state = weft_site_state_(site);
    const uint64_t token = WEFT_LIKELY_(state) ? quick_emit(state, WEFT_KIND_BEGIN, args) : 0;
    return WEFT_LIKELY_(token) ? token : emit_from_site(site, args, WEFT_KIND_BEGIN, true);
}

uint32_t weft_scope_begin(weft_site *site, const weft_arg *args) {
    return (uint32_t)weft_scope_open(site, args);
}

static void count_out_of_turn(uint32_t slots) {
    if (!weft_enter_())
        return;
    for (slots &= 0xff; slots; slots &= slots - 1) {
        const struct ring_writer *writer = thread_writer((uint32_t)__builtin_ctz(slots));
        if (writer)
            ring_count(&writer->session->ring, LOSS_OUT_OF_TURN, 1);
    }
    weft_leave_();
}

void weft_scope_end(uint32_t token) {
    if (token & TOKEN_ON_TRACK && !this_thread.track)
        count_out_of_turn(token);
    else
        (void)emit(&(struct emission){.kind = RECORD_END, .is_scope = !(token & TOKEN_ON_TRACK)}, token);
}

/* A scope of another thread ends none of this one's. One of this thread's that is out of turn ends the
 * innermost, so that the scopes around both keep their ends. With none open, its begin came before a fork or
 * before the session. */
static __attribute__((noinline)) void close_scope(uint32_t sessions, uint32_t turn) {
    if (sessions & 0xff && !(sessions & TOKEN_ON_TRACK)) {
        const struct ring_writer *writer = this_thread.writers[__builtin_ctz(sessions)];
        const uint32_t depth = writer && session_is_active(writer->session) ? writer_depth(writer) : 0;
        const uint32_t own_depth = turn - this_thread.turn_base;
        const bool is_own = this_thread.turn_base && (own_depth < TURNS_PER_THREAD || own_depth == depth);
        if (!is_own || (depth > 0 && own_depth != depth))
            count_out_of_turn(sessions);
        if (!is_own)
            return;
    }
    weft_scope_end(sessions);
}

void weft_scope_close(uint64_t token) {
    const uint32_t sessions = (uint32_t)token, turn = (uint32_t)(token >> 32);
    if (sessions > 0xff || !has_several_bits(sessions) || !quick_end_in_each(sessions, &turn))
        close_scope(sessions, turn);
}

void weft_site_emit(weft_site *site, weft_kind kind, const weft_arg *args) {
    const uint64_t state = site && kind <= WEFT_KIND_TASK ? weft_site_state_(site) : 0;
    if (state && (kind == WEFT_KIND_END || kind >= WEFT_KIND_METADATA || !quick_emit(state, kind, args)))
        (void)emit_from_site(site, args, kind, false);
}

static uint32_t active_slots(void) {
    if (!LOAD_RELAXED(&weft_thread_v1.busy))
        process_start_once();
    return LOAD_RELAXED(&this_process.active_slots);
}

void weft_emit(weft_kind kind, const char *category, const char *name, const weft_arg *args) {
    static weft_site anywhere = {.state = WEFT_SITE_NEW_};
    const uint32_t slots = kind <= WEFT_KIND_TASK ? site_sessions(&anywhere) : 0;
    if (!category && kind != WEFT_KIND_METADATA)
        category = "";
    if (slots)
        (void)emit(&(struct emission){.site = &anywhere,
                                      .kind = (enum record_kind)kind,
                                      .category = category,
                                      .name = name,
                                      .list = args},
                   slots);
}

void weft_task_record(uint32_t type_id, const char *name, int32_t priority, int64_t post_ns,
                      int64_t dispatch_ns, int64_t finish_ns) {
    static weft_site site = {.state = WEFT_SITE_NEW_, .category = "task", .name = "UnknownEvent"};
    if (!site_sessions(&site))
        return;
    const weft_arg list[] = {
        weft_arg_int_(WEFT_ARG_INT, "prio", true, 0, priority),
        weft_arg_int_(WEFT_ARG_INT, "type_id", true, 0, type_id),
        weft_arg_text_(WEFT_OPTION_NAME, NULL, false, 0, name),
        weft_value_int_(post_ns),
        weft_arg_int_(WEFT_OPTION_TIME, NULL, false, WEFT_CLOCK_TRACE, dispatch_ns),
        weft_arg_bits_(WEFT_OPTION_DURATION, NULL, false, 0, (uint64_t)finish_ns - (uint64_t)dispatch_ns),
        {0}};
    weft_site_emit(&site, WEFT_KIND_TASK, list);
}

bool weft_tracing_enabled(void) {
    return active_slots() != 0;
}

/* A writer keeps its session mapped, so its filter can be read without a lock. */
bool weft_category_enabled(const char *category) {
    uint32_t slots = active_slots();
    if (!slots || !weft_enter_())
        return slots != 0;
    bool wanted = false;
    for (; slots && !wanted; slots &= slots - 1) {
        struct ring_writer *writer = thread_writer((uint32_t)__builtin_ctz(slots));
        uint32_t id;
        wanted = writer && arguments_category_is_wanted(writer, category ? category : "", &id);
    }
    weft_leave_();
    return wanted;
}

uint64_t weft_id_in_process(uint64_t id) {
    const weft_track process = weft_track_process();
    return id ^ wire_hash(&process, sizeof process, process_birth());
}
