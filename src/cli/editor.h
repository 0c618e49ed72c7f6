/* Reading lines from a terminal, with editing, completion and a history that lasts from run to run. */
#ifndef CLI_EDITOR_H
#define CLI_EDITOR_H

#include "cli/names.h"

struct editor;

enum editor_event {
    EDITOR_LINE,
    EDITOR_CANCELLED,
    EDITOR_END
};

/* list_words adds all that Tab can complete. Returns NULL on failure. */
struct editor *editor_open(void (*list_words)(void *context, struct names *words), void *context);
void editor_close(struct editor *editor);
/* The line is without its newline, and lives until the next call. */
enum editor_event editor_read(struct editor *editor, const char *prompt, struct text *line);
/* Adds an entry to the history. */
void editor_remember(struct editor *editor, const char *entry);

#endif
