/* DWARF's answer to "what is at this address": the function, those inlined into it, and source lines. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "symbols/elf_image.h"

struct debug_info;

/* The strings are the debug_info's, and each may be NULL. */
struct debug_frame {
    const char *name; /* Mangled, if the compiler gave that. */
    /* Of an inlined function: where a copy that is not inlined begins, or 0. Its symbol names both. */
    uint64_t own_copy;
    const char *folder, *file; /* The file's path may be relative to the folder. */
    uint32_t line;
};

/* Returns NULL if the image has no DWARF that can be read. Close it before the image. */
struct debug_info *debug_info_open(struct elf_image *image);
/* Accepts NULL. */
void debug_info_close(struct debug_info *info);

/* The rules of .debug_frame, or NULL. */
Dwarf_CFI *debug_info_frame_rules(struct debug_info *info);
/* Fills in the frames at an address, outermost first, and returns their number: 0 if DWARF knows nothing. */
size_t debug_info_frames(struct debug_info *info, uint64_t address, struct debug_frame *frames,
                         size_t capacity);

#endif
