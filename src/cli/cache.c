/* weft cache: lists and clears the stores that are kept for large traces. */
#include "db/cache.h"

#include "cli/flags.h"

static const struct command_help help = {
    .name = "cache",
    .synopsis = "[list|clear]",
    .about = "Commands keep the store of each trace above 500 MB, so that it opens at once the next time.\n"
             "The environment can change the folder (WEFT_CACHE_DIR), its size (WEFT_CACHE_SIZE, 20G)\n"
             "and the size of trace from which it is used (WEFT_CACHE_ABOVE).\n",
    .examples = "weft cache\n"
                "weft cache clear\n"};

#define SIZE_COLUMN_WIDTH 9

static void add_entry(struct buffer *out, const struct cache_folder *folder,
                      const struct cache_entry *entry) {
    struct tm local;
    char used[32] = "";
    if (localtime_r(&entry->last_used.tv_sec, &local))
        (void)strftime(used, sizeof used, "%Y-%m-%d %H:%M", &local);
    buffer_printf(out, "%s  ", used);
    const size_t size_at = out->length;
    buffer_add_size(out, entry->bytes);
    buffer_printf(out, "%*s ", SIZE_COLUMN_WIDTH - (int)(out->length - size_at), "");
    cache_describe_entry(folder, entry->name, out);
    buffer_add_char(out, '\n');
}

static void add_total(struct buffer *out, const struct cache_folder *folder, const cache_entries *entries) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < entries->count; i++)
        bytes += entries->items[i].bytes;
    buffer_printf(out, "%zu store%s, ", entries->count, entries->count == 1 ? "" : "s");
    buffer_add_size(out, bytes);
    buffer_add_string(out, ", in ");
    buffer_add_printable(out, text_of(folder->path));
}

static void list(struct buffer *out, const struct cache_folder *folder, const cache_entries *entries) {
    if (entries->count > 0)
        buffer_add_string(out, "last used         size      trace\n");
    for (size_t i = 0; i < entries->count; i++)
        add_entry(out, folder, &entries->items[i]);
    add_total(out, folder, entries);
    buffer_add_string(out, " (limit ");
    buffer_add_size(out, folder->limit_bytes);
    buffer_add_string(out, ")\n");
}

static weft_status clear(struct buffer *out, const struct cache_folder *folder, const cache_entries *entries,
                         weft_error *err) {
    for (size_t i = 0; i < entries->count; i++) {
        const weft_status status = cache_folder_remove(folder, entries->items[i].name, err);
        if (status != WEFT_OK)
            return status;
    }
    buffer_add_string(out, "removed ");
    add_total(out, folder, entries);
    buffer_add_char(out, '\n');
    return WEFT_OK;
}

int cache_command(int argc, char **argv) {
    const struct flag flags[] = {{0}};
    int exit_status;
    if (!flags_parse(&help, flags, &argc, argv, &exit_status))
        return exit_status;
    const char *action = argc > 0 ? argv[0] : "list";
    const bool clearing = strcmp(action, "clear") == 0;
    if (argc > 1 || (!clearing && strcmp(action, "list") != 0))
        return cli_usage_error(help.name, "expected \"list\" or \"clear\" alone, not \"%s\"", argv[argc - 1]);

    struct cache_folder folder;
    cache_entries entries = {0};
    struct buffer out = {0};
    weft_error err;
    weft_status status = cache_folder_find(&folder, &err);
    if (status == WEFT_OK)
        status = cache_folder_list(&folder, &entries, &err);
    if (status == WEFT_OK && clearing)
        status = clear(&out, &folder, &entries, &err);
    else if (status == WEFT_OK)
        list(&out, &folder, &entries);
    cli_write(&out);
    buffer_free(&out);
    vec_free(&entries);
    return status == WEFT_OK ? EXIT_DONE : cli_fail(&err);
}
