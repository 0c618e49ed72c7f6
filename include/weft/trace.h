/* Weft's trace points, for C11 and C++17. No initialisation is needed:
 *
 *     WEFT_SCOPE("db", "query", WEFT_INT("rows", n));
 *
 * A category and a name are constant strings, except in the _DYNAMIC macros. Any number of arguments and
 * options may follow; they are evaluated only if a session wants the event. -DWEFT_DISABLE removes every
 * trace point. Names that end in an underscore are not for direct use. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <weft/inline.h>
#include <weft/session.h>
#include <weft/task.h>

/* ---- Trace points ---- */

/* (category, name, ...): a slice that lasts until the end of the block. */
#define WEFT_SCOPE(...) WEFT_SCOPE_(WEFT_UNIQUE_, __VA_ARGS__, WEFT_LAST_)
/* (category, name, id, ...): the same as an async slice, for a block that is suspended and may be resumed on
 * another thread. Those with one id nest; with 0 it has an id of its own. */
#define WEFT_ASYNC_SCOPE(...) WEFT_ASYNC_SCOPE_(WEFT_UNIQUE_, __VA_ARGS__, WEFT_LAST_)
/* (category, name, ...) and (category, ...): an end takes the category of its begin. */
#define WEFT_BEGIN(...) WEFT_EVENT_(WEFT_KIND_BEGIN, __VA_ARGS__, WEFT_LAST_)
#define WEFT_END(...) WEFT_END_(__VA_ARGS__, WEFT_LAST_)
/* (category, name, ...) */
#define WEFT_INSTANT(...) WEFT_EVENT_(WEFT_KIND_INSTANT, __VA_ARGS__, WEFT_LAST_)
/* (category, name, start, duration, ...): on the trace clock, unless a WEFT_AT replaces the start. */
#define WEFT_COMPLETE(...) WEFT_COMPLETE_(__VA_ARGS__, WEFT_LAST_)
/* (category, name, value, ...): the value is an integer or floating. */
#define WEFT_COUNTER(...) WEFT_COUNTER_(__VA_ARGS__, WEFT_LAST_)
/* (category, name, id, ...) */
#define WEFT_ASYNC_BEGIN(...) WEFT_WITH_ID_(WEFT_KIND_ASYNC_BEGIN, __VA_ARGS__, WEFT_LAST_)
#define WEFT_ASYNC_INSTANT(...) WEFT_WITH_ID_(WEFT_KIND_ASYNC_INSTANT, __VA_ARGS__, WEFT_LAST_)
#define WEFT_ASYNC_END(...) WEFT_WITH_ID_(WEFT_KIND_ASYNC_END, __VA_ARGS__, WEFT_LAST_)
#define WEFT_FLOW_BEGIN(...) WEFT_WITH_ID_(WEFT_KIND_FLOW_BEGIN, __VA_ARGS__, WEFT_LAST_)
#define WEFT_FLOW_STEP(...) WEFT_WITH_ID_(WEFT_KIND_FLOW_STEP, __VA_ARGS__, WEFT_LAST_)
#define WEFT_FLOW_END(...) WEFT_WITH_ID_(WEFT_KIND_FLOW_END, __VA_ARGS__, WEFT_LAST_)
/* (argument, ...): facts about the run, for the sessions that are running. */
#define WEFT_METADATA(...)                                                                                   \
    WEFT_CALL_(weft_emit(WEFT_KIND_METADATA, WEFT_NULL_, WEFT_NULL_, WEFT_LIST(__VA_ARGS__)))
#define WEFT_THREAD_NAME(name) WEFT_CALL_(weft_thread_set_name(name))
#define WEFT_PROCESS_NAME(name) WEFT_CALL_(weft_process_set_name(name))

