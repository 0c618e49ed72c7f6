/* Through libarchive, which is loaded when the first archive is met. A file that lies as it is on disk is
 * read at any place, so that a zip file's directory counts. Anything else is read as a stream. */
#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/lazy_library.h"

#define TAR_HEADER_BYTES 512
#define TAR_CHECKSUM_AT 148
#define TAR_CHECKSUM_BYTES 8
#define BLOCK_BYTES ((size_t)64 << 10)

/* clang-format off */
#define ARCHIVE_FUNCTIONS(F)                                                                                 \
    F(archive_read_new) F(archive_read_free) F(archive_read_support_format_zip)                              \
    F(archive_read_support_format_tar) F(archive_read_support_format_raw)                                    \
    F(archive_read_support_filter_xz) F(archive_read_support_filter_bzip2) F(archive_read_open)              \
    F(archive_read_open_fd) F(archive_read_next_header) F(archive_read_data) F(archive_format)               \
    F(archive_error_string) F(archive_errno) F(archive_entry_pathname) F(archive_entry_filetype)
/* clang-format on */
LAZY_LIBRARY_DECLARE(libarchive, ARCHIVE_FUNCTIONS);
LAZY_LIBRARY_DEFINE(libarchive, ARCHIVE_FUNCTIONS, "libarchive.so.13");

struct archive_reader {
    struct input *input;
    struct archive *archive;
    locale_t utf8; /* libarchive gives names in the locale's encoding, and drops those that do not fit it. */
    bool can_seek, in_entry;
    struct buffer entry_name;
    weft_status status;
    weft_error error;
    char block[BLOCK_BYTES];
};

/* Old tar files have no signature, but every header has a checksum. */
static bool is_tar(struct text head) {
    if (head.length < TAR_HEADER_BYTES)
        return false;
    char written[TAR_CHECKSUM_BYTES + 1] = {0};
    memcpy(written, head.data + TAR_CHECKSUM_AT, TAR_CHECKSUM_BYTES);
    unsigned long sum = 0;
    for (size_t at = 0; at < TAR_HEADER_BYTES; at++)
        sum += at - TAR_CHECKSUM_AT < TAR_CHECKSUM_BYTES ? ' ' : (unsigned char)head.data[at];
    return strtoul(written, NULL, 8) == sum && memchr(head.data, '\0', TAR_HEADER_BYTES);
}

static bool is_xz_or_bzip2(struct text head) {
    return text_starts_with(head, TEXT("\3757zXZ\0")) ||
           (text_starts_with(head, TEXT("BZh")) && head.length >= 10 &&
            memcmp(head.data + 4, "1AY&SY", 6) == 0);
}

bool archive_detect(struct text head) {
    return text_starts_with(head, TEXT("PK\3\4")) || text_starts_with(head, TEXT("PK\5\6")) || is_tar(head) ||
           is_xz_or_bzip2(head);
}

static const char *cause_of_failure(const struct archive_reader *reader) {
    const char *cause = libarchive.archive_error_string(reader->archive);
    return cause && *cause ? cause : "the archive is damaged or cut short";
}

/* What went wrong below the archive explains more than what libarchive made of it. */
static void fail(struct archive_reader *reader) {
    if (reader->status != WEFT_OK ||
        (reader->status = input_status(reader->input, &reader->error)) != WEFT_OK)
        return;
    reader->status =
        error_set(&reader->error,
                  libarchive.archive_errno(reader->archive) == ENOMEM ? WEFT_ERR_NOMEM : WEFT_ERR_FORMAT,
                  input_name(reader->input), -1, "%s", cause_of_failure(reader));
}

static la_ssize_t give_bytes(struct archive *archive, void *context, const void **data) {
    (void)archive;
    struct archive_reader *reader = context;
    const struct text bytes = input_peek(reader->input, 1);
    input_skip(reader->input, bytes.length);
    *data = bytes.data;
    return (la_ssize_t)bytes.length;
}

