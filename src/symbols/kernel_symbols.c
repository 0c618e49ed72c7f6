#include "symbols/kernel_symbols.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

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
    char *rest = text->data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *type;
        const uint64_t start = strtoull(line, &type, 16);
        if (start == 0 || strlen(type) < 4 || !strchr("tTwW", type[1]))
            continue;
        char *name = type + 3;
        name[strcspn(name, "\t")] = 0;
        (void)vec_push(&table->symbols, (struct symbol){start, start + MAX_FUNCTION_BYTES, name,
                                                        .is_local = type[1] == 't', .is_label = true});
    }
}
