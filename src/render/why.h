/* The answer of why_explain, for people and for programs. */
#ifndef RENDER_WHY_H
#define RENDER_WHY_H

#include "analysis/why/why.h"

/* A cause as a sentence, fit for a terminal: "38.0 ms blocked, woken by worker-3, which was in compact". */
void why_describe_cause(const struct store *store, const struct why *why, size_t index, struct buffer *out);
/* What `weft why` prints. The text has the `top` largest causes, or for 0 those that matter; the JSON has
 * them all, and the path. */
void why_render_text(const struct store *store, const struct why *why, size_t top, struct buffer *out);
void why_render_json(const struct store *store, const struct why *why, struct buffer *out);

#endif
