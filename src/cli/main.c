/* The weft program: finds the command in commands.def and runs it. */
#include <stdio.h>

#include "cli/cli.h"

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define COMMAND(name, summary) {#name, summary, name##_command},
#include "cli/commands.def"
#undef COMMAND
    {0}};

static void print_help(FILE *to) {
    (void)fputs("Usage: weft COMMAND [OPTION...] [ARGUMENT...]\n\n"
                "Weft records what a program did, and tells why it was slow, stuck or dead.\n\nCommands:\n",
                to);
    for (const struct command *command = commands; command->name; command++)
        (void)fprintf(to, "  %-10s%s\n", command->name, command->summary);
    (void)fputs("\nExamples:\n"
                "  weft record -o app.weft -- ./app\n"
                "  weft report app.weft\n"
                "  weft query app.weft 'select name, dur from slice order by dur desc limit 5'\n\n"
                "`weft COMMAND --help` tells more, and `weft --version` gives the version.\n",
                to);
}

static int run_command(int argc, char **argv) {
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0)
            return command->run(argc, argv);
    return cli_usage_error("", "unknown %s %s", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("weft %s\n", WEFT_VERSION_TEXT);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)
        return run_command(argc - 1, argv + 1);
    if (argc == 2) {
        print_help(stdout);
        return EXIT_DONE;
    }
    char flag[] = "--help";
    return run_command(2, (char *[]){argv[2], flag, NULL});
}

int main(int argc, char **argv) {
    cli_start();
    return cli_finish(run(argc, argv));
}
