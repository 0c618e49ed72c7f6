/* A program's dynamic symbols tell whether it calls ptrace, or has a sanitizer that does. */
#include "capture/ptrace/untraceable.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/ptrace/system_call.h"

static bool names_a_tracer(const Elf_Data *strings) {
    const struct text names[] = {TEXT("\0ptrace\0"), TEXT("\0__asan_init\0"), TEXT("\0liblsan.so")};
    for (size_t i = 0; strings && strings->d_buf && i < COUNT_OF(names); i++)
        if (memmem(strings->d_buf, strings->d_size, names[i].data, names[i].length))
            return true;
    return false;
}

static bool is_tracer(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool found = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section)) != NULL;)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
            found |= names_a_tracer(elf_rawdata(elf_getscn(elf, header.sh_link), NULL));
    elf_end(elf);
    close(fd);
    return found;
}

static bool is_privileged(const char *path, const struct stat *file) {
    return geteuid() != 0 && ((file->st_mode & S_ISUID && file->st_uid != geteuid()) ||
                              (file->st_mode & S_ISGID && file->st_gid != getegid()) ||
                              getxattr(path, "security.capability", NULL, 0) > 0);
}

enum untraceable untraceable_judge(struct map *verdicts, int32_t pid) {
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    if (stat(path, &file) != 0) /* Only a privileged program is kept from being read. */
        return errno == EACCES ? UNTRACEABLE_PRIVILEGED : TRACEABLE;
    const uint64_t version =
        file.st_dev ^ (uint64_t)file.st_ctim.tv_sec << 32 ^ (uint64_t)file.st_ctim.tv_nsec;
    uint32_t verdict = map_get(verdicts, file.st_ino, version);
    if (verdict == MAP_ABSENT) {
        verdict = is_privileged(path, &file) ? UNTRACEABLE_PRIVILEGED
                  : is_tracer(path)          ? UNTRACEABLE_TRACER
                                             : TRACEABLE;
        (void)map_put(verdicts, file.st_ino, version, verdict);
    }
    return (enum untraceable)verdict;
}

static bool write_string(int32_t pid, uint64_t address, const char *padded, size_t length) {
    for (size_t at = 0; at <= length; at += sizeof(long)) {
        long word;
        memcpy(&word, padded + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, pid, address + at, word) != 0)
            return false;
    }
    return true;
}

/* The stack of a new program begins with the number of arguments, the arguments and the environment. The
 * first instruction may be overwritten, since this copy of the program will never run. */
static bool arrange_second_exec(int32_t pid) {
    char link[64], path[PATH_MAX + sizeof(long)] = "";
    struct system_call call;
    siginfo_t stop = {0};
    snprintf(link, sizeof link, "/proc/%d/exe", (int)pid);
    const ssize_t length = readlink(link, path, PATH_MAX);
    if (length <= 0 || access(path, X_OK) != 0 || ptrace(PTRACE_SYSCALL, pid, NULL, NULL) != 0 ||
        waitid(P_PID, (id_t)pid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL) != 0 ||
        stop.si_status != (SIGTRAP | 0x80) || !system_call_read(pid, &call))
        return false;
    const long count = ptrace(PTRACE_PEEKDATA, pid, call.sp, NULL);
    const uint64_t first_instruction = call.pc;
    call.number = SYS_execve;
    call.args[0] = call.sp - sizeof path;
    call.args[1] = call.sp + sizeof(long);
    call.args[2] = call.args[1] + sizeof(long) * ((uint64_t)count + 1);
    call.pc += SYSTEM_CALL_INSTRUCTION_BYTES;
    return write_string(pid, call.args[0], path, (size_t)length) &&
           ptrace(PTRACE_POKETEXT, pid, first_instruction, (long)SYSTEM_CALL_INSTRUCTION) == 0 &&
           system_call_rewind(pid, &call);
}

bool untraceable_release(int32_t pid, enum untraceable verdict) {
    const bool is_whole = verdict != UNTRACEABLE_PRIVILEGED || arrange_second_exec(pid);
    (void)ptrace(PTRACE_DETACH, pid, NULL, NULL);
    return is_whole;
}
