/* libdw's own searches need .debug_aranges, which clang does not write, and walk a whole compilation unit for
 * each address. So there are two indexes here: of the units, and of the functions in each unit that a profile
 * meets. */
#include "symbols/debug_info.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/map.h"
#include "symbols/debug_sections.h"

#define MAX_NESTING 128

/* Some code of a unit or a function. */
struct code_range {
    uint64_t start, end;
    size_t owner;
};

struct range_index {
    VEC(struct code_range) ranges;
};

struct compilation_unit {
    Dwarf_Die die;      /* It has the line table. */
    Dwarf_Die contents; /* The same, or with -gsplit-dwarf its counterpart in the .dwo file. */
    bool indexed;
    struct range_index functions;
};

struct debug_info {
    Dwarf *dwarf;
    bool indexed;
    VEC(struct compilation_unit) units;
    struct range_index unit_ranges;
    VEC(Dwarf_Die) functions;
    struct map own_copies; /* From an inline function's entry to its copy among `functions`. */
};

struct debug_info *debug_info_open(struct elf_image *image) {
    debug_sections_prepare(image);
    Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    struct debug_info *info = dwarf ? mem_zeroed(1, sizeof *info) : NULL;
    if (info)
        info->dwarf = dwarf;
    else
        dwarf_end(dwarf);
    return info;
}

void debug_info_close(struct debug_info *info) {
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++)
        vec_free(&info->units.items[i].functions.ranges);
    vec_free(&info->units);
    vec_free(&info->unit_ranges.ranges);
    vec_free(&info->functions);
    map_free(&info->own_copies);
    dwarf_end(info->dwarf);
    mem_free(info);
}

Dwarf_CFI *debug_info_frame_rules(struct debug_info *info) {
    return dwarf_getcfi(info->dwarf);
}

/* Returns whether the entry has any code. What the linker has discarded begins at 0 or 1. */
static bool add_ranges(struct range_index *index, Dwarf_Die *die, size_t owner) {
    const size_t before = index->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end && !vec_push(&index->ranges, (struct code_range){start, end, owner}))
            break;
    return index->ranges.count > before;
}

static int compare_ranges(const void *left, const void *right) {
    const struct code_range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->owner < b->owner) - (a->owner > b->owner); /* The linker keeps the first of equal functions. */
}

static void sort_ranges(struct range_index *index) {
    if (index->ranges.count)
        qsort(index->ranges.items, index->ranges.count, sizeof *index->ranges.items, compare_ranges);
}

static const struct code_range *find_range(const struct range_index *index, uint64_t address) {
    const struct code_range *range = index->ranges.items;
    for (size_t count = index->ranges.count; count > 1; count -= count / 2)
        if (range[count / 2].start <= address)
            range += count / 2;
    return index->ranges.count && range->start <= address && address < range->end ? range : NULL;
}

static void index_units(struct debug_info *info) {
    Dwarf_CU *handle = NULL;
    struct compilation_unit unit = {0};
    uint8_t type;
    info->indexed = true;
    while (dwarf_get_units(info->dwarf, handle, &handle, NULL, &type, &unit.die, NULL) == 0)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) && vec_push(&info->units, unit))
            add_ranges(&info->unit_ranges, &unit.die, info->units.count - 1);
    sort_ranges(&info->unit_ranges);
}

/* What an inlined or a concrete function is an instance of, as a key; 0 if it stands alone. */
static uint64_t origin_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin)
               ? (uintptr_t)origin.addr
               : 0;
}

static bool may_hold_functions(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type;
}

static void index_functions(struct debug_info *info, struct compilation_unit *unit, Dwarf_Die *parent,
                            unsigned depth) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        const int tag = dwarf_tag(&die);
        if (!may_hold_functions(tag) || (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration)))
            continue;
        const size_t number = info->functions.count;
        if (tag == DW_TAG_subprogram && vec_reserve(&info->functions, number + 1) &&
            add_ranges(&unit->functions, &die, number)) {
            info->functions.items[info->functions.count++] = die;
            if (origin_of(&die))
                map_put(&info->own_copies, origin_of(&die), 0, (uint32_t)number);
        }
        index_functions(info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct compilation_unit *unit_at(struct debug_info *info, uint64_t address) {
    if (!info->indexed)
        index_units(info);
    const struct code_range *range = find_range(&info->unit_ranges, address);
    struct compilation_unit *unit = range ? &info->units.items[range->owner] : NULL;
    if (unit && !unit->indexed) {
        unit->indexed = true;
        if (dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &unit->contents, NULL, NULL, NULL) != 0 ||
            !unit->contents.cu)
            unit->contents = unit->die;
        index_functions(info, unit, &unit->contents, 0);
        sort_ranges(&unit->functions);
    }
    return unit;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *function_name(Dwarf_Die *die) {
    const char *name = string_attribute(die, DW_AT_linkage_name);
    name = name ? name : string_attribute(die, DW_AT_MIPS_linkage_name);
    return name ? name : string_attribute(die, DW_AT_name);
}

static uint64_t own_copy_of(struct debug_info *info, Dwarf_Die *inlined) {
    const uint32_t number = map_get(&info->own_copies, origin_of(inlined), 0);
    Dwarf_Addr base, start, end;
    return number != MAP_ABSENT && dwarf_ranges(&info->functions.items[number], 0, &base, &start, &end) > 0
               ? start
               : 0;
}

/* Moves `scope` to the call that is inlined directly into it at the address, if there is one. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address, unsigned depth) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        const int tag = dwarf_tag(&die);
        const bool is_block =
            tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        Dwarf_Die inner = die;
        /* A block's own ranges may be missing, or leave out code that was inlined into it. */
        if (is_block ? enter_inlined_call(&inner, address, depth + 1)
                     : tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *scope = inner;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static void place_call(Dwarf_Die *call, struct compilation_unit *unit, struct debug_frame *caller) {
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
        caller->line = (uint32_t)line;
}

size_t debug_info_frames(struct debug_info *info, uint64_t address, struct debug_frame *frames,
                         size_t capacity) {
    struct compilation_unit *unit = unit_at(info, address);
    if (!unit)
        return 0;
    const char *folder = string_attribute(&unit->die, DW_AT_comp_dir);
    const struct code_range *range = find_range(&unit->functions, address);
    size_t count = 1;
    frames[0] = (struct debug_frame){.folder = folder};
    if (range) {
        Dwarf_Die scope = info->functions.items[range->owner];
        frames[0].name = function_name(&scope);
        while (enter_inlined_call(&scope, address, 0)) {
            place_call(&scope, unit, &frames[count - 1]);
            if (count == capacity)
                return count;
            frames[count++] =
                (struct debug_frame){function_name(&scope), own_copy_of(info, &scope), .folder = folder};
        }
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        frames[count - 1].file = dwarf_linesrc(line, NULL, NULL);
        frames[count - 1].line = (uint32_t)number;
    }
    return count;
}
