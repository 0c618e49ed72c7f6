/* The part of libweft that is compiled into its callers. Programs use it only through <weft/trace.h>.
 *
 * Everything here is ABI: the two structs that end in _v1, the site, and the words that a scope writes.
 * A change that programs compiled earlier would notice needs a new symbol for the thread's state. */
#ifndef WEFT_INLINE_H
#define WEFT_INLINE_H

#include <weft/event.h>

#ifdef __cplusplus
/* These functions are C, whatever the program's own style of C++. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuseless-cast"
#endif
/* Not static, which a template that a module exports could not use. */
#define WEFT_INLINE_ inline __attribute__((always_inline, visibility("hidden")))
extern "C" {
#else
#define WEFT_INLINE_ static inline __attribute__((always_inline, unused))
#endif

#define WEFT_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define WEFT_MAX_SESSIONS 8

/* The sites of one executable or shared object, so that they can be forgotten when it is unloaded. */
typedef struct weft_module {
    weft_site *sites;
    struct weft_module *next;
    uint32_t state;
} weft_module;

/* `state` is 0 when the site is off. Its low byte is the bitmap of the sessions that want it. When just one
 * does, the low half may be that session's key, and the high half is then the first word of a begin. */
#define WEFT_SITE_NEW_ 0xffU
struct weft_site {
    uint64_t state __attribute__((aligned(8)));
    const char *category, *name, *file;
    weft_module *module;
    weft_site *next;
    uint32_t line, linked;
    uint32_t ids[WEFT_MAX_SESSIONS];
};

/* A thread's place in one session's ring. `cursor` counts, from the low end: words used in the block (16
 * bits), events in it (16 bits), and open scopes. */
struct weft_lane_v1 {
    uint64_t cursor;
    uint64_t end_floor; /* An end may be written inline while the cursor is not below this. */
    uint64_t base_ticks, window_ticks;
    uint32_t *block; /* Its first word publishes the low half of the cursor. */
    uint32_t limit;
    uint32_t turn_base; /* With the cursor's open scopes added, the turn of the innermost one. */
    /* Text that never changes, by its address, and the head of a field that has it as its key. */
    const char *literals[128];
    uint32_t literal_heads[128];
    uint16_t open_at[2304]; /* Where the begin of each open scope is. */
};

struct weft_thread_v1 {
    uint32_t key;  /* Of the session that `lane` belongs to. */
    uint32_t busy; /* Set while the thread is inside the recorder, to keep signal handlers out. */
    struct weft_lane_v1 *lane;
};

/* A fixed place for the thread's state is the quickest. But a shared object that asks for one needs it for
 * all its own thread-local data too, and then may not fit when it is loaded with dlopen. */
#if defined(__GLIBC__) && (!defined(__PIC__) || defined(__PIE__) || defined(WEFT_STATIC_TLS))
#define WEFT_THREAD_LOCAL_ __thread __attribute__((tls_model("initial-exec")))
#else
#define WEFT_THREAD_LOCAL_ __thread
#endif
WEFT_API extern WEFT_THREAD_LOCAL_ struct weft_thread_v1 weft_thread_v1;

/* Older versions of gcc forget that a variable is thread-local when a module is imported. */
WEFT_API struct weft_thread_v1 *weft_thread_state(void) __attribute__((const));
#if defined(__cpp_modules) && !defined(__clang__) && __GNUC__ < 15
#define weft_thread_v1 (*weft_thread_state())
#endif

/* Begins a scope on the calling thread. Returns what weft_scope_close needs, or 0 if nothing was begun.
 * The low half of that token names the sessions. The high half is the scope's turn, which tells its thread
 * and its depth: a scope that ends at another turn was interrupted by a coroutine, a fiber or a longjmp. */
WEFT_API uint64_t weft_scope_open(weft_site *site, const weft_arg *args);
WEFT_API void weft_scope_close(uint64_t token);
/* The same without turns. */
WEFT_API uint32_t weft_scope_begin(weft_site *site, const weft_arg *args);
WEFT_API void weft_scope_end(uint32_t token);
WEFT_API void weft_module_unload(weft_module *module);

WEFT_INLINE_ uint64_t weft_ticks_(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0; /* Never used: no session has a key on such a machine. */
#endif
}

/* Relaxed: a stale state only delays a change of filter, and the key ties the rest to one session. */
WEFT_INLINE_ uint64_t weft_site_state_(const weft_site *site) {
    return __atomic_load_n(&site->state, __ATOMIC_RELAXED);
}

/* Relaxed, with signal fences: only the thread's own signal handlers look at `busy`. */
WEFT_INLINE_ bool weft_enter_(void) {
    if (!WEFT_LIKELY_(!__atomic_load_n(&weft_thread_v1.busy, __ATOMIC_RELAXED)))
        return false;
    __atomic_store_n(&weft_thread_v1.busy, 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

WEFT_INLINE_ void weft_leave_(void) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&weft_thread_v1.busy, 0, __ATOMIC_RELAXED);
}

/* The words of an event are stored relaxed before this. publish:A pairs with copy:B; the event is whole. */
WEFT_INLINE_ void weft_publish_(struct weft_lane_v1 *lane, uint32_t *block, uint64_t cursor) {
    lane->cursor = cursor;
    __atomic_store_n(block, (uint32_t)cursor, __ATOMIC_RELEASE);
}

#define WEFT_ONE_EVENT_ ((uint64_t)1 << 16)
#define WEFT_ONE_SCOPE_ ((uint64_t)1 << 32)

WEFT_INLINE_ uint32_t weft_turn_(const struct weft_lane_v1 *lane, uint64_t cursor) {
    return lane->turn_base + (uint32_t)(cursor >> 32);
}

/* These two return false, having done nothing, when the library must take over. */
WEFT_INLINE_ bool weft_try_begin_(uint64_t state, uint32_t *turn) {
    if (!weft_enter_())
        return false;
    if (WEFT_LIKELY_(weft_thread_v1.key == (uint32_t)state)) {
        struct weft_lane_v1 *lane = weft_thread_v1.lane;
        const uint64_t cursor = lane->cursor;
        const uint16_t at = (uint16_t)cursor;
        uint32_t *block = lane->block;
        const uint64_t ticks = weft_ticks_() - lane->base_ticks;
        if (WEFT_LIKELY_(at < lane->limit) && WEFT_LIKELY_(ticks < lane->window_ticks)) {
            __builtin_prefetch(block + at + 96, 1);
            __atomic_store_n(block + at, (uint32_t)(state >> 32), __ATOMIC_RELAXED);
            __atomic_store_n(block + at + 1, (uint32_t)ticks, __ATOMIC_RELAXED);
            lane->open_at[cursor >> 32] = at;
            weft_publish_(lane, block, cursor + WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 2);
            *turn = weft_turn_(lane, cursor) + 1;
            weft_leave_();
            return true;
        }
    }
    weft_leave_();
    return false;
}

WEFT_INLINE_ bool weft_try_end_(uint32_t key, bool in_turn, uint32_t turn) {
    if (!weft_enter_())
        return false;
    if (WEFT_LIKELY_(weft_thread_v1.key == key)) {
        struct weft_lane_v1 *lane = weft_thread_v1.lane;
        const uint64_t cursor = lane->cursor;
        const uint16_t at = (uint16_t)cursor;
        uint32_t *block = lane->block;
        const uint64_t ticks = weft_ticks_() - lane->base_ticks;
        if (WEFT_LIKELY_(at < lane->limit) && WEFT_LIKELY_(cursor >= lane->end_floor) &&
            WEFT_LIKELY_(!in_turn || turn == weft_turn_(lane, cursor)) &&
            WEFT_LIKELY_(ticks < lane->window_ticks)) {
            __atomic_store_n(block + at, (uint32_t)ticks * 2 + 1, __ATOMIC_RELAXED);
            weft_publish_(lane, block, cursor - WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 1);
            weft_leave_();
            return true;
        }
    }
    weft_leave_();
    return false;
}

/* ---- Arguments that are numbers or short strings, with literal keys ----
 * These write straight into the block, past the cursor, so they can give up at any point. The library uses
 * them in a loop; a begin with one or two arguments uses them inline, where the types are known. */

enum weft_field_constants_ { /* From the format of fields. */
    WEFT_FIELD_FALSE_ = 1,
    WEFT_FIELD_INT32_ = 6,
    WEFT_FIELD_STRING_ID_,
    WEFT_FIELD_INT64_,
    WEFT_FIELD_UINT64_,
    WEFT_FIELD_DOUBLE_,
    WEFT_FIELD_POINTER_,
    WEFT_FIELD_TEXT_,
    WEFT_FIELD_ID_ = 5 << 4,
    WEFT_FIELD_VALUE_ = 6 << 4,
    WEFT_HAS_FIELDS_ = 2,
    WEFT_QUICK_TEXT_BYTES_ = 128,
    WEFT_QUICK_FIELD_WORDS_ = 3 + WEFT_QUICK_TEXT_BYTES_ / 4, /* The most that one field writes. */
    WEFT_QUICK_EVENT_WORDS_ = 3 + 2 * WEFT_QUICK_FIELD_WORDS_
};

WEFT_INLINE_ size_t weft_literal_slot_(const char *text) {
    return (uint32_t)(uintptr_t)text * 2654435761U >> 25;
}

/* Stores two words. C has no atomic store that may be unaligned. */
WEFT_INLINE_ void weft_store_pair_(uint32_t *to, uint64_t bits) {
#if defined(__x86_64__)
    __asm__("mov{q %1, %0| %0, %1}" : "=m"(*(uint32_t(*)[2])to) : "r"(bits));
#else
    __atomic_store_n(to, (uint32_t)bits, __ATOMIC_RELAXED);
    __atomic_store_n(to + 1, (uint32_t)(bits >> 32), __ATOMIC_RELAXED);
#endif
}

WEFT_INLINE_ uint64_t weft_load_bytes_(const char *from, size_t bytes) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, from, bytes);
    return bits;
}

