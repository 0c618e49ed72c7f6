/* The editor, on libedit. Its history is $XDG_STATE_HOME/weft/history. */
#include "cli/editor.h"

#include <ctype.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/folder.h"

#define HISTORY_ENTRIES 1000
#define MAX_SHOWN_WORDS 100

struct editor {
    EditLine *line;
    History *history;
    struct buffer history_path; /* Empty if there is no place for it. */
    const char *prompt;
    void (*list_words)(void *context, struct names *words);
    void *context;
};

static struct editor *editor_of(EditLine *line) {
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *give_prompt(EditLine *line) {
    return editor_of(line)->prompt;
}

/* The word before the cursor. A dot belongs to it only at the start of the line. */
static struct text word_at_cursor(const LineInfo *info) {
    const char *start = info->cursor;
    while (start > info->buffer && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    start -= start == info->buffer + 1 && start[-1] == '.';
    return (struct text){start, (size_t)(info->cursor - start)};
}

static void show_words(char *const *words, size_t count) {
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(count, MAX_SHOWN_WORDS); i++) {
        buffer_add_printable(&text, text_of(words[i]));
        buffer_add_string(&text, "  ");
    }
    (void)fprintf(stderr, "\n%s%s\n", buffer_string(&text), count > MAX_SHOWN_WORDS ? "..." : "");
    buffer_free(&text);
}

/* Adds what all words that fit have in common, or shows them if that is nothing. */
static unsigned char complete(EditLine *line, int key) {
    (void)key;
    struct editor *editor = editor_of(line);
    const struct text typed = word_at_cursor(el_line(line));
    struct names words = {0};
    if (typed.length)
        editor->list_words(editor->context, &words);
    names_sort(&words);
    char **list = words.list.items;
    size_t count = 0;
    size_t shared = SIZE_MAX;
    for (size_t i = 0; i < words.list.count; i++) {
        char *word = list[i];
        if (strncasecmp(word, typed.data, typed.length) != 0)
            continue;
        list[i] = list[count];
        list[count++] = word;
        size_t same = typed.length;
        while (same < shared && word[same] && word[same] == list[0][same])
            same++;
        shared = same;
    }
    if (count && shared > typed.length) {
        list[0][shared] = '\0';
        el_insertstr(line, list[0] + typed.length);
    } else if (count > 1) {
        show_words(list, count);
    }
    names_free(&words);
    return count ? CC_REDISPLAY : CC_ERROR;
}

static void find_history(struct buffer *path) {
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (state && state[0] == '/')
        buffer_printf(path, "%s/weft", state);
    else if (home && home[0] == '/')
        buffer_printf(path, "%s/.local/state/weft", home);
    if (path->length && folder_make(buffer_string(path), 0700, NULL) == WEFT_OK)
        buffer_add_string(path, "/history");
    else
        path->length = 0;
}

struct editor *editor_open(void (*list_words)(void *context, struct names *words), void *context) {
    struct editor *editor = mem_zeroed(1, sizeof *editor);
    if (!editor)
        return NULL;
    *editor = (struct editor){.list_words = list_words, .context = context};
    /* Traces hold UTF-8, so that is what is typed where no locale says otherwise. */
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
        (void)setlocale(LC_CTYPE, "C.UTF-8");
    editor->line = el_init("weft", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr);
    editor->history = history_init();
    if (!editor->line || !editor->history) {
        editor_close(editor);
        return NULL;
    }
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    find_history(&editor->history_path);
    history(editor->history, &event, H_LOAD, buffer_string(&editor->history_path));
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, give_prompt);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_ADDFN, "weft-complete", "Complete a name", complete);
    el_set(editor->line, EL_BIND, "^I", "weft-complete", NULL);
    el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor->line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor->line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(editor->line, NULL);
    return editor;
}

void editor_close(struct editor *editor) {
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    buffer_free(&editor->history_path);
    mem_free(editor);
}

static volatile sig_atomic_t was_cancelled;

/* A Ctrl-C that comes just before libedit waits for a key would not end that wait, so an alarm repeats it. */
static void on_interrupt(int signal_number) {
    (void)signal_number;
    was_cancelled = true;
    alarm(1);
}

enum editor_event editor_read(struct editor *editor, const char *prompt, struct text *line) {
    const struct sigaction action = {.sa_handler = on_interrupt};
    struct sigaction before, alarm_before;
    int count;
    editor->prompt = prompt;
    was_cancelled = false;
    sigaction(SIGALRM, &action, &alarm_before);
    sigaction(SIGINT, &action, &before);
    /* libedit would show the prompt first, and a Ctrl-D typed before it then takes the terminal is lost. */
    el_set(editor->line, EL_PREP_TERM, 1);
    *line = text_of(el_gets(editor->line, &count));
    sigaction(SIGINT, &before, NULL);
    alarm(0);
    sigaction(SIGALRM, &alarm_before, NULL);
    if (was_cancelled || !line->data) {
        (void)fputs("\n", stderr);
        return was_cancelled ? EDITOR_CANCELLED : EDITOR_END;
    }
    line->length -= line->length && line->data[line->length - 1] == '\n';
    return EDITOR_LINE;
}

void editor_remember(struct editor *editor, const char *entry) {
    struct buffer trimmed = {0};
    buffer_add_string(&trimmed, entry + strspn(entry, " \t\n"));
    while (trimmed.length && isspace((unsigned char)trimmed.data[trimmed.length - 1]))
        trimmed.length--;
    HistEvent event;
    if (trimmed.length && history(editor->history, &event, H_ENTER, buffer_string(&trimmed)) >= 0 &&
        editor->history_path.length)
        history(editor->history, &event, H_SAVE, buffer_string(&editor->history_path));
    buffer_free(&trimmed);
}