static bool start(struct archive_reader *reader) {
    struct archive *archive = reader->archive;
    const bool compressed = is_xz_or_bzip2(input_peek(reader->input, TAR_HEADER_BYTES));
    const int fd = input_plain_fd(reader->input);
    reader->can_seek = !compressed && fd >= 0 && lseek(fd, 0, SEEK_SET) == 0;
    /* A filter that libarchive lacks would have it run another program; it then does not say ARCHIVE_OK. */
    return libarchive.archive_read_support_format_zip(archive) == ARCHIVE_OK &&
           libarchive.archive_read_support_format_tar(archive) == ARCHIVE_OK &&
           (!compressed || (libarchive.archive_read_support_format_raw(archive) == ARCHIVE_OK &&
                            libarchive.archive_read_support_filter_xz(archive) == ARCHIVE_OK &&
                            libarchive.archive_read_support_filter_bzip2(archive) == ARCHIVE_OK)) &&
           (reader->can_seek
                ? libarchive.archive_read_open_fd(archive, fd, BLOCK_BYTES)
                : libarchive.archive_read_open(archive, reader, NULL, give_bytes, NULL)) == ARCHIVE_OK;
}

weft_status archive_reader_open(struct input *input, struct archive_reader **out, weft_error *err) {
    *out = NULL;
    weft_status status = lazy_library_load(&libarchive.library, "reading an archive", err);
    if (status != WEFT_OK)
        return status;
    struct archive_reader *reader = mem_zeroed(1, sizeof *reader);
    if (!reader || !(reader->archive = libarchive.archive_read_new())) {
        mem_free(reader);
        return error_nomem(err);
    }
    reader->input = input;
    reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!start(reader))
        fail(reader);
    if ((status = archive_reader_status(reader, err)) == WEFT_OK)
        *out = reader;
    else
        archive_reader_close(reader);
    return status;
}

void archive_reader_close(struct archive_reader *reader) {
    if (!reader)
        return;
    libarchive.archive_read_free(reader->archive);
    if (reader->utf8)
        freelocale(reader->utf8);
    buffer_free(&reader->entry_name);
    mem_free(reader);
}

static size_t read_entry(void *context, void *destination, size_t room, const char **cause) {
    struct archive_reader *reader = context;
    const la_ssize_t got =
        reader->in_entry ? libarchive.archive_read_data(reader->archive, destination, room) : 0;
    reader->in_entry = got > 0;
    if (got < 0)
        *cause = cause_of_failure(reader);
    if (got == ARCHIVE_FATAL)
        fail(reader);
    return got < 0 ? 0 : (size_t)got;
}

/* To get past an entry of a stream is to decompress it, so the limit on expansion must see its bytes too. */
static void leave_entry(struct archive_reader *reader) {
    const char *cause;
    while (reader->in_entry && !reader->can_seek && reader->status == WEFT_OK)
        if (!input_count_unpacked(reader->input, read_entry(reader, reader->block, BLOCK_BYTES, &cause)))
            fail(reader);
}

static void name_entry(struct archive_reader *reader, struct archive_entry *entry) {
    const char *path = libarchive.archive_entry_pathname(entry);
    reader->entry_name.length = 0;
    buffer_add_string(&reader->entry_name, input_name(reader->input));
    if (libarchive.archive_format(reader->archive) != ARCHIVE_FORMAT_RAW)
        buffer_printf(&reader->entry_name, "/%s", path ? path : "(no name)");
}

bool archive_reader_next(struct archive_reader *reader) {
    leave_entry(reader);
    const locale_t before = uselocale(reader->utf8);
    bool found = false;
    while (!found && reader->status == WEFT_OK) {
        struct archive_entry *entry;
        const int result = libarchive.archive_read_next_header(reader->archive, &entry);
        if (result == ARCHIVE_EOF)
            break;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            fail(reader);
        else if ((found = libarchive.archive_entry_filetype(entry) != AE_IFDIR))
            name_entry(reader, entry);
    }
    uselocale(before);
    return reader->in_entry = found;
}

weft_status archive_reader_open_entry(struct archive_reader *reader, struct input **out, weft_error *err) {
    *out = NULL;
    const char *name = buffer_string(&reader->entry_name);
    return reader->entry_name.failed ? error_nomem(err)
                                     : input_open_inside(reader->input, name, read_entry, reader, out, err);
}

weft_status archive_reader_status(const struct archive_reader *reader, weft_error *err) {
    if (reader->status == WEFT_OK)
        return input_status(reader->input, err);
    if (err)
        *err = reader->error;
    return reader->status;
}
