/* See calls.h. */
#include "render/calls.h"

#include <inttypes.h>

#include "analysis/calls.h"

struct phrase phrase_lock(const struct store *store, uint32_t slice) {
    const struct text name = call_text(store, slice, "lock_name");
    return name.data ? phrase_name(name)
                     : phrase_format("0x%" PRIx64, (uint64_t)call_number(store, slice, "lock"));
}

struct phrase phrase_caller(const struct store *store, uint32_t slice) {
    return phrase_function(store, call_caller(store, slice));
}

struct phrase phrase_release(const struct store *store, uint32_t wait, uint32_t release) {
    const enum libc_call kind = libc_call_of(store, wait);
    if (kind == LIBC_CALL_JOIN)
        return phrase_format(", until the end of");
    if (release == NO_ROW)
        return phrase_format(" on %s, held all that time by", phrase_lock(store, wait).text);
    return phrase_format(" on %s, %s in %s by", phrase_lock(store, wait).text,
                         kind == LIBC_CALL_SIGNAL_WAIT ? "signalled" : "held",
                         phrase_caller(store, release).text);
}