/* The same with a category and a name that are made at run time. The category is evaluated twice. */
#define WEFT_SCOPE_DYNAMIC(...) WEFT_SCOPE_DYNAMIC_(WEFT_UNIQUE_, __VA_ARGS__, WEFT_LAST_)
#define WEFT_BEGIN_DYNAMIC(...) WEFT_DYNAMIC_(WEFT_KIND_BEGIN, __VA_ARGS__, WEFT_LAST_)
#define WEFT_END_DYNAMIC(...) WEFT_END_DYNAMIC_(__VA_ARGS__, WEFT_LAST_)
#define WEFT_INSTANT_DYNAMIC(...) WEFT_DYNAMIC_(WEFT_KIND_INSTANT, __VA_ARGS__, WEFT_LAST_)

/* ---- Arguments ---- The key of an array's member is NULL. */

#define WEFT_INT(key, value) weft_arg_int_(WEFT_ARG_INT, WEFT_KEY_(key), 0, WEFT_CAST_(int64_t, value))
#define WEFT_UINT(key, value) weft_arg_bits_(WEFT_ARG_UINT, WEFT_KEY_(key), 0, WEFT_CAST_(uint64_t, value))
#define WEFT_DOUBLE(key, value) weft_arg_double_(WEFT_ARG_DOUBLE, WEFT_KEY_(key), WEFT_CAST_(double, value))
#define WEFT_BOOL(key, value) weft_arg_bits_(WEFT_ARG_BOOL, WEFT_KEY_(key), 0, !!(value))
#define WEFT_POINTER(key, value)                                                                             \
    weft_arg_bits_(WEFT_ARG_POINTER, WEFT_KEY_(key), 0, WEFT_CAST_(uintptr_t, value))
#define WEFT_STR(key, text) weft_arg_string_(WEFT_KEY_(key), text)
#define WEFT_STRN(key, text, bytes) weft_arg_text_(WEFT_ARG_BYTES, WEFT_KEY_(key), bytes, text)
/* For text that never changes or moves, such as a literal: it is stored once. */
#define WEFT_LITERAL(key, text) weft_arg_text_(WEFT_ARG_LITERAL, WEFT_KEY_(key), 0, text)
#define WEFT_DICT(key, ...) WEFT_DICT_OPEN(key), __VA_ARGS__, WEFT_CLOSE
#define WEFT_ARRAY(key, ...) WEFT_ARRAY_OPEN(key), __VA_ARGS__, WEFT_CLOSE
#define WEFT_DICT_OPEN(key) weft_arg_bits_(WEFT_ARG_DICT, WEFT_KEY_(key), 0, 0)
#define WEFT_ARRAY_OPEN(key) weft_arg_bits_(WEFT_ARG_ARRAY, WEFT_KEY_(key), 0, 0)
#define WEFT_CLOSE WEFT_OPTION_(WEFT_ARG_CLOSE, 0)
/* Calls fill(args, user) once if the event is recorded; fill adds arguments with WEFT_ARGS_ADD. */
#define WEFT_LAZY(fill, user) WEFT_GUARDED_(weft_arg_lazy_(fill, user))
#define WEFT_ARGS_ADD(args, ...) WEFT_CALL_(weft_args_add(args, WEFT_LIST(__VA_ARGS__)))
/* A terminated list for the plain functions. It lasts until the end of the statement. */
#define WEFT_LIST(...) WEFT_LIST_(__VA_ARGS__, WEFT_LAST_)

/* ---- Options ---- */

#define WEFT_ON(track) WEFT_OPTION_(WEFT_OPTION_TRACK, track)
#define WEFT_AT(clock, time)                                                                                 \
    weft_arg_int_(WEFT_OPTION_TIME, WEFT_NULL_, false, clock, WEFT_CAST_(int64_t, time))
/* Replaces the trace point's name with a copy of a run-time string. */
#define WEFT_NAME(text) weft_arg_text_(WEFT_OPTION_NAME, WEFT_NULL_, false, 0, text)
#define WEFT_UNIT(text) weft_arg_text_(WEFT_OPTION_UNIT, WEFT_NULL_, false, 0, text)
/* Joins this slice to the others that name the same id. */
#define WEFT_FLOW(id) WEFT_OPTION_(WEFT_OPTION_FLOW, id)
#define WEFT_FLOW_LAST(id) WEFT_OPTION_(WEFT_OPTION_FLOW_END, id)

