/* Tells a program's own frames from those of what it runs on. */
#include "analysis/callsites.h"

#include <stdlib.h>

#include "analysis/filter.h"

static const char *const system_folders[] = {"/lib/",    "/lib64/", "/usr/lib/",      "/usr/lib64/",
                                             "/system/", "/apex/",  "/usr/local/lib/"};
static const char *const runtime_files[] = {"libc.so", "libc-", "libm.so",  "libpthread", "libstdc++",
                                            "libc++",  "ld-",   "libgcc_s", "libweft"};
/* What static linking and inlining bring into the program's own binary. */
static const char *const runtime_names[] = {"__",       "_IO_",     "_start",   "_int_",     "pthread_",
                                            "std::",    "core::",   "alloc::",  "<std::",    "<core::",
                                            "<alloc::", "runtime.", "syscall.", "internal/", "start_thread",
                                            "weft_",    "Builtins_"};
/* The C library's functions that block or do much of a program's work, by their whole names, sorted. */
static const char *const libc_names[] = {
    "accept",    "accept4",   "calloc",      "clock_gettime", "clock_nanosleep",
    "close",     "connect",   "epoll_pwait", "epoll_wait",    "fcntl",
    "fdatasync", "fflush",    "fgets",       "flock",         "fread",
    "free",      "fsync",     "fwrite",      "getchar",       "ioctl",
    "malloc",    "nanosleep", "open",        "openat",        "pause",
    "poll",      "ppoll",     "pread",       "pselect",       "pwrite",
    "read",      "readv",     "realloc",     "recv",          "recvfrom",
    "recvmsg",   "select",    "sem_wait",    "send",          "sendmsg",
    "sendto",    "sleep",     "syscall",     "usleep",        "wait",
    "wait4",     "waitpid",   "write",       "writev"};
/* What V8 lists beside a script's functions. */
static const char *const engine_names[] = {"Builtin:", "BytecodeHandler:", "Stub:", "Handler:"};

static bool starts_with_any(struct text text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; text.length && i < count; i++) {
        if (text.data[0] == prefixes[i][0] && text_starts_with(text, text_of(prefixes[i])))
            return true;
    }
    return false;
}

struct text frame_name_without_address(struct text name) {
    const char *plus = name.length ? memrchr(name.data, '+', name.length) : NULL;
    const size_t before = plus ? (size_t)(plus - name.data) : 0;
    return plus && text_starts_with((struct text){plus, name.length - before}, TEXT("+0x"))
               ? (struct text){name.data, before}
               : name;
}

static enum frame_origin kind_of_binary(struct text path) {
    const struct text file = path_last_part(path);
    if (filter_pattern_matches(TEXT("perf-*.map"), file) || text_equal(path, TEXT("[jit]")))
        return FRAME_OF_SCRIPT;
    if (text_starts_with(path, TEXT("[")))
        return FRAME_OF_SYSTEM;
    if (starts_with_any(file, runtime_files, COUNT_OF(runtime_files)))
        return FRAME_OF_RUNTIME;
    const bool is_library = starts_with_any(path, system_folders, COUNT_OF(system_folders)) &&
                            filter_pattern_matches(TEXT("*.so*"), file);
    return is_library ? FRAME_OF_LIBRARY : FRAME_OF_PROGRAM;
}

/* Neighbouring frames are mostly in one binary, so the last one's kind is remembered. */
struct frame_judge {
    const struct store *store;
    int64_t mapping;
    enum frame_origin binary;
};

static int compare_to_name(const void *key, const void *entry) {
    return text_compare(*(const struct text *)key, text_of(*(const char *const *)entry));
}

static bool is_libc_name(struct text name) {
    return bsearch(&name, libc_names, COUNT_OF(libc_names), sizeof *libc_names, compare_to_name) != NULL;
}

