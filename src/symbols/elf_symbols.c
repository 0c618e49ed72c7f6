/* Symbols come from .symtab, or in a stripped file from .dynsym. An image without sections, as one copied
 * from a process, still has its dynamic symbols. The stubs through which a binary calls its libraries have no
 * symbols, and are named after the relocation of the slot that each jumps through. */
#include "symbols/elf_symbols.h"

#include "base/map.h"
#include "symbols/instructions.h"

struct symbol_reader {
    const struct elf_image *image;
    enum symbol_class wanted;
    struct symbol_table *table;
};

/* Hand-written functions often have neither a size nor a type. Returns the end of such a one's section. */
static uint64_t label_limit(const struct elf_image *image, const GElf_Sym *symbol, const char *name) {
    GElf_Shdr header;
    if (name[0] == '$' || name[0] == '.' ||
        !gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &header) ||
        !(header.sh_flags & SHF_EXECINSTR))
        return 0;
    return header.sh_addr + header.sh_size;
}

static void add_symbol(const struct symbol_reader *reader, const GElf_Sym *symbol, const char *name,
                       bool table_is_complete) {
    const int type = GELF_ST_TYPE(symbol->st_info);
    const bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    if (!name || !name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        !(reader->wanted == SYMBOL_FUNCTIONS ? is_code : type == STT_OBJECT))
        return;
    struct symbol entry = {symbol->st_value, symbol->st_value + symbol->st_size, name,
                           .is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL};
    if (symbol->st_size == 0 && is_code && table_is_complete) {
        entry.end = label_limit(reader->image, symbol, name);
        entry.is_label = true;
    }
    if (entry.end > entry.start)
        (void)vec_push(&reader->table->symbols, entry);
}

static void read_section(const struct symbol_reader *reader, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        add_symbol(reader, &symbol, elf_strptr(reader->image->elf, header->sh_link, symbol.st_name),
                   header->sh_type == SHT_SYMTAB);
}

/* The bytes that an entry of the dynamic segment points to. */
static struct text dynamic_entry(const struct elf_image *image, int64_t tag) {
    const GElf_Phdr *segment = elf_image_segment(image, PT_DYNAMIC);
    const struct text entries = segment ? elf_image_at(image, segment->p_vaddr) : (struct text){0};
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= entries.length; at += sizeof entry) {
        memcpy(&entry, entries.data + at, sizeof entry);
        if (entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return elf_image_at(image, entry.d_un.d_ptr -
                                           (entry.d_un.d_ptr >= image->load_bias ? image->load_bias : 0));
    }
    return (struct text){0};
}

/* The dynamic segment does not say how many symbols there are. They end where the next table begins. */
static void read_dynamic_segment(const struct symbol_reader *reader) {
    static const int64_t tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED};
    if (reader->image->header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    struct text symbols = dynamic_entry(reader->image, DT_SYMTAB);
    const struct text names = dynamic_entry(reader->image, DT_STRTAB);
    for (size_t i = 0; i < COUNT_OF(tables) && symbols.data; i++) {
        const char *next = dynamic_entry(reader->image, tables[i]).data;
        if (next && next > symbols.data)
            symbols.length = MIN(symbols.length, (size_t)(next - symbols.data));
    }
    GElf_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= symbols.length; at += sizeof symbol) {
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        if (symbol.st_name < names.length &&
            memchr(names.data + symbol.st_name, 0, names.length - symbol.st_name))
            add_symbol(reader, &symbol, names.data + symbol.st_name, false);
    }
}

