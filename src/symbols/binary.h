/* One binary, and its tables. Each table is read when it is first needed. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "symbols/debug_info.h"
#include "symbols/frame_rule.h"
#include "symbols/perf_map.h"
#include "symbols/symbol_table.h"

enum binary_kind {
    BINARY_FILE,
    BINARY_GENERATED, /* All the code that one process has made for itself. */
    BINARY_KERNEL
};

/* Where a binary calls the functions that call_sites.c has been asked about. */
struct call_site_cache {
    struct map first;      /* By the function's binary and its address there: an index into `returns`. */
    VEC(uint64_t) returns; /* Lists of return addresses, each ended by 0. */
};

/* All that goes when a binary is closed. */
struct binary_contents {
    struct elf_image *image; /* NULL if the file could not be had. */
    struct elf_image *debug_image;
    struct debug_info *debug_info;
    Dwarf_CFI *eh_frame;
    struct symbol_table functions, variables;
    struct frame_rules rules;
    struct call_site_cache call_sites;
    struct perf_map perf_map;
    struct buffer kernel_text;
    bool has_debug_image, has_debug_info, has_eh_frame, has_functions, has_variables; /* They were sought. */
};

struct binary {
    enum binary_kind kind;
    uint32_t id;
    char *path;
    char build_id[2 * BUILD_ID_MAX_BYTES + 1];
    const char *folder; /* The user's, for debug files; or NULL. */
    pid_t pid;          /* A live process that has mapped it, under whose root its debug file may be; or 0. */
    size_t users;
    struct binary_contents *contents; /* NULL while it is closed. */
};

/* These need an open binary. */
const struct symbol *binary_function_at(struct binary *binary, uint64_t address);
const struct symbol *binary_variable_at(struct binary *binary, uint64_t address);
/* NULL if there is no DWARF. */
struct debug_info *binary_debug_info(struct binary *binary);
/* Makes the rule that the compiler gave for an address. False if it gave none. */
bool binary_frame_rule(struct binary *binary, enum machine machine, uint64_t address,
                       struct frame_rule *rule);
/* Where the function at an address begins by its unwinding rules, which stripped files have too; or 0. */
uint64_t binary_function_start(struct binary *binary, uint64_t address);

void binary_close(struct binary *binary);

#endif
