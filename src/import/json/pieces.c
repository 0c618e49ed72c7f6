/* A cut is sought backwards from the end of what was read. */
#include "import/json/pieces.h"

#include "import/json/scan.h"

#define CUT_SEARCH_BYTES ((size_t)32 << 10)

static size_t find_cut(const struct json_pieces *pieces, struct text padded) {
    for (size_t at = padded.length; at-- > 0 && padded.length - at < CUT_SEARCH_BYTES;)
        if (padded.data[at] == '{' && pieces->may_cut_at(padded, at))
            return at;
    return padded.length;
}

bool json_pieces_next(struct json_pieces *pieces, struct buffer *piece) {
    piece->length = 0;
    if (!buffer_reserve(piece, pieces->piece_bytes + CUT_SEARCH_BYTES + SCAN_PADDING_BYTES))
        return true;
    buffer_add_text(piece, buffer_text(&pieces->carried));
    const size_t got = input_read(pieces->input, piece->data + piece->length, pieces->piece_bytes);
    piece->length += got;
    scan_pad(piece);
    const size_t cut = got == pieces->piece_bytes ? find_cut(pieces, buffer_text(piece)) : piece->length;
    pieces->carried.length = 0;
    buffer_add(&pieces->carried, piece->data + cut, piece->length - cut);
    piece->failed |= pieces->carried.failed;
    piece->length = cut;
    scan_pad(piece);
    return cut > 0;
}
