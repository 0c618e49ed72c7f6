/* Atoms for paths and ids. */
#include "import/spans/batch.h"

#include <ctype.h>

#define ID_MAX_BYTES 32

bool span_batch_reset(struct span_batch *batch) {
    batch->items.count = batch->args.count = 0;
    batch->skips = (struct span_skips){0};
    batch->failed |= !atoms_tidy(&batch->atoms);
    return !batch->failed;
}

void span_batch_free(struct span_batch *batch) {
    atoms_free(&batch->atoms);
    vec_free(&batch->items);
    vec_free(&batch->args);
    buffer_free(&batch->scratch);
}

/* Room for that many bytes, and for the padding that an atom's text needs. NULL when memory runs out. */
static char *scratch_of(struct span_batch *batch, size_t bytes) {
    if (buffer_reserve(&batch->scratch, bytes + ATOM_HEAD_BYTES))
        return memset(batch->scratch.data, 0, bytes + ATOM_HEAD_BYTES);
    batch->failed = true;
    return NULL;
}

static uint32_t intern_copy(struct span_batch *batch, uint32_t tag, struct text text) {
    char *copy = scratch_of(batch, text.length);
    if (!copy)
        return ATOM_NONE;
    memcpy(copy, text.data, text.length);
    return atoms_intern(&batch->atoms, tag, (struct text){copy, text.length});
}

uint32_t span_batch_key(struct span_batch *batch, uint32_t outer, const char *key) {
    return intern_copy(batch, atom_tag(ATOM_KEY, outer), text_of(key));
}

uint32_t span_batch_index(struct span_batch *batch, uint32_t outer, uint64_t index) {
    return intern_copy(batch, atom_tag(ATOM_INDEX, outer), (struct text){(const char *)&index, sizeof index});
}

uint32_t span_batch_string(struct span_batch *batch, struct text text) {
    return text.data ? intern_copy(batch, ATOM_STRING, text) : ATOM_NONE;
}

uint32_t span_batch_hex(struct span_batch *batch, struct text bytes) {
    char *hex = scratch_of(batch, 2 * bytes.length);
    return hex ? atoms_intern(&batch->atoms, ATOM_STRING, text_to_hex(bytes, hex)) : ATOM_NONE;
}

static bool holds_only(struct text text, char c) {
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] != c)
            return false;
    return true;
}

uint32_t span_batch_id_of_bytes(struct span_batch *batch, struct text bytes) {
    return holds_only(bytes, 0) ? ATOM_NONE : span_batch_hex(batch, bytes);
}

/* Takes both alphabets of base64, and stops at the first other character. `out` needs as much room as the
 * text. */
static struct text decode_base64(struct text text, char *out) {
    static const char alphabet[64] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = 0;
    uint32_t bits = 0, bit_count = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        const char *digit = memchr(alphabet, c == '-' ? '+' : c == '_' ? '/' : c, sizeof alphabet);
        if (!digit)
            break;
        bits = (bits & 0xff) << 6 | (uint32_t)(digit - alphabet);
        bit_count += 6;
        if (bit_count >= 8)
            out[length++] = (char)(bits >> (bit_count -= 8));
    }
    return (struct text){out, length};
}

uint32_t span_batch_hex_of_base64(struct span_batch *batch, struct text text) {
    char *bytes = mem_alloc(text.length + 1);
    batch->failed |= !bytes;
    const uint32_t atom = bytes ? span_batch_hex(batch, decode_base64(text, bytes)) : ATOM_NONE;
    mem_free(bytes);
    return atom;
}

/* Digits and small letters all have this bit. Capitals, which base64 and some writers' hexadecimal have, lack
 * it. */
static bool lacks_capitals(struct text text) {
    const uint64_t bits = 0x2020202020202020U;
    uint64_t common = bits;
    for (size_t at = 0; at + sizeof bits <= text.length; at += sizeof bits)
        common &= load_word(text.data + at);
    return common == bits && text.length % sizeof bits == 0;
}

uint32_t span_batch_id_of_text(struct span_batch *batch, struct text text) {
    if (holds_only(text, '0'))
        return ATOM_NONE;
    /* In base64, 8 bytes and 16 bytes both end so. */
    const bool is_base64 = text.data[text.length - 1] == '=';
    if (LIKELY(!is_base64 && lacks_capitals(text)) || text.length > ID_MAX_BYTES)
        return atoms_intern(&batch->atoms, ATOM_STRING, text);
    char plain[ID_MAX_BYTES + ATOM_HEAD_BYTES] = {0};
    if (is_base64)
        return span_batch_id_of_bytes(batch, decode_base64(text, plain));
    for (size_t i = 0; i < text.length; i++)
        plain[i] = (char)tolower((unsigned char)text.data[i]);
    return atoms_intern(&batch->atoms, ATOM_STRING, (struct text){plain, text.length});
}

uint32_t span_batch_link_path(struct span_batch *batch, uint64_t nth) {
    return span_batch_index(batch, span_batch_key(batch, ATOM_NONE, "links"), nth);
}

void span_batch_add_link(struct span_batch *batch, struct span_item *link, uint32_t path) {
    if (link->texts[SPAN_TRACE_ID])
        span_batch_add_arg(batch, span_batch_key(batch, path, "trace_id"), ARG_STRING,
                           link->texts[SPAN_TRACE_ID]);
    if (link->texts[SPAN_SPAN_ID])
        span_batch_add_arg(batch, span_batch_key(batch, path, "span_id"), ARG_STRING,
                           link->texts[SPAN_SPAN_ID]);
    link->type = ITEM_LINK;
    link->arg_count = (uint32_t)batch->args.count - link->first_arg;
    span_batch_add(batch, link);
}

const char *span_kind_name(enum span_kind kind) {
    static const char *const names[SPAN_KIND_COUNT] = {NULL,     "internal", "server",
                                                       "client", "producer", "consumer"};
    return names[kind];
}
