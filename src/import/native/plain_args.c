/* See plain_args.h. Strings and keys reach the model in the same order as they would through fields.c. */
#include "import/native/plain_args.h"

#include "import/native/fields.h"

#define PREFETCH_SETS 16

_Static_assert(DECODE_SLACK_BYTES >= ATOM_HEAD_BYTES, "an atom's head is read whole");

/* Returns how many arguments it has written, or 0 if the fields are not plain. */
ALWAYS_INLINE uint32_t read_set(struct atoms *atoms, struct field_reader fields, struct arg *args) {
    uint32_t count = 0;
    for (struct wire_field field; fields.at < fields.end; count++) {
        if (!field_read(&fields, &field) || field.role != ROLE_ARG || field_is_bracket(&field))
            return 0;
        struct arg arg = fields_scalar(&field);
        if (field.encoding == ENCODING_TEXT)
            arg.bits = atoms_intern(atoms, ATOM_STRING, (struct text){field.text, field.text_bytes});
        else if (field.encoding == ENCODING_STRING_ID)
            arg.bits = ~(int64_t)(uint32_t)field.bits;
        arg.key = field.key;
        args[count] = arg;
    }
    return count;
}

bool plain_args_read(struct plain_args *plain, const struct decoded_chunk *decoded,
                     const unsigned char *chunk) {
    const size_t count = decoded->with_fields.count;
    if (count == 0)
        return true;
    if (!atoms_tidy(&plain->atoms) || !vec_reserve(&plain->sets, count) ||
        !vec_reserve(&plain->args, CHUNK_MAX_BYTES / sizeof(uint32_t))) /* A field has a word at least. */
        return false;
    uint32_t first_arg = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *begin = &decoded->events.items[decoded->with_fields.items[i]];
        const struct field_reader fields = decoded_fields(begin, chunk);
        const struct hash128 hash = fields_hash(fields);
        const uint32_t arg_count = read_set(&plain->atoms, fields, plain->args.items + first_arg);
        plain->sets.items[i] = (struct plain_set){hash, first_arg, arg_count};
        first_arg += arg_count;
    }
    return !plain->atoms.failed;
}

/* Puts the model's ids in. Returns false at a key that the model has yet to meet. */
ALWAYS_INLINE bool resolve(const struct native *native, struct atoms *atoms, struct arg *args,
                           uint32_t count) {
    for (struct arg *arg = args; arg < args + count; arg++) {
        arg->key = definitions_known_key(native, arg->key);
        if (UNLIKELY(arg->key == NO_ROW))
            return false;
        if (arg->type != ARG_STRING)
            continue;
        arg->bits = arg->bits >= 0 ? atoms_resolve(atoms, native->model, (uint32_t)arg->bits)
                                   : definitions_string_of_id(native, (uint64_t)~arg->bits);
        arg->type = arg->bits == STRING_NONE ? ARG_NULL : ARG_STRING;
    }
    return true;
}

void plain_args_commit(struct native *native, struct plain_args *plain, const struct decoded_chunk *decoded,
                       const struct decoded_run *run, const unsigned char *chunk) {
    struct model *model = native->model;
    for (size_t i = run->first_with_fields; i < run->end_with_fields; i++) {
        const struct plain_set *set = &plain->sets.items[i];
        if (i + PREFETCH_SETS < decoded->with_fields.count)
            model_prefetch_arg_set(model, fields_set_digest(native, set[PREFETCH_SETS].hash));
        struct event *event = &decoded->events.items[decoded->with_fields.items[i]];
        if (event->value < 0 || definitions_label(native, event->label) == LABEL_NONE)
            continue;
        const struct hash128 digest = fields_set_digest(native, set->hash);
        struct arg *args = plain->args.items + set->first_arg;
        if (LIKELY(set->arg_count > 0 && resolve(native, &plain->atoms, args, set->arg_count)))
            event->args = model_arg_set_by(model, digest, args, set->arg_count);
        else if (!fields_read_args_alone(native, decoded_fields(event, chunk), digest, &event->args))
            continue;
        event->order = 0;
    }
}

void plain_args_free(struct plain_args *plain) {
    vec_free(&plain->sets);
    vec_free(&plain->args);
    atoms_free(&plain->atoms);
}
