/* Gathers the arguments of the event being read in reader->args. An argument's key is a path, such as
 * "debug.box.sides[1]". Paths and names are string ids, unless their type says otherwise. */
#ifndef IMPORT_PERFETTO_EVENT_ARGS_H
#define IMPORT_PERFETTO_EVENT_ARGS_H

#include "import/limits.h"
#include "import/perfetto/reader.h"

/* Whether a further argument would be one too many. Warns if so. */
static inline bool event_args_full(struct perfetto_reader *reader) {
    if (LIKELY(reader->args.count < EVENT_MAX_ARGS))
        return false;
    import_warn_too_many_args(reader->model, reader->offset);
    return true;
}

/* The same, or whether it would lie too deep. */
bool event_args_over_limit(struct perfetto_reader *reader, int depth);

static inline void event_args_add(struct perfetto_reader *reader, struct arg arg) {
    if (!event_args_full(reader))
        model_require(reader->model, vec_push(&reader->args, arg));
}

void event_args_add_at(struct perfetto_reader *reader, uint32_t path, enum arg_type type, int64_t bits);
/* Adds nothing for a string that is STRING_NONE. */
void event_args_add_named(struct perfetto_reader *reader, struct text path, enum arg_type type, int64_t bits);
/* Empties reader->args into a set. */
uint32_t event_args_take(struct perfetto_reader *reader);

/* The paths "PATH.NAME" and "PATH[INDEX]". The path STRING_NONE stands for "debug". */
uint32_t event_args_member(struct perfetto_reader *reader, uint32_t path, uint32_t name);
uint32_t event_args_element(struct perfetto_reader *reader, uint32_t path, uint32_t index);

#endif