WEFT_INLINE_ uint32_t *weft_put_word_(uint32_t *out, uint32_t head, uint32_t value) {
    __atomic_store_n(out, head, __ATOMIC_RELAXED);
    __atomic_store_n(out + 1, value, __ATOMIC_RELAXED);
    return out + 2;
}

WEFT_INLINE_ uint32_t *weft_put_wide_(uint32_t *out, uint32_t head, uint64_t bits) {
    __atomic_store_n(out, head, __ATOMIC_RELAXED);
    weft_store_pair_(out + 1, bits);
    return out + 3;
}

WEFT_INLINE_ uint32_t *weft_put_integer_(uint32_t *out, uint32_t head, int64_t value) {
    return WEFT_LIKELY_(value == (int32_t)value)
               ? weft_put_word_(out, head | WEFT_FIELD_INT32_, (uint32_t)value)
               : weft_put_wide_(out, head | WEFT_FIELD_INT64_, (uint64_t)value);
}

/* The last bytes are read so that they end with the text, and then shifted: no byte beyond it is touched. */
WEFT_INLINE_ uint32_t *weft_put_text_(uint32_t *out, uint32_t head, const char *text, size_t bytes) {
    __asm__("" : "+r"(text)); /* Else the compiler warns of the branches that a short array never takes. */
    out = weft_put_word_(out, head | WEFT_FIELD_TEXT_, (uint32_t)bytes);
    if (WEFT_LIKELY_(bytes - 8 <= WEFT_QUICK_TEXT_BYTES_ - 8)) {
        const size_t last = (bytes - 1) / 8 * 2;
        weft_store_pair_(out, weft_load_bytes_(text, 8));
        for (size_t at = 2; at < last; at += 2)
            weft_store_pair_(out + at, weft_load_bytes_(text + 4 * at, 8));
        weft_store_pair_(out + last, weft_load_bytes_(text + bytes - 8, 8) >> ((0 - 8 * bytes) & 63));
    } else if (bytes - 4 < 4) {
        weft_store_pair_(out, weft_load_bytes_(text, 4) | weft_load_bytes_(text + bytes - 4, 4)
                                                              << 8 * (bytes - 4));
    } else if (bytes - 1 < 3) {
        weft_store_pair_(out, weft_load_bytes_(text, 1) |
                                  weft_load_bytes_(text + bytes / 2, 1) << 8 * (bytes / 2) |
                                  weft_load_bytes_(text + bytes - 1, 1) << 8 * (bytes - 1));
    } else if (bytes > 0) {
        return NULL;
    }
    return out + (bytes + 3) / 4;
}

