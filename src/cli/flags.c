/* Reads flags and prints a command's help. */
#include "cli/flags.h"

#include <math.h>
#include <stdio.h>

#include "base/decimal.h"

#define HELP_COLUMN 30

static void print_flag(const struct flag *flag) {
    int width =
        flag->letter ? printf("  -%c, --%s", flag->letter, flag->name) : printf("      --%s", flag->name);
    if (flag->placeholder)
        width += printf(flag->kind == FLAG_OPTIONAL ? "[=%s]" : " %s", flag->placeholder);
    if (width + 2 > HELP_COLUMN) {
        printf("\n");
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
}

static void print_help(const struct command_help *help, const struct flag *flags) {
    printf("Usage: weft %s %s\n\n%s\nOptions:\n", help->name, help->synopsis, help->about);
    for (const struct flag *flag = flags; flag->name; flag++)
        print_flag(flag);
    print_flag(&(struct flag){.name = "help", .letter = 'h', .help = "show this help"});
    printf("\nExamples:\n");
    for (const char *line = help->examples; *line;) {
        const size_t length = strcspn(line, "\n");
        printf("  %.*s\n", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

bool flags_find_choice(const char *choices, struct text word, int *index) {
    for (int i = 0; *choices; i++) {
        const size_t length = strcspn(choices, "|");
        if (text_equal((struct text){choices, length}, word)) {
            *index = i;
            return true;
        }
        choices += length + (choices[length] != '\0');
    }
    return false;
}

static bool parse_real(struct text text, double *value) {
    text.length -= text.length && text.data[text.length - 1] == '%';
    return decimal_to_real(text, value) && isfinite(*value);
}

static bool add_to_list(struct flag_list *list, const char *text, int operands_before) {
    if (list->count == FLAG_MAX_REPEATS)
        return false;
    list->items[list->count].text = text;
    list->items[list->count++].operands_before = operands_before;
    return true;
}

/* Returns NULL, or what the flag wants instead. */
static const char *set_value(const struct flag *flag, const char *given, int operands_before) {
    const struct text text = text_of(given);
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)flag->value = true;
        return given ? "no value" : NULL;
    case FLAG_TEXT:
        *(const char **)flag->value = given;
        return NULL;
    case FLAG_OPTIONAL:
        *(const char **)flag->value = given ? given : "";
        return NULL;
    case FLAG_INT:
        return decimal_to_int(text, flag->value) ? NULL : "a whole number";
    case FLAG_REAL:
        return parse_real(text, flag->value) ? NULL : "a number";
    case FLAG_SIZE:
        return decimal_to_size(text, flag->value) ? NULL : "a size such as 512K, 16M or 2G";
    case FLAG_DURATION:
        return decimal_to_duration(text, flag->value) ? NULL : "a time such as 500us, 1.5ms or 2s";
    case FLAG_CHOICE:
        return flags_find_choice(flag->placeholder, text, flag->value) ? NULL : flag->placeholder;
    default:
        return add_to_list(flag->value, given, operands_before) ? NULL : "fewer repeats";
    }
}

/* Sets *given to the value that is part of the same word, or to NULL. */
static const struct flag *find_flag(const struct flag *flags, const char *word, const char **given) {
    const struct text name = {word + 2, strcspn(word + 2, "=")};
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (word[1] == '-' && text_equal(name, text_of(flag->name))) {
            *given = name.data[name.length] ? name.data + name.length + 1 : NULL;
            return flag;
        }
        if (word[1] == flag->letter) {
            *given = word[2] ? word + 2 : NULL;
            return flag;
        }
    }
    return NULL;
}

/* SQL that starts with a comment is an operand: no flag's name holds white space. */
static bool is_flag(const char *word) {
    const char after_name = word[strcspn(word, "= \t\n")];
    return word[0] == '-' && word[1] && (word[1] != '-' || after_name == '\0' || after_name == '=');
}

/* Reads the flag at argv[*at], and moves *at to its last word. */
static int read_flag(const char *command, const struct flag *flags, char **argv, int *at, int operands) {
    const char *given = NULL;
    const struct flag *flag = find_flag(flags, argv[*at], &given);
    if (!flag)
        return cli_usage_error(command, "unknown option %s", argv[*at]);
    if (flag->kind != FLAG_SWITCH && flag->kind != FLAG_OPTIONAL && !given) {
        given = argv[++*at];
        if (!given)
            return cli_usage_error(command, "--%s needs a value: %s", flag->name, flag->placeholder);
    }
    const char *wanted = set_value(flag, given, operands);
    return wanted ? cli_usage_error(command, "--%s takes %s, not \"%s\"", flag->name, wanted, given)
                  : EXIT_DONE;
}

bool flags_parse(const struct command_help *help, const struct flag *flags, int *argc, char **argv,
                 int *status) {
    int operands = 0;
    bool ended = false;
    *status = EXIT_DONE;
    for (int at = 1; at < *argc && *status == EXIT_DONE; at++) {
        if (ended || !is_flag(argv[at])) {
            argv[operands++] = argv[at];
            ended |= help->runs_a_command;
        } else if (strcmp(argv[at], "--") == 0) {
            ended = true;
        } else if (strcmp(argv[at], "--help") == 0 || strcmp(argv[at], "-h") == 0) {
            print_help(help, flags);
            return false;
        } else {
            *status = read_flag(help->name, flags, argv, &at, operands);
        }
    }
    argv[operands] = NULL;
    *argc = operands;
    return *status == EXIT_DONE;
}
