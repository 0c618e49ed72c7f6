#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 /* Or libiberty's header declares one of its own. */
#include <libiberty/demangle.h>

/* A name of a few hundred bytes can unfold to gigabytes. */
#define MAX_NAME_BYTES 4096U

/* The length of the name without its marks. Go's names have dots too, as in main.part, so a mark counts only
 * if nothing but marks and numbers follow it, and all but .cold come with a number. */
static size_t unmarked_length(const char *name) {
    static const char *const marks[] = {"cold",     "isra", "constprop",  "part",
                                        "lto_priv", "llvm", "localalias", "__uniq"};
    size_t length = strcspn(name, "@"), end = length;
    bool numbered = false;
    for (const char *dot; (dot = memrchr(name, '.', end)) && dot > name; end = (size_t)(dot - name)) {
        const struct text part = {dot + 1, end - (size_t)(dot + 1 - name)};
        if (part.length && strspn(part.data, "0123456789") >= part.length) {
            numbered = true;
            continue;
        }
        size_t mark = 0;
        while (mark < COUNT_OF(marks) && !text_equal(part, text_of(marks[mark])))
            mark++;
        if (mark == COUNT_OF(marks) || (mark > 0 && !numbered))
            break;
        length = (size_t)(dot - name);
        numbered = false;
    }
    return length;
}

struct demangled {
    struct buffer *out;
    size_t room;
};

static void add_piece(const char *piece, size_t length, void *context) {
    struct demangled *demangled = context;
    length = MIN(length, demangled->room);
    buffer_add(demangled->out, piece, length);
    demangled->room -= length;
}

void demangle_symbol(const char *name, struct buffer *out) {
    char plain[MAX_NAME_BYTES + 1];
    const size_t length = MIN(unmarked_length(name), MAX_NAME_BYTES), start = out->length;
    memcpy(plain, name, length);
    plain[length] = 0;
    /* Rust first: its older names are valid C++ names too, which end in a hash. */
    struct demangled demangled = {out, MAX_NAME_BYTES};
    if (rust_demangle_callback(plain, 0, add_piece, &demangled))
        return;
    out->length = start;
    demangled.room = MAX_NAME_BYTES;
    if (plain[0] == '_' &&
        cplus_demangle_v3_callback(plain, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, add_piece, &demangled))
        return;
    out->length = start;
    buffer_add(out, plain, length);
}
