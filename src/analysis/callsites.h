/* Reading the stacks of samples.
 *
 * The innermost frame is often not what a programmer can change: it is `memcpy`, a system call or an
 * interpreter's loop. So answers name a second frame too. Which one depends on the question.
 *
 *   - For time on a CPU it is the innermost "telling" frame. In a stack with a script's functions, those are
 * the telling ones. In any other, they are the named functions outside the kernel and the runtime.
 *   - For a wait it is the "own" frame: the innermost of the highest kind that the stack has. That passes
 * over libraries, and names the function of the program that made the request. */
#ifndef ANALYSIS_CALLSITES_H
#define ANALYSIS_CALLSITES_H

#include "store/store.h"

/* From the least telling. */
enum frame_origin {
    FRAME_OF_SYSTEM,  /* The kernel, and marks such as "[truncated]". */
    FRAME_OF_RUNTIME, /* The C library, and a language's own. */
    FRAME_OF_LIBRARY, /* Another of the system's libraries. */
    FRAME_OF_PROGRAM_UNNAMED,
    FRAME_OF_PROGRAM,
    FRAME_OF_SCRIPT /* Or compiled by a JIT. */
};

enum frame_origin callsite_origin(const struct store *store, uint32_t callsite);

static inline uint32_t callsite_frame(const struct store *store, uint32_t callsite) {
    return store_get_row(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, callsite);
}

/* The string id of its function's name, to group by. */
static inline uint32_t callsite_function(const struct store *store, uint32_t callsite) {
    return store_get_row(store, TABLE_FRAME, FRAME_NAME, callsite_frame(store, callsite));
}

static inline struct text callsite_name(const struct store *store, uint32_t callsite) {
    return store_text(store, TABLE_FRAME, FRAME_NAME, callsite_frame(store, callsite));
}

/* The path of the binary that a frame is in. */
static inline struct text frame_binary(const struct store *store, uint32_t frame) {
    return store_text(store, TABLE_MAPPING, MAPPING_NAME,
                      store_get_row(store, TABLE_FRAME, FRAME_MAPPING, frame));
}

/* By the prefixes that Python and V8 give. */
static inline bool frame_name_is_of_script(struct text name) {
    return text_starts_with(name, TEXT("py::")) || text_starts_with(name, TEXT("JS:"));
}

/* For a name such as "libfoo.so+0x1234", which stands for code without a symbol: the part before the plus.
 * Any other name is returned whole. */
struct text frame_name_without_address(struct text name);

/* `in_script` says whether the stack has a script's function, at this call site or above it. */
bool callsite_is_telling(const struct store *store, uint32_t callsite, enum frame_origin kind,
                         bool in_script);
/* The stack's innermost telling frame; without one, this call site. */
uint32_t callsite_telling(const struct store *store, uint32_t callsite);
/* The call site of the stack's own frame: this one or one of its callers. NO_ROW gives NO_ROW. */
uint32_t callsite_own(const struct store *store, uint32_t callsite);
/* If the stack ends in the runtime: the function of it that was called from outside. Otherwise NO_ROW. */
uint32_t callsite_library_entry(const struct store *store, uint32_t callsite);

#endif
