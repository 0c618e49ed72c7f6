/* Fuzzes the naming and unwinding of code. The input is a binary, and its last bytes also serve as a stack.
 */
#include "fuzz/fuzz.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/unwind.h"

#define MAPPED_AT (UINT64_C(1) << 32)
#define CODE_BYTES 0x2000
#define STACK_BYTES 512

static void look_at(struct symbols *symbols, struct address_space *space, uint64_t pc,
                    struct stack_memory stack) {
    const struct registers registers =
        registers_of_sp_and_pc(pc % 8 ? MACHINE_X86_64 : MACHINE_AARCH64, 1 << 20, pc);
    struct code_address frames[16];
    struct source_frame names[SOURCE_FRAMES_MAX];
    const size_t count = unwind_stack(space, &registers, stack, frames, COUNT_OF(frames)).count;
    fuzz_require(count > 0, "a stack has a frame");
    for (size_t i = 0; i < count; i++)
        fuzz_require(symbols_describe(symbols, frames[i], names) > 0, "an address has a name");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int fd = memfd_create("binary", MFD_CLOEXEC);
    struct stat status = {0};
    char path[64];
    fuzz_require(write(fd, data, size) == (ssize_t)size && fstat(fd, &status) == 0, "a file can be made");
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct symbols *symbols = symbols_create(NULL);
    struct address_space *space = address_space_create(symbols, 1, PROCESS_RECORDED);
    address_space_map(
        space, &(struct code_mapping){MAPPED_AT, MAPPED_AT + CODE_BYTES, 0, path, .inode = status.st_ino});
    const size_t stack_bytes = MIN(size, STACK_BYTES);
    for (uint64_t offset = 0; offset < CODE_BYTES; offset += 13)
        look_at(symbols, space, MAPPED_AT + offset,
                (struct stack_memory){data + size - stack_bytes, stack_bytes, false});
    struct buffer name = {0};
    address_space_name_variable(space, MAPPED_AT + 2 * CODE_BYTES + 32, &name);
    buffer_free(&name);
    address_space_destroy(space);
    symbols_destroy(symbols);
    close(fd);
    return 0;
}
