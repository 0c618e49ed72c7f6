/* Writes a store in a format that other tools read, and tells what the format could not hold. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "store/store.h"

enum export_format {
    EXPORT_JSON,
    EXPORT_PERFETTO,
    EXPORT_FXT,
    EXPORT_FOLDED,
    EXPORT_PPROF
};

struct export_options {
    enum export_format format;
    /* The one kind of sample to write. Without data: all kinds; but for folded stacks the slices, or if there
     * are none the main kind. */
    struct text kind;
};

enum export_loss {
#define LOSS(name, description) LOSS_##name,
#include "export/losses.def"
#undef LOSS
    EXPORT_LOSS_COUNT
};

struct export_losses {
    _Atomic uint64_t counts[EXPORT_LOSS_COUNT];
    uint32_t rows[TABLE_COUNT]; /* Of the tables of events that the format does not carry. */
};

/* What happened to the things that a loss counts, as a phrase. */
const char *loss_description(enum export_loss loss);

/* `path` is as output_open takes it, and appears whole or not at all. Start `losses` zeroed. */
weft_status export_trace(const struct store *store, struct export_options options, const char *path,
                         struct export_losses *losses, weft_error *err);

#endif
