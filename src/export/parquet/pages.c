/* Column chunks. Values go through a dictionary while it stays small; otherwise integers are written as
 * deltas and the rest plainly. The numbers of Thrift fields are those of parquet.thrift. */
#include "export/parquet/pages.h"

#include <math.h>
#include <zlib.h>
#include <zstd.h>

#include "base/map.h"
#include "export/parquet/encoding.h"

#define PAGE_ROWS (1U << 15)
#define PAGE_TEXT_BYTES ((size_t)1 << 20)
#define DICTIONARY_MAX_NUMBERS 4096
#define DICTIONARY_MAX_TEXTS (ROW_GROUP_ROWS / 4)
#define DICTIONARY_MAX_BYTES ((size_t)32 << 20)
#define BOUND_MAX_BYTES 1024
#define ZSTD_LEVEL 1

enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_RLE_DICTIONARY = 8
};
enum {
    PAGE_DATA = 0,
    PAGE_DICTIONARY = 2
};
enum {
    PARQUET_CODEC_ZSTD = 6
};

struct page_encoder {
    const struct parquet_field *field;
    struct column_pages *pages;
    bool failed;
    ZSTD_CCtx *zstd;
    struct buffer body, levels, compressed, scratch;
    struct map entry_of_cell;
    uint32_t value_count, entry_count;
    int64_t present[ROW_GROUP_ROWS]; /* For each row, its definition level: 0 for NULL, else 1. */
    int64_t values[ROW_GROUP_ROWS];  /* The cells that are not NULL. */
    int64_t indexes[ROW_GROUP_ROWS]; /* For each value, its entry in the dictionary. */
    int64_t entries[DICTIONARY_MAX_TEXTS];
};

struct page_encoder *page_encoder_create(void) {
    struct page_encoder *encoder = mem_zeroed(1, sizeof *encoder);
    if (encoder && !(encoder->zstd = ZSTD_createCCtx())) {
        mem_free(encoder);
        return NULL;
    }
    return encoder;
}

void page_encoder_destroy(struct page_encoder *encoder) {
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->zstd);
    buffer_free(&encoder->body);
    buffer_free(&encoder->levels);
    buffer_free(&encoder->compressed);
    buffer_free(&encoder->scratch);
    mem_free(encoder);
}

static struct text cell_text(struct page_encoder *encoder, int64_t cell) {
    encoder->scratch.length = 0;
    return encoder->field->text(encoder->field->source, cell, &encoder->scratch);
}

/* A NaN is NULL here, as it is in SQL. */
static void read_values(struct page_encoder *encoder, uint32_t first, uint32_t count) {
    const bool real = encoder->field->type == FIELD_REAL;
    uint32_t kept = 0;
    encoder->field->read(encoder->field->source, first, count, encoder->values);
    for (uint32_t row = 0; row < count; row++) {
        const int64_t cell = encoder->values[row];
        const bool present = cell != CELL_NULL && !(real && isnan(cell_to_real(cell)));
        encoder->present[row] = present;
        encoder->values[kept] = cell;
        kept += present;
    }
    encoder->value_count = kept;
}

/* Returns false if there are too many different values. */
static bool collect_dictionary(struct page_encoder *encoder) {
    const uint32_t limit = encoder->field->type == FIELD_TEXT ? DICTIONARY_MAX_TEXTS : DICTIONARY_MAX_NUMBERS;
    encoder->entry_count = 0;
    for (uint32_t i = 0; i < encoder->value_count; i++) {
        const int64_t cell = encoder->values[i];
        if (i > 0 && cell == encoder->values[i - 1]) {
            encoder->indexes[i] = encoder->indexes[i - 1];
            continue;
        }
        uint32_t *entry = map_slot(&encoder->entry_of_cell, (uint64_t)cell, 0);
        encoder->failed |= !entry;
        if (!entry || (*entry == MAP_ABSENT && encoder->entry_count == limit))
            return false;
        if (*entry == MAP_ABSENT) {
            *entry = encoder->entry_count++;
            encoder->entries[*entry] = cell;
        }
        encoder->indexes[i] = *entry;
    }
    return encoder->entry_count > 0;
}

static void bound_integers(struct column_pages *pages, const int64_t *cells, uint32_t count) {
    int64_t min = cells[0];
    int64_t max = cells[0];
    for (uint32_t i = 1; i < count; i++) {
        min = MIN(min, cells[i]);
        max = MAX(max, cells[i]);
    }
    encode_fixed(&pages->min, (uint64_t)min, sizeof min);
    encode_fixed(&pages->max, (uint64_t)max, sizeof max);
}

static void bound_reals(struct column_pages *pages, const int64_t *cells, uint32_t count) {
    double min = cell_to_real(cells[0]);
    double max = min;
    for (uint32_t i = 1; i < count; i++) {
        min = MIN(min, cell_to_real(cells[i]));
        max = MAX(max, cell_to_real(cells[i]));
    }
    /* The format wants a lower bound of zero written as negative zero, which is the sign bit alone. */
    encode_fixed(&pages->min, (uint64_t)(min == 0 ? INT64_MIN : cell_of_real(min)), sizeof min);
    encode_fixed(&pages->max, (uint64_t)cell_of_real(max), sizeof max);
}

