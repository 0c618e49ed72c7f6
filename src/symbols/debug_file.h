/* Finds the files that belong to a build id, and a stripped binary's separate debug file. */
#ifndef SYMBOLS_DEBUG_FILE_H
#define SYMBOLS_DEBUG_FILE_H

#include "symbols/elf_image.h"

struct debug_search {
    const char *folder;   /* The user's, or NULL. */
    const char *root;     /* The process's root folder, such as /proc/12/root; or NULL. */
    const char *path;     /* The binary's own, as the process saw it. */
    const char *build_id; /* May be empty. */
};

/* A file with this build id that has DWARF, or failing that a symbol table. Without a build id, the file that
 * the binary's .gnu_debuglink names, if its checksum is right. `binary` may be NULL. NULL if there is none.
 */
struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *binary);
/* A copy of the binary itself, with its code. Without a build id, the file of that name in the folder. */
struct elf_image *debug_file_find_binary(const struct debug_search *search);

#endif
