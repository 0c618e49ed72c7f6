/* Cuts a stream of binary records, each of which gives its own length, into pieces of whole records.
 * Reading and decompressing one piece overlaps with the work on others. After damage it finds the next run
 * of sound records, so that a bad length costs the record that it is in and not the rest of the file. */
#ifndef IMPORT_RECORDS_H
#define IMPORT_RECORDS_H

#include "base/input.h"
#include "model/model.h"

#define RECORD_MAX_BYTES ((size_t)256 << 20)
#define RECORD_HEADER_BYTES 16 /* Enough to tell any record's length. */
#define RECORD_SLACK_BYTES 32  /* So many bytes after a piece are readable. */

struct record_format {
    size_t alignment;
    enum stat_id damage_stat;
    /* The length of the record that begins `rest`, which is not empty; more than there is if it is cut short.
     * 0 if no record can begin so. */
    size_t (*measure)(struct text rest);
    /* A closer look at one whole record, taken only near damage. */
    bool (*is_sound)(struct text record);
    /* Called on any thread, unless it is NULL. `worker` is below PARALLEL_MAX_THREADS. */
    void (*decode)(void *context, unsigned worker, struct text records);
    /* Called for one piece at a time, in order. */
    void (*apply)(void *context, unsigned worker, struct text records, int64_t offset);
};

void records_import(struct input *input, struct model *model, const struct record_format *format,
                    void *context);

#endif
