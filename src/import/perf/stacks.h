/* Turns the addresses in perf's samples into call sites. It follows what each process has mapped, so it needs
 * the records in time order. */
#ifndef IMPORT_PERF_STACKS_H
#define IMPORT_PERF_STACKS_H

#include "import/perf/description.h"
#include "symbols/address_space.h"

#define PERF_MAX_FRAMES 8192 /* A record has no room for more. */

/* The kernel itself, or a module. */
struct perf_kernel_part {
    uint64_t start, end;
    uint64_t bias; /* An address, less this, is the one that the frame gets. */
    uint32_t name, mapping;
    bool is_running; /* Here and now, so that this machine knows its names. */
};

/* A zeroed one, with `description` set, is ready. */
struct perf_stacks {
    struct perf_description *description;
    VEC(struct address_space *) spaces;
    struct map space_ids; /* By pid. */
    VEC(struct perf_kernel_part) kernel_parts;
    bool same_boot;
    struct map frames;    /* By code_address. */
    struct map callsites; /* By caller and code_address. */
    struct code_address stack[PERF_MAX_FRAMES];
};

void perf_stacks_free(struct perf_stacks *stacks);

void perf_stacks_map(struct perf_stacks *stacks, const struct perf_record *record);
/* Gives a process a copy of another's mappings, or with a parent of -1 none. */
void perf_stacks_start_process(struct perf_stacks *stacks, int32_t pid, int32_t parent_pid);
/* NO_ROW if the sample has no address. */
uint32_t perf_stacks_callsite(struct perf_stacks *stacks, const struct perf_counter *counter,
                              const struct perf_record *record);

#endif
