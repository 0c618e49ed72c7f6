/* What a trace says about itself: warnings, the stats table and metadata. */
#include <stdarg.h>
#include <stdio.h>

#include "model/trackers.h"

void model_warn_about(struct model *model, enum stat_id stat, const weft_error *error) {
    char text[ERROR_TEXT_BYTES];
    model_count(model, stat, 1);
    if (model->stats[stat].message == STRING_NONE)
        model->stats[stat].message = model_string(model, text_of(error_describe(error, text)));
}

void model_warn(struct model *model, enum stat_id stat, int64_t offset, const char *format, ...) {
    if (model->stats[stat].message != STRING_NONE) {
        model_count(model, stat, 1);
        return;
    }
    weft_error warning;
    char cause[sizeof warning.cause];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    error_set(&warning, WEFT_OK, model->file_name, offset, "%s", cause);
    model_warn_about(model, stat, &warning);
}

static void add_metadata(struct model *model, struct text name, uint32_t string, int64_t integer) {
    const int64_t row[METADATA_STORED] = {
        [METADATA_NAME] = model_string(model, name),
        [METADATA_STR_VALUE] = string,
        [METADATA_INT_VALUE] = integer,
        [METADATA_FILE_ID] = cell_of_row(model_file_id(model)),
    };
    table_writer_add(model_writer(model, TABLE_METADATA), row);
}

void model_metadata_text(struct model *model, struct text name, struct text value) {
    add_metadata(model, name, model_string(model, value), CELL_NULL);
}

void model_metadata_int(struct model *model, struct text name, int64_t value) {
    add_metadata(model, name, STRING_NONE, value);
}

#define SEVERITY_INFO "info"
#define SEVERITY_DATA_LOSS "data_loss"
#define SEVERITY_ERROR "error"

void stats_finish(struct model *model) {
    static const struct {
        const char *name, *severity, *description;
    } kinds[STAT_COUNT] = {
#define STAT(name, severity, description) {#name, SEVERITY_##severity, description},
#include "model/stats.def"
#undef STAT
    };
    static const bool is_told[STAT_COUNT] = {
#define TOLD(name) [STAT_##name] = true,
#include "model/stats/told.def"
#undef TOLD
    };
    for (int stat = 0; stat < STAT_COUNT; stat++) {
        int64_t row[STATS_STORED] = {
            [STATS_VALUE] = model->stats[stat].count, [STATS_MESSAGE] = model->stats[stat].message};
        row[STATS_NAME] = model_string(model, text_of(kinds[stat].name));
        row[STATS_SEVERITY] = model_string(model, text_of(kinds[stat].severity));
        row[STATS_DESCRIPTION] = model_string(model, text_of(kinds[stat].description));
        row[STATS_SOURCE] = model_string(model, is_told[stat] ? TEXT("trace") : TEXT("analysis"));
        table_writer_add(model_writer(model, TABLE_STATS), row);
    }
}
