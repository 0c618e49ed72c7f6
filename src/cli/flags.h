/* A command's flags, read from a table that also makes its --help:
 *
 *     struct traces traces = {0};
 *     int format = 0;
 *     const struct flag flags[] = {
 *         {"format", 0, FLAG_CHOICE, &format, "text|json", "how to print it"},
 *         TRACE_FLAGS(&traces),
 *         {0}};
 *     int status;
 *     if (!flags_parse(&help, flags, &argc, argv, &status))
 *         return status;
 *
 * Flags may stand anywhere, as --name VALUE, --name=VALUE, -x VALUE or -xVALUE. "--" ends them. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli/cli.h"

#define FLAG_MAX_REPEATS 256

/* Each is followed by the type that `value` points to. A flag that is not given leaves it alone. */
enum flag_kind {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char * */
    FLAG_OPTIONAL, /* const char *: what follows "=", or "" for the flag alone */
    FLAG_INT,      /* int64_t */
    FLAG_REAL,     /* double, finite; a "%" may follow it */
    FLAG_SIZE,     /* uint64_t bytes, from 16M and the like */
    FLAG_DURATION, /* int64_t nanoseconds, from 1.5ms and the like */
    FLAG_CHOICE,   /* int: which of the placeholder's words, as in "text|json" */
    FLAG_LIST      /* struct flag_list: for a flag that may be repeated */
};

struct flag_list {
    int count;
    struct {
        const char *text;
        int operands_before;
    } items[FLAG_MAX_REPEATS];
};

struct flag {
    const char *name; /* Without its dashes. */
    char letter;      /* Or 0. */
    enum flag_kind kind;
    void *value;
    const char *placeholder; /* NULL for a switch. */
    const char *help;
};

struct command_help {
    const char *name;
    const char *synopsis; /* What follows "weft NAME ". */
    const char *about;    /* These two are lines, each with its newline. */
    const char *examples;
    bool runs_a_command; /* The first operand ends the flags, as "--" does. */
};

/* Sets the flags' values, and leaves the operands in argv[0] to argv[*argc - 1], followed by NULL. Returns
 * false, with the exit status, when the command has no more to do: after its help, or a usage error. */
bool flags_parse(const struct command_help *help, const struct flag *flags, int *argc, char **argv,
                 int *status);
/* Sets *index to the word's place among choices such as "text|json", if it is one. */
bool flags_find_choice(const char *choices, struct text word, int *index);

#endif