static void replace_text(struct buffer *buffer, struct text text) {
    buffer->length = 0;
    buffer_add_text(buffer, text);
}

static void bound_texts(struct page_encoder *encoder, const int64_t *cells, uint32_t count) {
    struct column_pages *pages = encoder->pages;
    for (uint32_t i = 0; i < count; i++) {
        const struct text text = cell_text(encoder, cells[i]);
        if (i == 0 || text_compare(text, buffer_text(&pages->min)) < 0)
            replace_text(&pages->min, text);
        if (i == 0 || text_compare(text, buffer_text(&pages->max)) > 0)
            replace_text(&pages->max, text);
    }
}

static void find_bounds(struct page_encoder *encoder, const int64_t *cells, uint32_t count) {
    struct column_pages *pages = encoder->pages;
    pages->min.length = pages->max.length = 0;
    if (count > 0 && encoder->field->type == FIELD_INT)
        bound_integers(pages, cells, count);
    else if (count > 0 && encoder->field->type == FIELD_REAL)
        bound_reals(pages, cells, count);
    else
        bound_texts(encoder, cells, count);
    pages->has_bounds = count > 0 && MAX(pages->min.length, pages->max.length) <= BOUND_MAX_BYTES;
}

static void add_plain(struct page_encoder *encoder, int64_t cell) {
    if (encoder->field->type != FIELD_TEXT) {
        encode_fixed(&encoder->body, (uint64_t)cell, sizeof cell);
        return;
    }
    const struct text text = cell_text(encoder, cell);
    encode_fixed(&encoder->body, text.length, sizeof(uint32_t));
    buffer_add_text(&encoder->body, text);
}

static bool compress_body(struct page_encoder *encoder) {
    const size_t capacity = ZSTD_compressBound(encoder->body.length);
    encoder->compressed.length = 0;
    if (!buffer_reserve(&encoder->compressed, capacity))
        return false;
    const size_t bytes = ZSTD_compressCCtx(encoder->zstd, encoder->compressed.data, capacity,
                                           encoder->body.data, encoder->body.length, ZSTD_LEVEL);
    encoder->compressed.length = ZSTD_isError(bytes) ? 0 : bytes;
    return !ZSTD_isError(bytes);
}

/* Makes a page of the body, which holds `count` rows or dictionary entries. */
static void finish_page(struct page_encoder *encoder, int type, uint32_t count) {
    struct column_pages *pages = encoder->pages;
    if (!compress_body(encoder)) {
        encoder->failed = true;
        return;
    }
    const size_t header_at = pages->bytes.length;
    const struct text compressed = buffer_text(&encoder->compressed);
    struct thrift thrift = {.out = &pages->bytes};
    thrift_begin(&thrift, THRIFT_ELEMENT); /* PageHeader */
    thrift_i32(&thrift, 1, type);
    thrift_i32(&thrift, 2, (int32_t)encoder->body.length);
    thrift_i32(&thrift, 3, (int32_t)compressed.length);
    thrift_i32(&thrift, 4, (int32_t)crc32_z(0, (const Bytef *)compressed.data, compressed.length));
    thrift_begin(&thrift, type == PAGE_DATA ? 5 : 7); /* DataPageHeader or DictionaryPageHeader */
    thrift_i32(&thrift, 1, (int32_t)count);
    thrift_i32(&thrift, 2, type == PAGE_DATA ? pages->encoding : ENCODING_PLAIN);
    if (type == PAGE_DATA) {
        thrift_i32(&thrift, 3, ENCODING_RLE); /* Of definition levels. */
        thrift_i32(&thrift, 4, ENCODING_RLE); /* Of repetition levels, of which a flat table has none. */
    }
    thrift_end(&thrift);
    thrift_end(&thrift);
    pages->uncompressed_bytes += pages->bytes.length - header_at + encoder->body.length;
    buffer_add_text(&pages->bytes, compressed);
}

/* Returns false, and adds nothing, if the values do not suit a dictionary. */
static bool add_dictionary_page(struct page_encoder *encoder) {
    const bool few = collect_dictionary(encoder);
    map_free(&encoder->entry_of_cell);
    if (!few)
        return false;
    encoder->body.length = 0;
    for (uint32_t i = 0; i < encoder->entry_count; i++) {
        add_plain(encoder, encoder->entries[i]);
        if (encoder->body.length > DICTIONARY_MAX_BYTES)
            return false;
    }
    finish_page(encoder, PAGE_DICTIONARY, encoder->entry_count);
    return true;
}

/* A place in the column chunk. */
struct page_cursor {
    uint32_t row, value;
};

static struct page_cursor find_page_end(struct page_encoder *encoder, struct page_cursor at) {
    const bool plain_text = encoder->field->type == FIELD_TEXT && encoder->pages->encoding == ENCODING_PLAIN;
    const uint32_t last_row = MIN(encoder->pages->rows, at.row + PAGE_ROWS);
    for (size_t bytes = 0; at.row < last_row && bytes < PAGE_TEXT_BYTES; at.row++) {
        if (plain_text && encoder->present[at.row])
            bytes += cell_text(encoder, encoder->values[at.value]).length;
        at.value += (uint32_t)encoder->present[at.row];
    }
    return at;
}

