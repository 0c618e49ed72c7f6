/* Decodes a stretch of a JSON file of spans, whatever layers lie around them. */
#ifndef IMPORT_SPANS_JSON_WALK_H
#define IMPORT_SPANS_JSON_WALK_H

#include "import/spans/json_decoder.h"

/* All that the walk needs to know of the text before. */
enum span_place {
    AROUND_SPANS,
    AMONG_SPANS,
    AFTER_DAMAGE
};

/* Replaces the decoder's batch by the items at the start of the padded text, and returns how far they reach.
 * It stops at what is not whole, and sets json.error_at; if that is at or beyond the end, more text may
 * complete it. With `last`, no more will come. */
size_t span_walk(struct span_decoder *decoder, const struct span_dialect *dialect, struct text text,
                 enum span_place *place, bool last);

/* Where the object that begins at this brace of the padded text seems to be, or AFTER_DAMAGE for no guess. */
enum span_place span_guess_place(struct text text, size_t brace);

#endif
