/* zstd for the chunks of a recording. libweft, which needs the C library alone, writes them plain. */
#ifndef CAPTURE_COMPRESSOR_H
#define CAPTURE_COMPRESSOR_H

#include "ring/encoder.h"

/* False if memory ran out. */
bool compressor_create(struct compressor *compressor);
void compressor_destroy(struct compressor *compressor);

#endif
