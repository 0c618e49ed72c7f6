/* Writes an answer. */
#include "cli/answer.h"

#include <sys/stat.h>

#include "base/output.h"

bool answer_would_replace(const char *output_path, const char *input_path) {
    struct stat output;
    struct stat input;
    return output_path && input_path && stat(output_path, &output) == 0 && stat(input_path, &input) == 0 &&
           S_ISREG(output.st_mode) && output.st_dev == input.st_dev && output.st_ino == input.st_ino;
}

int answer_write(struct buffer *answer, const char *path) {
    weft_error err;
    weft_status status = answer->failed ? error_nomem(&err) : WEFT_OK;
    struct output *output;
    if (status == WEFT_OK && (!path || strcmp(path, "-") == 0)) {
        cli_write(answer);
    } else if (status == WEFT_OK && (status = output_open(path, &output, &err)) == WEFT_OK) {
        output_write(output, answer->data, answer->length);
        status = output_commit(output, &err);
    }
    buffer_free(answer);
    return status == WEFT_OK ? EXIT_DONE : cli_fail(&err);
}

bool answer_has_extension(const char *path, const char *extension) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}
