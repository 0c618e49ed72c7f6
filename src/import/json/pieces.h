/* Cuts a stream of JSON into pieces, each of which seems to begin with an object of interest. */
#ifndef IMPORT_JSON_PIECES_H
#define IMPORT_JSON_PIECES_H

#include "base/input.h"

#define JSON_PIECE_BYTES ((size_t)256 << 10) /* A piece and its records fit a core's own cache. */

/* Set the first three, and free `carried` afterwards. */
struct json_pieces {
    struct input *input;
    size_t piece_bytes;
    bool (*may_cut_at)(struct text padded, size_t brace);
    struct buffer carried; /* What followed the last cut. */
};

/* Replaces the piece by the next one, padded, or marks it as failed. Returns false at the stream's end. */
bool json_pieces_next(struct json_pieces *pieces, struct buffer *piece);

#endif
