#include "symbols/address_space.h"

#include <inttypes.h>

#include "base/hash.h"
#include "symbols/code_regions.h"
#include "symbols/demangle.h"
#include "symbols/process_files.h"

struct address_space *address_space_create(struct symbols *symbols, pid_t pid,
                                           enum process_presence presence) {
    struct address_space *space = mem_alloc(sizeof *space);
    if (space)
        *space = (struct address_space){symbols, pid, .is_live = presence == PROCESS_LIVE};
    return space;
}

static void retain(struct address_space *space, struct binary *binary) {
    if (binary)
        binaries_retain(space->symbols, binary);
}

struct address_space *address_space_copy(const struct address_space *parent, pid_t pid) {
    struct address_space *space =
        address_space_create(parent->symbols, pid, parent->is_live ? PROCESS_LIVE : PROCESS_RECORDED);
    if (!space || !vec_reserve(&space->regions, parent->regions.count)) {
        address_space_destroy(space);
        return NULL;
    }
    for (size_t i = 0; i < parent->regions.count; i++) {
        space->regions.items[space->regions.count++] = parent->regions.items[i];
        retain(space, parent->regions.items[i].binary);
    }
    space->inherited = parent->generated ? parent->generated : parent->inherited;
    retain(space, space->inherited);
    return space;
}

void address_space_destroy(struct address_space *space) {
    if (!space)
        return;
    for (size_t i = 0; i < space->regions.count; i++)
        binaries_release(space->symbols, space->regions.items[i].binary);
    binaries_release(space->symbols, space->generated);
    binaries_release(space->symbols, space->inherited);
    vec_free(&space->regions);
    mem_free(space);
}

