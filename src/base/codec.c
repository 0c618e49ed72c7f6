/* gzip and zlib through ISA-L, zstd through libzstd, and UTF-16 and UTF-32 through iconv. */
#include "base/codec.h"

#include <errno.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZSTD_WINDOW_LOG_LIMIT 31 /* What `zstd --long=31` writes. */

/* UTF-32 comes first, since its little-endian mark begins with that of UTF-16. */
static const struct wide_encoding {
    enum codec_kind kind;
    const char *name, *mark;
    size_t unit_bytes, ascii_at;
} wide_encodings[] = {{CODEC_UTF32_LE, "UTF-32LE", "\xff\xfe\0\0", 4, 0},
                      {CODEC_UTF32_BE, "UTF-32BE", "\0\0\xfe\xff", 4, 3},
                      {CODEC_UTF16_LE, "UTF-16LE", "\xff\xfe", 2, 0},
                      {CODEC_UTF16_BE, "UTF-16BE", "\xfe\xff", 2, 1}};

struct codec {
    enum codec_kind kind;
    weft_status status;
    const char *failure;
    bool between_frames;
    struct inflate_state *inflater;
    bool in_gzip_header;
    struct isal_gzip_header gzip_header; /* What has been read of it so far. */
    ZSTD_DStream *zstd;
    const struct wide_encoding *encoding; /* Of the converter, if there is one. */
    iconv_t converter;
};

static bool is_zstd(struct text head) {
    const bool skippable_frame =
        head.length >= 4 && (head.data[0] & 0xf0) == 0x50 && memcmp(head.data + 1, "\x2a\x4d\x18", 3) == 0;
    return skippable_frame || text_starts_with(head, TEXT("\x28\xb5\x2f\xfd"));
}

/* Without a byte-order mark, wide text is told by one ASCII byte in each unit, among zeros. */
static bool is_wide_text(struct text head, const struct wide_encoding *encoding) {
    if (text_starts_with(head, (struct text){encoding->mark, encoding->unit_bytes}))
        return true;
    if (head.length < CODEC_HEAD_BYTES)
        return false;
    for (size_t at = 0; at < CODEC_HEAD_BYTES; at++) {
        const char c = head.data[at];
        if (at % encoding->unit_bytes == encoding->ascii_at ? (unsigned char)(c - '\t') > '~' - '\t' : c != 0)
            return false;
    }
    return true;
}

bool codec_detect(struct text head, enum codec_kind *kind) {
    for (size_t i = 0; i < COUNT_OF(wide_encodings); i++) {
        *kind = wide_encodings[i].kind;
        if (is_wide_text(head, &wide_encodings[i]))
            return true;
    }
    *kind = is_zstd(head) ? CODEC_ZSTD : CODEC_GZIP;
    return *kind == CODEC_ZSTD || text_starts_with(head, TEXT("\x1f\x8b\x08"));
}

static void fail(struct codec *codec, weft_status status, const char *cause) {
    codec->status = status;
    codec->failure = cause;
}

static void converter_start(struct codec *codec) {
    const struct wide_encoding *encoding = wide_encodings;
    while (encoding->kind != codec->kind)
        encoding++;
    codec->between_frames = true;
    codec->converter = iconv_open("UTF-8", encoding->name);
    if ((intptr_t)codec->converter != -1)
        codec->encoding = encoding;
    else
        fail(codec, WEFT_ERR_IO, "it is UTF-16 or UTF-32, which iconv cannot convert here; save it as UTF-8");
}

static void inflater_start(struct codec *codec) {
    isal_inflate_init(codec->inflater);
    codec->inflater->crc_flag = codec->kind == CODEC_GZIP ? ISAL_GZIP : ISAL_ZLIB;
    codec->in_gzip_header = codec->kind == CODEC_GZIP;
    isal_gzip_header_init(&codec->gzip_header);
}

struct codec *codec_create(enum codec_kind kind) {
    struct codec *codec = mem_zeroed(1, sizeof *codec);
    if (!codec)
        return NULL;
    codec->kind = kind;
    if (kind == CODEC_ZSTD) {
        if ((codec->zstd = ZSTD_createDStream())) {
            ZSTD_DCtx_setParameter(codec->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_LIMIT);
            return codec;
        }
    } else if (kind == CODEC_GZIP || kind == CODEC_ZLIB) {
        if ((codec->inflater = mem_zeroed(1, sizeof *codec->inflater))) {
            inflater_start(codec);
            return codec;
        }
    } else {
        converter_start(codec);
        return codec;
    }
    mem_free(codec);
    return NULL;
}

