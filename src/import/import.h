/* Reads a trace of any format into a model, telling the format from the content. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "base/input.h"
#include "model/model.h"

/* How much of a file's start `detect` is shown, unless the file is shorter. */
#define IMPORT_HEAD_BYTES ((size_t)64 << 10)
#define IMPORT_CONFIRM_BYTES ((size_t)8 << 20)

/* One format. Its own header declares the functions, and import.c lists them. */
struct importer {
    const char *name;
    bool (*detect)(struct text head);
    /* Fails only when nothing can be read. Damage part way is a model_warn, and the rest is kept.
     * The caller reports a failure of the model or of the input. */
    weft_status (*read)(struct input *input, struct model *model, weft_error *err);
    /* For a format whose `detect` also takes files that are no traces, and otherwise NULL: a stricter test,
     * on up to IMPORT_CONFIRM_BYTES. Files that nobody named, such as those in a folder, must pass it too. */
    bool (*confirm)(struct text head);
};

/* Whether an input that may be anything is a trace. It takes nothing from the input. */
bool import_is_surely_trace(struct input *input);

/* Imports one file, with offset_ns added to its times. After WEFT_ERR_FORMAT the model can take more files.
 */
weft_status import_trace(struct input *input, struct model *model, int64_t offset_ns, weft_error *err);
/* The outcome, given what `read` returned for this input. A stream that broke off is a warning, unless that
 * left nothing; lack of memory or a limit never is. */
weft_status import_judge_input(struct input *input, struct model *model, weft_status read, weft_error *err);

#endif
