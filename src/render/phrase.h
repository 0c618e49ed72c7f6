/* Things from a trace as short phrases for people. They are returned by value, to be used within one call:
 * `printf("%s", words_duration(ns).text)`. Long names are cut, and control characters escaped. */
#ifndef RENDER_PHRASE_H
#define RENDER_PHRASE_H

#include "store/store.h"

struct words {
    char text[512];
};

struct words words_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* "38.0 ms"; "12,345"; "3 slices"; "42%", which is "-" of nothing. */
struct words words_duration(int64_t ns);
struct words words_count(int64_t count);
struct words words_counted(int64_t count, const char *noun);
struct words words_share(double part, double whole);
/* In a counter's unit, which may be absent. */
struct words words_quantity(double value, struct text unit);
/* As the time since the trace's start. */
struct words words_moment(const struct store *store, int64_t ts);

struct words words_text(struct text text);
/* The same, quoted if a shell needs that. */
struct words words_for_shell(struct text text);
/* The same, but short, and never empty. */
struct words words_name(struct text name);
struct words words_label(const struct store *store, uint32_t label);
/* The last few names of its stack below `above`, which may be NO_ROW: "request > parse". */
struct words words_stack(const struct store *store, uint32_t slice, uint32_t above, int most_names);
/* "rows=12", for a row of TABLE_ARG; and its value alone. */
struct words words_argument(const struct store *store, uint32_t row);
struct words words_argument_value(const struct store *store, uint32_t row);
/* A slice's first few arguments, as " (rows=12, table=users)", or nothing. */
struct words words_arguments(const struct store *store, uint32_t slice, int most);

/* The end of a process's name, which is often a path or a package. */
struct words words_process(struct text name);
/* "worker-3", or "thread 1234". */
struct words words_thread(const struct store *store, uint32_t utid);
/* The same with its tid, and with its process where the trace has several. */
struct words words_thread_fully(const struct store *store, uint32_t utid);
/* ", while worker-3 ran", or nothing for NO_ROW. */
struct words words_rival(const struct store *store, uint32_t utid);
/* The thread, or without one the track. */
struct words words_place(const struct store *store, uint32_t utid, uint32_t track, bool fully);

#endif
