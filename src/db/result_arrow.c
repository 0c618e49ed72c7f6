/* A result as a stream of Arrow's C interface: batches of rows, each a struct array with a child for each
 * column.
 *
 * Numbers are not copied: their arrays point into the result. A reader may move a child out of its batch and
 * keep it, so each child owns its buffers and a share of the result. */
#include <errno.h>
#include <weft/arrow.h>

#include "base/parallel.h"
#include "db/result.h"

#define BATCH_ROWS (1U << 20)
#define THREADED_ROWS (1U << 14)
#define SHORT_TEXT_BYTES ARENA_SLACK_BYTES /* So much can be copied from any text at once. */

/* ---- The schema ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; schema->children && i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
        mem_free(schema->children[i]);
    }
    mem_free((void *)schema->children);
    mem_free(schema->private_data);
    schema->release = NULL;
}

static bool describe(const weft_result *result, struct ArrowSchema *schema) {
    static const char *const formats[] = {[WEFT_TYPE_NULL] = "n",
                                          [WEFT_TYPE_INT] = "l",
                                          [WEFT_TYPE_REAL] = "g",
                                          [WEFT_TYPE_TEXT] = "u",
                                          [WEFT_TYPE_BLOB] = "z"};
    *schema = (struct ArrowSchema){.format = "+s", .name = "", .release = release_schema};
    schema->children =
        (struct ArrowSchema **)mem_zeroed((size_t)result->column_count + 1, sizeof(struct ArrowSchema *));
    bool ok = schema->children != NULL;
    for (int i = 0; ok && i < result->column_count; i++) {
        struct ArrowSchema *child = mem_alloc(sizeof *child);
        char *name = child ? mem_strdup(result->columns[i].unique_name) : NULL;
        if (child) {
            *child = (struct ArrowSchema){.format = formats[result->columns[i].type],
                                          .name = name,
                                          .flags = ARROW_FLAG_NULLABLE,
                                          .release = release_schema,
                                          .private_data = name};
            schema->children[schema->n_children++] = child;
        }
        ok = name != NULL;
    }
    if (!ok)
        release_schema(schema);
    return ok;
}

/* ---- Arrays ---- */

enum {
    VALIDITY,
    VALUES, /* For texts: where each begins. */
    BYTES,
    BUFFER_COUNT
};

struct array_memory {
    weft_result *result;
    const void *buffers[BUFFER_COUNT];
    size_t owned_bytes[BUFFER_COUNT]; /* 0 for one that lies in the result. */
};

static void release_array(struct ArrowArray *array) {
    struct array_memory *memory = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
        mem_free(array->children[i]);
    }
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (memory->owned_bytes[i])
            space_free(memory->result->space, (void *)memory->buffers[i], memory->owned_bytes[i]);
    mem_free((void *)array->children);
    weft_result_close(memory->result);
    mem_free(memory);
    array->release = NULL;
}

static bool start_array(struct ArrowArray *array, const weft_result *result, uint32_t rows, int buffers) {
    struct array_memory *memory = mem_zeroed(1, sizeof *memory);
    if (!memory)
        return false;
    memory->result = result_share(result);
    *array = (struct ArrowArray){.length = rows,
                                 .n_buffers = buffers,
                                 .buffers = memory->buffers,
                                 .release = release_array,
                                 .private_data = memory};
    return true;
}

/* Zeroed, or NULL. */
static void *add_buffer(struct ArrowArray *array, int index, size_t bytes) {
    struct array_memory *memory = array->private_data;
    void *buffer = space_alloc(memory->result->space, bytes + SHORT_TEXT_BYTES);
    memory->buffers[index] = buffer;
    memory->owned_bytes[index] = buffer ? bytes + SHORT_TEXT_BYTES : 0;
    return buffer;
}

/* An array without a NULL needs no bitmap. */
static bool add_validity(struct ArrowArray *array, const struct result_column *column, uint32_t first) {
    const uint32_t count = (uint32_t)array->length;
    const int64_t *cells = column->cells.items + first;
    uint64_t suspects = 0;
    for (uint32_t i = 0; i < count;
         i++) /* Of all cells, only CELL_NULL is negative and has a positive predecessor. */
        suspects |= (uint64_t)cells[i] & ~((uint64_t)cells[i] - 1);
    uint8_t *bits = suspects >> 63 ? add_buffer(array, VALIDITY, count / 8 + 1) : NULL;
    for (uint32_t i = 0; bits && i < count; i++) {
        const bool is_valid = result_cell_type(column, first + i) != WEFT_TYPE_NULL;
        bits[i / 8] |= (uint8_t)(is_valid << i % 8);
        array->null_count += !is_valid;
    }
    return bits || !(suspects >> 63);
}

static bool add_numbers(struct ArrowArray *array, const struct result_column *column, uint32_t first) {
    if (column->type == WEFT_TYPE_INT || !column->types.count) {
        array->buffers[VALUES] = column->cells.items + first;
        return true;
    }
    double *reals = add_buffer(array, VALUES, (size_t)array->length * sizeof *reals);
    for (uint32_t i = 0; reals && i < array->length; i++)
        reals[i] = result_cell_real(column, first + i);
    return reals != NULL;
}

static inline struct text text_at(const struct result_column *column, uint32_t row, struct buffer *scratch) {
    if (LIKELY(!column->types.count && column->cells.items[row] != CELL_NULL))
        return column->result->texts.items[column->cells.items[row]];
    return result_cell_type(column, row) == WEFT_TYPE_NULL ? TEXT("")
                                                           : result_cell_text(column, row, scratch);
}

