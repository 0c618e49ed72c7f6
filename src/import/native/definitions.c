/* Sites, strings and descriptors. */
#include "import/native/definitions.h"

#include "import/native/fields.h"
#include "import/native/identity.h"
#include "import/native/tracks.h"

/* The largest ring has room for fewer. */
#define MAX_DEFINITIONS ((uint32_t)1 << 21)

/* A record's fields by role: the last of each. */
struct description {
    uint32_t text[ROLE_COUNT];
    struct field_numbers numbers;
    uint32_t clock;
};

static struct description read_description(struct native *native, struct field_reader fields) {
    struct description description = {0};
    for (struct wire_field field; field_read(&fields, &field) && field.role < ROLE_COUNT;) {
        description.text[field.role] = definitions_string(native, &field);
        description.numbers.of[field.role] = field.bits;
        if (field.role == ROLE_TIME)
            description.clock = field.key;
    }
    return description;
}

static void import_profile(struct native *native, struct field_reader fields) {
    struct wire_field field;
    if (!field_read(&fields, &field) ||
        !profile_records_import(&native->profile, native->model, (struct text){field.text, field.text_bytes}))
        native_damaged(native, "a block of samples is damaged");
}

void definitions_describe(struct native *native, enum record_kind kind, struct field_reader fields) {
    if (kind == RECORD_PROFILE) {
        import_profile(native, fields);
        return;
    }
    if (kind == RECORD_METADATA) {
        fields_read_metadata(native, fields);
        return;
    }
    const struct description description = read_description(native, fields);
    const uint64_t *bits = description.numbers.of;
    if (kind == RECORD_PROCESS) {
        const uint32_t upid = identity_add_process(native, &description.numbers);
        if (description.text[ROLE_NAME] != STRING_NONE)
            process_at(native->model, upid)->name = description.text[ROLE_NAME];
    } else if (kind == RECORD_OUTER_IDS) {
        identity_add_outer_ids(native, &description.numbers);
    } else if (kind == RECORD_TRACK) {
        tracks_describe(native, &(struct native_track){.id = bits[ROLE_TRACK],
                                                       .parent = bits[ROLE_PARENT],
                                                       .name = description.text[ROLE_NAME],
                                                       .unit = description.text[ROLE_UNIT]});
    } else if (kind == RECORD_CLOCK_SYNC) {
        const struct native_clock_sync sync = {
            identity_process(native, (uint32_t)bits[ROLE_PID], (uint32_t)bits[ROLE_ID]),
            description.clock,
            {(int64_t)bits[ROLE_TIME], (int64_t)bits[ROLE_VALUE]}};
        model_require(native->model, vec_push(&native->user_syncs, sync));
    } else if (kind == RECORD_VARIABLE_NAME) {
        if (bits[ROLE_ID] < native->definitions.count)
            native->definitions.items[bits[ROLE_ID]].string = description.text[ROLE_NAME];
    } else if (kind != RECORD_WHO) {
        native_damaged(native, "a record is of an unknown kind");
    }
}

static void define_tally(struct native *native, uint32_t id, struct field_reader fields) {
    struct heap_sum *sum = heap_define_tally(&native->heap, &native->code, native->model, id, fields);
    if (sum)
        sum->utid = identity_thread_of_track(native, sum->tally.thread);
    else
        native_damaged(native, "a heap's tally is damaged");
}

static struct native_definition read_definition(struct native *native, enum record_kind kind, uint32_t id,
                                                struct field_reader fields) {
    struct model *model = native->model;
    struct native_definition definition = {0};
    if (kind == RECORD_MODULE) {
        code_define_module(&native->code, model, id, fields);
    } else if (kind == RECORD_CODE) {
        code_define_place(&native->code, model, id, fields);
    } else if (kind == RECORD_FUNCTION) {
        definition.label = code_define_function(&native->code, model, id, fields);
    } else if (kind == RECORD_VARIABLE) {
        definition.string = code_define_variable(&native->code, model, fields);
    } else if (kind == RECORD_HEAP_TALLY) {
        define_tally(native, id, fields);
    } else {
        const struct description description = read_description(native, fields);
        const uint32_t *text = description.text;
        if (kind == RECORD_STRING)
            definition.string = text[ROLE_NAME];
        else
            definition.label = model_label_at(model, text[ROLE_CATEGORY], text[ROLE_NAME], text[ROLE_FILE],
                                              (uint32_t)description.numbers.of[ROLE_LINE]);
    }
    return definition;
}

/* Whether records refer to it by its id. */
static bool has_id(enum record_kind kind) {
    return kind == RECORD_SITE || kind == RECORD_STRING || kind == RECORD_HEAP_TALLY ||
           (kind >= RECORD_MODULE && kind <= RECORD_VARIABLE);
}

static void define(struct native *native, enum record_kind kind, uint32_t id, struct field_reader fields) {
    if (id < FIRST_DEFINITION_ID || id >= MAX_DEFINITIONS) {
        native_damaged(native, "a definition has an impossible id");
        return;
    }
    if (!model_require(native->model, vec_reserve(&native->definitions, (size_t)id + 1)))
        return;
    while (native->definitions.count <= id)
        native->definitions.items[native->definitions.count++] = (struct native_definition){0};
    native->definitions.items[id] = read_definition(native, kind, id, fields);
}

void definitions_import(struct native *native, const unsigned char *data, size_t bytes) {
    for (size_t at = 0; at < bytes;) {
        const uint32_t head = bytes - at >= 4 ? wire_word(data + at) : 0;
        const size_t size = (size_t)definition_words(head) * 4;
        if (size < (size_t)DEFINITION_HEAD_WORDS * 4 || size > bytes - at) {
            native_damaged(native, "a definition is cut short");
            return;
        }
        const struct field_reader fields = {data + at + (size_t)DEFINITION_HEAD_WORDS * 4, data + at + size};
        const enum record_kind kind = definition_kind(head);
        if (has_id(kind))
            define(native, kind, wire_word(data + at + 4), fields);
        else
            definitions_describe(native, kind, fields);
        at += size;
    }
}
