/* Opens traces for a command, and tells the user what was skipped or repaired. */
#include "cli/traces.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "transform/same_run.h"

/* The trace that "TRACE=TIME" names by its path or its file name, or -1. */
static int find_trace(struct text name, char *const *paths, int count) {
    for (int i = 0; i < count; i++)
        if (text_equal(name, text_of(paths[i])))
            return i;
    for (int i = 0; i < count; i++)
        if (text_equal(name, path_last_part(text_of(paths[i]))))
            return i;
    return -1;
}

static int read_offsets(const char *command, const struct flag_list *offsets, char *const *paths, int count,
                        int64_t *offsets_ns) {
    for (int i = 0; i < offsets->count; i++) {
        const char *given = offsets->items[i].text;
        const char *equals = strrchr(given, '=');
        const int trace = equals ? find_trace((struct text){given, (size_t)(equals - given)}, paths, count)
                                 : MIN(offsets->items[i].operands_before, count - 1);
        if (trace < 0)
            return cli_usage_error(command, "--offset %s names none of the traces", given);
        if (!decimal_to_duration(text_of(equals ? equals + 1 : given), &offsets_ns[trace]))
            return cli_usage_error(command, "--offset takes a time such as -1.5ms or 2s, not \"%s\"", given);
    }
    return EXIT_DONE;
}

static const char *stat_text(const struct store *store, int column, uint32_t row) {
    const struct text text = store_text(store, TABLE_STATS, column, row);
    return text.data ? text.data : "";
}

/* Prints a line for each stat that tells of loss or of faulty input, and returns how many there are. Stats of
 * severity "info" share one line. */
static int print_warnings(const struct store *store) {
    struct buffer notes = {0};
    int warnings = 0;
    for (uint32_t row = 0; row < store_rows(store, TABLE_STATS); row++) {
        const int64_t count = store_get(store, TABLE_STATS, STATS_VALUE, row);
        const char *name = stat_text(store, STATS_NAME, row);
        const char *message = stat_text(store, STATS_MESSAGE, row);
        const char *severity = stat_text(store, STATS_SEVERITY, row);
        const char *description = stat_text(store, STATS_DESCRIPTION, row);
        if (count <= 0 || store_check(store, NULL) != WEFT_OK)
            continue;
        /* Every trace of the scheduler has some of the first, and every perf.data of the second. */
        if (strcmp(name, "kernel_field_skipped") == 0 || strcmp(name, "perf_section_skipped") == 0)
            continue;
        if (strcmp(severity, "info") == 0) {
            buffer_printf(&notes, "%s%s = %" PRId64, notes.length ? ", " : "", name, count);
            continue;
        }
        cli_warn("%s%s%s (%s = %" PRId64 ")", message, *message ? "; " : "", description, name, count);
        warnings++;
    }
    if (notes.length)
        cli_note("note: %s (see the table `stats`)", buffer_string(&notes));
    buffer_free(&notes);
    return warnings;
}

static void show_progress(void *context, const char *path, uint64_t done_bytes, uint64_t total_bytes) {
    const struct traces *traces = context;
    if (traces->progress)
        traces->progress(traces->progress_context, path, done_bytes, total_bytes);
    cli_progress("reading", path, done_bytes, total_bytes);
}

static int load(const struct traces *traces, char *const *paths, int count, const int64_t *offsets_ns,
                struct store **out) {
    const weft_db_opts opts = {.size = sizeof opts,
                               .max_store_bytes = traces->memory_bytes,
                               .flags = (traces->no_cache ? WEFT_DB_NO_CACHE : 0) |
                                        (traces->same_run ? WEFT_DB_SAME_RUN : 0),
                               .offsets_ns = offsets_ns,
                               .symbols_dir = traces->symbols_dir,
                               .progress = show_progress,
                               .progress_context = (void *)traces};
    weft_error err;
    weft_error not_cached;
    char text[ERROR_TEXT_BYTES];
    if (db_load_noting((const char *const *)paths, (size_t)count, &opts, out, &not_cached, &err) != WEFT_OK)
        return cli_fail(&err);
    cli_progress_clear();
    if (not_cached.cause[0])
        cli_note("note: not kept in the cache: %s", error_describe(&not_cached, text));
    const int warnings = print_warnings(*out);
    const uint32_t twin = traces->same_run ? NO_ROW : same_run_evidence(*out);
    if (twin != NO_ROW)
        cli_note("note: thread %" PRId64
                 " is in two traces at the same time; if they show one run, add --same-run",
                 store_get(*out, TABLE_THREAD, THREAD_TID, twin));
    if (store_check(*out, &err) != WEFT_OK)
        return cli_fail(&err);
    return warnings && traces->strict ? cli_error("there are warnings, and --strict was given") : EXIT_DONE;
}

int traces_open(const char *command, const struct traces *traces, char *const *paths, int count,
                struct store **out) {
    *out = NULL;
    if (count < 1)
        return cli_usage_error(command, "name a trace to read");
    int64_t *offsets_ns = mem_zeroed((size_t)count, sizeof *offsets_ns);
    if (!offsets_ns)
        return cli_error("out of memory");
    int status = read_offsets(command, &traces->offsets, paths, count, offsets_ns);
    if (status == EXIT_DONE)
        status = load(traces, paths, count, traces->offsets.count ? offsets_ns : NULL, out);
    if (status != EXIT_DONE) {
        store_destroy(*out);
        *out = NULL;
    }
    mem_free(offsets_ns);
    return status;
}
