/* /tmp/perf-PID.map, in which a JIT names the code that it generates. Each line is "START SIZE name", with
 * the numbers in hexadecimal. The file grows while the program runs, and a later line replaces an earlier one
 * wherever they overlap. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include <sys/types.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

struct perf_map_function {
    uint64_t start, end;
    size_t name_at, name_length;
};

struct perf_map_link {
    uint32_t function, older;
};

/* Zero it and set the first two members. */
struct perf_map {
    pid_t pid;
    bool is_live;
    bool is_open;
    int fd;
    off_t consumed; /* Up to the end of the last whole line. */
    VEC(struct perf_map_function) functions;
    struct buffer names;
    /* For each block of addresses, the list of the functions that reach into it, newest first. */
    struct map newest_links;
    VEC(struct perf_map_link) links;
};

/* Reads the lines that have been added. The file need not exist yet. */
void perf_map_update(struct perf_map *map);
/* The number of the newest function at an address, from 1; or 0. */
uint32_t perf_map_find(const struct perf_map *map, uint64_t address);
/* Empty for a number that is not a function's. */
struct text perf_map_name(const struct perf_map *map, uint32_t number);
void perf_map_free(struct perf_map *map);

#endif
