/* weft view: serves the timeline until it is interrupted, or saves it as one file. */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/rings.h"
#include "cli/answer.h"
#include "cli/browser.h"
#include "cli/cutting.h"
#include "cli/traces.h"
#include "server/saved/page.h"
#include "server/server.h"

/* Once reading has taken this long, the page is opened early, to show the progress. */
#define EARLY_OPENING_MS 300

static const struct command_help help = {
    .name = "view",
    .synopsis = "TRACE... | --pid PID",
    .about =
        "Shows the timeline in a browser, and prints its address. The page is built into this program and\n"
        "is served on 127.0.0.1 alone, behind a random token. Press ? there for the keys, and Ctrl-C here\n"
        "to stop. With --save it writes one file instead, which opens without Weft.\n",
    .examples = "weft view app.weft\n"
                "weft view client.json server.pftrace\n"
                "weft view --pid 4711 --follow\n"
                "weft view big.weftdb --port 8080 --no-open\n"
                "weft view app.weft --start 2s --end 3s --save app.html\n",
};

struct view {
    struct traces traces;
    struct cutting cutting;
    const char *save_path;
    int64_t pid, port, started_ms;
    bool no_open, follow, announced;
    struct buffer title;
    struct server *server;
};

static void announce(struct view *view) {
    if (view->announced)
        return;
    view->announced = true;
    cli_progress_clear();
    (void)printf("%s\n", server_url(view->server));
    (void)fflush(stdout);
    if (!view->no_open && !browser_open(server_url(view->server)))
        cli_note("open that address in a browser; from another machine, go through `ssh -L`");
}

static void on_progress(void *context, const char *path, uint64_t done_bytes, uint64_t total_bytes) {
    struct view *view = context;
    (void)path;
    current_trace_set_progress(server_current_trace(view->server), done_bytes, total_bytes);
    if (cli_now_ms() - view->started_ms >= EARLY_OPENING_MS)
        announce(view);
}

/* The copy of the ring passes through a private folder, which is gone when this returns. */
static weft_status take_snapshot(void *context, struct store **out, weft_error *err) {
    const struct view *view = context;
    const weft_db_opts opts = {
        .size = sizeof opts, .max_store_bytes = view->traces.memory_bytes, .flags = WEFT_DB_NO_CACHE};
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX], file[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/weft-view-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return error_errno(err, folder, "make a folder for the snapshot");
    (void)snprintf(file, sizeof file, "%s/snapshot.weft", folder);
    weft_status status = rings_snapshot_process((pid_t)view->pid, file, NULL, err);
    if (status == WEFT_OK)
        status = db_load((const char *[]){file}, 1, &opts, out, err);
    unlink(file);
    rmdir(folder);
    return status;
}

static void make_title(struct view *view, char *const *paths, int count) {
    if (view->pid)
        buffer_printf(&view->title, "Process %" PRId64, view->pid);
    for (int i = 0; i < count; i++) {
        const char *name =
            strcmp(paths[i], "-") == 0 ? "standard input" : path_last_part(text_of(paths[i])).data;
        buffer_printf(&view->title, "%s%s", i ? ", " : "", name);
    }
}

