/* What events mean: turns a parser's records into calls on the model. */
#ifndef IMPORT_JSON_EVENTS_H
#define IMPORT_JSON_EVENTS_H

#include "import/json/parser.h"
#include "import/json/stacks.h"

#define RECENT_THREADS 256
#define RECENT_COUNTERS 512

/* Start it zeroed, with a model and the stacks. */
struct json_events {
    struct model *model;
    struct json_stacks *stacks;
    int64_t understood;          /* How many events had a phase, and all that it needs. */
    const char *first_rejection; /* Why the first that did not was skipped, or NULL. */
    int64_t first_rejection_offset;
    struct json_recent_thread {
        int64_t pid, tid;
        uint32_t track;
        bool known;
    } recent[RECENT_THREADS];
    struct json_recent_process {
        int64_t pid;
        uint32_t upid;
        bool known;
    } process;
    uint64_t runs; /* Counts them, since an atom means something only within its run. */
    struct json_recent_counter {
        uint64_t run, names, id;
        int64_t pid;
        uint32_t track;
    } counters[RECENT_COUNTERS];
    VEC(struct hash128) digests;
    struct buffer name;
};

/* `offset` is where the run's text lies in the file. It uses up the records. */
void json_events_apply(struct json_events *events, struct json_parser *parser, int64_t offset);
void json_events_free(struct json_events *events);

/* Replaces an argument's atoms by the model's ids. */
static inline void json_resolve_arg(struct json_parser *parser, struct model *model, struct arg *arg) {
    arg->key = atoms_resolve(&parser->atoms, model, arg->key);
    if (arg->type == ARG_STRING)
        arg->bits = atoms_resolve(&parser->atoms, model, (uint32_t)arg->bits);
}

#endif