static void add_values(struct page_encoder *encoder, uint32_t first, uint32_t count) {
    if (encoder->pages->encoding == ENCODING_RLE_DICTIONARY) {
        const unsigned bit_width = encode_bit_width((encoder->entry_count - 1) | 1);
        buffer_add_char(&encoder->body, (char)bit_width);
        encode_hybrid(&encoder->body, encoder->indexes + first, count, bit_width);
    } else if (encoder->pages->encoding == ENCODING_DELTA_BINARY_PACKED) {
        encode_deltas(&encoder->body, encoder->values + first, count);
    } else {
        for (uint32_t i = 0; i < count; i++)
            add_plain(encoder, encoder->values[first + i]);
    }
}

static void add_data_page(struct page_encoder *encoder, struct page_cursor at, struct page_cursor end) {
    encoder->levels.length = encoder->body.length = 0;
    encode_hybrid(&encoder->levels, encoder->present + at.row, end.row - at.row, 1);
    encode_fixed(&encoder->body, encoder->levels.length, sizeof(uint32_t));
    buffer_add_text(&encoder->body, buffer_text(&encoder->levels));
    add_values(encoder, at.value, end.value - at.value);
    finish_page(encoder, PAGE_DATA, end.row - at.row);
}

bool pages_encode(struct page_encoder *encoder, const struct parquet_field *field, uint32_t first,
                  uint32_t count, struct column_pages *pages) {
    encoder->field = field;
    encoder->pages = pages;
    read_values(encoder, first, count);
    pages->bytes.length = pages->uncompressed_bytes = 0;
    pages->rows = count;
    pages->nulls = count - encoder->value_count;

    if (add_dictionary_page(encoder)) {
        pages->encoding = ENCODING_RLE_DICTIONARY;
        find_bounds(encoder, encoder->entries, encoder->entry_count);
    } else {
        const bool deltas = field->type == FIELD_INT && encoder->value_count > 0;
        pages->encoding = deltas ? ENCODING_DELTA_BINARY_PACKED : ENCODING_PLAIN;
        find_bounds(encoder, encoder->values, encoder->value_count);
    }
    pages->dictionary_bytes = pages->bytes.length;

    for (struct page_cursor at = {0}; at.row < count;) {
        const struct page_cursor end = find_page_end(encoder, at);
        add_data_page(encoder, at, end);
        at = end;
    }
    return !(encoder->failed || encoder->body.failed || encoder->levels.failed || encoder->scratch.failed ||
             pages->bytes.failed || pages->min.failed || pages->max.failed);
}

static void describe_statistics(const struct column_pages *pages, struct thrift *thrift) {
    thrift_begin(thrift, 12);
    thrift_i64(thrift, 3, pages->nulls);
    if (pages->has_bounds) {
        thrift_binary(thrift, 5, buffer_text(&pages->max));
        thrift_binary(thrift, 6, buffer_text(&pages->min));
    }
    thrift_end(thrift);
}

void pages_describe(const struct column_pages *pages, const struct parquet_field *field, uint64_t offset,
                    struct thrift *thrift) {
    const bool has_dictionary = pages->dictionary_bytes > 0;
    thrift_begin(thrift, THRIFT_ELEMENT); /* ColumnChunk */
    thrift_i64(thrift, 2, 0);             /* file_offset: required, but no longer used. */
    thrift_begin(thrift, 3);              /* ColumnMetaData */
    thrift_i32(thrift, 1, (int32_t)field->type);
    thrift_list(thrift, 2, THRIFT_I32, has_dictionary ? 3 : 2); /* encodings */
    thrift_i32(thrift, THRIFT_ELEMENT, ENCODING_RLE);
    thrift_i32(thrift, THRIFT_ELEMENT, pages->encoding);
    if (has_dictionary)
        thrift_i32(thrift, THRIFT_ELEMENT, ENCODING_PLAIN);
    thrift_list(thrift, 3, THRIFT_BINARY, 1); /* path_in_schema */
    thrift_binary(thrift, THRIFT_ELEMENT, text_of(field->name));
    thrift_i32(thrift, 4, PARQUET_CODEC_ZSTD);
    thrift_i64(thrift, 5, pages->rows);
    thrift_i64(thrift, 6, (int64_t)pages->uncompressed_bytes);
    thrift_i64(thrift, 7, (int64_t)pages->bytes.length);
    thrift_i64(thrift, 9, (int64_t)(offset + pages->dictionary_bytes)); /* data_page_offset */
    if (has_dictionary)
        thrift_i64(thrift, 11, (int64_t)offset); /* dictionary_page_offset */
    describe_statistics(pages, thrift);
    thrift_end(thrift);
    thrift_end(thrift);
}

void pages_free(struct column_pages *pages) {
    buffer_free(&pages->bytes);
    buffer_free(&pages->min);
    buffer_free(&pages->max);
}
