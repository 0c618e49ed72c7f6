/* The arguments of scopes that have no other fields, which is nearly all that have any. Workers hash and
 * read them side by side, so that the ordered step has only ids to look up and rows to add. */
#ifndef IMPORT_NATIVE_PLAIN_ARGS_H
#define IMPORT_NATIVE_PLAIN_ARGS_H

#include "import/atoms.h"
#include "import/native/state.h"

struct plain_set {
    struct hash128 hash; /* Of the fields. */
    uint32_t first_arg;
    uint32_t arg_count; /* 0 unless all fields are arguments that have a key's id and hold no others. */
};

/* One worker's. Start it zeroed. */
struct plain_args {
    VEC(struct plain_set) sets; /* One for each of the chunk's `with_fields`. */
    /* A key is a definition's id here. A string is an atom, or the complement of a definition's id. */
    VEC(struct arg) args;
    struct atoms atoms;
};

/* Returns false when memory runs out. */
bool plain_args_read(struct plain_args *plain, const struct decoded_chunk *decoded,
                     const unsigned char *chunk);
/* Gives the run's whole slices their sets where it can, after which those have no fields. */
void plain_args_commit(struct native *native, struct plain_args *plain, const struct decoded_chunk *decoded,
                       const struct decoded_run *run, const unsigned char *chunk);
void plain_args_free(struct plain_args *plain);

#endif
