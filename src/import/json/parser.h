/* Parses a run of events into records, without touching the model: any number of parsers can work at once. */
#ifndef IMPORT_JSON_PARSER_H
#define IMPORT_JSON_PARSER_H

#include "import/atoms.h"
#include "import/json/scan.h"

#define JSON_MAX_DEPTH 128

enum {
    HAS_TS = 1 << 0,
    HAS_DUR = 1 << 1,
    HAS_THREAD_TS = 1 << 2,
    HAS_THREAD_DUR = 1 << 3,
    HAS_ID = 1 << 4,
    HAS_BIND_ID = 1 << 5,
    HAS_STACK = 1 << 6,
    HAS_NAME = 1 << 7,
    PID_IS_NAME = 1 << 8, /* The field then holds an atom. */
    TID_IS_NAME = 1 << 9,
    ID_IS_LOCAL = 1 << 10,
    ID_IS_GLOBAL = 1 << 11,
    BINDS_ENCLOSING = 1 << 12,
    FLOWS_IN = 1 << 13,
    FLOWS_OUT = 1 << 14,
    BAD_TIME = 1 << 15,
    ARGS_TOO_DEEP = 1 << 16,
    ARGS_TOO_MANY = 1 << 17,
};

/* A field that has a HAS_ flag means nothing without it. */
struct json_event {
    int64_t ts, dur, thread_ts, thread_dur;
    int64_t pid, tid;
    /* Ids are nearly all different, so they are kept as numbers: see number_of_id. Only a counter's id, which
     * is part of its name, is an atom. */
    uint64_t id, bind_id;
    uint32_t flags;
    uint32_t label; /* An atom: the label; or without HAS_NAME, the category. */
    uint32_t scope; /* Of the id: an atom. */
    uint32_t first_arg, arg_count;
    uint32_t offset;           /* In the run's text. */
    char phase, instant_scope; /* 0 when absent. */
    uint16_t unread_members;   /* Those of names that Weft does not know. It stops at its maximum. */
};

/* Start it zeroed. */
struct json_parser {
    struct atoms atoms;
    VEC(struct json_event) events;
    VEC(struct arg) args; /* Keys and strings are atoms here. */
    bool failed;          /* Memory ran out. */

    const char *text, *end;
    const char *error_at;    /* Where the run met something that is not an event, if in one; or NULL. */
    const char *error_cause; /* What was expected there. */
    uint32_t args_path;      /* The atom of "args". */
    uint32_t room;           /* How many more members and elements the event's arguments may have. */
    uint32_t skipped;        /* ARGS_TOO_DEEP and ARGS_TOO_MANY, for the event or the value being read. */
    struct text id;          /* Of the event being read, if it has one. */
    bool probing;
    enum simd simd;
    struct buffer unescaped;
};

void json_parser_free(struct json_parser *parser);
/* Readies it for the calls in values.h on this padded text. They may then make no arguments. */
void json_parser_begin(struct json_parser *parser, struct text text);

/* Replaces the records by those of the events at the start of `text`, which must be padded and
 * shorter than 2 GiB. Returns how far they reach, with the commas and space after them. It stops at
 * whatever is not a whole event; if error_at is then at or beyond the end, more text may complete it. */
size_t json_parse_events(struct json_parser *parser, struct text text);
/* The same for one event at most, to learn whether one begins there. */
void json_probe_event(struct json_parser *parser, struct text text);

/* Replaces the arguments by those that one padded value gives under `path`. Returns false if it is no value.
 */
bool json_parse_value(struct json_parser *parser, struct text path, struct text text);

/* Counts what those two flags say was skipped. */
void json_warn_of_skipped(struct model *model, uint32_t flags, int64_t offset);

/* Whether this is the name of one of an event's members. The text must be padded. */
bool json_is_event_key(struct text key);

#endif
