/* The part of libweft that is compiled into its callers. Programs use it only through <weft/trace.h>.
 *
 * Everything here is ABI: the two structs that end in _v1, the site, and the three words that an empty
 * scope writes. A change to any of them needs a new symbol for the thread's state. */
#ifndef WEFT_INLINE_H
#define WEFT_INLINE_H

#include <weft/event.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_INLINE_ static inline __attribute__((always_inline, unused))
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
    uint16_t open_at[2304]; /* Where the begin of each open scope is. */
};

struct weft_thread_v1 {
    uint32_t key;  /* Of the session that `lane` belongs to. */
    uint32_t busy; /* Set while the thread is inside the recorder, to keep signal handlers out. */
    struct weft_lane_v1 *lane;
};

#ifdef __GLIBC__
#define WEFT_THREAD_LOCAL_ __thread __attribute__((tls_model("initial-exec")))
#else
#define WEFT_THREAD_LOCAL_ __thread
#endif
WEFT_API extern WEFT_THREAD_LOCAL_ struct weft_thread_v1 weft_thread_v1;

/* Begins a scope on the calling thread. Returns what weft_scope_end needs, or 0 if nothing was begun. */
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

/* These two return false, having done nothing, when the library must take over. */
WEFT_INLINE_ bool weft_try_begin_(uint64_t state) {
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
            weft_leave_();
            return true;
        }
    }
    weft_leave_();
    return false;
}

WEFT_INLINE_ bool weft_try_end_(uint32_t key) {
    if (!weft_enter_())
        return false;
    if (WEFT_LIKELY_(weft_thread_v1.key == key)) {
        struct weft_lane_v1 *lane = weft_thread_v1.lane;
        const uint64_t cursor = lane->cursor;
        const uint16_t at = (uint16_t)cursor;
        uint32_t *block = lane->block;
        const uint64_t ticks = weft_ticks_() - lane->base_ticks;
        if (WEFT_LIKELY_(at < lane->limit) && WEFT_LIKELY_(cursor >= lane->end_floor) &&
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

/* The macros' entry points. Where a list is empty, the compiler sees that and keeps the inline path alone. */
WEFT_INLINE_ uint32_t weft_scope_begin_(weft_site *site, uint64_t state, const weft_arg *args) {
    if (args[0].type != WEFT_ARG_LAST)
        return weft_scope_begin(site, args);
    return weft_try_begin_(state) ? (uint32_t)state : weft_scope_begin(site, NULL);
}

WEFT_INLINE_ void weft_scope_end_(const uint64_t *token) {
    if (*token && !weft_try_end_((uint32_t)*token))
        weft_scope_end((uint32_t)*token);
}

WEFT_INLINE_ void weft_site_emit_(weft_site *site, uint64_t state, weft_kind kind, const weft_arg *args) {
    if (args[0].type != WEFT_ARG_LAST)
        weft_site_emit(site, kind, args);
    else if (!(kind == WEFT_KIND_BEGIN && weft_try_begin_(state)) &&
             !(kind == WEFT_KIND_END && weft_try_end_((uint32_t)state)))
        weft_site_emit(site, kind, NULL);
}

/* ---- Building list entries ---- */

WEFT_INLINE_ weft_arg weft_arg_bits_(int type, const char *key, bool literal, uint32_t extra, uint64_t bits) {
    weft_arg arg = {key, (uint16_t)type, literal, extra, {bits}};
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

#ifdef __cplusplus
}

/* A braced list lives, with any temporaries in it, until the call that takes it has returned. */
template <size_t count> WEFT_INLINE_ const weft_arg *weft_list_(const weft_arg (&list)[count]) {
    return list;
}

template <typename Number> WEFT_INLINE_ weft_arg weft_value_of_(Number value) {
    if constexpr (Number(1) / Number(2) > Number(0))
        return weft_value_double_(static_cast<double>(value));
    else if constexpr (Number(-1) > Number(0))
        return weft_value_uint_(value);
    else
        return weft_value_int_(value);
}
#endif

#endif