/* The C library's headers wrap read, memset and others in functions that are inlined into the program. */
static bool is_in_system_header(const struct store *store, uint32_t frame) {
    const struct text file = store_text(store, TABLE_FRAME, FRAME_SOURCE_FILE, frame),
                      folder = TEXT("/usr/include/");
    return file.length && memmem(file.data, file.length, folder.data, folder.length);
}

static enum frame_origin kind_of(struct frame_judge *judge, uint32_t callsite) {
    const struct store *store = judge->store;
    const uint32_t frame = callsite_frame(store, callsite);
    const int64_t mapping = store_get(store, TABLE_FRAME, FRAME_MAPPING, frame);
    if (mapping != judge->mapping)
        *judge = (struct frame_judge){store, mapping, kind_of_binary(frame_binary(store, frame))};
    const struct text name = store_text(store, TABLE_FRAME, FRAME_NAME, frame);
    if (frame_name_is_of_script(name))
        return FRAME_OF_SCRIPT;
    if (!name.length || name.data[0] == '[')
        return FRAME_OF_SYSTEM;
    if (judge->binary < FRAME_OF_PROGRAM)
        return judge->binary;
    if (frame_name_without_address(name).length < name.length)
        return FRAME_OF_PROGRAM_UNNAMED;
    const bool of_runtime = judge->binary == FRAME_OF_SCRIPT
                                ? starts_with_any(name, engine_names, COUNT_OF(engine_names))
                                : starts_with_any(name, runtime_names, COUNT_OF(runtime_names)) ||
                                      (judge->mapping != CELL_NULL && is_libc_name(name));
    return of_runtime || is_in_system_header(store, frame) ? FRAME_OF_RUNTIME : judge->binary;
}

uint32_t callsite_own(const struct store *store, uint32_t callsite) {
    struct frame_judge judge = {store, CELL_NULL, FRAME_OF_PROGRAM};
    uint32_t own = callsite;
    enum frame_origin best = FRAME_OF_SYSTEM;
    for (; callsite != NO_ROW && best != FRAME_OF_SCRIPT; callsite = store_callsite_parent(store, callsite)) {
        const enum frame_origin kind = kind_of(&judge, callsite);
        if (kind > best) {
            best = kind;
            own = callsite;
        }
    }
    return own;
}

enum frame_origin callsite_origin(const struct store *store, uint32_t callsite) {
    return kind_of(&(struct frame_judge){store, CELL_NULL, FRAME_OF_PROGRAM}, callsite);
}

uint32_t callsite_library_entry(const struct store *store, uint32_t callsite) {
    struct frame_judge judge = {store, CELL_NULL, FRAME_OF_PROGRAM};
    uint32_t entry = NO_ROW;
    for (; callsite != NO_ROW; callsite = store_callsite_parent(store, callsite)) {
        const enum frame_origin kind = kind_of(&judge, callsite);
        if (kind > FRAME_OF_RUNTIME)
            return entry;
        const struct text binary = path_last_part(frame_binary(store, callsite_frame(store, callsite)));
        if (kind == FRAME_OF_RUNTIME && !text_equal(binary, TEXT("libweft-preload.so")))
            entry = callsite;
    }
    return NO_ROW;
}

bool callsite_is_telling(const struct store *store, uint32_t callsite, enum frame_origin kind,
                         bool in_script) {
    if (in_script || kind < FRAME_OF_LIBRARY)
        return kind == FRAME_OF_SCRIPT;
    const struct text name = callsite_name(store, callsite);
    return frame_name_without_address(name).length == name.length;
}

uint32_t callsite_telling(const struct store *store, uint32_t callsite) {
    struct frame_judge judge = {store, CELL_NULL, FRAME_OF_PROGRAM};
    uint32_t found = NO_ROW;
    for (uint32_t at = callsite; at != NO_ROW; at = store_callsite_parent(store, at)) {
        const enum frame_origin kind = kind_of(&judge, at);
        if (kind == FRAME_OF_SCRIPT)
            return at;
        if (found == NO_ROW && callsite_is_telling(store, at, kind, false))
            found = at;
    }
    return found == NO_ROW ? callsite : found;
}
