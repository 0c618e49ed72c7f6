/* A Parquet file: row groups, whose columns are encoded on all cores, and then the footer that describes
 * them. The numbers of Thrift fields are those of parquet.thrift. */
#include "export/parquet/table.h"

#include "base/parallel.h"
#include "export/parquet/encoding.h"
#include "export/parquet/pages.h"

#define MAGIC "PAR1"
#define FORMAT_VERSION 1
#define REPETITION_OPTIONAL 1
#define CONVERTED_TYPE_UTF8 0

struct parquet_table_writer {
    const struct field_table *table;
    uint32_t first, count; /* The rows of the current row group. */
    atomic_bool failed;
    struct page_encoder *encoders[PARALLEL_MAX_THREADS];
    struct column_pages *columns; /* One for each field. */
    struct buffer footer;
    struct thrift thrift;
};

static void encode_column(void *context, size_t field, unsigned worker) {
    struct parquet_table_writer *writer = context;
    struct page_encoder **encoder = &writer->encoders[worker];
    if (!*encoder)
        *encoder = page_encoder_create();
    if (!*encoder || !pages_encode(*encoder, &writer->table->fields[field], writer->first, writer->count,
                                   &writer->columns[field]))
        atomic_store(&writer->failed, true);
}

static void write_row_group(struct parquet_table_writer *writer, struct output *output) {
    const struct field_table *table = writer->table;
    struct thrift *thrift = &writer->thrift;
    const uint64_t start = output_offset(output);
    size_t uncompressed_bytes = 0;
    parallel_for(table->field_count, encode_column, writer);

    thrift_begin(thrift, THRIFT_ELEMENT); /* RowGroup */
    thrift_list(thrift, 1, THRIFT_STRUCT, table->field_count);
    for (size_t i = 0; i < table->field_count; i++) {
        const struct column_pages *pages = &writer->columns[i];
        pages_describe(pages, &table->fields[i], output_offset(output), thrift);
        output_write(output, pages->bytes.data, pages->bytes.length);
        uncompressed_bytes += pages->uncompressed_bytes;
    }
    thrift_i64(thrift, 2, (int64_t)uncompressed_bytes);
    thrift_i64(thrift, 3, writer->count);
    thrift_i64(thrift, 5, (int64_t)start);
    thrift_i64(thrift, 6, (int64_t)(output_offset(output) - start));
    thrift_end(thrift);
}

/* A union whose first member, an empty struct, is set. */
static void add_first_choice(struct thrift *thrift, int field) {
    thrift_begin(thrift, field);
    thrift_begin(thrift, 1);
    thrift_end(thrift);
    thrift_end(thrift);
}

static void describe_schema(const struct field_table *table, struct thrift *thrift) {
    thrift_list(thrift, 2, THRIFT_STRUCT, table->field_count + 1);
    thrift_begin(thrift, THRIFT_ELEMENT); /* The root SchemaElement. */
    thrift_binary(thrift, 4, text_of(table->name));
    thrift_i32(thrift, 5, (int32_t)table->field_count);
    thrift_end(thrift);
    for (const struct parquet_field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        thrift_begin(thrift, THRIFT_ELEMENT);
        thrift_i32(thrift, 1, (int32_t)field->type);
        thrift_i32(thrift, 3, REPETITION_OPTIONAL);
        thrift_binary(thrift, 4, text_of(field->name));
        if (field->type == FIELD_TEXT && !field->is_binary) {
            thrift_i32(thrift, 6, CONVERTED_TYPE_UTF8);
            add_first_choice(thrift, 10); /* logicalType: STRING */
        }
        thrift_end(thrift);
    }
}

static void begin_footer(const struct field_table *table, struct thrift *thrift) {
    thrift_begin(thrift, THRIFT_ELEMENT); /* FileMetaData */
    thrift_i32(thrift, 1, FORMAT_VERSION);
    describe_schema(table, thrift);
    thrift_i64(thrift, 3, table->rows);
    thrift_list(thrift, 4, THRIFT_STRUCT, ((size_t)table->rows + ROW_GROUP_ROWS - 1) / ROW_GROUP_ROWS);
}

static void end_footer(const struct field_table *table, struct thrift *thrift) {
    /* Readers trust statistics only from a writer that names itself in this form, and gives column_orders. */
    thrift_binary(thrift, 6, TEXT("weft version " WEFT_VERSION_TEXT " (build weft)"));
    thrift_list(thrift, 7, THRIFT_STRUCT, table->field_count);
    for (size_t i = 0; i < table->field_count; i++)
        add_first_choice(thrift, THRIFT_ELEMENT); /* TYPE_ORDER */
    thrift_end(thrift);
    encode_fixed(thrift->out, thrift->out->length, sizeof(uint32_t));
    buffer_add_string(thrift->out, MAGIC);
}

bool parquet_write_table(const struct field_table *table, struct output *output) {
    struct parquet_table_writer writer = {.table = table, .thrift.out = &writer.footer};
    if (!(writer.columns = mem_zeroed(table->field_count, sizeof *writer.columns)))
        return false;
    output_write(output, MAGIC, strlen(MAGIC));
    begin_footer(table, &writer.thrift);
    while (writer.first < table->rows && !atomic_load(&writer.failed) && output_ok(output)) {
        writer.count = MIN(ROW_GROUP_ROWS, table->rows - writer.first);
        write_row_group(&writer, output);
        writer.first += writer.count;
    }
    end_footer(table, &writer.thrift);
    output_write(output, writer.footer.data, writer.footer.length);

    const bool ok = !atomic_load(&writer.failed) && !writer.footer.failed;
    for (size_t i = 0; i < COUNT_OF(writer.encoders); i++)
        page_encoder_destroy(writer.encoders[i]);
    for (size_t i = 0; i < table->field_count; i++)
        pages_free(&writer.columns[i]);
    mem_free(writer.columns);
    buffer_free(&writer.footer);
    return ok;
}