/* The slot of the global offset table through which a stub jumps, or 0. */
static uint64_t stub_slot(int machine, const unsigned char *code, size_t bytes, uint64_t address) {
    for (size_t at = 0; machine == EM_X86_64 && at + 6 <= bytes; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        if (code[at] == 0xff && code[at + 1] == 0x25) /* jmp *distance(%rip) */
            return address + at + 6 + (uint64_t)(int64_t)distance;
    }
    uint32_t pair[2];
    if (machine != EM_AARCH64 || bytes < sizeof pair + 4)
        return 0;
    const size_t first = (code[3] & 0x9f) == 0x90 ? 0 : 4; /* A landing pad, bti, may come before them. */
    memcpy(pair, code + first, sizeof pair);
    address += first;
    if ((pair[0] & 0x9f00001f) != 0x90000010 || (pair[1] & 0xffc003ff) != 0xf9400211)
        return 0; /* Not adrp x16, page; ldr x17, [x16, offset] */
    const uint64_t pages = (pair[0] >> 5 & 0x7ffff) << 2 | (pair[0] >> 29 & 3);
    return (address & ~UINT64_C(0xfff)) + (((pages ^ 0x100000) - 0x100000) << 12) +
           (pair[1] >> 10 & 0xfff) * 8;
}

struct slot_names {
    struct map indexes;
    VEC(const char *) names;
};

static void read_relocations(const struct elf_image *image, Elf_Scn *section, const GElf_Shdr *header,
                             struct slot_names *slots) {
    Elf_Scn *symbol_section = elf_getscn(image->elf, header->sh_link);
    GElf_Shdr symbol_header;
    if (!gelf_getshdr(symbol_section, &symbol_header))
        return;
    Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
    GElf_Rela relocation;
    for (int i = 0; data && symbols && gelf_getrela(data, i, &relocation); i++) {
        const uint64_t type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym symbol;
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT) ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(image->elf, symbol_header.sh_link, symbol.st_name);
        if (name && name[0] && vec_push(&slots->names, name))
            map_put(&slots->indexes, relocation.r_offset, 0, (uint32_t)slots->names.count - 1);
    }
}

/* On AArch64 stubs have 16 to 24 bytes, by how the binary guards its branches. */
static size_t stub_length(const struct elf_image *image, const GElf_Shdr *section, struct text code) {
    const size_t bytes = image->header.e_machine == EM_AARCH64 ? MAX(instructions_aarch64_stub_bytes(code), 4)
                         : section->sh_entsize == 8            ? 8
                                                               : 16;
    return MIN(bytes, code.length);
}

static void read_stubs(const struct symbol_reader *reader) {
    const struct elf_image *image = reader->image;
    struct slot_names slots = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            read_relocations(image, section, &header, &slots);
    for (Elf_Scn *section = NULL; slots.names.count && (section = elf_nextscn(image->elf, section));) {
        if (strncmp(elf_image_section_name(image, section, &header), ".plt", 4) != 0)
            continue;
        const struct text code = elf_image_at(image, header.sh_addr);
        const size_t end = MIN(code.length, header.sh_size);
        for (size_t at = 0, stub_bytes; at < end; at += stub_bytes) {
            stub_bytes = stub_length(image, &header, (struct text){code.data + at, end - at});
            const uint64_t start = header.sh_addr + at;
            const uint64_t slot =
                stub_slot(image->header.e_machine, (const unsigned char *)code.data + at, stub_bytes, start);
            const uint32_t index = map_get(&slots.indexes, slot, 0);
            if (index != MAP_ABSENT)
                (void)vec_push(
                    &reader->table->symbols,
                    (struct symbol){start, start + stub_bytes, slots.names.items[index], .is_stub = true});
        }
    }
    map_free(&slots.indexes);
    vec_free(&slots.names);
}

void elf_symbols_read(const struct elf_image *image, enum symbol_class wanted, struct symbol_table *table) {
    const struct symbol_reader reader = {image, wanted, table};
    if (wanted == SYMBOL_STUBS) {
        read_stubs(&reader);
        return;
    }
    const uint32_t type = elf_image_has_section(image, ".symtab") ? SHT_SYMTAB : SHT_DYNSYM;
    bool has_table = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            read_section(&reader, section, &header);
            has_table = true;
        }
    }
    if (!has_table)
        read_dynamic_segment(&reader);
    else if (wanted == SYMBOL_FUNCTIONS)
        read_stubs(&reader);
}
