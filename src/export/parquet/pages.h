/* Turns the cells that one field has in one row group into a Parquet column chunk: compressed pages, and
 * the facts about them that the file's footer needs. */
#ifndef EXPORT_PARQUET_PAGES_H
#define EXPORT_PARQUET_PAGES_H

#include "export/parquet/field.h"
#include "export/parquet/thrift.h"

#define ROW_GROUP_ROWS (1U << 17)

/* A zeroed one is ready, and it can be filled again and again. */
struct column_pages {
    struct buffer bytes; /* As they go into the file. */
    uint32_t rows, nulls;
    int encoding;
    size_t dictionary_bytes; /* Of the page that comes first; 0 if there is no dictionary. */
    size_t uncompressed_bytes;
    bool has_bounds;
    struct buffer min, max;
};

/* Scratch memory for one thread. */
struct page_encoder;

struct page_encoder *page_encoder_create(void);
void page_encoder_destroy(struct page_encoder *encoder);

/* count is from 1 to ROW_GROUP_ROWS. Returns false when memory runs out. */
bool pages_encode(struct page_encoder *encoder, const struct parquet_field *field, uint32_t first,
                  uint32_t count, struct column_pages *pages);
/* Writes the ColumnChunk struct for pages that begin at this offset in the file. */
void pages_describe(const struct column_pages *pages, const struct parquet_field *field, uint64_t offset,
                    struct thrift *thrift);
void pages_free(struct column_pages *pages);

#endif