/* The index of the first region that ends after an address. */
static size_t first_region_after(const struct address_space *space, uint64_t address) {
    size_t low = 0, high = space->regions.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (space->regions.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct code_region *region_at(const struct address_space *space, uint64_t address) {
    const size_t index = first_region_after(space, address);
    return index < space->regions.count && space->regions.items[index].start <= address
               ? &space->regions.items[index]
               : NULL;
}

/* Takes over the region's use of its binary. There must be room for two more. */
static void insert_region(struct address_space *space, struct code_region region) {
    struct code_region *regions = space->regions.items, pieces[3];
    const size_t first = first_region_after(space, region.start);
    size_t end = first, count = 0;
    while (end < space->regions.count && regions[end].start < region.end)
        end++;
    if (end > first && regions[first].start < region.start) {
        pieces[count] = regions[first];
        pieces[count].end = region.start;
        retain(space, pieces[count++].binary);
    }
    pieces[count++] = region;
    if (end > first && regions[end - 1].end > region.end) {
        pieces[count] = regions[end - 1];
        pieces[count].start = region.end;
        retain(space, pieces[count++].binary);
    }
    for (size_t i = first; i < end; i++)
        binaries_release(space->symbols, regions[i].binary);
    memmove(regions + first + count, regions + end, (space->regions.count - end) * sizeof *regions);
    memcpy(regions + first, pieces, count * sizeof *regions);
    space->regions.count += count - (end - first);
}

static bool is_anonymous(struct text path) {
    if (text_equal(path, TEXT("[vdso]")) || text_equal(path, TEXT("[vsyscall]")))
        return false;
    return path.length == 0 || path.data[0] == '[' || text_starts_with(path, TEXT("//anon")) ||
           text_starts_with(path, TEXT("/dev/zero")) || text_starts_with(path, TEXT("/anon_hugepage")) ||
           text_starts_with(path, TEXT("/SYSV"));
}

bool address_space_map(struct address_space *space, const struct code_mapping *mapping) {
    if (mapping->start >= mapping->end)
        return true;
    /* A deleted file's path changes, so the inode stands for it. */
    const struct text path = text_of(mapping->path);
    const uint64_t file = mapping->inode ? mapping->inode : hash_bytes(path.data, path.length, 0);
    struct code_region region = {mapping->start, mapping->end,
                                 .source = hash_pair(file, mapping->start - mapping->file_offset)};
    const struct code_region *old = region_at(space, mapping->start);
    if (old && old->source == region.source && old->end >= region.end && !mapping->build_id)
        return true;
    if (!vec_reserve(&space->regions, space->regions.count + 2))
        return false;
    if (!is_anonymous(path) &&
        !(region.binary = binaries_open_file(space->symbols, space->is_live ? space->pid : 0, mapping)))
        return false;

    const struct elf_image *image = region.binary ? region.binary->contents->image : NULL;
    if (image) {
        region.bias = mapping->start - elf_image_address_of_mapping(image, mapping->file_offset,
                                                                    mapping->end - mapping->start);
    } else if (text_starts_with(path, TEXT("/memfd:"))) { /* Some JITs write their code to such files. */
        binaries_release(space->symbols, region.binary);
        region.binary = NULL;
    } else if (region.binary) {
        region.bias = mapping->start - mapping->file_offset;
    }
    insert_region(space, region);
    return true;
}

static void map_if_executable(void *space, const struct code_mapping *mapping, const char *permissions) {
    if (strchr(permissions, 'x'))
        address_space_map(space, mapping);
}

bool address_space_refresh(struct address_space *space) {
    return space->is_live && process_visit_mappings(space->pid, map_if_executable, space);
}

static struct binary *find_generated(struct address_space *space, struct code_address *code) {
    if (!space->generated &&
        (space->generated = binaries_open_new(space->symbols, BINARY_GENERATED, "[jit]")))
        space->generated->contents->perf_map =
            (struct perf_map){.pid = space->pid, .is_live = space->is_live};
    struct binary *binary = space->generated;
    if (!binary)
        return NULL;
    if (!space->generated_is_current)
        perf_map_update(&binary->contents->perf_map);
    space->generated_is_current = true;
    code->version = perf_map_find(&binary->contents->perf_map, code->address);
    if (!code->version && space->inherited &&
        (code->version = perf_map_find(&space->inherited->contents->perf_map, code->address)))
        return space->inherited;
    return binary;
}

struct binary *address_space_find(struct address_space *space, uint64_t address, struct code_address *code) {
    const struct code_region *region = region_at(space, address);
    *code = (struct code_address){BINARY_UNKNOWN, 0, address - (region ? region->bias : 0)};
    struct binary *binary = !region ? NULL : region->binary ? region->binary : find_generated(space, code);
    if (binary)
        code->binary = binary->id;
    return binary;
}

struct code_address address_space_locate(struct address_space *space, uint64_t address) {
    struct code_address code;
    space->generated_is_current = space->generated_is_current && !space->is_live;
    address_space_find(space, address, &code);
    return code;
}

size_t address_space_read(const struct address_space *space, uint64_t address, void *data, size_t bytes) {
    return space->is_live ? process_read_memory(space->pid, address, data, bytes) : 0;
}

size_t address_space_read_code(struct address_space *space, uint64_t address, void *data, size_t bytes) {
    const struct code_region *region = region_at(space, address);
    if (!region)
        return 0;
    const struct elf_image *image = region->binary ? region->binary->contents->image : NULL;
    const struct text code = image ? elf_image_at(image, address - region->bias) : (struct text){0};
    if (code.length == 0)
        return address_space_read(space, address, data, bytes);
    memcpy(data, code.data, MIN(bytes, code.length));
    return MIN(bytes, code.length);
}

/* Only code is in the regions. A binary's variables lie after its code, with the same bias. Where the code
 * comes first in the file, as on AArch64, its region may cover them too: a loader begins by mapping the
 * whole. */
bool address_space_name_variable(struct address_space *space, uint64_t address, struct buffer *name) {
    size_t index = first_region_after(space, address) + (region_at(space, address) != NULL);
    while (index > 0 && !space->regions.items[index - 1].binary)
        index--;
    const struct code_region *region = index > 0 ? &space->regions.items[index - 1] : NULL;
    const struct symbol *symbol = region ? binary_variable_at(region->binary, address - region->bias) : NULL;
    if (!symbol)
        return false;
    demangle_symbol(symbol->name, name);
    if (address - region->bias > symbol->start)
        buffer_printf(name, "+%" PRIu64, address - region->bias - symbol->start);
    return true;
}
