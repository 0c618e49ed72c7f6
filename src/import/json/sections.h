/* The members of a trace's outer object other than its events. Any of them may be huge, so each is taken as
 * it comes: ftrace text goes to that importer, samples and frames are read one by one, and small ones become
 * metadata. */
#ifndef IMPORT_JSON_SECTIONS_H
#define IMPORT_JSON_SECTIONS_H

#include "import/json/parser.h"
#include "import/json/stacks.h"

enum json_section_kind {
    SECTION_METADATA,
    SECTION_IGNORED,
    SECTION_SAMPLES,
    SECTION_FRAMES,
    SECTION_FTRACE
};

/* Start it zeroed, with a model and the stacks. */
struct json_section {
    struct model *model;
    struct json_stacks *stacks;
    bool had_trace_data; /* Whether any section held ftrace text or samples. */

    enum json_section_kind kind;
    int64_t offset;
    struct buffer key, kept;
    struct ftrace_feed *feed;
    size_t depth;
    int64_t taken_bytes;
    bool in_string;
};

/* Whether a trace's outer object usually has a member of this name. */
bool json_is_section_key(struct text key);
/* `first` is the first byte of its value, which lies at `offset`. */
void json_section_begin(struct json_section *section, struct text key, char first, int64_t offset);
/* Takes what it can of the text, which a quote must follow, and returns how much. Sets *done once the value
 * is over. */
size_t json_section_feed(struct json_section *section, struct json_parser *parser, struct text text,
                         bool *done);
/* Also ends a section that was cut short. */
void json_section_free(struct json_section *section);

#endif
