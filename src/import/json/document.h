/* The file around the events: an array, an object with "traceEvents", or events one after another. It takes
 * the text in pieces that may be cut anywhere, and after damage finds the next event. */
#ifndef IMPORT_JSON_DOCUMENT_H
#define IMPORT_JSON_DOCUMENT_H

#include "import/json/events.h"
#include "import/json/sections.h"

enum json_document_state {
    AT_START, /* Before a document: the first, or one that was appended to it. */
    AT_MEMBER,
    IN_SECTION,
    IN_EVENTS,
    LOST /* After damage. */
};

/* Start it zeroed, with the model and the stacks in `events` and `section`, and its offset. */
struct json_document {
    struct json_events events;
    struct json_section section;
    enum json_document_state state;
    bool in_object, in_array, had_events_array;
    bool after_quote;      /* The last byte that was used is one. */
    int64_t offset;        /* In the file, of the first byte that has not been used. */
    struct buffer pending; /* The bytes from there on, which are too few to use. */
    size_t retry_bytes;    /* How many to gather before trying them again. */
    weft_error first_damage;
};

/* Takes the next piece, padded. The parser has already run on it as if it began at an event, and got as
 * far as parsed_bytes; if that guess was wrong, its work is done again. */
void json_document_add(struct json_document *document, struct json_parser *parser, struct text piece,
                       size_t parsed_bytes);
/* Ends the file, and frees the document. Fails if it gave nothing that a trace holds. */
weft_status json_document_close(struct json_document *document, struct json_parser *parser, const char *name,
                                weft_error *err);

#endif
