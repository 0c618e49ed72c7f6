/* Parquet's encodings of numbers. Each function appends to a buffer, in which any failure shows. */
#ifndef EXPORT_PARQUET_ENCODING_H
#define EXPORT_PARQUET_ENCODING_H

#include "base/text.h"

void encode_zigzag(struct buffer *out, int64_t value);
/* The low `bytes` bytes, least significant first. */
void encode_fixed(struct buffer *out, uint64_t value, size_t bytes);
/* How many bits the value needs; 0 for 0. */
unsigned encode_bit_width(uint64_t value);
/* The hybrid of runs and bit-packing that Parquet calls RLE, without a length in front. */
void encode_hybrid(struct buffer *out, const int64_t *values, size_t count, unsigned bit_width);
/* DELTA_BINARY_PACKED. */
void encode_deltas(struct buffer *out, const int64_t *values, size_t count);

#endif
