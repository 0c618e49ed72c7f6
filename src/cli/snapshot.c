/* weft snapshot: copies a ring, and lists those that launchers have. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/rings.h"
#include "cli/flags.h"

static const struct command_help help = {
    .name = "snapshot",
    .synopsis = "PID|RING [-o FILE]",
    .about =
        "Copies what a running program's ring holds now into a recording, without stopping the program.\n"
        "It also takes the file of a ring, such as one that a killed `weft record` left.\n",
    .examples = "weft snapshot 4242 -o hang.weft\n"
                "weft snapshot --list\n",
};

static void add_listing(void *context, const struct ring_listing *ring) {
    struct buffer *out = context;
    buffer_printf(out, "%-9s %7" PRIu32 "  ", ring->live ? "running" : "abandoned", ring->leader_pid);
    buffer_add_size(out, ring->bytes);
    buffer_add_string(out, "  ");
    buffer_add_printable(out, text_of(ring->path));
    buffer_add_char(out, '\n');
}

static int list_rings(void) {
    struct buffer out = {0};
    rings_list(add_listing, &out);
    if (out.length == 0)
        cli_note("`weft record` has no rings on this machine");
    cli_write(&out);
    buffer_free(&out);
    return EXIT_DONE;
}

int snapshot_command(int argc, char **argv) {
    const char *output = NULL;
    bool list = false;
    const struct flag flags[] = {
        {"output", 'o', FLAG_TEXT, &output, "FILE",
         "where to save it (snapshot-PID.weft); - is standard output"},
        {"list", 0, FLAG_SWITCH, &list, NULL, "show the rings of `weft record`, running or abandoned"},
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    if (argc != (list ? 0 : 1))
        return cli_usage_error("snapshot",
                               list ? "--list takes no process" : "give one process id, or one ring");
    if (list)
        return list_rings();
    if (output && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_usage_error("snapshot", "a recording is not for a terminal; redirect it");

    const size_t digits = strspn(argv[0], "0123456789");
    const bool is_pid = digits > 0 && digits < 10 && argv[0][digits] == '\0';
    char usual[64];
    snprintf(usual, sizeof usual, "snapshot%s%s.weft", is_pid ? "-" : "", is_pid ? argv[0] : "");
    output = output ? output : usual;
    struct snapshot_totals totals;
    weft_error err;
    if ((is_pid ? rings_snapshot_process((pid_t)strtol(argv[0], NULL, 10), output, &totals, &err)
                : rings_snapshot_file(argv[0], output, &totals, &err)) != WEFT_OK)
        return cli_fail(&err);
    if (strcmp(output, "-") != 0)
        cli_note("saved %" PRIu64 " events in %s; next: weft report %s", totals.events, output, output);
    return EXIT_DONE;
}
