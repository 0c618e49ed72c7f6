/* weft stacks: what every thread of a running process is in now. */
#include <stdlib.h>

#include "base/decimal.h"
#include "cli/flags.h"
#include "cli/stacks_output.h"

static const struct command_help help = {
    .name = "stacks",
    .synopsis = "PID [--format text|json]",
    .about =
        "Prints the stack of every thread of a running process, equal ones together, with what each waits\n"
        "for and the scopes that it has open. It names any deadlock, and leaves the process as it was.\n",
    .examples = "weft stacks 4242\n"
                "weft stacks $(pidof redis-server) --format json\n",
};

int stacks_command(int argc, char **argv) {
    int is_json = 0, status;
    const struct flag flags[] = {{"format", 0, FLAG_CHOICE, &is_json, "text|json", "how to print it"}, {0}};
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    int64_t pid = 0;
    if (argc != 1 || !decimal_to_int(text_of(argv[0]), &pid) || pid <= 0 || pid > INT32_MAX)
        return cli_usage_error(help.name, "give one process id");

    struct process_moment moment;
    struct open_scopes scopes = {0};
    struct buffer out = {0};
    weft_error err;
    status = moment_take((pid_t)pid, (struct moment_options){0}, &moment, &err) == WEFT_OK ? EXIT_DONE
                                                                                           : cli_fail(&err);
    if (status == EXIT_DONE) {
        if (open_scopes_read(moment.pid, &scopes, &err) != WEFT_OK)
            cli_warn("the open scopes are left out: %s", err.cause);
        (is_json ? stacks_add_json : stacks_add_text)(&out, &moment, &scopes);
        cli_write(&out);
    }
    buffer_free(&out);
    open_scopes_free(&scopes);
    moment_free(&moment);
    return status;
}
