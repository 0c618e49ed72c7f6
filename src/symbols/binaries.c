/* A mapping's path may lead to another file than the mapped one: the process may be in a container, or the
 * file may have been replaced since. Names from the wrong file would be worse than none, so a file is taken
 * only if it has the mapping's inode or build id. */
#include "symbols/binaries.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "symbols/debug_file.h"
#include "symbols/process_files.h"

#define DELETED_MARK " (deleted)"

struct binary_key {
    uint64_t first, second;
};

/* One search for the binary behind a mapping. */
struct binary_search {
    struct symbols *symbols;
    pid_t pid;
    const struct code_mapping *mapping;
    const char *build_id; /* May be empty. */
    char path[PATH_MAX];  /* Without the mark of a deleted file. */
    struct binary *found;
};

void binaries_retain(struct symbols *symbols, struct binary *binary) {
    if (binary->users++ > 0)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->unused_count; i++)
        if (symbols->unused[i] != binary->id)
            symbols->unused[kept++] = symbols->unused[i];
    symbols->unused_count = kept;
}

void binaries_release(struct symbols *symbols, struct binary *binary) {
    if (!binary || --binary->users > 0)
        return;
    if (symbols->unused_count == BINARIES_KEPT_OPEN) {
        binary_close(symbols->binaries.items[symbols->unused[0]]);
        memmove(symbols->unused, symbols->unused + 1, --symbols->unused_count * sizeof *symbols->unused);
    }
    symbols->unused[symbols->unused_count++] = binary->id;
}

static struct binary *add_binary(struct symbols *symbols, enum binary_kind kind, const char *path) {
    struct binary *binary = mem_alloc(sizeof *binary);
    char *copy = mem_strdup(path);
    if (!binary || !copy || !vec_push(&symbols->binaries, binary)) {
        mem_free(binary);
        mem_free(copy);
        return NULL;
    }
    *binary = (struct binary){kind, (uint32_t)symbols->binaries.count - 1, copy, .folder = symbols->folder};
    return binary;
}

struct binary *binaries_open_new(struct symbols *symbols, enum binary_kind kind, const char *name) {
    struct binary *binary = add_binary(symbols, kind, name);
    if (!binary || !(binary->contents = mem_zeroed(1, sizeof *binary->contents)))
        return NULL;
    binaries_retain(symbols, binary);
    return binary;
}

static struct binary *known_binary(const struct symbols *symbols, struct binary_key key) {
    const uint32_t id = map_get(&symbols->ids, key.first, key.second);
    return id == MAP_ABSENT ? NULL : symbols->binaries.items[id];
}

/* Takes over the image, which may be NULL. A binary that was closed gets its old id back. */
static struct binary *open_with_image(struct binary_search *search, struct binary_key key,
                                      struct elf_image *image) {
    struct symbols *symbols = search->symbols;
    struct binary *binary = known_binary(symbols, key);
    if (!binary && (binary = add_binary(symbols, BINARY_FILE, search->path)))
        map_put(&symbols->ids, key.first, key.second, binary->id);
    if (!binary || !(binary->contents = mem_zeroed(1, sizeof *binary->contents))) {
        elf_image_close(image);
        return NULL;
    }
    binary->contents->image = image;
    snprintf(binary->build_id, sizeof binary->build_id, "%s", image ? image->build_id : search->build_id);
    return binary;
}

/* The overlay file system may add high bits to an inode's number, or show another one altogether. */
static bool is_mapped_file(const struct binary_search *search, const struct stat *status,
                           const struct elf_image *image) {
    const uint64_t inode = search->mapping->inode;
    if (search->build_id[0])
        return strcmp(image->build_id, search->build_id) == 0;
    return inode == 0 || (uint32_t)inode == (uint32_t)status->st_ino ||
           (search->pid && process_has_image(search->pid, search->mapping, image));
}

