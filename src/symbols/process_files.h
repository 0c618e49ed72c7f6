/* What /proc and process_vm_readv tell of a live process's code. */
#ifndef SYMBOLS_PROCESS_FILES_H
#define SYMBOLS_PROCESS_FILES_H

#include "symbols/address_space.h"
#include "symbols/elf_image.h"

/* Returns how many bytes it got. */
size_t process_read_memory(pid_t pid, uint64_t address, void *data, size_t bytes);

/* Calls `visit` for each line of /proc/PID/maps, with its permissions such as "r-xp". Returns false if that
 * file cannot be read. */
typedef void process_mapping_visitor(void *context, const struct code_mapping *mapping,
                                     const char *permissions);
bool process_visit_mappings(pid_t pid, process_mapping_visitor *visit, void *context);

/* Whether the process has the image's build id where the image would put it, given this mapping of it. */
bool process_has_image(pid_t pid, const struct code_mapping *mapping, const struct elf_image *image);
/* Puts a file together from the parts that a process has mapped: its code, its unwinding rules and its
 * exported symbols. That is all that is left of a deleted library. NULL on failure. */
struct elf_image *process_copy_image(pid_t pid, const struct code_mapping *mapping);
/* The code that the kernel puts in every 64-bit process, taken from this one. NULL on failure. */
struct elf_image *process_copy_vdso(void);

#endif
