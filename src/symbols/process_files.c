#include "symbols/process_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#define MAX_COPY_BYTES (UINT64_C(1) << 30)

size_t process_read_memory(pid_t pid, uint64_t address, void *data, size_t bytes) {
    const struct iovec here = {data, bytes}, there = {(void *)(uintptr_t)address, bytes};
    const ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

bool process_visit_mappings(pid_t pid, process_mapping_visitor *visit, void *context) {
    char path[64], *line = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    FILE *file = fopen(path, "re");
    bool any = false;
    while (file && getline(&line, &capacity, file) > 0) {
        struct code_mapping mapping = {0};
        char permissions[5];
        int path_at = 0;
        line[strcspn(line, "\n")] = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
                   &mapping.end, permissions, &mapping.file_offset, &mapping.inode, &path_at) < 5)
            continue;
        mapping.path = line + path_at;
        visit(context, &mapping, permissions);
        any = true;
    }
    free(line);
    if (file)
        fclose(file);
    return any;
}

static uint64_t load_bias(const struct elf_image *image, const struct code_mapping *mapping) {
    return mapping->start -
           elf_image_address_of_mapping(image, mapping->file_offset, mapping->end - mapping->start);
}

bool process_has_image(pid_t pid, const struct code_mapping *mapping, const struct elf_image *image) {
    const struct text id = image->build_id_bytes;
    const uint64_t offset = (uintptr_t)id.data - (uintptr_t)image->data;
    char loaded[BUILD_ID_MAX_BYTES];
    for (size_t i = 0; i < image->segments.count && id.length; i++) {
        const GElf_Phdr *segment = &image->segments.items[i];
        if (segment->p_type != PT_LOAD || offset - segment->p_offset >= segment->p_filesz)
            continue;
        const uint64_t address = load_bias(image, mapping) + segment->p_vaddr + offset - segment->p_offset;
        return process_read_memory(pid, address, loaded, id.length) == id.length &&
               memcmp(loaded, id.data, id.length) == 0;
    }
    return false;
}

struct image_parts {
    const struct code_mapping *code;
    VEC(struct code_mapping) parts;
    uint64_t file_bytes;
};

static void collect_part(void *context, const struct code_mapping *mapping, const char *permissions) {
    struct image_parts *image = context;
    if (mapping->inode == image->code->inode && permissions[0] == 'r' && vec_push(&image->parts, *mapping))
        image->file_bytes = MAX(image->file_bytes, mapping->file_offset + mapping->end - mapping->start);
}

struct elf_image *process_copy_image(pid_t pid, const struct code_mapping *mapping) {
    struct image_parts found = {.code = mapping};
    char magic[SELFMAG], *data = NULL;
    if (mapping->inode && process_visit_mappings(pid, collect_part, &found) && found.parts.count &&
        found.file_bytes <= MAX_COPY_BYTES &&
        process_read_memory(pid, found.parts.items[0].start, magic, sizeof magic) == sizeof magic &&
        memcmp(magic, ELFMAG, sizeof magic) == 0)
        data = mem_zeroed(found.file_bytes, 1);
    /* Backwards: where code and data share a page of the file, the data's copy may have been written to. */
    for (size_t i = found.parts.count; data && i-- > 0;) {
        const struct code_mapping *part = &found.parts.items[i];
        process_read_memory(pid, part->start, data + part->file_offset, part->end - part->start);
    }
    vec_free(&found.parts);
    if (!data)
        return NULL;
    Elf64_Ehdr *header = (Elf64_Ehdr *)data;
    if (header->e_ident[EI_CLASS] == ELFCLASS64) /* The sections' headers are not loaded. */
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    struct elf_image *image = elf_image_of_copy(data, found.file_bytes);
    if (image)
        image->load_bias = load_bias(image, mapping);
    return image;
}

struct elf_image *process_copy_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    const size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    char *data = mem_alloc(bytes);
    return data ? elf_image_of_copy(memcpy(data, header, bytes), bytes) : NULL;
}