static sigset_t ending_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* The server's threads start with the ending signals blocked, and so leave them to this one. */
static weft_status start_server(struct view *view, weft_error *err) {
    const struct server_options options = {.port = (uint16_t)view->port,
                                           .title = buffer_string(&view->title),
                                           .take_snapshot = view->pid ? take_snapshot : NULL,
                                           .context = view,
                                           .follow = view->follow};
    const sigset_t signals = ending_signals();
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    const weft_status status = server_start(&options, &view->server, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static int show_first_trace(struct view *view, char *const *paths, int count) {
    struct store *store = NULL;
    weft_error err;
    if (view->pid) {
        if (take_snapshot(view, &store, &err) != WEFT_OK)
            return cli_fail(&err);
    } else {
        view->traces.progress = on_progress;
        view->traces.progress_context = view;
        const int status = traces_open(help.name, &view->traces, paths, count, &store);
        if (status != EXIT_DONE)
            return status;
    }
    return current_trace_show(server_current_trace(view->server), store, 0, &err) == WEFT_OK ? EXIT_DONE
                                                                                             : cli_fail(&err);
}

/* A second signal, while the last requests end, has its usual effect. */
static void serve_until_interrupted(struct view *view) {
    const sigset_t signals = ending_signals();
    int received;
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    announce(view);
    cli_note("serving the timeline; press Ctrl-C to stop");
    sigwait(&signals, &received);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static int save_page(struct view *view, char *const *paths, int count) {
    struct store *store = NULL;
    struct buffer page = {0};
    weft_error err;
    int status = !view->pid ? traces_open(help.name, &view->traces, paths, count, &store)
                 : take_snapshot(view, &store, &err) == WEFT_OK ? EXIT_DONE
                                                                : cli_fail(&err);
    if (status == EXIT_DONE)
        status = cutting_apply(help.name, &view->cutting, view->traces.memory_bytes, &store);
    if (status == EXIT_DONE)
        status = saved_page_write(store, buffer_string(&view->title), &page, &err) == WEFT_OK
                     ? answer_write(&page, view->save_path)
                     : cli_fail(&err);
    buffer_free(&page);
    store_destroy(store);
    return status;
}

static int serve(struct view *view, char *const *paths, int count) {
    weft_error err;
    const int status =
        start_server(view, &err) == WEFT_OK ? show_first_trace(view, paths, count) : cli_fail(&err);
    if (status == EXIT_DONE)
        serve_until_interrupted(view);
    server_stop(view->server);
    return status;
}

static int check_saving(const struct view *view, char *const *paths, int count) {
    if (!view->save_path && (cutting_is_asked(&view->cutting) || view->cutting.cut.clip))
        return cli_usage_error(
            help.name, "the flags that cut a trace are for --save; the page itself can zoom and filter");
    if (view->save_path && (view->follow || view->port))
        return cli_usage_error(help.name, "--save starts no server, so it takes neither --follow nor --port");
    for (int i = 0; i < count; i++)
        if (answer_would_replace(view->save_path, paths[i]))
            return cli_usage_error(help.name, "the page would replace the trace %s", paths[i]);
    return window_flags_check(help.name, &view->cutting.window);
}

int view_command(int argc, char **argv) {
    struct view view = {.started_ms = cli_now_ms()};
    const struct flag flags[] = {
        {"pid", 0, FLAG_INT, &view.pid, "PID", "show a running program's ring; R takes a new snapshot"},
        {"follow", 0, FLAG_SWITCH, &view.follow, NULL, "with --pid: keep the newest events in view"},
        {"port", 0, FLAG_INT, &view.port, "N", "the port to listen on; by default, any that is free"},
        {"no-open", 0, FLAG_SWITCH, &view.no_open, NULL, "do not start a browser"},
        {"save", 0, FLAG_TEXT, &view.save_path, "FILE", "write the page with the trace in it, and exit"},
        CUTTING_FLAGS(&view.cutting),
        TRACE_FLAGS(&view.traces),
        {0}};
    int status;
    if (!flags_parse(&help, flags, &argc, argv, &status))
        return status;
    if (view.port < 0 || view.port > UINT16_MAX)
        return cli_usage_error(help.name, "--port takes a number from 0 to 65535");
    if (view.pid < 0 || view.pid > INT32_MAX)
        return cli_usage_error(help.name, "--pid takes a process id");
    if ((view.pid != 0) == (argc > 0))
        return cli_usage_error(help.name, "name either the traces to show, or a running program with --pid");
    if (view.follow && !view.pid)
        return cli_usage_error(help.name, "--follow is for a running program: name it with --pid");
    if ((status = check_saving(&view, argv, argc)) != EXIT_DONE)
        return status;

    make_title(&view, argv, argc);
    status = (view.save_path ? save_page : serve)(&view, argv, argc);
    buffer_free(&view.title);
    return status;
}
