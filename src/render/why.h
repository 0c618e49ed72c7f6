/* The answer of why_explain, for people and for programs. */
#ifndef RENDER_WHY_H
#define RENDER_WHY_H

#include "analysis/why/why.h"
#include "render/document.h"

/* A cause in words that are the same for like causes of other slices, so they have no times or shares:
 * "blocked, woken by worker-3, which was in compact". */
struct phrase why_name_cause(const struct store *store, const struct why_cause *cause);
/* What varies from slice to slice, to follow those words: who had the CPU, or the function that ran most.
 * Times are divided by `paths`. */
struct phrase why_detail_cause(const struct store *store, const struct why_cause *cause, int64_t paths);
/* The whole sentence, which begins with the cause's time. */
void why_describe_cause(const struct store *store, const struct why *why, size_t index, struct buffer *out);
/* What the trace cannot tell, and what to record for it; or NULL. */
const char *why_advice(const struct why *why);

/* What `weft why` prints. The document has the `top` largest causes, or for 0 those that matter; the JSON has
 * them all, and the path. */
void why_add_answer(struct document *document, const struct store *store, const struct why *why, size_t top);
void why_render_json(const struct store *store, const struct why *why, struct buffer *out);
/* The members of a cause that say what it is. */
void why_put_cause(struct buffer *out, const struct store *store, const struct why_cause *cause);

static inline struct phrase why_place_name(const struct store *store, struct why_place place) {
    return phrase_place(store, place.utid, place.track, false);
}

#endif