/* Returns the end of the field, or NULL. */
WEFT_INLINE_ uint32_t *weft_put_field_(const struct weft_lane_v1 *lane, uint32_t *out, const weft_arg *arg) {
    const int type = arg->type;
    if (!WEFT_LIKELY_(arg->literal_key)) {
        if (type == WEFT_OPTION_VALUE_INT || type == WEFT_OPTION_ID)
            return weft_put_integer_(out, type == WEFT_OPTION_ID ? WEFT_FIELD_ID_ : WEFT_FIELD_VALUE_,
                                     arg->value.i);
        return type == WEFT_OPTION_VALUE_DOUBLE
                   ? weft_put_wide_(out, WEFT_FIELD_VALUE_ + WEFT_FIELD_DOUBLE_, arg->value.u)
                   : NULL;
    }
    const size_t slot = weft_literal_slot_(arg->key);
    const uint32_t head = lane->literal_heads[slot];
    if (!WEFT_LIKELY_(lane->literals[slot] == arg->key))
        return NULL;
    if (type == WEFT_ARG_INT)
        return weft_put_integer_(out, head, arg->value.i);
    if (WEFT_LIKELY_(type == WEFT_ARG_BYTES))
        return WEFT_LIKELY_(arg->value.s) ? weft_put_text_(out, head, arg->value.s, arg->extra) : NULL;
    if (type == WEFT_ARG_UINT || type == WEFT_ARG_POINTER)
        return weft_put_wide_(out, head | (type == WEFT_ARG_UINT ? WEFT_FIELD_UINT64_ : WEFT_FIELD_POINTER_),
                              arg->value.u);
    if (type == WEFT_ARG_DOUBLE)
        return weft_put_wide_(out, head | WEFT_FIELD_DOUBLE_, arg->value.u);
    if (type == WEFT_ARG_BOOL)
        return weft_put_word_(out, head | (WEFT_FIELD_FALSE_ + (arg->value.u ? 1U : 0U)), 0) - 1;
    if (type != WEFT_ARG_LITERAL || !arg->value.s ||
        lane->literals[weft_literal_slot_(arg->value.s)] != arg->value.s)
        return NULL;
    return weft_put_word_(out, head | WEFT_FIELD_STRING_ID_,
                          lane->literal_heads[weft_literal_slot_(arg->value.s)] >> 8);
}