static void try_path(struct binary_search *search, const char *path) {
    struct stat status;
    if (search->found || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const uint64_t changed = hash_pair((uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec);
    const struct binary_key key = {hash_pair(status.st_dev, status.st_ino),
                                   hash_pair(changed, (uint64_t)status.st_size)};
    struct binary *binary = known_binary(search->symbols, key);
    if (binary && binary->contents) {
        search->found = is_mapped_file(search, &status, binary->contents->image) ? binary : NULL;
        return;
    }
    struct elf_image *image = elf_image_open(path);
    if (image && is_mapped_file(search, &status, image))
        search->found = open_with_image(search, key, image);
    else
        elf_image_close(image);
}

/* Any of a process's files could pass for a mapping of which nothing is known, so these need its inode. */
static void try_link(struct binary_search *search, const char *path) {
    struct stat status;
    if (!search->found && stat(path, &status) == 0 &&
        (search->mapping->inode == status.st_ino || search->build_id[0]))
        try_path(search, path);
}

static void try_live_process(struct binary_search *search) {
    const int pid = (int)search->pid;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", pid, search->path);
    try_path(search, path);
    try_path(search, search->path); /* The process may have ended, or changed its root. */
    if (search->found)
        return;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    try_link(search, path);
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, search->mapping->start,
             search->mapping->end);
    try_link(search, path); /* Only root may follow these. */
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *descriptors = search->found ? NULL : opendir(path);
    for (const struct dirent *entry; descriptors && !search->found && (entry = readdir(descriptors));) {
        snprintf(path, sizeof path, "/proc/%d/fd/%s", pid, entry->d_name);
        try_link(search, path);
    }
    if (descriptors)
        closedir(descriptors);
}

static struct elf_image *vdso_image(const struct binary_search *search) {
    const bool is_64_bits = search->mapping->start > UINT32_MAX;
    struct elf_image *image = is_64_bits ? process_copy_vdso() : NULL;
    if (image && (search->pid || (image->build_id[0] && strcmp(image->build_id, search->build_id) == 0)))
        return image;
    elf_image_close(image);
    return NULL;
}

static struct elf_image *image_from_elsewhere(const struct binary_search *search) {
    const struct debug_search places = {search->symbols->folder, NULL, search->path, search->build_id};
    struct elf_image *image = NULL;
    if (strcmp(search->path, "[vdso]") == 0)
        image = vdso_image(search);
    else if (search->pid)
        image = process_copy_image(search->pid, search->mapping);
    if (!image && (search->build_id[0] || !search->pid))
        image = debug_file_find_binary(&places);
    return image;
}

struct binary *binaries_open_file(struct symbols *symbols, pid_t pid, const struct code_mapping *mapping) {
    struct binary_search search = {symbols, pid, mapping,
                                   .build_id = mapping->build_id ? mapping->build_id : ""};
    size_t length = strnlen(mapping->path, sizeof search.path - 1);
    const size_t mark_length = sizeof DELETED_MARK - 1;
    if (length > mark_length && strcmp(mapping->path + length - mark_length, DELETED_MARK) == 0)
        length -= mark_length;
    memcpy(search.path, mapping->path, length);

    if (pid && search.path[0] == '/')
        try_live_process(&search);
    else if (!search.build_id[0] && mapping->inode)
        try_path(&search, search.path);
    if (!search.found) {
        const uint64_t identity = mapping->inode ^ (mapping->start > UINT32_MAX ? 0 : UINT64_C(1) << 63);
        const struct binary_key key = {hash_bytes(search.path, length, 0),
                                       hash_bytes(search.build_id, strlen(search.build_id), identity)};
        search.found = known_binary(symbols, key);
        if (!search.found || !search.found->contents)
            search.found = open_with_image(&search, key, image_from_elsewhere(&search));
    }
    if (search.found) {
        search.found->pid = pid;
        binaries_retain(symbols, search.found);
    }
    return search.found;
}
