/* The inside of an address space, for the unwinder. */
#ifndef SYMBOLS_CODE_REGIONS_H
#define SYMBOLS_CODE_REGIONS_H

#include "symbols/binaries.h"

struct code_region {
    uint64_t start, end;
    uint64_t bias;         /* An address in the process, less this, is the binary's. */
    uint64_t source;       /* A hash of the mapping that made it. */
    struct binary *binary; /* NULL for generated code. */
};

struct address_space {
    struct symbols *symbols;
    pid_t pid;
    bool is_live;
    VEC(struct code_region) regions; /* In order, and none overlaps another. */
    /* The code that it has generated, and that its parent had before the fork. Each may be NULL. */
    struct binary *generated, *inherited;
    bool generated_is_current; /* Its map has been read since the unwinder last cleared this. */
};

/* Like address_space_locate, but takes the map of generated code as current. Returns the binary, or NULL if
 * nothing is mapped there. */
struct binary *address_space_find(struct address_space *space, uint64_t address, struct code_address *code);
/* Copies code from the file if that is at hand, or else from the process. Returns how many bytes it got. */
size_t address_space_read_code(struct address_space *space, uint64_t address, void *data, size_t bytes);

#endif