/* Returns 0, ENOMEM, or EOVERFLOW if the texts are too long for one array. */
static int add_texts(struct ArrowArray *array, const struct result_column *column, uint32_t first) {
    const uint32_t count = (uint32_t)array->length;
    int32_t *offsets = add_buffer(array, VALUES, ((size_t)count + 1) * sizeof *offsets);
    struct buffer scratch = {0};
    size_t total = 0;
    for (uint32_t i = 0; offsets && i < count; i++)
        offsets[i + 1] = (int32_t)(total += text_at(column, first + i, &scratch).length);
    char *bytes = offsets && total <= INT32_MAX ? add_buffer(array, BYTES, total) : NULL;
    for (uint32_t i = 0; bytes && i < count && !scratch.failed; i++) {
        const struct text text = text_at(column, first + i, &scratch);
        if (column->types.count || text.length > 2 * SHORT_TEXT_BYTES) {
            memcpy(bytes + offsets[i], text.data, text.length);
            continue;
        }
        for (size_t at = 0; at < text.length;
             at += SHORT_TEXT_BYTES) /* The next text overwrites the excess. */
            memcpy(bytes + offsets[i] + at, text.data + at, SHORT_TEXT_BYTES);
    }
    const bool ok = bytes && !scratch.failed;
    buffer_free(&scratch);
    return ok ? 0 : total > INT32_MAX ? EOVERFLOW : ENOMEM;
}

/* ---- The stream ---- */

struct arrow_stream {
    weft_result *result;
    uint32_t next_row;
    struct ArrowArray *batch; /* Being made. */
    atomic_int failure;
};

static void fill_column(void *context, size_t index, unsigned worker) {
    (void)worker;
    struct arrow_stream *stream = context;
    const struct result_column *column = &stream->result->columns[index];
    struct ArrowArray *array = stream->batch->children[index];
    const int buffers = column->type == WEFT_TYPE_NULL   ? 0
                        : column->type >= WEFT_TYPE_TEXT ? BUFFER_COUNT
                                                         : BYTES;
    int failure = start_array(array, stream->result, (uint32_t)stream->batch->length, buffers) ? 0 : ENOMEM;
    if (!failure && column->type == WEFT_TYPE_NULL)
        array->null_count = array->length;
    else if (!failure && !add_validity(array, column, stream->next_row))
        failure = ENOMEM;
    else if (!failure)
        failure = column->type >= WEFT_TYPE_TEXT                 ? add_texts(array, column, stream->next_row)
                  : add_numbers(array, column, stream->next_row) ? 0
                                                                 : ENOMEM;
    if (failure)
        atomic_store(&stream->failure, failure);
}

static int make_batch(struct arrow_stream *stream, uint32_t rows, struct ArrowArray *batch) {
    const size_t columns = (size_t)stream->result->column_count;
    if (!start_array(batch, stream->result, rows, 1))
        return ENOMEM;
    batch->children = (struct ArrowArray **)mem_zeroed(columns + 1, sizeof(struct ArrowArray *));
    while (batch->children && (size_t)batch->n_children < columns &&
           (batch->children[batch->n_children] = mem_zeroed(1, sizeof *batch)))
        batch->n_children++;
    stream->batch = batch;
    atomic_store(&stream->failure, batch->children && (size_t)batch->n_children == columns ? 0 : ENOMEM);
    if (!atomic_load(&stream->failure) && rows >= THREADED_ROWS)
        parallel_for(columns, fill_column, stream);
    for (size_t i = 0; !atomic_load(&stream->failure) && rows < THREADED_ROWS && i < columns; i++)
        fill_column(stream, i, 0);
    if (atomic_load(&stream->failure))
        release_array(batch);
    return atomic_load(&stream->failure);
}

static int get_next(struct ArrowArrayStream *base, struct ArrowArray *out) {
    struct arrow_stream *stream = base->private_data;
    uint32_t rows = MIN(stream->result->rows - stream->next_row, BATCH_ROWS);
    *out = (struct ArrowArray){0};
    int failure = rows ? make_batch(stream, rows, out) : 0;
    while (failure == EOVERFLOW && rows > 1)
        failure = make_batch(stream, rows /= 2, out);
    stream->next_row += failure ? 0 : rows;
    return failure;
}

static int get_schema(struct ArrowArrayStream *base, struct ArrowSchema *out) {
    return describe(((struct arrow_stream *)base->private_data)->result, out) ? 0 : ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *base) {
    const struct arrow_stream *stream = base->private_data;
    return atomic_load(&stream->failure) == EOVERFLOW ? "a text is too long for Arrow" : "out of memory";
}

static void release_stream(struct ArrowArrayStream *base) {
    struct arrow_stream *stream = base->private_data;
    weft_result_close(stream->result);
    mem_free(stream);
    base->release = NULL;
}

weft_status weft_result_arrow(const weft_result *result, struct ArrowArrayStream *out, weft_error *err) {
    struct arrow_stream *stream = mem_zeroed(1, sizeof *stream);
    *out = (struct ArrowArrayStream){0};
    if (!stream)
        return error_nomem(err);
    stream->result = result_share(result);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return WEFT_OK;
}

weft_status weft_query_arrow(weft_query *query, struct ArrowArrayStream *out, weft_error *err) {
    weft_result *result;
    *out = (struct ArrowArrayStream){0};
    weft_status status = weft_query_collect(query, &result, err);
    if (status == WEFT_OK)
        status = weft_result_arrow(result, out, err);
    weft_result_close(result);
    return status;
}
