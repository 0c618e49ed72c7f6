/* Names for machine code. Three steps lead from a thread's registers to the names on its stack:
 *
 *   address_space.h   which binary a process has mapped at an address
 *   unwind.h          registers and stack memory -> one code_address for each call in progress
 *   this file         a code_address -> function, file and line
 *
 * None of them knows where an address came from, so they serve live processes and other tools' files alike.
 * A binary that is missing or damaged costs its names and nothing else. One thread at a time may use a
 * `struct symbols` and its address spaces. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "base/text.h"

/* The binaries that have been met. Each is read once, however many processes map it. */
struct symbols;

/* A place in a binary, the same in every process. Equal ones have equal names, so callers may cache by all
 * 16 bytes. */
struct code_address {
    uint32_t binary;
    uint32_t version; /* For generated code: tells apart the functions that have had this address. */
    uint64_t address; /* As the ELF file has it, which addr2line takes. Otherwise as in memory. */
};

/* The binary of an address at which nothing is known to be mapped. It is named "[unknown]". */
#define BINARY_UNKNOWN 0U
/* With that binary: a frame that is known to be there, and no more. It is named "[unknown caller]". */
#define ADDRESS_OF_UNKNOWN_CALLER UINT64_MAX

struct source_frame {
    /* Demangled. Without a symbol it reads "libfoo.so+0x1234", with the address at which the function begins
     * if that is known, so that a function has one name. */
    struct text function;
    struct text file; /* The data is NULL when it is not known. */
    uint32_t line;    /* 0 when it is not known. */
    bool has_symbol;
};

#define SOURCE_FRAMES_MAX 32

/* `folder`, which may be NULL, is searched for binaries and debug files before the system's places. Returns
 * NULL when memory runs out. */
struct symbols *symbols_create(const char *folder);
/* Destroy its address spaces first. Accepts NULL. */
void symbols_destroy(struct symbols *symbols);

/* A binary's path, or a name such as "[vdso]"; and its build id in hexadecimal, which may be empty. */
const char *symbols_binary_path(const struct symbols *symbols, uint32_t binary);
const char *symbols_binary_build_id(const struct symbols *symbols, uint32_t binary);

/* Gives the function at an address, and then each function that was inlined into it there, outermost first.
 * Each frame's line is where it calls the next, and the last one's is the address's own. Returns their
 * number, at least 1. The text lasts until the next call. Ask while an address space still maps the binary,
 * or soon after: only the last few that no process uses are kept open. */
size_t symbols_describe(struct symbols *symbols, struct code_address code,
                        struct source_frame frames[static SOURCE_FRAMES_MAX]);
/* False if memory ran out in the last symbols_describe, so that its texts are cut short. */
bool symbols_described_whole(const struct symbols *symbols);

/* An address in the running kernel, in the binary "[kernel]". Its name comes from /proc/kallsyms. */
struct code_address symbols_kernel_address(struct symbols *symbols, uint64_t address);

/* Where a function of the running kernel begins, or 0. */
uint64_t symbols_kernel_symbol(struct symbols *symbols, const char *name);

/* For naming a profile later: the binary with this build id (in hexadecimal), or its debug file, from the
 * folder or at `path`. Returns BINARY_UNKNOWN if there is none. */
uint32_t symbols_find_binary(struct symbols *symbols, const char *path, const char *build_id);

#endif
