#include "symbols/debug_sections.h"

#include "base/codec.h"
#include "base/input.h"

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack. */

static bool is_needed(struct text name) {
    static const char *const unused[] = {".debug_loc", ".debug_mac", ".debug_pub", ".debug_aranges"};
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (text_starts_with(name, text_of(unused[i])))
            return false;
    return true;
}

/* Returns a heap block of that many bytes, or NULL. */
static char *decode(enum codec_kind kind, struct text packed, size_t bytes) {
    struct codec *codec = codec_create(kind);
    char *data = codec && input_may_expand(packed.length, bytes) ? mem_alloc(bytes + CODEC_MIN_ROOM) : NULL;
    size_t done = 0;
    for (bool moved = data; moved && done < bytes;) {
        const size_t before = packed.length;
        const size_t written = codec_decode(codec, &packed, data + done, bytes + CODEC_MIN_ROOM - done);
        done += written;
        moved = written > 0 || packed.length < before;
    }
    codec_destroy(codec);
    if (done == bytes)
        return data;
    mem_free(data);
    return NULL;
}

/* Puts the contents in place of the compressed ones, in libelf's own description of the section. */
static bool decompress(struct elf_image *image, Elf_Scn *section) {
    GElf_Chdr compression;
    const size_t header_bytes = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &compression) || data->d_size < header_bytes ||
        !vec_reserve(&image->unpacked, image->unpacked.count + 1))
        return false;
    char *contents = decode(compression.ch_type == COMPRESSED_WITH_ZSTD ? CODEC_ZSTD : CODEC_ZLIB,
                            (struct text){(char *)data->d_buf + header_bytes, data->d_size - header_bytes},
                            compression.ch_size);
    if (!contents)
        return false;
    image->unpacked.items[image->unpacked.count++] = contents;
    data->d_buf = contents;
    data->d_size = compression.ch_size;
    data->d_type = ELF_T_BYTE;
    return true;
}

void debug_sections_prepare(struct elf_image *image) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const struct text name = text_of(elf_image_section_name(image, section, &header));
        if (!text_starts_with(name, TEXT(".debug_")))
            continue;
        if (!is_needed(name) || (header.sh_flags & SHF_COMPRESSED && !decompress(image, section)))
            header.sh_type = SHT_NOBITS;
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section, &header);
    }
}