/* ---- How it is done ---- */

#define WEFT_PASTE_(a, b) a##b
#define WEFT_JOIN_(a, b) WEFT_PASTE_(a, b)
#define WEFT_UNIQUE_ WEFT_JOIN_(weft_scope_, __COUNTER__)
#define WEFT_KEY_(key) key, __builtin_constant_p(key)
#define WEFT_OPTION_(type, bits) weft_arg_bits_(type, WEFT_NULL_, false, 0, WEFT_CAST_(uint64_t, bits))
#define WEFT_LAST_ WEFT_OPTION_(WEFT_ARG_LAST, 0)
#define WEFT_CATEGORY_(text) weft_arg_text_(WEFT_OPTION_CATEGORY, WEFT_NULL_, false, 0, text)

#ifdef __cplusplus
#define WEFT_NULL_ nullptr
#define WEFT_CAST_(type, value) weft_cast_<type>(value)
#define WEFT_LIST_(...) weft_list_({__VA_ARGS__})
#define WEFT_COUNTED_(...)                                                                                   \
    { __VA_ARGS__ }
#define WEFT_VALUE_(value) weft_value_of_(+(value))
#else
#define WEFT_NULL_ NULL
#define WEFT_CAST_(type, value) ((type)(value))
#define WEFT_LIST_(...) ((const weft_arg[]){__VA_ARGS__})
#define WEFT_COUNTED_(...) WEFT_LIST_(__VA_ARGS__), sizeof WEFT_LIST_(__VA_ARGS__) / sizeof(weft_arg) - 1
/* clang-format off */
#define WEFT_VALUE_(value)                                                                                   \
    _Generic(+(value), float: weft_value_double_, double: weft_value_double_,                                \
             long double: weft_value_double_, unsigned long: weft_value_uint_,                               \
             unsigned long long: weft_value_uint_, default: weft_value_int_)(value)
/* clang-format on */
#endif

#if defined(__cplusplus) && !defined(WEFT_DISABLE)
#define WEFT_GUARDED_(arg) ((void)weft_callback_guard_{}, arg)
#else
#define WEFT_GUARDED_(arg) arg
#endif

#define WEFT_END_(category, ...) WEFT_EVENT_(WEFT_KIND_END, category, WEFT_NULL_, __VA_ARGS__)
#define WEFT_END_DYNAMIC_(category, ...) WEFT_DYNAMIC_(WEFT_KIND_END, category, WEFT_NULL_, __VA_ARGS__)
#define WEFT_COMPLETE_(category, name, start, duration, ...)                                                 \
    WEFT_EVENT_(WEFT_KIND_COMPLETE, category, name, WEFT_AT(WEFT_CLOCK_TRACE, start),                        \
                WEFT_OPTION_(WEFT_OPTION_DURATION, WEFT_CAST_(int64_t, duration)), __VA_ARGS__)
#define WEFT_COUNTER_(category, name, value, ...)                                                            \
    WEFT_EVENT_(WEFT_KIND_COUNTER, category, name, WEFT_VALUE_(value), __VA_ARGS__)
#define WEFT_WITH_ID_(kind, category, name, id, ...)                                                         \
    WEFT_EVENT_(kind, category, name, WEFT_OPTION_(WEFT_OPTION_ID, id), __VA_ARGS__)

#ifdef WEFT_DISABLE

/* The arguments still count as used, and are still checked, but no code is made. */
#define WEFT_CALL_(call) (0 ? (void)((call), 0) : (void)0)
#define WEFT_EVENT_(kind, category, name, ...)                                                               \
    WEFT_CALL_(((void)(category), (void)(name), WEFT_LIST_(__VA_ARGS__)))
