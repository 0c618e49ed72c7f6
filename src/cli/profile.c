/* weft profile: records where any program works and waits, and prints the report. */
#include <sys/stat.h>

#include "cli/record.h"

static const struct command_help help = {
    .name = "profile",
    .synopsis = "[FLAGS] -- COMMAND [ARGUMENT...]",
    .about =
        "Runs a command, or watches a running process, and tells where it worked and what it waited for.\n"
        "It needs no change to the program, and no root. This is `weft record --sample --waits --sched`\n"
        "and then `weft report`, and it exits as `weft record` does.\n",
    .examples = "weft profile -- ./app input.txt\n"
                "weft profile -o build.weft -- make -j8\n"
                "weft profile --pid 4242 --duration 10s\n"
                "weft profile --ring 16M -- ./server\n",
    .runs_a_command = true,
};

int profile_command(int argc, char **argv) {
    const char *saved = NULL;
    const int status = record_run(&help, true, argc, argv, &saved);
    struct stat file;
    if (!saved || stat(saved, &file) != 0 || !S_ISREG(file.st_mode)) /* A pipe cannot be read back. */
        return status;
    const int reported = report_command(3, (char *[]){"report", "--", (char *)saved, NULL});
    return status == EXIT_DONE ? reported : status;
}