/* Writes a record's tag and time, and returns where it is; or NULL. The thread must be busy. */
WEFT_INLINE_ uint32_t *weft_open_record_(uint64_t state, uint32_t tag_bits) {
    if (!WEFT_LIKELY_(weft_thread_v1.key == (uint32_t)state))
        return NULL;
    const struct weft_lane_v1 *lane = weft_thread_v1.lane;
    const uint32_t at = (uint16_t)lane->cursor;
    uint32_t *record = lane->block + at;
    const uint64_t ticks = weft_ticks_() - lane->base_ticks;
    if (!WEFT_LIKELY_(at + WEFT_QUICK_EVENT_WORDS_ <= lane->limit) ||
        !WEFT_LIKELY_(ticks < lane->window_ticks))
        return NULL;
    __builtin_prefetch(record + 160, 1);
    return weft_put_word_(record, (uint32_t)(state >> 32) | tag_bits, (uint32_t)ticks) - 2;
}

WEFT_INLINE_ void weft_close_record_(struct weft_lane_v1 *lane, uint32_t *record, const uint32_t *end,
                                     bool begins) {
    const uint64_t cursor = lane->cursor, words = (uint64_t)(end - record);
    __atomic_store_n(record + 2, (uint32_t)words - 3, __ATOMIC_RELAXED);
    if (begins)
        lane->open_at[cursor >> 32] = (uint16_t)cursor;
    weft_publish_(lane, lane->block, cursor + (begins ? WEFT_ONE_SCOPE_ : 0) + WEFT_ONE_EVENT_ + words);
}

WEFT_INLINE_ bool weft_try_begin_with_(uint64_t state, const weft_arg *first, const weft_arg *second,
                                       uint32_t *turn) {
    if (!weft_enter_())
        return false;
    uint32_t *const record = weft_open_record_(state, WEFT_HAS_FIELDS_);
    struct weft_lane_v1 *lane = weft_thread_v1.lane;
    uint32_t *end = WEFT_LIKELY_(record) ? weft_put_field_(lane, record + 3, first) : NULL;
    if (second && WEFT_LIKELY_(end))
        end = weft_put_field_(lane, end, second);
    if (WEFT_LIKELY_(end)) {
        *turn = weft_turn_(lane, lane->cursor) + 1;
        weft_close_record_(lane, record, end, true);
    }
    weft_leave_();
    return WEFT_LIKELY_(end);
}

