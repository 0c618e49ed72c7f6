#include "model/profile/naming.h"

#include <inttypes.h>

#include "model/profile/stacks.h"
#include "model/trackers.h"

void profile_set_symbol_folder(struct model *model, const char *folder) {
    model->naming.folder = folder;
}

struct symbols *profile_symbols(struct model *model) {
    if (!model->naming.symbols)
        model_require(model, (model->naming.symbols = symbols_create(model->naming.folder)));
    return model->naming.symbols;
}

/* NO_ROW if the binary has no name for it, unless `always`. */
static uint32_t describe(struct model *model, struct code_address code, uint32_t mapping, bool always) {
    struct source_frame sources[SOURCE_FRAMES_MAX];
    const size_t count = symbols_describe(model->naming.symbols, code, sources);
    model_require(model, symbols_described_whole(model->naming.symbols));
    uint32_t joined = NO_ROW;
    for (size_t i = 0; i < count && (always || sources[0].has_symbol); i++) {
        const struct profile_frame frame = {
            model_string(model, sources[i].function), mapping,         (int64_t)code.address,
            model_string(model, sources[i].file),     sources[i].line, i > 0};
        const uint32_t row = stacks_intern_frame(model, &frame);
        joined = i == 0 ? row : stacks_join_frames(model, joined, row);
    }
    return joined;
}

uint32_t profile_frame_of_code(struct model *model, struct code_address code) {
    const struct symbols *symbols = profile_symbols(model);
    if (!symbols)
        return NO_ROW;
    const char *build_id = symbols_binary_build_id(symbols, code.binary);
    const uint32_t path = model_string(model, text_of(symbols_binary_path(symbols, code.binary)));
    return describe(
        model, code,
        profile_mapping(model, path, build_id[0] ? model_string(model, text_of(build_id)) : STRING_NONE),
        true);
}

static const char *mapping_text(struct model *model, int column, uint32_t mapping, struct buffer *buffer) {
    const int64_t id = table_writer_get(model_writer(model, TABLE_MAPPING), column, mapping);
    buffer_add_text(buffer, model_string_text(model, (uint32_t)id));
    return buffer_string(buffer);
}

static uint32_t binary_of_mapping(struct model *model, uint32_t mapping) {
    uint32_t binary = map_get(&model->naming.binaries, mapping, 0);
    if (binary != MAP_ABSENT)
        return binary;
    struct buffer path = {0}, build_id = {0};
    binary = symbols_find_binary(model->naming.symbols, mapping_text(model, MAPPING_NAME, mapping, &path),
                                 mapping_text(model, MAPPING_BUILD_ID, mapping, &build_id));
    model_require(model,
                  !path.failed && !build_id.failed && map_put(&model->naming.binaries, mapping, 0, binary));
    buffer_free(&path);
    buffer_free(&build_id);
    return binary;
}

uint32_t profile_frame(struct model *model, const struct profile_frame *frame) {
    const bool may_learn = model->naming.folder && frame->mapping != NO_ROW && frame->rel_pc != CELL_NULL &&
                           frame->source_file == STRING_NONE && !frame->inlined;
    const uint32_t binary = may_learn && model_ok(model) && profile_symbols(model)
                                ? binary_of_mapping(model, frame->mapping)
                                : BINARY_UNKNOWN;
    const uint32_t named = binary == BINARY_UNKNOWN
                               ? NO_ROW
                               : describe(model, (struct code_address){binary, 0, (uint64_t)frame->rel_pc},
                                          frame->mapping, false);
    return named != NO_ROW ? named : stacks_intern_frame(model, frame);
}

uint32_t profile_address_name(struct model *model, struct text path, uint64_t address) {
    const struct text file = path_last_part(path);
    struct buffer text = {0};
    buffer_printf(&text, "%.*s+0x%" PRIx64, (int)file.length, file.data, address);
    const uint32_t id =
        model_require(model, !text.failed) ? model_string(model, buffer_text(&text)) : STRING_NONE;
    buffer_free(&text);
    return id;
}
