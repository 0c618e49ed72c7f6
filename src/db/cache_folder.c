/* An entry's modification time tells when it was last used. */
#include "db/cache_folder.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/folder.h"

#define DEFAULT_LIMIT_BYTES 20000000000
#define DEFAULT_THRESHOLD_BYTES 500000000
#define SOURCES_DIGITS 16
#define STATE_DIGITS 32
#define HEX_DIGITS "0123456789abcdef"

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && value[0] ? value : NULL;
}

static weft_status read_size(const char *name, uint64_t *bytes, weft_error *err) {
    const char *value = variable(name);
    if (value && !decimal_to_size(text_of(value), bytes))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "%s must be a size such as 2G, not '%s'", name, value);
    return WEFT_OK;
}

weft_status cache_folder_find(struct cache_folder *folder, weft_error *err) {
    folder->limit_bytes = DEFAULT_LIMIT_BYTES;
    folder->threshold_bytes = DEFAULT_THRESHOLD_BYTES;
    const char *base = variable("WEFT_CACHE_DIR");
    const char *rest = "";
    if (!base) {
        base = variable("XDG_CACHE_HOME");
        base = base && base[0] == '/' ? base : NULL;
        rest = "/weft";
    }
    if (!base) {
        base = variable("HOME");
        rest = "/.cache/weft";
    }
    if (!base || snprintf(folder->path, sizeof folder->path, "%s%s", base, rest) >= PATH_MAX)
        return error_set(err, WEFT_ERR_IO, NULL, -1, "there is no folder for the cache: set WEFT_CACHE_DIR");

    const weft_status status = read_size("WEFT_CACHE_SIZE", &folder->limit_bytes, err);
    return status == WEFT_OK ? read_size("WEFT_CACHE_ABOVE", &folder->threshold_bytes, err) : status;
}

void cache_entry_name(char name[static CACHE_NAME_BYTES], uint64_t sources, struct hash128 state) {
    (void)snprintf(name, CACHE_NAME_BYTES, "%016" PRIx64 "-%016" PRIx64 "%016" PRIx64 ".weftdb", sources,
                   state.high, state.low);
}

static bool is_entry_name(const char *name) {
    if (strspn(name, HEX_DIGITS) != SOURCES_DIGITS || name[SOURCES_DIGITS] != '-')
        return false;
    const char *state = name + SOURCES_DIGITS + 1;
    return strspn(state, HEX_DIGITS) == STATE_DIGITS && strcmp(state + STATE_DIGITS, ".weftdb") == 0;
}

const char *cache_entry_path(const struct cache_folder *folder, const char *name,
                             char path[static CACHE_PATH_BYTES]) {
    (void)snprintf(path, CACHE_PATH_BYTES, "%s/%s", folder->path, name);
    return path;
}

static int compare_recent_first(const void *first, const void *second) {
    const struct timespec a = ((const struct cache_entry *)first)->last_used;
    const struct timespec b = ((const struct cache_entry *)second)->last_used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

weft_status cache_folder_list(const struct cache_folder *folder, cache_entries *entries, weft_error *err) {
    DIR *listing = opendir(folder->path);
    if (!listing)
        return errno == ENOENT ? WEFT_OK : error_errno(err, folder->path, "list the cache");
    bool ok = true;
    for (const struct dirent *item; ok && (item = readdir(listing));) {
        struct stat info;
        if (!is_entry_name(item->d_name) || fstatat(dirfd(listing), item->d_name, &info, 0) != 0)
            continue;
        struct cache_entry entry = {.bytes = (uint64_t)info.st_size, .last_used = info.st_mtim};
        memcpy(entry.name, item->d_name, sizeof entry.name);
        ok = vec_push(entries, entry);
    }
    closedir(listing);
    if (entries->count > 0)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_recent_first);
    return ok ? WEFT_OK : error_nomem(err);
}

weft_status cache_folder_remove(const struct cache_folder *folder, const char *name, weft_error *err) {
    char path[CACHE_PATH_BYTES];
    if (unlink(cache_entry_path(folder, name, path)) != 0 && errno != ENOENT)
        return error_errno(err, path, "remove");
    return WEFT_OK;
}

static weft_status evict(const struct cache_folder *folder, const char *name, uint64_t bytes,
                         weft_error *err) {
    cache_entries entries = {0};
    weft_status status = cache_folder_list(folder, &entries, err);
    for (size_t i = 0; i < entries.count && status == WEFT_OK; i++) {
        const struct cache_entry *entry = &entries.items[i];
        if (strcmp(entry->name, name) == 0)
            continue;
        const bool outdated = strncmp(entry->name, name, SOURCES_DIGITS) == 0;
        bytes += outdated ? 0 : entry->bytes;
        if (outdated || bytes > folder->limit_bytes)
            status = cache_folder_remove(folder, entry->name, err);
    }
    vec_free(&entries);
    return status;
}

weft_status cache_folder_make_room(const struct cache_folder *folder, const char *name, uint64_t bytes,
                                   weft_error *err) {
    if (bytes > folder->limit_bytes)
        return error_set(err, WEFT_ERR_LIMIT, folder->path, -1, "the store is larger than WEFT_CACHE_SIZE");
    weft_status status = folder_make(folder->path, S_IRWXU, err);
    if (status == WEFT_OK)
        status = evict(folder, name, bytes, err);
    struct statvfs disk;
    if (status == WEFT_OK && statvfs(folder->path, &disk) == 0 && bytes > disk.f_bavail * disk.f_frsize / 2)
        return error_set(err, WEFT_ERR_LIMIT, folder->path, -1,
                         "the store would take over half the free disk");
    return status;
}
