/* Readies an image's DWARF sections for libdw. */
#ifndef SYMBOLS_DEBUG_SECTIONS_H
#define SYMBOLS_DEBUG_SECTIONS_H

#include "symbols/elf_image.h"

/* Left to itself, libdw decompresses every section with zlib as it opens a file. This hides the sections that
 * names do not need, which are about a third of the bytes, and decompresses the others with Weft's own faster
 * decoders, which know zstd too. A section that is damaged is hidden. */
void debug_sections_prepare(struct elf_image *image);

#endif
