/* Each module gets an address space of its own, in which it lies at the addresses that its file gives. */
#include "capture/preload/namer.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/map.h"
#include "base/vec.h"
#include "capture/profile/writer.h"
#include "symbols/address_space.h"

#define MAX_OPEN_MODULES 256
#define PATTERN_BYTES 1024

struct module {
    char path[1028], build_id[68];
    uint64_t start, bytes, file_offset; /* Of its code. */
    uint64_t inode;                     /* 0 when unknown. */
    struct address_space *space;        /* NULL while it is closed. */
};

struct namer {
    const struct ring *ring;
    const char *functions;
    struct symbols *symbols;
    struct profile_writer *writer;
    VEC(struct module) modules;
    struct map module_of_id;
    size_t open_count, next_to_close;
};

struct namer *namer_create(struct kernel_writer *blocks, const char *functions) {
    struct namer *namer = mem_zeroed(1, sizeof *namer);
    if (!namer)
        return NULL;
    *namer = (struct namer){.ring = blocks->ring, .functions = functions, .symbols = symbols_create(NULL)};
    namer->writer = namer->symbols ? profile_writer_create(blocks, namer->symbols, false) : NULL;
    if (namer->writer)
        return namer;
    namer_destroy(namer);
    return NULL;
}

void namer_destroy(struct namer *namer) {
    if (!namer)
        return;
    profile_writer_destroy(namer->writer);
    for (size_t i = 0; i < namer->modules.count; i++)
        address_space_destroy(namer->modules.items[i].space);
    symbols_destroy(namer->symbols);
    vec_free(&namer->modules);
    map_free(&namer->module_of_id);
    mem_free(namer);
}

/* A test suite may run thousands of programs, so the oldest are closed. */
static struct address_space *open_module(struct namer *namer, struct module *module) {
    if (module->space)
        return module->space;
    while (namer->open_count >= MAX_OPEN_MODULES) {
        struct module *old = &namer->modules.items[namer->next_to_close++ % namer->modules.count];
        namer->open_count -= old->space != NULL;
        address_space_destroy(old->space);
        old->space = NULL;
    }
    module->space = address_space_create(namer->symbols, 0, PROCESS_RECORDED);
    namer->open_count += module->space != NULL;
    const struct code_mapping mapping = {.start = module->start,
                                         .end = module->start + module->bytes,
                                         .file_offset = module->file_offset,
                                         .path = module->path,
                                         .inode = module->inode,
                                         .build_id = module->build_id[0] ? module->build_id : NULL};
    if (module->space && mapping.start < mapping.end)
        (void)address_space_map(module->space, &mapping);
    return module->space;
}

void namer_add_module(struct namer *namer, uint32_t id, struct field_reader fields) {
    const struct field_numbers numbers = field_read_numbers(fields);
    struct module module = {.start = numbers.of[ROLE_VALUE],
                            .bytes = numbers.of[ROLE_DURATION],
                            .file_offset = numbers.of[ROLE_LINE],
                            .inode = numbers.of[ROLE_TRACK]};
    for (struct wire_field field; field_read(&fields, &field);) {
        if (field.text && field.role == ROLE_NAME)
            snprintf(module.path, sizeof module.path, "%.*s", (int)field.text_bytes, field.text);
        else if (field.text)
            snprintf(module.build_id, sizeof module.build_id, "%.*s", (int)field.text_bytes, field.text);
    }
    if (vec_push(&namer->modules, module) &&
        map_put(&namer->module_of_id, id, 0, (uint32_t)namer->modules.count - 1))
        (void)open_module(namer, vec_last(&namer->modules));
}

/* NULL if the module is not known. */
static struct address_space *space_of(struct namer *namer, const struct field_numbers *request) {
    const uint32_t index = map_get(&namer->module_of_id, request->of[ROLE_PARENT], 0);
    return index == MAP_ABSENT ? NULL : open_module(namer, &namer->modules.items[index]);
}

void namer_name_variable(struct namer *namer, uint32_t id, struct field_reader fields) {
    const struct field_numbers request = field_read_numbers(fields);
    struct address_space *space = space_of(namer, &request);
    struct buffer name = {0};
    uint32_t words[DEFINITION_MAX_WORDS / 4];
    struct field_writer answer = {words, 0, COUNT_OF(words)};
    field_put(&answer, field_head(ROLE_ID, ENCODING_INT32, 0), id);
    if (space && address_space_name_variable(space, request.of[ROLE_VALUE], &name) && !name.failed &&
        field_put_text(&answer, field_head(ROLE_NAME, ENCODING_TEXT, 0), name.data, name.length))
        (void)ring_define(namer->ring, RECORD_VARIABLE_NAME, &answer, SHARE_STATIC);
    buffer_free(&name);
}

static struct code_address locate(struct namer *namer, struct field_reader fields) {
    const struct field_numbers request = field_read_numbers(fields);
    struct address_space *space = space_of(namer, &request);
    return space ? address_space_locate(space, request.of[ROLE_VALUE])
                 : (struct code_address){BINARY_UNKNOWN, 0, 0};
}

static void write_name(struct namer *namer, uint32_t id, struct code_address code) {
    if (code.binary != BINARY_UNKNOWN)
        profile_writer_key(namer->writer, id, profile_writer_callsite(namer->writer, 0, &code, 1));
}

void namer_name_code(struct namer *namer, uint32_t id, struct field_reader fields) {
    write_name(namer, id, locate(namer, fields));
}

/* A C++ function's parameters may be left out of the pattern. */
static bool matches(const char *pattern, const char *name) {
    char longer[PATTERN_BYTES + 2];
    snprintf(longer, sizeof longer, "%s(*", pattern);
    return fnmatch(pattern, name, 0) == 0 || fnmatch(longer, name, 0) == 0;
}

/* A function is dropped if any "-" pattern matches. Else it is kept if another does, or there are no others.
 */
static bool list_keeps(const char *list, const char *name) {
    bool has_keepers = false, kept = false;
    for (struct text rest = text_of(list); rest.length;) {
        const struct text term = text_take_until(&rest, ',');
        char pattern[PATTERN_BYTES];
        snprintf(pattern, sizeof pattern, "%.*s", (int)term.length, term.data);
        if (pattern[0] == '-' && matches(pattern + 1, name))
            return false;
        has_keepers |= pattern[0] && pattern[0] != '-';
        kept |= matches(pattern, name);
    }
    return kept || !has_keepers;
}

bool namer_name_function(struct namer *namer, uint32_t id, struct field_reader fields) {
    const struct code_address code = locate(namer, fields);
    bool kept = true;
    if (namer->functions) {
        struct source_frame frames[SOURCE_FRAMES_MAX];
        struct buffer name = {0};
        (void)symbols_describe(namer->symbols, code, frames);
        buffer_add_text(&name, frames[0].function);
        kept = list_keeps(namer->functions, buffer_string(&name));
        buffer_free(&name);
    }
    if (kept)
        write_name(namer, id, code);
    return kept;
}

void namer_flush(struct namer *namer) {
    profile_writer_flush(namer->writer);
}
