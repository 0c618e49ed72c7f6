/* Each chunk is a frame of its own, at the fastest level: the drain must keep up with the program. */
#include "capture/compressor.h"

#include <zstd.h>

#define ZSTD_FASTEST_LEVEL 1

static size_t compress_chunk(void *context, void *frame, size_t capacity, const void *data, size_t bytes) {
    const size_t size = ZSTD_compressCCtx(context, frame, capacity, data, bytes, ZSTD_FASTEST_LEVEL);
    return ZSTD_isError(size) ? 0 : size;
}

bool compressor_create(struct compressor *compressor) {
    *compressor = (struct compressor){compress_chunk, ZSTD_createCCtx()};
    return compressor->context != NULL;
}

void compressor_destroy(struct compressor *compressor) {
    ZSTD_freeCCtx(compressor->context);
    *compressor = (struct compressor){0};
}
