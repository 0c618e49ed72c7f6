/* Walks a container: a folder's entries in order of name, and an archive's as they lie. Containers may hold
 * containers. */
#include "db/container.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/archive.h"
#include "import/import.h"
#include "import/unread_kinds.h"
#include "store/file.h"

#define MAX_ARCHIVE_NESTING 4
#define MAX_FOLDER_NESTING 64

struct container_walk {
    struct model *model;
    container_trace_reader *read;
    void *context;
    int archive_depth, folder_depth;
    size_t traces, others;
    weft_status first_status; /* Why the first entry that could not be read was not. */
    weft_error first_error;
};

static void pass_over(struct container_walk *walk) {
    walk->others++;
    model_count(walk->model, STAT_container_entry_skipped, 1);
}

/* Makes a fault of one entry a warning. Returns the failures that end the whole walk. */
static weft_status judge_entry(struct container_walk *walk, weft_status status, const weft_error *err) {
    if ((status != WEFT_ERR_FORMAT && status != WEFT_ERR_IO) || !model_ok(walk->model))
        return status;
    model_warn_about(walk->model, STAT_container_entry_unreadable, err);
    if (walk->first_status == WEFT_OK) {
        walk->first_status = status;
        walk->first_error = *err;
    }
    return WEFT_OK;
}

static weft_status walk_archive(struct container_walk *walk, struct input *input, weft_error *err);

static weft_status visit_input(struct container_walk *walk, struct input *input, weft_error *err) {
    const struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    if (archive_detect(head))
        return walk_archive(walk, input, err);
    if (store_file_detect(head) || import_is_surely_trace(input)) {
        const weft_status status = walk->read(walk->context, input, err);
        walk->traces += status == WEFT_OK;
        return status;
    }
    if (input_status(input, NULL) != WEFT_OK)
        return input_status(input, err);
    const weft_status status = unread_kind_refuse(input, err);
    if (status == WEFT_OK)
        pass_over(walk);
    return status;
}

static weft_status walk_archive(struct container_walk *walk, struct input *input, weft_error *err) {
    if (walk->archive_depth == MAX_ARCHIVE_NESTING)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), -1, "archives nest more than %d deep",
                         MAX_ARCHIVE_NESTING);
    struct archive_reader *reader;
    weft_status status = archive_reader_open(input, &reader, err);
    walk->archive_depth++;
    while (status == WEFT_OK && archive_reader_next(reader)) {
        struct input *entry;
        if ((status = archive_reader_open_entry(reader, &entry, err)) == WEFT_OK)
            status = visit_input(walk, entry, err);
        input_close(entry);
        status = judge_entry(walk, status, err);
    }
    walk->archive_depth--;
    if (status == WEFT_OK)
        status = archive_reader_status(reader, err);
    archive_reader_close(reader);
    return status;
}

static weft_status walk_folder(struct container_walk *walk, const char *path, weft_error *err);

/* A link to a folder could lead in a circle, a hidden folder is some tool's own, and a pipe could block. */
static weft_status visit_path(struct container_walk *walk, const char *path, bool hidden, weft_error *err) {
    struct stat info;
    if (!hidden && lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
        return walk_folder(walk, path, err);
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) {
        pass_over(walk);
        return WEFT_OK;
    }
    struct input *input;
    weft_status status = input_open(path, &input, err);
    if (status == WEFT_OK)
        status = visit_input(walk, input, err);
    input_close(input);
    return status;
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b) {
    return strverscmp((*a)->d_name, (*b)->d_name);
}

static weft_status walk_folder(struct container_walk *walk, const char *path, weft_error *err) {
    if (walk->folder_depth == MAX_FOLDER_NESTING)
        return error_set(err, WEFT_ERR_FORMAT, path, -1, "folders nest more than %d deep",
                         MAX_FOLDER_NESTING);
    struct dirent **entries;
    const int count = scandir(path, &entries, is_entry, compare_names);
    if (count < 0)
        return error_errno(err, path, "list it");
    struct buffer inner = {0};
    weft_status status = WEFT_OK;
    walk->folder_depth++;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        const char *name = entries[i]->d_name;
        inner.length = 0;
        buffer_printf(&inner, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);
        const char *inner_path = buffer_string(&inner);
        status = inner.failed ? error_nomem(err) : visit_path(walk, inner_path, name[0] == '.', err);
        status = judge_entry(walk, status, err);
    }
    walk->folder_depth--;
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    buffer_free(&inner);
    return status;
}

static weft_status conclude(struct container_walk *walk, const char *name, weft_status status,
                            weft_error *err) {
    if ((status = judge_entry(walk, status, err)) != WEFT_OK || walk->traces)
        return status;
    if (walk->first_status != WEFT_OK) {
        *err = walk->first_error;
        return walk->first_status;
    }
    return error_set(err, WEFT_ERR_FORMAT, name, -1,
                     "it holds no trace in a format that Weft reads (%zu other %s)", walk->others,
                     walk->others == 1 ? "entry" : "entries");
}

weft_status container_read_folder(const char *path, struct model *model, container_trace_reader *read,
                                  void *context, weft_error *err) {
    struct container_walk walk = {.model = model, .read = read, .context = context};
    weft_error unwanted;
    err = err ? err : &unwanted;
    return conclude(&walk, path, walk_folder(&walk, path, err), err);
}

weft_status container_read_archive(struct input *input, struct model *model, container_trace_reader *read,
                                   void *context, weft_error *err) {
    struct container_walk walk = {.model = model, .read = read, .context = context};
    weft_error unwanted;
    err = err ? err : &unwanted;
    return conclude(&walk, input_name(input), walk_archive(&walk, input, err), err);
}
