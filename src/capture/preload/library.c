/* See library.h. */
#include "capture/preload/library.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "ring/system.h"

#define LIBRARY_NAME "libweft-preload.so"

/* In a build tree it lies beside the program. */
static bool find_library(char path[static PATH_MAX]) {
    static const char *const folders[] = {".", WEFT_PRELOAD_FOLDER};
    char program[PATH_MAX], candidate[2 * PATH_MAX];
    char *slash = realpath("/proc/self/exe", program) ? strrchr(program, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(folders); i++) {
        snprintf(candidate, sizeof candidate, "%.*s/%s/" LIBRARY_NAME, (int)(slash - program), program,
                 folders[i]);
        if (realpath(candidate, path))
            return true;
    }
    return false;
}

weft_status library_preload(weft_error *err) {
    char path[PATH_MAX];
    if (!find_library(path))
        return error_set(err, WEFT_ERR_IO, NULL, -1,
                         "cannot find " LIBRARY_NAME
                         " beside weft or in %s from there; it is built where glibc is 2.35 or newer",
                         WEFT_PRELOAD_FOLDER);
    if (strpbrk(path, " :")) { /* Those would split it. The descriptor stays open for as long as we run. */
        const int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return error_errno(err, path, "open it");
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), fd);
    }
    const char *others = getenv("LD_PRELOAD");
    struct buffer list = {0};
    buffer_printf(&list, "%s%s%s", path, others && *others ? ":" : "", others ? others : "");
    const bool done = !list.failed && setenv("LD_PRELOAD", buffer_string(&list), 1) == 0;
    buffer_free(&list);
    return done ? WEFT_OK : error_nomem(err);
}

/* As execvp would. */
static bool find_program(const char *command, char path[static PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s", command);
    const char *folders = getenv("PATH");
    for (struct text rest = text_of(folders ? folders : "/bin:/usr/bin");
         !strchr(command, '/') && rest.length;) {
        const struct text folder = text_take_until(&rest, ':');
        snprintf(path, PATH_MAX, "%.*s%s%s", (int)folder.length, folder.data, folder.length ? "/" : "",
                 command);
        if (access(path, X_OK) == 0)
            break;
    }
    return access(path, X_OK) == 0;
}

static const char *obstacle_in_elf(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) != EV_NONE ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const char *obstacle = NULL;
    size_t count = 0;
    if (elf && elf_kind(elf) == ELF_K_ELF && elf_getphdrnum(elf, &count) == 0)
        obstacle = "is statically linked";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        char loader[128] = "";
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP &&
            pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0)
            obstacle = gelf_getclass(elf) != ELFCLASS64 ? "is a 32-bit program"
                       : strstr(loader, "ld-musl")      ? "uses musl and not glibc"
                                                        : NULL;
    }
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return obstacle;
}

struct library_obstacle library_obstacle(const char *command) {
    char path[PATH_MAX], line[256];
    struct stat status;
    if (!find_program(command, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct library_obstacle){0};
    if (system_read_file(path, line, sizeof line) > 2 && strncmp(line, "#!", 2) == 0) {
        char *interpreter = line + 2 + strspn(line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return (struct library_obstacle){
            obstacle_in_elf(interpreter) ? "is run by an interpreter that takes no preloaded library" : NULL,
            false};
    }
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return (struct library_obstacle){"is set-user-ID", true};
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return (struct library_obstacle){"is set-group-ID", true};
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return (struct library_obstacle){"has file capabilities", true};
    return (struct library_obstacle){obstacle_in_elf(path), false};
}
