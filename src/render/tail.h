/* The answer of why_explain_tail, for people and for programs. */
#ifndef RENDER_TAIL_H
#define RENDER_TAIL_H

#include "analysis/why/tail.h"
#include "render/document.h"

/* What `weft why --tail` prints: the `top` largest differences, or for 0 those that matter. */
void tail_add_answer(struct document *document, const struct store *store, const struct why_tail *tail,
                     struct text name, size_t top);
/* The same in two or three items, for the report. */
void tail_add_summary(struct document *document, const struct store *store, const struct why_tail *tail,
                      struct text name);
/* The members of an object. Lists have at most `top` items. */
void tail_put_members(struct buffer *out, const struct store *store, const struct why_tail *tail,
                      struct text name, size_t top);

#endif