/* ---- The macros' entry points ---- `count` is a constant: the list's length without its end. */

#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(WEFT_COMPACT)
#define WEFT_INLINE_ARGS_ 2
#else
#define WEFT_INLINE_ARGS_ 0
#endif

/* A scope's token, in halves, so that neither has to be put together or taken apart on the inline path. */
struct weft_token_ {
    uint32_t sessions, turn;
};

WEFT_INLINE_ struct weft_token_ weft_token_of_(uint64_t bits) {
    const struct weft_token_ token = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return token;
}

WEFT_INLINE_ struct weft_token_ weft_begin_call_(weft_site *site, bool is_scope, const weft_arg *args) {
    return weft_token_of_(is_scope ? weft_scope_open(site, args)
                                   : (weft_site_emit(site, WEFT_KIND_BEGIN, args), 0U));
}

/* The list is copied so that the original never needs to be in memory. */
WEFT_INLINE_ struct weft_token_ weft_begin_(weft_site *site, uint64_t state, bool is_scope,
                                            const weft_arg *args, size_t count) {
    struct weft_token_ token = {(uint32_t)state, 0};
    if (count == 0)
        return weft_try_begin_(state, &token.turn) ? token : weft_begin_call_(site, is_scope, NULL);
    if (count > WEFT_INLINE_ARGS_)
        return weft_begin_call_(site, is_scope, args);
    const weft_arg first = args[0], second = args[1];
    if (first.literal_key && (count == 1 || second.literal_key) &&
        weft_try_begin_with_(state, &first, count == 2 ? &second : NULL, &token.turn))
        return token;
    const weft_arg list[3] = {first, second, {NULL, WEFT_ARG_LAST, 0, 0, {0}}};
    return weft_begin_call_(site, is_scope, list);
}

WEFT_INLINE_ void weft_scope_end_(const struct weft_token_ *token) {
    if (token->sessions && !weft_try_end_(token->sessions, true, token->turn))
        weft_scope_close((uint64_t)token->turn << 32 | token->sessions);
}

WEFT_INLINE_ void weft_event_(weft_site *site, uint64_t state, weft_kind kind, const weft_arg *args,
                              size_t count) {
    if (kind == WEFT_KIND_BEGIN)
        (void)weft_begin_(site, state, false, args, count);
    else if (count > 0 || kind != WEFT_KIND_END || !weft_try_end_((uint32_t)state, false, 0))
        weft_site_emit(site, kind, count > 0 ? args : NULL);
}

/* ---- Building list entries ---- */

WEFT_INLINE_ weft_arg weft_arg_bits_(int type, const char *key, bool literal, uint32_t extra, uint64_t bits) {
    weft_arg arg = {key, (uint16_t)type, literal && key, extra, {bits}};
    return arg;
}

WEFT_INLINE_ weft_arg weft_arg_int_(int type, const char *key, bool literal, uint32_t extra, int64_t value) {
    return weft_arg_bits_(type, key, literal, extra, (uint64_t)value);
}

WEFT_INLINE_ weft_arg weft_arg_double_(int type, const char *key, bool literal, double value) {
    weft_arg arg = weft_arg_bits_(type, key, literal, 0, 0);
    arg.value.d = value;
    return arg;
}

WEFT_INLINE_ weft_arg weft_arg_text_(int type, const char *key, bool literal, size_t bytes,
                                     const char *text) {
    weft_arg arg = weft_arg_bits_(type, key, literal, bytes > UINT32_MAX ? UINT32_MAX : (uint32_t)bytes, 0);
    arg.value.s = text;
    return arg;
}

/* Measured here, where the compiler may know the length already. */
WEFT_INLINE_ weft_arg weft_arg_string_(const char *key, bool literal, const char *text) {
    return weft_arg_text_(WEFT_ARG_BYTES, key, literal, text ? __builtin_strlen(text) : 0, text);
}

WEFT_INLINE_ weft_arg weft_arg_lazy_(weft_args_fill *fill, void *user) {
    weft_arg arg = weft_arg_bits_(WEFT_ARG_LAZY, (const char *)user, false, 0, 0);
    arg.value.fill = fill;
    return arg;
}

