/* Tells whether slices match a search. Any number of threads may share one matcher.
 *
 * A slice matches if its name or a string argument holds the text, in either case, or a numeric argument
 * equals it. KEY=VALUE looks at that argument alone; with no value, any will do. Each label, argument set and
 * string is judged when it is first met, so the work follows the slices that are asked about. */
#ifndef SERVER_MATCHER_H
#define SERVER_MATCHER_H

#include "store/args.h"

struct matcher {
    const struct store *store;
    const char *text, *value;
    struct arg_query keys; /* With a count of 0, any key will do. */
    bool is_integer, is_real;
    int64_t integer;
    double real;
    /* By id: 0 until it is judged, then 1 for no and 2 for yes. Relaxed: all threads store the same. */
    atomic_uchar *labels, *sets, *strings;
};

/* The text must outlive it. Gives false when memory runs out; free it even then. */
bool matcher_init(struct matcher *matcher, const struct store *store, const char *text);
void matcher_free(struct matcher *matcher);

/* These take the cells of a slice. */
bool matcher_accepts_label(const struct matcher *matcher, int64_t label);
bool matcher_accepts_arguments(const struct matcher *matcher, int64_t arg_set_id);

/* Whether a text of the store holds `part`, in either case. */
static inline bool matcher_finds(struct text text, const char *part) {
    return text.data && strcasestr(text.data, part);
}

#endif