#define WEFT_DYNAMIC_ WEFT_EVENT_
#define WEFT_SCOPE_ WEFT_EVENT_
#define WEFT_ASYNC_SCOPE_ WEFT_WITH_ID_
#define WEFT_SCOPE_DYNAMIC_ WEFT_EVENT_
#define WEFT_CATEGORY_ENABLED(category) false

#else

/* One for each executable or shared object, however many of its files include this header. */
#ifdef __cplusplus
extern "C" {
#endif
extern weft_module weft_this_module_ __attribute__((visibility("hidden")));
__attribute__((weak)) weft_module weft_this_module_; /* NOLINT(misc-definitions-in-headers) */
__attribute__((destructor(102))) static inline void weft_unload_this_module_(void) {
    weft_module_unload(&weft_this_module_);
}
#ifdef __cplusplus
}
#endif

/* WEFT_SITE_ declares a site, and WEFT_ENDING_ a variable that is given to `end` when its block is left.
 * Their _AT_ macros give the address. */
#define WEFT_SITE_VALUE_(category, name)                                                                     \
    {                                                                                                        \
        WEFT_SITE_NEW_, category, name, __FILE__, &weft_this_module_, WEFT_NULL_, __LINE__, 0, {             \
            0                                                                                                \
        }                                                                                                    \
    }
#if defined(__cplusplus) && !defined(__clang__)
/* Holds the site that a local class describes. As a static of an inline function or a template, gcc would
 * make the site a unique symbol, for which glibc never unloads its library. */
template <typename Site> struct __attribute__((visibility("hidden"))) weft_site_holder_ {
    static weft_site site;
};
template <typename Site> weft_site weft_site_holder_<Site>::site = Site::value();

/* The strings are named outside the class, where __func__ is still the caller's. */
#define WEFT_SITE_(site, category, name)                                                                     \
    constexpr const char *WEFT_JOIN_(site, category_) = category, *WEFT_JOIN_(site, name_) = name;           \
    struct site {                                                                                            \
        static constexpr weft_site value() {                                                                 \
            return WEFT_SITE_VALUE_(WEFT_JOIN_(site, category_), WEFT_JOIN_(site, name_));                   \
        }                                                                                                    \
    }
#define WEFT_SITE_AT_(description) (&weft_site_holder_<description>::site)
#define WEFT_ENDING_(type, end, name, ...) weft_ending_<type, end> name = {__VA_ARGS__}
#define WEFT_ENDING_AT_(name) (&(name).state)
#else
#ifdef __cplusplus
/* Without constexpr, C++ would accept a run-time string and keep its first value for good. */
#define WEFT_SITE_(site, category, name)                                                                     \
    static constexpr weft_site WEFT_JOIN_(site, _value) = WEFT_SITE_VALUE_(category, name);                  \
    static weft_site site = WEFT_JOIN_(site, _value)
#else
#define WEFT_SITE_(site, category, name) static weft_site site = WEFT_SITE_VALUE_(category, name)
#endif
#define WEFT_SITE_AT_(site) (&(site))
#define WEFT_ENDING_(type, end, name, ...)                                                                   \
    __attribute__((cleanup(end), unused)) struct type name = __VA_ARGS__
#define WEFT_ENDING_AT_(name) (&(name))
#endif

#define WEFT_CALL_(call) call
#define WEFT_EVENT_(kind, category, name, ...)                                                               \
    do {                                                                                                     \
        WEFT_SITE_(weft_site_, category, name);                                                              \
        const uint64_t weft_state_ = weft_site_state_(WEFT_SITE_AT_(weft_site_));                            \
        if (weft_state_ && WEFT_WANTED_(weft_site_, weft_state_))                                            \
            weft_event_(WEFT_SITE_AT_(weft_site_), weft_state_, kind, WEFT_COUNTED_(__VA_ARGS__));           \
    } while (0)
