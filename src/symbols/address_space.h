/* The code that one process has mapped. */
#ifndef SYMBOLS_ADDRESS_SPACE_H
#define SYMBOLS_ADDRESS_SPACE_H

#include <sys/types.h>

#include "symbols/symbols.h"

struct address_space;

/* An executable mapping, as /proc/PID/maps and perf's records give it. */
struct code_mapping {
    uint64_t start, end, file_offset;
    const char *path;     /* Or "[vdso]", or for generated code "" or "//anon". */
    uint64_t inode;       /* 0 when unknown. If given, a file with another one is not taken for this. */
    const char *build_id; /* The same, in hexadecimal; NULL when unknown. */
};

enum process_presence {
    PROCESS_LIVE, /* It runs on this machine, or just did: its files and memory are reached through /proc. */
    PROCESS_RECORDED /* It is known from a file: the pid only tells which /tmp/perf-PID.map names its code. */
};

/* These two return NULL when memory runs out. A copy is for the child of a fork. */
struct address_space *address_space_create(struct symbols *symbols, pid_t pid,
                                           enum process_presence presence);
struct address_space *address_space_copy(const struct address_space *parent, pid_t pid);
/* Accepts NULL. After an exec, destroy the space and create another. */
void address_space_destroy(struct address_space *space);

/* Adds a mapping over whatever was there. It opens the file at once, so call it soon: the file may be deleted
 * later. Returns false when memory runs out. */
bool address_space_map(struct address_space *space, const struct code_mapping *mapping);
/* Brings a live process's space up to date from /proc/PID/maps. Returns false if that cannot be read. */
bool address_space_refresh(struct address_space *space);

/* Where an address of the process lies. */
struct code_address address_space_locate(struct address_space *space, uint64_t address);
/* Adds the name of the global variable at an address to `name`, as "lock" or "table+64". False if there is
 * none. */
bool address_space_name_variable(struct address_space *space, uint64_t address, struct buffer *name);
/* Reads a live process's memory without stopping it. Returns how many bytes it got. */
size_t address_space_read(const struct address_space *space, uint64_t address, void *data, size_t bytes);

#endif
