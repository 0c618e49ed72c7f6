/* A stream of bytes to a file or to standard output. A file appears whole or not at all: the bytes go to a
 * nameless file beside it, which takes its place at output_commit. So an error, a full disk or a signal
 * leaves nothing behind, and an earlier file of that name as it was. Devices and pipes are written directly.
 *
 * Writes do not fail one by one: after the first failure the rest is dropped, and output_commit tells. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include "base/text.h"

struct output;

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD
};

/* What the path's ending asks for: .gz, .zst or .zstd. stem, unless NULL, gets the path without it. */
enum compression compression_of_path(const char *path, struct text *stem);

/* "-" is standard output. The path's ending picks the compression. */
weft_status output_open(const char *path, struct output **out, weft_error *err);
weft_status output_open_as(const char *path, enum compression compression, struct output **out,
                           weft_error *err);

void output_write(struct output *output, const void *data, size_t bytes);
/* The bytes not yet written, to append to with the buffer_ functions. Call output_pump now and then. */
struct buffer *output_buffer(struct output *output);
/* Writes the buffer out if it has grown large. */
void output_pump(struct output *output);
/* Writes the buffer out now, and returns output_ok. */
bool output_flush(struct output *output);
/* The bytes given so far, before compression. */
uint64_t output_offset(const struct output *output);
/* False once a write has failed, so that a long job can stop early. */
bool output_ok(const struct output *output);

/* Ends the stream, puts the file in place and frees the output, also on failure. */
weft_status output_commit(struct output *output, weft_error *err);
/* Drops what was written and frees the output. Accepts NULL. */
void output_abort(struct output *output);

#endif
