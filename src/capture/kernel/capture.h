/* Records the kernel's events beside a program's own, from a thread that it starts. */
#ifndef CAPTURE_KERNEL_CAPTURE_H
#define CAPTURE_KERNEL_CAPTURE_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct kernel_capture;

struct kernel_capture_options {
    bool sched;  /* The command's process tree. */
    bool system; /* The whole machine, which includes that. */
};

/* Takes a block of whole records, for kernel_records_import. Calls do not overlap. */
typedef void kernel_block_writer(void *context, const void *block, size_t bytes);

/* pid is the command's, which should be waiting between fork and exec; or 0 for none. It fails when --system
 * cannot work. When the kernel refuses --sched, it records what it can and has a warning. */
weft_status kernel_capture_start(struct kernel_capture_options options, pid_t pid, kernel_block_writer *write,
                                 void *context, struct kernel_capture **out, weft_error *err);
/* What to tell the user about the part that is not being recorded, or NULL. Accepts NULL. */
const char *kernel_capture_warning(const struct kernel_capture *capture);
/* Asks the thread to end, and waits a moment. False if it has not yet: it may be waiting for the writer.
 * Accepts NULL. */
bool kernel_capture_halt(struct kernel_capture *capture);
/* Writes the last records, and frees the capture. Returns how many events the kernel lost. Accepts NULL. */
int64_t kernel_capture_stop(struct kernel_capture *capture);

#endif
