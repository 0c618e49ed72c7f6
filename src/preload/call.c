/* See call.h. */
#include "preload/call.h"

#include "preload/functions.h"
#include "preload/stack.h"
#include "sdk/site.h"

#define NAME_BYTES 32

/* The name in the program's source: "pread" for __pread64_chk, and "open" for __open_2. */
static const char *plain_name(const char *symbol, char name[static NAME_BYTES]) {
    const bool is_variant = strncmp(symbol, "__", 2) == 0;
    const char *start = symbol + (is_variant ? 2 : 0), *suffix = is_variant ? strrchr(start, '_') : NULL;
    *(char *)mempcpy(name, start, suffix ? (size_t)(suffix - start) : strlen(start)) = '\0';
    char *wide = strstr(name, "64");
    if (wide)
        memcpy(wide, wide[2] ? "2" : "", wide[2] ? 2 : 1); /* As in preadv64v2. */
    return name;
}

void call_write(struct ring_writer *writer, enum record_kind kind, struct call_site *site, uint64_t ticks,
                struct field_writer *fields) {
    uint32_t id = LOAD_RELAXED(&site->id);
    char name[NAME_BYTES];
    const weft_site description = {.category = site->category,
                                   .name = id ? NULL : plain_name(site->name, name)};
    if (id == 0) {
        uint32_t words[32];
        struct field_writer own = {words, 0, sizeof words / sizeof words[0]};
        site_put_fields(&description, &own);
        id = ring_intern(&writer->session->ring, RECORD_SITE, &own, SHARE_STATIC);
        STORE_RELAXED(&site->id, id);
    }
    if (id == 0)
        site_put_fields(&description, fields);
    stack_put(fields);
    functions_write_begins(writer);
    writer_add(writer, tag_make(kind, id ? id : SITE_INLINE), ticks, fields);
}
