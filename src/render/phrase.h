/* Things from a trace as short phrases for people. They are returned by value, to be used within one call:
 * `printf("%s", phrase_duration(ns).text)`. Long names are cut, and control characters escaped. */
#ifndef RENDER_PHRASE_H
#define RENDER_PHRASE_H

#include "analysis/rivals.h"
#include "analysis/waits.h"
#include "store/store.h"

struct phrase {
    char text[512];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* "38.0 ms"; "12,345"; "3 slices"; "42%", which is "-" of nothing. */
struct phrase phrase_duration(int64_t ns);
struct phrase phrase_count(int64_t count);
struct phrase phrase_counted(int64_t count, const char *noun);
struct phrase phrase_share(double part, double whole);
/* In a counter's unit, which may be absent. */
struct phrase phrase_quantity(double value, struct text unit);
/* As the time since the trace's start. */
struct phrase phrase_moment(const struct store *store, int64_t ts);

struct phrase phrase_text(struct text text);
/* The same, quoted if a shell needs that. */
struct phrase phrase_for_shell(struct text text);
/* The same, but if it is long only that many bytes of its start and of its end: at most 200 together. */
struct phrase phrase_cut(struct text text, size_t head, size_t tail_bytes);
/* The same, but short, and never empty. */
struct phrase phrase_name(struct text name);
struct phrase phrase_label(const struct store *store, uint32_t label);
/* The last few names of its stack below `above`, which may be NO_ROW: "request > parse". */
struct phrase phrase_stack(const struct store *store, uint32_t slice, uint32_t above, int most_names);
/* "rows=12", for a row of TABLE_ARG; and its value alone. */
struct phrase phrase_argument(const struct store *store, uint32_t row);
struct phrase phrase_argument_value(const struct store *store, uint32_t row);
/* A slice's first few arguments, as " (rows=12, table=users)", or nothing. */
struct phrase phrase_arguments(const struct store *store, uint32_t slice, int most);

/* The end of a process's name, which is often a path or a package. */
struct phrase phrase_process(struct text name);
/* "worker-3", or "thread 1234". */
struct phrase phrase_thread(const struct store *store, uint32_t utid);
/* The same with its tid, and with its process where the trace has several. */
struct phrase phrase_thread_fully(const struct store *store, uint32_t utid);
/* The first of those, or the second if the thread has the name of the one that it is set against. */
struct phrase phrase_other_thread(const struct store *store, uint32_t utid, uint32_t against);
/* Who had the CPU in a wait of that length: ", while worker-3 ran", ", while something outside the recording
 * ran for 209 ms and worker-3 for 20.0 ms", or nothing. The times shown are divided by `waits`. */
struct phrase phrase_rivals(const struct store *store, const struct rivals *rivals, int64_t wait_dur,
                            int64_t waits);
/* The thread, or without one the track. */
struct phrase phrase_place(const struct store *store, uint32_t utid, uint32_t track, bool fully);

/* A call site's function; and the same with its telling frame: "memcpy, called from parse". */
struct phrase phrase_function(const struct store *store, uint32_t callsite);
struct phrase phrase_function_in_context(const struct store *store, uint32_t callsite);
/* "parse.c:120", or nothing. */
struct phrase phrase_source_line(const struct store *store, uint32_t frame);
/* "fsync of /data/log, called from checkpoint". `after_object` follows the object. */
struct phrase phrase_wait_site(const struct store *store, const struct wait_site *site,
                               const char *after_object);
/* "SIGSEGV (signal 11)". */
struct phrase phrase_signal(int64_t number);
/* A command line in double quotes, on one line. */
struct phrase phrase_command(struct text command);
/* A sum of samples in their unit. */
struct phrase phrase_weight(int64_t weight, struct text unit);

#endif