#define WEFT_DYNAMIC_(kind, category, name, ...)                                                             \
    do {                                                                                                     \
        WEFT_SITE_(weft_site_, WEFT_NULL_, WEFT_NULL_);                                                      \
        if (weft_site_state_(WEFT_SITE_AT_(weft_site_)) &&                                                   \
            WEFT_WANTED_(weft_site_, weft_site_state_(WEFT_SITE_AT_(weft_site_))) &&                         \
            weft_category_enabled(category))                                                                 \
            weft_site_emit(WEFT_SITE_AT_(weft_site_), kind,                                                  \
                           WEFT_LIST_(WEFT_CATEGORY_(category), WEFT_NAME(name), __VA_ARGS__));              \
    } while (0)
/* A new site registers itself before its arguments are evaluated. */
#define WEFT_WANTED_(site, state)                                                                            \
    (WEFT_LIKELY_((state) != WEFT_SITE_NEW_) || weft_site_enabled(WEFT_SITE_AT_(site)))

#define WEFT_SCOPE_(id, category, name, ...)                                                                 \
    WEFT_SITE_(WEFT_JOIN_(id, _site), category, name);                                                       \
    const uint64_t WEFT_JOIN_(id, _state) = weft_site_state_(WEFT_SITE_AT_(WEFT_JOIN_(id, _site)));          \
    WEFT_ENDING_(weft_token_, weft_scope_end_, id,                                                           \
                 WEFT_JOIN_(id, _state) && WEFT_WANTED_(WEFT_JOIN_(id, _site), WEFT_JOIN_(id, _state))       \
                     ? weft_begin_(WEFT_SITE_AT_(WEFT_JOIN_(id, _site)), WEFT_JOIN_(id, _state), true,       \
                                   WEFT_COUNTED_(__VA_ARGS__))                                               \
                     : weft_token_of_(0))
#define WEFT_SCOPE_DYNAMIC_(id, category, name, ...)                                                         \
    WEFT_SITE_(WEFT_JOIN_(id, _site), WEFT_NULL_, WEFT_NULL_);                                               \
    const uint64_t WEFT_JOIN_(id, _state) = weft_site_state_(WEFT_SITE_AT_(WEFT_JOIN_(id, _site)));          \
    WEFT_ENDING_(weft_token_, weft_scope_end_, id,                                                           \
                 WEFT_JOIN_(id, _state) && WEFT_WANTED_(WEFT_JOIN_(id, _site), WEFT_JOIN_(id, _state)) &&    \
                         weft_category_enabled(category)                                                     \
                     ? weft_begin_call_(WEFT_SITE_AT_(WEFT_JOIN_(id, _site)), true,                          \
                                        WEFT_LIST_(WEFT_CATEGORY_(category), WEFT_NAME(name), __VA_ARGS__))  \
                     : weft_token_of_(0))
/* The end has no name, so that it also closes a begin whose name was replaced. */
#define WEFT_ASYNC_SCOPE_(scope, category, name, id, ...)                                                    \
    WEFT_SITE_(WEFT_JOIN_(scope, _end), category, WEFT_NULL_);                                               \
    WEFT_ENDING_(weft_async_scope_, weft_async_scope_end_, scope, {WEFT_NULL_, 0});                          \
    WEFT_EVENT_(WEFT_KIND_ASYNC_BEGIN, category, name,                                                       \
                weft_async_scope_open_(WEFT_ENDING_AT_(scope), WEFT_SITE_AT_(WEFT_JOIN_(scope, _end)),       \
                                       WEFT_CAST_(uint64_t, id)),                                            \
                __VA_ARGS__)

/* Whether a session wants a constant category: a load and a branch when none does. */
#define WEFT_CATEGORY_ENABLED(category)                                                                      \
    __extension__({                                                                                          \
        WEFT_SITE_(weft_query_, category, WEFT_NULL_);                                                       \
        const uint64_t weft_answer_ = weft_site_state_(WEFT_SITE_AT_(weft_query_));                          \
        weft_answer_ &&WEFT_WANTED_(weft_query_, weft_answer_);                                              \
    })

#endif

#endif