void codec_destroy(struct codec *codec) {
    if (!codec)
        return;
    ZSTD_freeDStream(codec->zstd);
    mem_free(codec->inflater);
    if (codec->encoding)
        iconv_close(codec->converter);
    mem_free(codec);
}

static void advance(struct text *source, size_t bytes) {
    *source = (struct text){source->data + bytes, source->length - bytes};
}

/* gzip members may follow one another. Padding after the last is passed over, as gzip does. */
static bool begin_next_member(struct codec *codec, struct text *source) {
    size_t padding = 0;
    while (padding < source->length && (source->data[padding] == '\0' || source->data[padding] == '\n' ||
                                        source->data[padding] == '\r' || codec->kind == CODEC_ZLIB))
        padding++;
    advance(source, padding);
    if (source->length == 0)
        return false;
    inflater_start(codec);
    return true;
}

/* isal_inflate can read a gzip header too, but it forgets the header's flags between calls. A header that
 * arrives in several reads must therefore be read by this call, which keeps them in the codec. */
static int inflate_some(struct codec *codec) {
    if (codec->in_gzip_header) {
        const int result = isal_read_gzip_header(codec->inflater, &codec->gzip_header);
        if (result != ISAL_DECOMP_OK)
            return result;
        codec->in_gzip_header = false;
    }
    return isal_inflate(codec->inflater);
}

static size_t decode_deflate(struct codec *codec, struct text *source, char *destination, size_t room) {
    struct inflate_state *state = codec->inflater;
    if (codec->between_frames && !begin_next_member(codec, source))
        return 0;
    state->next_in = (uint8_t *)source->data;
    state->avail_in = (uint32_t)MIN(source->length, INT32_MAX);
    state->next_out = (uint8_t *)destination;
    state->avail_out = (uint32_t)MIN(room, INT32_MAX);
    const int result = inflate_some(codec);
    if (result == ISAL_INCORRECT_CHECKSUM)
        fail(codec, WEFT_ERR_FORMAT, "the compressed data fails its checksum");
    else if (result < 0 || result == ISAL_NEED_DICT)
        fail(codec, WEFT_ERR_FORMAT, "the compressed data is damaged");
    codec->between_frames = state->block_state == ISAL_BLOCK_FINISH;
    advance(source, (size_t)((const char *)state->next_in - source->data));
    return (size_t)((char *)state->next_out - destination);
}

static size_t decode_zstd(struct codec *codec, struct text *source, void *destination, size_t room) {
    if (codec->between_frames && source->length == 0)
        return 0;
    ZSTD_inBuffer in = {source->data, source->length, 0};
    ZSTD_outBuffer out = {destination, room, 0};
    const size_t result = ZSTD_decompressStream(codec->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        fail(codec, WEFT_ERR_NOMEM, "out of memory for the window that zstd compressed it with");
    else if (ZSTD_isError(result))
        fail(codec, WEFT_ERR_FORMAT, "the compressed data is damaged");
    codec->between_frames = result == 0;
    advance(source, in.pos);
    return out.pos;
}

static size_t decode_wide(struct codec *codec, struct text *source, char *destination, size_t room) {
    char *in = (char *)source->data, *out = destination;
    size_t in_left = source->length;
    if (iconv(codec->converter, &in, &in_left, &out, &room) == (size_t)-1 && errno == EILSEQ && room > 0) {
        *out++ = (char)0xff; /* No character: mended and counted like any invalid UTF-8. */
        in_left -= codec->encoding->unit_bytes;
    }
    advance(source, source->length - in_left);
    return (size_t)(out - destination);
}

size_t codec_decode(struct codec *codec, struct text *source, char *destination, size_t room) {
    if (codec->failure)
        return 0;
    if (codec->zstd)
        return decode_zstd(codec, source, destination, room);
    if (codec->inflater)
        return decode_deflate(codec, source, destination, room);
    return decode_wide(codec, source, destination, room);
}

weft_status codec_status(struct codec *codec, bool at_end, const char **cause) {
    if (!codec->failure && at_end && !codec->between_frames)
        fail(codec, WEFT_ERR_FORMAT, "the compressed data is cut short");
    *cause = codec->failure;
    return codec->status;
}
