#include "symbols/kernel_symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ring/system.h"

#define READ_BYTES 65536
#define MAX_FUNCTION_BYTES 65536U /* The file gives no sizes, and a gap follows each module. */

void kernel_symbols_read(struct buffer *text, struct symbol_table *table) {
    const int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    for (ssize_t got;
         buffer_reserve(text, READ_BYTES) && (got = read(fd, text->data + text->length, READ_BYTES)) > 0;)
        text->length += (size_t)got;
    close(fd);
    if (!buffer_string(text)[0])
        return;
    /* "ffffffff81000000 T name", and for a module a tab and "[module]". */
    char *const end = text->data + text->length;
    for (char *line = text->data, *line_end; (line_end = memchr(line, '\n', (size_t)(end - line)));
         line = line_end + 1) {
        uint64_t start = 0;
        char *type = line;
        *line_end = '\0';
        for (; *type > ' '; type++) /* strtoull and its kin were a quarter of the cost. */
            start = start << 4 | (uint64_t)((*type & 15) + (*type > '9' ? 9 : 0));
        if (start == 0 || line_end - type < 4 || ((type[1] | 0x20) != 't' && (type[1] | 0x20) != 'w'))
            continue;
        char *name = type + 3;
        if (line_end[-1] == ']')
            *strchrnul(name, '\t') = '\0';
        (void)vec_push(&table->symbols, (struct symbol){start, start + MAX_FUNCTION_BYTES, name,
                                                        .is_local = type[1] == 't', .is_label = true});
    }
}

uint64_t kernel_symbols_find(const struct buffer *text, const char *name) {
    for (size_t at = 0; at < text->length; at += strlen(text->data + at) + 1) {
        char *type;
        const uint64_t address = strtoull(text->data + at, &type, 16);
        if (strlen(type) > 3 && strcmp(type + 3, name) == 0)
            return address;
    }
    return 0;
}

bool kernel_has_build_id(struct text build_id) {
    char notes[4096], digits[2 * sizeof notes];
    const size_t end = system_read_file("/sys/kernel/notes", notes, sizeof notes);
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= end;) {
        memcpy(&note, notes + at, sizeof note);
        const size_t name_at = at + sizeof note, id_at = name_at + ((size_t)note.n_namesz + 3) / 4 * 4;
        at = id_at + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (at <= end && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name_at, "GNU", 4) == 0 &&
            text_equal(build_id, text_to_hex((struct text){notes + id_at, note.n_descsz}, digits)))
            return true;
    }
    return false;
}
