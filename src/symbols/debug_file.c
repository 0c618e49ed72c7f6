/* The places are those that gdb and perf use, with the user's folder first. */
#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

enum file_worth {
    WORTH_NOTHING,
    WORTH_SOMETHING,
    WORTH_ALL
};

struct file_search {
    const struct debug_search *search;
    bool wants_code;
    const char *link; /* From .gnu_debuglink, or NULL. */
    GElf_Word link_checksum;
    struct elf_image *best;
    enum file_worth best_worth;
};

static enum file_worth worth_of(const struct file_search *files, const struct elf_image *image) {
    if (files->search->build_id[0]) {
        if (strcmp(image->build_id, files->search->build_id) != 0)
            return WORTH_NOTHING;
    } else if (!files->wants_code && (!files->link || crc32_z(0, (const Bytef *)image->data, image->bytes) !=
                                                          files->link_checksum)) {
        return WORTH_NOTHING;
    }
    if (files->wants_code)
        return elf_image_has_section(image, ".text") ? WORTH_ALL : WORTH_SOMETHING;
    if (elf_image_has_section(image, ".debug_info") || elf_image_has_section(image, ".zdebug_info"))
        return WORTH_ALL;
    return elf_image_has_section(image, ".symtab") ? WORTH_SOMETHING : WORTH_NOTHING;
}

PRINTF_LIKE(2, 3) static void consider(struct file_search *files, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (files->best_worth == WORTH_ALL || length >= (int)sizeof path)
        return;
    struct elf_image *image = elf_image_open(path);
    const enum file_worth worth = image ? worth_of(files, image) : WORTH_NOTHING;
    if (worth <= files->best_worth) {
        elf_image_close(image);
        return;
    }
    elf_image_close(files->best);
    files->best = image;
    files->best_worth = worth;
}

static void search_by_build_id(struct file_search *files, const char *root, const char *folder) {
    static const char *const endings[] = {".debug", "", "/debug", "/elf", "/vdso"};
    const char *id = files->search->build_id;
    for (size_t i = 0; i < COUNT_OF(endings) && strlen(id) > 2; i++)
        consider(files, "%s%s/.build-id/%.2s/%s%s", root, folder, id, id + 2, endings[i]);
}

static void search_folder(struct file_search *files, const char *folder) {
    const char *path = files->search->path, *name = path_last_part(text_of(path)).data;
    search_by_build_id(files, "", folder);
    consider(files, "%s/%s", folder, path);
    consider(files, "%s/%s", folder, name);
    consider(files, "%s/%s.debug", folder, name);
    if (files->link)
        consider(files, "%s/%s", folder, files->link);
}

static void search_root(struct file_search *files, const char *root) {
    const char *path = files->search->path, *slash = strrchr(path, '/');
    search_by_build_id(files, root, SYSTEM_FOLDER);
    if (!files->link || !slash)
        return;
    const int folder_length = (int)(slash - path);
    consider(files, "%s%.*s/%s", root, folder_length, path, files->link);
    consider(files, "%s%.*s/.debug/%s", root, folder_length, path, files->link);
    consider(files, "%s" SYSTEM_FOLDER "%.*s/%s", root, folder_length, path, files->link);
}

struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *binary) {
    struct file_search files = {.search = search};
    if (binary)
        files.link = dwelf_elf_gnu_debuglink(binary->elf, &files.link_checksum);
    if (search->folder)
        search_folder(&files, search->folder);
    if (search->root)
        search_root(&files, search->root);
    search_root(&files, "");
    return files.best;
}

struct elf_image *debug_file_find_binary(const struct debug_search *search) {
    struct file_search files = {search, .wants_code = true};
    const char *home = getenv("HOME");
    if (search->folder)
        search_folder(&files, search->folder);
    if (search->build_id[0])
        consider(&files, "%s", search->path);
    if (home)
        search_by_build_id(&files, home, "/.debug"); /* Where perf record keeps its copies. */
    search_by_build_id(&files, "", SYSTEM_FOLDER);
    return files.best;
}
