/* Only mangled names are given to the demangler: those of other languages have dots and numbers that it would
 * take for a C compiler's marks. */
#include "import/frame_name.h"

#include <inttypes.h>

#include "symbols/demangle.h"

uint32_t import_frame_name(struct model *model, uint32_t name, uint32_t binary, int64_t rel_pc,
                           struct buffer *scratch) {
    const struct text text = model_string_text(model, name), path = model_string_text(model, binary);
    scratch->length = 0;
    if (text_starts_with(text, TEXT("_Z")) || text_starts_with(text, TEXT("_R")))
        demangle_symbol(text.data, scratch);
    else if (text.length)
        return name;
    else if (rel_pc == CELL_NULL)
        buffer_add_string(scratch, "[unknown]");
    else
        buffer_printf(scratch, "%s%s0x%" PRIx64, path.length ? path_last_part(path).data : "",
                      path.length ? "+" : "", (uint64_t)rel_pc);
    return model_require(model, !scratch->failed) ? model_string(model, buffer_text(scratch)) : name;
}
