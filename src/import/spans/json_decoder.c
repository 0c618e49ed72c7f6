/* Scalars. */
#include "import/spans/json_decoder.h"

#include "base/decimal.h"

struct text span_camel_case(struct span_decoder *decoder, struct text key) {
    if (key.length > sizeof decoder->camel_key)
        return key;
    size_t length = 0;
    for (size_t i = 0; i < key.length; i++) {
        const bool raises = key.data[i] == '_' && i + 1 < key.length;
        i += raises;
        decoder->camel_key[length++] = (char)(raises ? key.data[i] & ~0x20 : key.data[i]);
    }
    return (struct text){decoder->camel_key, length};
}

const char *span_skip(struct span_decoder *decoder, const char *at) {
    const char *end = parse_value(&decoder->json, at, ATOM_NONE, 0);
    const bool is_empty = *at == 'n' || (end == at + 2 && (*at == '"' || *at == '[' || *at == '{'));
    decoder->batch.skips.fields += !is_empty;
    return end;
}

ALWAYS_INLINE const char *decode_scalar(struct span_decoder *decoder, const char *at, struct text *text) {
    return LIKELY(*at == '"') ? parse_string(&decoder->json, at, text, SPAN_SIMD)
                              : parse_as_text(&decoder->json, at, text);
}

const char *span_decode_text(struct span_decoder *decoder, const char *at, uint32_t *atom) {
    struct text text;
    if ((at = decode_scalar(decoder, at, &text)))
        *atom = text.length ? atoms_intern(&decoder->batch.atoms, ATOM_STRING, text) : ATOM_NONE;
    return at;
}

const char *span_decode_id(struct span_decoder *decoder, const char *at, uint32_t *atom) {
    struct text text;
    if ((at = decode_scalar(decoder, at, &text)))
        *atom = span_batch_id_of_text(&decoder->batch, text);
    return at;
}

const char *span_decode_number(struct span_decoder *decoder, const char *at, int digits, int64_t *value) {
    /* Nanoseconds since 1970 have 19 digits. */
    uint64_t high, low;
    if (*at == '"' && digits == 0 && scan_digits(at + 1, &high) == at + 17 &&
        scan_digits(at + 17, &low) == at + 20 && at[20] == '"' && at[1] < '9') {
        *value = (int64_t)(high * 1000 + low);
        return at + 21;
    }
    struct text text;
    int64_t number;
    if ((at = decode_scalar(decoder, at, &text)) && text.length && decimal_to_scaled(text, digits, &number))
        *value = number;
    return at;
}
