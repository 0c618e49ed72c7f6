/* The files inside a zip or tar archive, one after another, each as a stream. Nothing is written to disk. It
 * also undoes xz and bzip2, around an archive or around one file. */
#ifndef BASE_ARCHIVE_H
#define BASE_ARCHIVE_H

#include "base/input.h"

struct archive_reader;

bool archive_detect(struct text head);
/* The input must outlive the reader. */
weft_status archive_reader_open(struct input *input, struct archive_reader **out, weft_error *err);
void archive_reader_close(struct archive_reader *reader);

/* Moves to the next entry that is not a folder. Returns false after the last, and when the archive cannot be
 * read further. */
bool archive_reader_next(struct archive_reader *reader);
/* Opens that entry, under the name "ARCHIVE/PATH". Close it before moving on. A link reads as empty. */
weft_status archive_reader_open_entry(struct archive_reader *reader, struct input **out, weft_error *err);
/* WEFT_OK, or why the entries ended early. */
weft_status archive_reader_status(const struct archive_reader *reader, weft_error *err);

#endif
