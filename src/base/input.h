/* A stream of bytes from a file, standard input or memory. Opening one undoes gzip and zstd, drops a
 * byte-order mark and turns UTF-16 and UTF-32 into UTF-8, all told from the content. Offsets count the
 * bytes that come out. A failure part way ends the stream early, and input_status then explains it. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include "base/text.h"

struct input;

/* "-" is standard input. */
weft_status input_open(const char *path, struct input **out, weft_error *err);
/* data must outlive the input. */
weft_status input_open_memory(const char *name, const void *data, size_t bytes, struct input **out,
                              weft_error *err);
/* A stream that lies inside `outer`, as an entry does in an archive. `read` returns 0 at the end, having set
 * *cause if that came early. */
typedef size_t input_reader(void *context, void *destination, size_t room, const char **cause);
weft_status input_open_inside(struct input *outer, const char *name, input_reader *read, void *context,
                              struct input **out, weft_error *err);
void input_close(struct input *input);

/* Returns the next bytes without taking them: at least `bytes` unless the stream ends sooner, and perhaps
 * more. They stay valid until the next peek or read, and INPUT_SLACK_BYTES after them are readable. */
struct text input_peek(struct input *input, size_t bytes);
#define INPUT_SLACK_BYTES 64
/* Takes bytes that the last peek returned. */
void input_skip(struct input *input, size_t bytes);
/* Returns fewer bytes than asked for only at the end. Large reads go straight into the destination. */
size_t input_read(struct input *input, void *destination, size_t bytes);
/* From here on the stream is zlib data: inflate it. */
void input_inflate_rest(struct input *input);

/* The limit that keeps a small file from taking hours, for formats that hold compressed parts. */
bool input_may_expand(uint64_t packed_bytes, uint64_t unpacked_bytes);
/* Counts bytes that were unpacked from this input, by other means than its own, against that limit. It holds
 * for a file and all that lies inside it together. Returns false, and fails the input, beyond it. */
bool input_count_unpacked(struct input *input, size_t bytes);
#define INPUT_EXPANDS_TOO_FAR "it expands to over 1,000 times its size; if that is right, decompress it first"

const char *input_name(const struct input *input);
int64_t input_offset(const struct input *input);
/* The descriptor, if this is a regular file read as it is, for formats that are mapped; or -1. */
int input_plain_fd(const struct input *input);
/* WEFT_OK, or why the stream ended early. */
weft_status input_status(const struct input *input, weft_error *err);

/* Has `report` called, on the reading thread, as the file is consumed. total_bytes is 0 when unknown. */
typedef void input_progress(void *context, uint64_t done_bytes, uint64_t total_bytes);
void input_watch(struct input *input, input_progress *report, void *context);

#endif
