/* An ELF file in memory: its segments, its build id and libelf's handle on it. No descriptor stays open, so
 * thousands can be at hand. */
#ifndef SYMBOLS_ELF_IMAGE_H
#define SYMBOLS_ELF_IMAGE_H

#include <gelf.h>

#include "base/mapped_file.h"
#include "base/text.h"
#include "base/vec.h"

#define BUILD_ID_MAX_BYTES 64

struct elf_image {
    Elf *elf;
    char *data;
    size_t bytes;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments;
    char build_id[2 * BUILD_ID_MAX_BYTES + 1]; /* In hexadecimal; empty if there is none. */
    struct text build_id_bytes;                /* Within `data`. */
    /* Of an image that was copied from a process: what the loader added to the addresses in it. */
    uint64_t load_bias;
    VEC(char *) unpacked;    /* The contents of compressed sections, on the heap. */
    struct mapped_file file; /* Zeroed for a copy. */
    atomic_bool lost;
};

/* These return NULL for anything but a readable program or library. The second takes over the heap block,
 * also when it fails. */
struct elf_image *elf_image_open(const char *path);
struct elf_image *elf_image_of_copy(char *data, size_t bytes);
/* Accepts NULL. */
void elf_image_close(struct elf_image *image);

/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type);
/* The name of a section that has contents, or "". Fills `header`. */
const char *elf_image_section_name(const struct elf_image *image, Elf_Scn *section, GElf_Shdr *header);
bool elf_image_has_section(const struct elf_image *image, const char *name);

/* The bytes from an address to the end of its segment; empty if the file has none there. */
struct text elf_image_at(const struct elf_image *image, uint64_t address);
/* The address of the first byte of an executable mapping of the file. */
uint64_t elf_image_address_of_mapping(const struct elf_image *image, uint64_t file_offset, uint64_t bytes);
/* Where the last function that begins at or before `address` does so, by the index of .eh_frame; or 0. */
uint64_t elf_image_function_before(const struct elf_image *image, uint64_t address);

#endif
