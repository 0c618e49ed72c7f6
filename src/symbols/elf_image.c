/* Opening ELF files, and what can be read from their segments alone. */
#include "symbols/elf_image.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/word.h"

#define MAX_SEGMENTS 256
#define SMALLEST_PAGE_BYTES 4096U

static void read_build_id(struct elf_image *image) {
    const void *id = NULL;
    const ssize_t bytes = dwelf_elf_gnu_build_id(image->elf, &id);
    if (bytes <= 0 || bytes > BUILD_ID_MAX_BYTES)
        return;
    image->build_id_bytes = (struct text){id, (size_t)bytes};
    image->build_id[text_to_hex(image->build_id_bytes, image->build_id).length] = '\0';
}

static bool read_headers(struct elf_image *image) {
    size_t count = 0;
    elf_version(EV_CURRENT);
    image->elf = elf_memory(image->data, image->bytes);
    if (!image->elf || !gelf_getehdr(image->elf, &image->header) || elf_getphdrnum(image->elf, &count) != 0 ||
        (image->header.e_type != ET_EXEC && image->header.e_type != ET_DYN))
        return false;
    for (int i = 0; i < (int)MIN(count, MAX_SEGMENTS); i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(image->elf, i, &segment) && !vec_push(&image->segments, segment))
            return false;
    }
    read_build_id(image);
    return true;
}

/* The view is private, and writable since a section's header changes when it is decompressed. */
static bool map_file(struct elf_image *image, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof(Elf32_Ehdr) ||
        !mapped_file_open(&image->file, fd, (size_t)status.st_size, &image->lost))
        return false;
    image->data = (char *)image->file.data;
    image->bytes = image->file.bytes;
    return mprotect(image->data, image->bytes, PROT_READ | PROT_WRITE) == 0;
}

struct elf_image *elf_image_open(const char *path) {
    struct stat status; /* A path may come from a trace, and merely opening a device can have effects. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    struct elf_image *image = mem_zeroed(1, sizeof *image);
    if (image && !(map_file(image, fd) && read_headers(image))) {
        elf_image_close(image);
        image = NULL;
    }
    close(fd);
    return image;
}

struct elf_image *elf_image_of_copy(char *data, size_t bytes) {
    struct elf_image *image = mem_zeroed(1, sizeof *image);
    if (!image) {
        mem_free(data);
        return NULL;
    }
    image->data = data;
    image->bytes = bytes;
    if (read_headers(image))
        return image;
    elf_image_close(image);
    return NULL;
}

void elf_image_close(struct elf_image *image) {
    if (!image)
        return;
    elf_end(image->elf);
    if (image->file.data)
        mapped_file_close(&image->file);
    else
        mem_free(image->data);
    for (size_t i = 0; i < image->unpacked.count; i++)
        mem_free(image->unpacked.items[i]);
    vec_free(&image->unpacked);
    vec_free(&image->segments);
    mem_free(image);
}

const GElf_Phdr *elf_image_segment(const struct elf_image *image, uint32_t type) {
    for (size_t i = 0; i < image->segments.count; i++)
        if (image->segments.items[i].p_type == type)
            return &image->segments.items[i];
    return NULL;
}

const char *elf_image_section_name(const struct elf_image *image, Elf_Scn *section, GElf_Shdr *header) {
    size_t names = 0;
    if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS ||
        elf_getshdrstrndx(image->elf, &names) != 0)
        return "";
    const char *name = elf_strptr(image->elf, names, header->sh_name);
    return name ? name : "";
}

bool elf_image_has_section(const struct elf_image *image, const char *name) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; image && (section = elf_nextscn(image->elf, section));)
        if (strcmp(elf_image_section_name(image, section, &header), name) == 0)
            return true;
    return false;
}

struct text elf_image_at(const struct elf_image *image, uint64_t address) {
    for (size_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        const uint64_t into = address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || into >= segment->p_filesz || segment->p_offset > image->bytes)
            continue;
        const uint64_t present = MIN(segment->p_filesz, image->bytes - segment->p_offset);
        if (into < present)
            return (struct text){image->data + segment->p_offset + into, present - into};
    }
    return (struct text){0};
}

uint64_t elf_image_address_of_mapping(const struct elf_image *image, uint64_t file_offset, uint64_t bytes) {
    const GElf_Phdr *emptied = NULL;
    for (size_t i = 0; i < image->segments.count; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (segment->p_filesz < segment->p_memsz && !emptied)
            emptied = segment;
        else if (file_offset < segment->p_offset + segment->p_filesz &&
                 segment->p_offset < file_offset + bytes)
            return file_offset + segment->p_vaddr - segment->p_offset;
    }
    /* A debug file keeps the addresses of its segments, but neither their contents nor their offsets. */
    return emptied ? emptied->p_vaddr & ~(uint64_t)(SMALLEST_PAGE_BYTES - 1) : file_offset;
}

/* .eh_frame_hdr: a version, three encodings, a pointer, a count, and sorted pairs of a function's address
 * and its entry's, both from the index's own. Every linker uses these encodings. */
uint64_t elf_image_function_before(const struct elf_image *image, uint64_t address) {
    static const unsigned char usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const size_t header_bytes = 12, pair_bytes = 8;
    const GElf_Phdr *segment = elf_image_segment(image, PT_GNU_EH_FRAME);
    const struct text index = segment ? elf_image_at(image, segment->p_vaddr) : (struct text){0};
    if (index.length < header_bytes || memcmp(index.data, usual, sizeof usual) != 0)
        return 0;
    size_t low = 0;
    size_t high = MIN((uint32_t)load_int32(index.data + 8), (index.length - header_bytes) / pair_bytes);
    uint64_t found = 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const uint64_t start =
            segment->p_vaddr + (uint64_t)(int64_t)load_int32(index.data + header_bytes + middle * pair_bytes);
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}
