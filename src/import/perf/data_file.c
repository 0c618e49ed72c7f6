/* perf.data comes in two layouts.
 *
 *   a file:   header | the events' ids and attributes | records | a table of sections | the sections
 *   a pipe:   header | records, the first of which have the attributes and the sections
 *
 * The records cannot be understood without the sections, which a file has at its end. So a file that cannot
 * be read out of order, such as a compressed one, is first copied to a temporary file. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/perf/bytes.h"
#include "import/perf/perf.h"
#include "import/perf/stream.h"

#define MAGIC TEXT("PERFILE2")
#define PIPE_HEADER_BYTES 16
#define SECTION_MAX_BYTES ((uint64_t)256 << 20)

struct file_section {
    uint64_t offset, bytes;
};

struct file_header {
    char magic[8];
    uint64_t bytes, entry_bytes; /* An entry is an event's attributes, and a section with its ids. */
    struct file_section entries, records, unused;
    uint64_t features[PERF_FEATURE_COUNT / 64];
};

struct data_file {
    struct perf_description *description;
    int fd;
    uint64_t bytes;
    off_t position; /* Of the input that reads a temporary copy. */
};

bool perf_data_detect(struct text head) {
    return text_starts_with(head, MAGIC) || text_starts_with(head, TEXT("2ELIFREP")) ||
           text_starts_with(head, TEXT("PERFFILE"));
}

/* The data is NULL if the section is not in the file. */
static struct text read_section(const struct data_file *file, struct file_section section,
                                struct buffer *buffer) {
    buffer->length = 0;
    if (section.offset > file->bytes ||
        section.bytes > MIN(file->bytes - section.offset, SECTION_MAX_BYTES) ||
        !model_require(file->description->model, buffer_reserve(buffer, section.bytes)) ||
        pread(file->fd, buffer->data, section.bytes, (off_t)section.offset) != (ssize_t)section.bytes)
        return (struct text){0};
    return (struct text){buffer->data, section.bytes};
}

static struct file_section take_section(struct text *table) {
    const uint64_t offset = perf_take_number(table, 8);
    return (struct file_section){offset, perf_take_number(table, 8)};
}

static void read_counters(const struct data_file *file, const struct file_header *header) {
    struct buffer table = {0}, ids = {0};
    struct text entries = read_section(file, header->entries, &table);
    uint64_t id_bytes = 0;
    while (header->entry_bytes >= PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) &&
           entries.length >= header->entry_bytes && model_ok(file->description->model) &&
           id_bytes <= file->bytes) {
        const struct text attributes = perf_take(&entries, header->entry_bytes - sizeof(struct file_section));
        const struct text own_ids = read_section(file, take_section(&entries), &ids);
        perf_describe_counter(file->description, attributes, own_ids);
        id_bytes += own_ids.length;
    }
    buffer_free(&table);
    buffer_free(&ids);
}

static bool has_feature(const struct file_header *header, unsigned feature) {
    return header->features[feature / 64] >> feature % 64 & 1;
}

static void read_features(const struct data_file *file, const struct file_header *header) {
    struct model *model = file->description->model;
    struct buffer buffer = {0};
    struct file_section entry = {header->records.offset + header->records.bytes, sizeof entry};
    for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
        if (!has_feature(header, feature))
            continue;
        struct text place = read_section(file, entry, &buffer);
        const bool is_listed = place.data;
        const struct text section = is_listed && perf_feature_is_read(feature)
                                        ? read_section(file, take_section(&place), &buffer)
                                        : TEXT("");
        if (!is_listed || !section.data || !perf_describe_feature(file->description, feature, section))
            model_warn(
                model, STAT_perf_section_damaged, (int64_t)MIN(entry.offset, file->bytes),
                "a section that describes the recording is missing or damaged, so names may be missing");
        entry.offset += sizeof entry;
    }
    buffer_free(&buffer);
}

static weft_status read_file(struct data_file *file, struct input *input, weft_error *err) {
    struct file_header header = {0};
    const struct text start = input_peek(input, sizeof header);
    struct stat status;
    memcpy(&header, start.data, MIN(start.length, sizeof header));
    file->bytes = fstat(file->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    read_counters(file, &header);
    if (!file->description->counters.count || header.records.offset > file->bytes)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), 0,
                         "the header of this perf.data is cut short or damaged");
    if (has_feature(&header, PERF_FEATURE_FOLDER))
        return error_set(
            err, WEFT_ERR_FORMAT, input_name(input), 0,
            "perf record --threads keeps the records in other files; join them with perf inject");
    if (header.records.bytes)
        read_features(file, &header);
    else
        model_warn(file->description->model, STAT_perf_section_damaged, 0,
                   "perf did not finish this file, so it lacks the build ids and the events' names");
    perf_stream_skip(input, header.records.offset);
    perf_stream_read(input, file->description,
                     header.records.bytes
                         ? (int64_t)(header.records.offset + MIN(header.records.bytes, file->bytes))
                         : INT64_MAX);
    perf_stream_skip(input, UINT64_MAX);
    return WEFT_OK;
}

static size_t read_copy(void *context, void *destination, size_t room, const char **cause) {
    struct data_file *file = context;
    const ssize_t got = pread(file->fd, destination, room, file->position);
    if (got < 0)
        *cause = "its temporary copy cannot be read";
    file->position += MAX(got, 0);
    return (size_t)MAX(got, 0);
}

static weft_status read_through_copy(struct data_file *file, struct input *input, weft_error *err) {
    struct input *copy = NULL;
    ssize_t written = file->fd = space_temporary_file(model_space(file->description->model));
    for (struct text piece; written >= 0 && (piece = input_peek(input, 1)).length;)
        if ((written = write(file->fd, piece.data, piece.length)) > 0)
            input_skip(input, (size_t)written);
    weft_status status = written < 0
                             ? error_set(err, WEFT_ERR_IO, input_name(input), -1,
                                         "cannot make a temporary copy: %s", strerror(errno))
                             : input_open_inside(input, input_name(input), read_copy, file, &copy, err);
    if (status == WEFT_OK)
        status = import_judge_input(copy, file->description->model, read_file(file, copy, err), err);
    input_close(copy);
    if (file->fd >= 0)
        close(file->fd);
    return status;
}

weft_status perf_data_read(struct input *input, struct model *model, weft_error *err) {
    struct text start = input_peek(input, PIPE_HEADER_BYTES);
    if (!text_equal(perf_take(&start, MAGIC.length), MAGIC))
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), 0,
                         "this perf.data is big-endian or of the first version, which Weft does not read; "
                         "it reads the text of perf script");
    struct perf_description description = {.model = model};
    struct data_file file = {&description, .fd = input_plain_fd(input)};
    weft_status status = WEFT_OK;
    if (perf_take_number(&start, 8) == PIPE_HEADER_BYTES) {
        input_skip(input, PIPE_HEADER_BYTES);
        perf_stream_read(input, &description, INT64_MAX);
    } else {
        status = file.fd >= 0 ? read_file(&file, input, err) : read_through_copy(&file, input, err);
    }
    perf_description_free(&description);
    return status;
}
