/* The decoders that an input stacks on its file, behind one interface. */
#ifndef BASE_CODEC_H
#define BASE_CODEC_H

#include "base/text.h"

enum codec_kind {
    CODEC_GZIP,
    CODEC_ZLIB,
    CODEC_ZSTD,
    CODEC_UTF16_LE,
    CODEC_UTF16_BE,
    CODEC_UTF32_LE,
    CODEC_UTF32_BE
};

struct codec;

/* Tells whether a stream that begins so is encoded, and how. */
#define CODEC_HEAD_BYTES 16
bool codec_detect(struct text head, enum codec_kind *kind);
/* Returns NULL when memory runs out. */
struct codec *codec_create(enum codec_kind kind);
void codec_destroy(struct codec *codec);

/* Decodes from the front of *source, which it advances, and returns how many bytes it wrote. `room` is at
 * least CODEC_MIN_ROOM. If it neither takes nor writes a byte, it needs more than *source has. */
#define CODEC_MIN_ROOM 4
size_t codec_decode(struct codec *codec, struct text *source, char *destination, size_t room);
/* WEFT_OK, or why it cannot go on. With `at_end`, it also asks whether the data may stop here. */
weft_status codec_status(struct codec *codec, bool at_end, const char **cause);

#endif
