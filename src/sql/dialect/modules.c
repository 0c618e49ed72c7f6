#include "sql/dialect/modules.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>

#define EXTENSION ".sql"
#define MOST_LEVELS 8

weft_status modules_add_folder(struct sql_definitions *definitions, const char *folder, weft_error *err) {
    DIR *listing = opendir(folder);
    if (!listing)
        return error_set(err, WEFT_ERR_IO, folder, -1, "cannot open the folder of modules: %s",
                         strerror(errno));
    closedir(listing);
    const struct text kept = definitions_copy(definitions, text_of(folder));
    return kept.data && vec_push(&definitions->folders, kept) ? WEFT_OK : error_nomem(err);
}

static void add_path(struct buffer *path, struct text folder, const char *name) {
    buffer_add_text(path, folder);
    buffer_add_char(path, '/');
    for (; *name; name++)
        buffer_add_char(path, (char)(*name == '.' ? '/' : *name));
}

static weft_status read_file(FILE *file, const char *path, struct buffer *sql, weft_error *err) {
    char block[4096];
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, file));)
        buffer_add(sql, block, bytes);
    if (ferror(file))
        return error_set(err, WEFT_ERR_IO, path, -1, "cannot read the module: %s", strerror(errno));
    const size_t length = strlen(buffer_string(sql));
    if (sql->failed)
        return error_nomem(err);
    return length == sql->length ? WEFT_OK
                                 : error_set(err, WEFT_ERR_FORMAT, path, (int64_t)length,
                                             "the module has a NUL byte; save it as UTF-8");
}

/* Names those of the same package, if there are any. */
static weft_status refuse_name(const struct sql_definitions *definitions, const char *name, weft_error *err) {
    struct buffer package = {0};
    struct buffer names = {0};
    buffer_add(&package, name, strrchr(name, '.') ? (size_t)(strrchr(name, '.') + 1 - name) : 0);
    if (package.length)
        modules_list(definitions, buffer_string(&package), &names);
    for (size_t i = 0; i + 1 < names.length; i++)
        names.data[i] = (char)(names.data[i] ? names.data[i] : ' ');
    error_set(err, WEFT_ERR_SQL, NULL, -1, "Weft does not have the module \"%.100s\"; %s%s", name,
              names.length ? "it has " : "the manual lists its own, and --sql-path adds yours",
              buffer_string(&names));
    buffer_free(&package);
    buffer_free(&names);
    return WEFT_ERR_SQL;
}

weft_status modules_read(const struct sql_definitions *definitions, const char *name, struct buffer *sql,
                         bool *is_builtin, weft_error *err) {
    *is_builtin = false;
    for (size_t i = 0; i < definitions->folders.count; i++) {
        struct buffer path = {0};
        add_path(&path, definitions->folders.items[i], name);
        buffer_add_string(&path, EXTENSION);
        FILE *file = fopen(buffer_string(&path), "re");
        const bool is_absent = !file && !path.failed && (errno == ENOENT || errno == ENOTDIR);
        weft_status status = path.failed ? error_nomem(err) : WEFT_OK;
        if (file)
            status = read_file(file, buffer_string(&path), sql, err);
        else if (!is_absent && status == WEFT_OK)
            status = error_set(err, WEFT_ERR_IO, buffer_string(&path), -1, "cannot open the module: %s",
                               strerror(errno));
        if (file)
            (void)fclose(file);
        buffer_free(&path);
        if (!is_absent)
            return status;
    }
    for (const struct builtin_module *module = builtin_modules; module->name; module++) {
        if (strcmp(module->name, name) == 0) {
            *is_builtin = true;
            buffer_add_string(sql, module->sql);
            return sql->failed ? error_nomem(err) : WEFT_OK;
        }
    }
    return refuse_name(definitions, name, err);
}

/* A file whose own name has a dot cannot be a module. */
static void add_name_of_file(const char *path, struct buffer *names) {
    const size_t length = strlen(path) - strlen(EXTENSION);
    if (memchr(path, '.', length))
        return;
    for (size_t i = 0; i < length; i++)
        buffer_add_char(names, (char)(path[i] == '/' ? '.' : path[i]));
    buffer_add_char(names, '\0');
}

static void list_folder(struct text folder, const char *prefix, struct buffer *names) {
    struct buffer pattern = {0};
    for (size_t i = 0; i < folder.length; i++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", folder.data[i]) ? "\\" : "", folder.data[i]);
    add_path(&pattern, TEXT(""), prefix);
    for (int level = 0; level < MOST_LEVELS && !pattern.failed; level++) {
        const size_t length = pattern.length;
        glob_t found = {0};
        buffer_add_string(&pattern, "*" EXTENSION);
        glob(buffer_string(&pattern), 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_name_of_file(found.gl_pathv[i] + folder.length + 1, names);
        globfree(&found);
        pattern.length = length;
        buffer_add_string(&pattern, "*/");
    }
    names->failed |= pattern.failed;
    buffer_free(&pattern);
}

void modules_list(const struct sql_definitions *definitions, const char *prefix, struct buffer *names) {
    for (const struct builtin_module *module = builtin_modules; module->name; module++)
        if (text_starts_with(text_of(module->name), text_of(prefix)))
            buffer_add(names, module->name, strlen(module->name) + 1);
    for (size_t i = 0; i < definitions->folders.count; i++)
        list_folder(definitions->folders.items[i], prefix, names);
}
