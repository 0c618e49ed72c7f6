#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ring/system.h"

#define BLOCK_SHIFT 10
#define MAX_FUNCTION_BYTES (16U << 20)
#define READ_BYTES 16384
#define STAT_FIELDS_BEFORE_START 20 /* After the name. */

static bool read_proc_file(pid_t pid, const char *name, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return system_read_file(path, text, capacity) > 0;
}

/* The pid that the process knows itself by: the last on the line NSpid. */
static long own_pid(pid_t pid) {
    char status[4096];
    char *at = read_proc_file(pid, "status", status, sizeof status) ? strstr(status, "\nNSpid:") : NULL;
    if (!at)
        return pid;
    at[1 + strcspn(at + 1, "\n")] = 0;
    const char *last = strrchr(at, '\t');
    return last ? strtol(last, NULL, 10) : pid;
}

/* Nothing removes these files, so this one may be left from an earlier process with the same pid. */
static bool is_older_than_process(const struct stat *file, pid_t pid) {
    char stat[1024];
    const char *at = read_proc_file(pid, "stat", stat, sizeof stat) ? strrchr(stat, ')') : NULL;
    for (int field = 0; at && field < STAT_FIELDS_BEFORE_START; field++)
        at = strchr(at + 1, ' ');
    struct timespec since_boot;
    if (!at || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0)
        return false;
    const time_t age = since_boot.tv_sec - strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK);
    return file->st_mtime < time(NULL) - age - 2;
}

static void open_file(struct perf_map *map) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/root/tmp/", (int)map->pid);
    if (map->is_live && access(path, X_OK) == 0)
        snprintf(path + strlen(path), 32, "perf-%ld.map", own_pid(map->pid));
    else
        snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)map->pid);
    map->fd = open(path, flags);
    if (map->fd < 0)
        return;
    struct stat status;
    map->is_open = fstat(map->fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   !(map->is_live && is_older_than_process(&status, map->pid));
    if (!map->is_open)
        close(map->fd);
}

static void add_line(struct perf_map *map, char *line) {
    char *size_at, *name;
    const uint64_t start = strtoull(line, &size_at, 16), bytes = strtoull(size_at, &name, 16);
    if (name == size_at || bytes == 0 || bytes > MAX_FUNCTION_BYTES || start + bytes < start)
        return;
    name += strspn(name, " \t");
    const struct perf_map_function function = {start, start + bytes, map->names.length, strcspn(name, "\r")};
    buffer_add(&map->names, name, function.name_length);
    if (map->names.failed || !vec_push(&map->functions, function))
        return;
    for (uint64_t block = start >> BLOCK_SHIFT; block <= (function.end - 1) >> BLOCK_SHIFT; block++) {
        uint32_t *newest = map_slot(&map->newest_links, block, 0);
        if (!newest ||
            !vec_push(&map->links, (struct perf_map_link){(uint32_t)map->functions.count, *newest}))
            return;
        *newest = (uint32_t)map->links.count - 1;
    }
}

void perf_map_update(struct perf_map *map) {
    if (!map->is_open)
        open_file(map);
    char text[READ_BYTES];
    for (ssize_t length; map->is_open && (length = pread(map->fd, text, sizeof text, map->consumed)) > 0;) {
        char *line = text;
        for (char *end; (end = memchr(line, '\n', (size_t)(text + length - line))); line = end + 1) {
            *end = 0;
            add_line(map, line);
        }
        /* A line that fills the buffer is passed over. One that has no end yet is still being written. */
        map->consumed += line == text && length == READ_BYTES ? length : line - text;
        if (length < READ_BYTES)
            break;
    }
}

uint32_t perf_map_find(const struct perf_map *map, uint64_t address) {
    for (uint32_t at = map_get(&map->newest_links, address >> BLOCK_SHIFT, 0); at != MAP_ABSENT;
         at = map->links.items[at].older) {
        const uint32_t number = map->links.items[at].function;
        const struct perf_map_function *function = &map->functions.items[number - 1];
        if (function->start <= address && address < function->end)
            return number;
    }
    return 0;
}

struct text perf_map_name(const struct perf_map *map, uint32_t number) {
    if (number == 0 || number > map->functions.count || !map->names.data)
        return (struct text){0};
    const struct perf_map_function *function = &map->functions.items[number - 1];
    return (struct text){map->names.data + function->name_at, function->name_length};
}

void perf_map_free(struct perf_map *map) {
    if (map->is_open)
        close(map->fd);
    vec_free(&map->functions);
    vec_free(&map->links);
    buffer_free(&map->names);
    map_free(&map->newest_links);
    *map = (struct perf_map){0};
}