WEFT_INLINE_ weft_arg weft_value_int_(int64_t value) {
    return weft_arg_int_(WEFT_OPTION_VALUE_INT, NULL, false, 0, value);
}

WEFT_INLINE_ weft_arg weft_value_double_(double value) {
    return weft_arg_double_(WEFT_OPTION_VALUE_DOUBLE, NULL, false, value);
}

WEFT_INLINE_ weft_arg weft_value_uint_(uint64_t value) {
    return value > INT64_MAX ? weft_value_double_((double)value) : weft_value_int_((int64_t)value);
}

/* ---- Async scopes ---- */

struct weft_async_scope_ {
    weft_site *end; /* NULL if nothing was begun. */
    uint64_t id;
};

/* Returns the option for its begin. A scope's address is an id that no other open one has. */
WEFT_INLINE_ weft_arg weft_async_scope_open_(struct weft_async_scope_ *scope, weft_site *end, uint64_t id) {
    scope->end = end;
    scope->id = id ? id : (uintptr_t)scope;
    return weft_arg_bits_(WEFT_OPTION_ID, NULL, false, 0, scope->id);
}

WEFT_INLINE_ void weft_async_scope_end_(const struct weft_async_scope_ *scope) {
    if (!scope->end)
        return;
    const weft_arg list[2] = {weft_arg_bits_(WEFT_OPTION_ID, NULL, false, 0, scope->id),
                              {NULL, WEFT_ARG_LAST, 0, 0, {0}}};
    weft_site_emit(scope->end, WEFT_KIND_ASYNC_END, list);
}

#ifdef __cplusplus
}

/* A temporary beside each callback. If that throws, it lets the thread out of the recorder, which has not
 * yet written anything of the event. */
struct weft_callback_guard_ {
    uint32_t busy = __atomic_load_n(&weft_thread_v1.busy, __ATOMIC_RELAXED);
    ~weft_callback_guard_() {
        __atomic_store_n(&weft_thread_v1.busy, busy, __ATOMIC_RELAXED);
    }
};

/* Calls `end` when it goes out of scope. The attribute that does so in C is lost in gcc's modules. */
template <typename State, void (*end)(const State *)>
struct __attribute__((visibility("hidden"))) weft_ending_ {
    State state;
    __attribute__((always_inline)) ~weft_ending_() {
        end(&state);
    }
};

/* A braced list lives, with any temporaries in it, until the call that takes it has returned. */
template <size_t count> WEFT_INLINE_ const weft_arg *weft_list_(const weft_arg (&list)[count]) {
    return list;
}

template <size_t size>
WEFT_INLINE_ weft_token_ weft_begin_(weft_site *site, uint64_t state, bool is_scope,
                                     const weft_arg (&list)[size]) {
    return weft_begin_(site, state, is_scope, list, size - 1);
}

template <size_t size>
WEFT_INLINE_ void weft_event_(weft_site *site, uint64_t state, weft_kind kind, const weft_arg (&list)[size]) {
    weft_event_(site, state, kind, list, size - 1);
}

template <typename Number> WEFT_INLINE_ weft_arg weft_value_of_(Number value) {
    if constexpr (Number(1) / Number(2) > Number(0))
        return weft_value_double_(static_cast<double>(value));
    else if constexpr (Number(-1) > Number(0))
        return weft_value_uint_(value);
    else
        return weft_value_int_(value);
}

/* The macros' casts. An object is not copied, and anything else, which may be a bit-field, is not bound. */
template <bool> struct weft_only_if_ {};
template <> struct weft_only_if_<true> { using type = int; };
template <typename From> struct weft_is_object_ {
    static constexpr bool value = __is_class(From) || __is_union(From);
};
template <typename From> struct weft_is_object_<From &> : weft_is_object_<From> {};

template <typename To, typename From, typename weft_only_if_<!weft_is_object_<From>::value>::type = 0>
WEFT_INLINE_ To weft_cast_(From value) {
    return (To)value;
}

template <typename To, typename From, typename weft_only_if_<weft_is_object_<From>::value>::type = 0>
WEFT_INLINE_ To weft_cast_(From &&value) {
    return (To) static_cast<From &&>(value);
}

#pragma GCC diagnostic pop
#endif

#endif
