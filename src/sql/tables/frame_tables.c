/* Perfetto's tables of Android's frame timelines: the slices of the process tracks with two fixed names, with
 * their arguments as columns. */
#include "sql/tables/computed.h"
#include "store/args.h"

#define SLICE_COLUMNS_TEXT                                                                                   \
    "id INT, ts INT, dur INT, track_id INT, category TEXT, name TEXT, depth INT, parent_id INT, arg_set_id " \
    "INT, upid INT"

static const int slice_columns[] = {SLICE_ID,   SLICE_TS,    SLICE_DUR,       SLICE_TRACK_ID,  SLICE_CATEGORY,
                                    SLICE_NAME, SLICE_DEPTH, SLICE_PARENT_ID, SLICE_ARG_SET_ID};

/* Each column, and the argument that it shows. */
/* clang-format off */
#define EXPECTED_ARGS(X) \
    X("display_frame_token INT", "Display frame token") \
    X("surface_frame_token INT", "Surface frame token") \
    X("layer_name TEXT", "Layer name")
#define ACTUAL_ARGS(X) \
    EXPECTED_ARGS(X) \
    X("present_type TEXT", "Present type") \
    X("on_time_finish INT", "On time finish") \
    X("gpu_composition INT", "GPU composition") \
    X("jank_type TEXT", "Jank type") \
    X("jank_severity_type TEXT", "Jank severity type") \
    X("prediction_type TEXT", "Prediction type") \
    X("jank_tag TEXT", "Jank tag")
#define COLUMN_TEXT_OF(column, arg) ", " column
#define ARG_NAME_OF(column, arg) arg,
/* clang-format on */

static const char *const expected_args[] = {EXPECTED_ARGS(ARG_NAME_OF)};
static const char *const actual_args[] = {ACTUAL_ARGS(ARG_NAME_OF)};

static void add_frames(const struct store *store, struct text track_name, const char *const *arg_names,
                       size_t arg_count, struct stop *stop, struct sql_rows *rows) {
    struct arg_query queries[COUNT_OF(actual_args)];
    for (size_t i = 0; i < arg_count; i++)
        queries[i] = args_query(store, text_of(arg_names[i]));
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++) {
        const int64_t upid = store_get(store, TABLE_TRACK, TRACK_UPID, track);
        if (upid == CELL_NULL || !text_equal(store_text(store, TABLE_TRACK, TRACK_NAME, track), track_name))
            continue;
        const struct rows slices = store_track_slices(store, track);
        for (uint32_t slice = slices.first; slice < slices.end && !stop_ask_at(stop, slice); slice++) {
            for (size_t i = 0; i < COUNT_OF(slice_columns); i++)
                sql_add_value(rows, column_value(store_column(store, TABLE_SLICE, slice_columns[i]), slice));
            sql_add_int(rows, upid);
            for (size_t i = 0; i < arg_count; i++) {
                const uint32_t arg =
                    args_find(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), &queries[i]);
                sql_add_value(rows,
                              arg == NO_ROW ? (struct value){0} : arg_value(store, args_get(store, arg)));
            }
        }
    }
}

static weft_status fill_expected(struct store *store, const struct value *arguments, struct stop *stop,
                                 struct sql_rows *rows, weft_error *err) {
    (void)arguments, (void)err;
    add_frames(store, TEXT("Expected Timeline"), expected_args, COUNT_OF(expected_args), stop, rows);
    return WEFT_OK;
}

static weft_status fill_actual(struct store *store, const struct value *arguments, struct stop *stop,
                               struct sql_rows *rows, weft_error *err) {
    (void)arguments, (void)err;
    add_frames(store, TEXT("Actual Timeline"), actual_args, COUNT_OF(actual_args), stop, rows);
    return WEFT_OK;
}

const struct computed_table expected_frames_table = {
    "expected_frame_timeline_slice", SLICE_COLUMNS_TEXT EXPECTED_ARGS(COLUMN_TEXT_OF), fill_expected};
const struct computed_table actual_frames_table = {
    "actual_frame_timeline_slice", SLICE_COLUMNS_TEXT ACTUAL_ARGS(COLUMN_TEXT_OF), fill_actual};
