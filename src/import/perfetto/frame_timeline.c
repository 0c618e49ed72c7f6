/* An app draws "surface frames", and SurfaceFlinger composes them into "display frames". Each has a token,
 * which names its slice, and is reported twice: as it was expected, and as it was. A frame's start and its
 * end share a cookie. They become async slices, so frames that overlap go on tracks side by side. */
#include "import/perfetto/frame_timeline.h"

#include "import/perfetto/event_args.h"

#define COOKIE_SCOPE 0x6672616d6573U /* Keeps these ids apart from other async slices' and flows'. */

/* The fields of FrameTimelineEvent, and those that all messages inside it share. */
enum {
    EXPECTED_DISPLAY = 1,
    ACTUAL_DISPLAY,
    EXPECTED_SURFACE,
    ACTUAL_SURFACE,
    FRAME_END
};
enum {
    COOKIE = 1,
    TOKEN,
    DISPLAY_PID = 3,
    SURFACE_DISPLAY_TOKEN = 3,
    SURFACE_PID,
    SURFACE_LAYER
};

/* The bits of a jank type. */
enum {
    JANK_NONE = 1,
    JANK_OF_DISPLAY = 2 | 4 | 8 | 16 | 32,
    JANK_OF_APP = 64 | 256 | 4096,
    JANK_BUFFER_STUFFING = 128,
    JANK_COMPOSER_STUFFING = 512,
    JANK_DROPPED = 1024,
    JANK_NOT_ANIMATING = 2048,
    JANK_DISPLAY_OFF = 8192,
    JANK_POWER_CHANGE = 32768
};
#define PRESENT_DROPPED 4

static const struct {
    uint32_t bit;
    const char *name;
} JANK_NAMES[] = {
    {2, "SurfaceFlinger Scheduling"},
    {4, "Prediction Error"},
    {8, "Display HAL"},
    {16, "SurfaceFlinger CPU Deadline Missed"},
    {32, "SurfaceFlinger GPU Deadline Missed"},
    {64, "App Deadline Missed"},
    {4096, "App Resynced Jitter"},
    {128, "Buffer Stuffing"},
    {256, "Unknown Jank"},
    {512, "SurfaceFlinger Stuffing"},
    {1024, "Dropped Frame"},
    {2048, "Non Animating"},
    {8192, "Display not ON"},
    {16384, "ModeChange in progress"},
    {32768, "PowerModeChange in progress"},
};

/* The names of an enum's values. Each list ends with NULL, and its first also stands for unknown values. */
static const char *const PRESENT_NAMES[] = {"Unspecified Present",
                                            "On-time Present",
                                            "Late Present",
                                            "Early Present",
                                            "Dropped Frame",
                                            "Unknown Present",
                                            NULL};
static const char *const PREDICTION_NAMES[] = {"Unspecified Prediction", "Valid Prediction",
                                               "Expired Prediction", "Unknown Prediction", NULL};
static const char *const SEVERITY_NAMES[] = {"Unknown", "None", "Partial", "Full", NULL};
static const char *const FENCE_NAMES[] = {"Unknown", "Latched Signaled", "Latched Unsignaled",
                                          "Delayed Latch Fence Unsignaled", NULL};
static const char *const YES_OR_NO[] = {"No", "Yes", NULL};

/* What an actual frame says, and the field's number for a display frame and for a surface frame, or 0. The
 * first six are given even where the field is absent. */
enum {
    DETAIL_PRESENT,
    DETAIL_JANK,
    DETAIL_SEVERITY,
    DETAILS_ALWAYS_GIVEN = 6
};
static const struct frame_detail {
    const char *key;
    uint32_t numbers[2];
    enum {
        AS_NAME,
        AS_JANK,
        AS_INT,
        AS_FLOAT
    } form;
    const char *const *names;
} DETAILS[] = {
    [DETAIL_PRESENT] = {"Present type", {4, 6}, AS_NAME, PRESENT_NAMES},
    [DETAIL_JANK] = {"Jank type", {7, 9}, AS_JANK, NULL},
    [DETAIL_SEVERITY] = {"Jank severity type", {9, 12}, AS_NAME, SEVERITY_NAMES},
    {"On time finish", {5, 7}, AS_INT, NULL},
    {"GPU composition", {6, 8}, AS_INT, NULL},
    {"Prediction type", {8, 10}, AS_NAME, PREDICTION_NAMES},
    {"Is Buffer?", {0, 11}, AS_NAME, YES_OR_NO},
    {"Present Delay (ms)", {10, 13}, AS_FLOAT, NULL},
    {"Vsync Resynced Jitter (ms)", {0, 14}, AS_FLOAT, NULL},
    {"Jank Severity Score", {11, 15}, AS_FLOAT, NULL},
    {"Jank type (experimental)", {12, 16}, AS_JANK, NULL},
    {"Present type (experimental)", {13, 17}, AS_NAME, PRESENT_NAMES},
    {"Jank Metadata (debugging only)", {14, 18}, AS_FLOAT, NULL},
    {"Latched unsignaled count", {15, 0}, AS_INT, NULL},
    {"Addressable unsignaled latch count", {16, 0}, AS_INT, NULL},
    {"Latched fence state", {0, 19}, AS_NAME, FENCE_NAMES},
    {"Animation Time (ms)", {0, 20}, AS_FLOAT, NULL},
};

/* ---- Arguments ---- */

static void add_text(struct perfetto_reader *reader, const char *key, struct text text) {
    event_args_add_named(reader, text_of(key), ARG_STRING, model_string(reader->model, text));
}

static struct text name_of_value(const char *const *names, uint64_t value) {
    for (uint64_t i = 0; names[i]; i++)
        if (i == value)
            return text_of(names[i]);
    return text_of(names[0]);
}

static struct text name_of_jank(struct buffer *names, uint64_t jank) {
    if (jank <= JANK_NONE)
        return jank ? TEXT("None") : TEXT("Unspecified");
    names->length = 0;
    for (size_t i = 0; i < COUNT_OF(JANK_NAMES); i++)
        if (jank & JANK_NAMES[i].bit)
            buffer_printf(names, "%s%s", names->length ? ", " : "", JANK_NAMES[i].name);
    return buffer_text(names);
}

/* Whose fault it was. */
static struct text tag_of_jank(uint64_t jank, bool of_surface, uint64_t present) {
    if (!jank)
        return TEXT("Unspecified");
    if (jank & (of_surface ? JANK_OF_APP : JANK_OF_DISPLAY))
        return TEXT("Self Jank");
    if (jank & JANK_OF_DISPLAY)
        return TEXT("Other Jank");
    if (jank == JANK_BUFFER_STUFFING && of_surface)
        return TEXT("Buffer Stuffing");
    if (jank == JANK_COMPOSER_STUFFING)
        return TEXT("SurfaceFlinger Stuffing");
    if (of_surface ? present == PRESENT_DROPPED : jank == JANK_DROPPED)
        return TEXT("Dropped Frame");
    if (jank == JANK_NOT_ANIMATING || jank == JANK_DISPLAY_OFF || jank == JANK_POWER_CHANGE)
        return TEXT("Non-perceivable Jank");
    return TEXT("No Jank");
}

/* Returns the fields that it read, as FIELD_BITs. */
static uint64_t add_details(struct perfetto_reader *reader, const struct proto_message *frame,
                            bool of_surface) {
    const uint64_t jank = message_uint(frame, DETAILS[DETAIL_JANK].numbers[of_surface]);
    uint64_t read = 0;
    for (size_t i = 0; i < COUNT_OF(DETAILS); i++) {
        const struct frame_detail *detail = &DETAILS[i];
        const uint32_t number = detail->numbers[of_surface];
        if (i >= DETAILS_ALWAYS_GIVEN && !message_has(frame, number))
            continue;
        const bool is_implied = i == DETAIL_SEVERITY && !message_has(frame, number);
        const uint64_t value = is_implied ? jank == JANK_NONE : message_uint(frame, number);
        read |= FIELD_BIT(number);
        if (detail->form == AS_NAME)
            add_text(reader, detail->key, name_of_value(detail->names, value));
        else if (detail->form == AS_JANK)
            add_text(reader, detail->key, name_of_jank(&reader->scratch, value));
        else if (detail->form == AS_INT)
            event_args_add_named(reader, text_of(detail->key), ARG_INT, (int64_t)value);
        else
            event_args_add_named(reader, text_of(detail->key), ARG_REAL, cell_of_real(proto_float(value)));
    }
    add_text(reader, "Jank tag",
             tag_of_jank(jank, of_surface, message_uint(frame, DETAILS[DETAIL_PRESENT].numbers[of_surface])));
    return read;
}

/* ---- Slices ---- */

/* The second halves of the keys in reader->frame_ids. */
enum {
    KEY_REPEATED, /* With a cookie: its frame was skipped, and so is its end. */
    KEY_DISPLAY,  /* With a display frame's token: an index into reader->frames. */
    KEY_EXPECTED  /* Plus a upid, with a token: the process has had this expected frame. */
};

static void remember(struct perfetto_reader *reader, uint64_t key, uint64_t subkey, uint32_t value) {
    model_require(reader->model, map_put(&reader->frame_ids, key, subkey, value));
}

/* Returns the extra for the frame's slice. */
static uint32_t keep_for_flow(struct perfetto_reader *reader, uint64_t display_token, bool of_surface,
                              int64_t ts) {
    const uint32_t extra = model_thread_time(reader->model, CELL_NULL, CELL_NULL);
    if (model_require(reader->model, vec_push(&reader->frames, (struct perfetto_frame){display_token, ts,
                                                                                       extra, of_surface})) &&
        !of_surface)
        remember(reader, display_token, KEY_DISPLAY, (uint32_t)reader->frames.count - 1);
    return extra;
}

static void begin_frame(struct perfetto_reader *reader, const struct proto_field *field,
                        const struct proto_message *frame, int64_t ts) {
    struct model *model = reader->model;
    const bool of_surface = field->number >= EXPECTED_SURFACE, is_actual = field->number % 2 == 0;
    const uint32_t pid_field = of_surface ? SURFACE_PID : DISPLAY_PID;
    if (!message_has(frame, TOKEN) || !message_has(frame, pid_field)) {
        READER_WARN(reader, bad_event, "a frame lacks its token or its process");
        return;
    }
    const uint64_t cookie = message_uint(frame, COOKIE), token = message_uint(frame, TOKEN);
    const uint64_t display_token = of_surface ? message_uint(frame, SURFACE_DISPLAY_TOKEN) : token;
    const uint32_t upid = process_of_pid(model, message_int32(frame, pid_field));
    if (field->number == EXPECTED_SURFACE) { /* Each layer of a process repeats it. */
        if (map_get(&reader->frame_ids, token, KEY_EXPECTED + (uint64_t)upid) != MAP_ABSENT) {
            remember(reader, cookie, KEY_REPEATED, 0);
            reader_skip_fields(reader, 1);
            return;
        }
        remember(reader, token, KEY_EXPECTED + (uint64_t)upid, 0);
    }
    event_args_add_named(reader, TEXT("Display frame token"), ARG_INT, (int64_t)display_token);
    if (of_surface) {
        event_args_add_named(reader, TEXT("Surface frame token"), ARG_INT, (int64_t)token);
        add_text(reader, "Layer name", message_text(frame, SURFACE_LAYER));
    }
    const uint64_t read = FIELD_BIT((of_surface ? SURFACE_LAYER : DISPLAY_PID) + 1) - 1;
    reader_count_unread(reader, field->bytes,
                        read | (is_actual ? add_details(reader, frame, of_surface) : 0));
    reader->scratch.length = 0;
    buffer_add_int(&reader->scratch, (int64_t)token);
    struct details details = {
        .label = model_label(model, STRING_NONE, model_string(model, buffer_text(&reader->scratch))),
        .args = event_args_take(reader)};
    if (is_actual)
        details.extra = keep_for_flow(reader, display_token, of_surface, ts);
    async_add_on(model, ASYNC_BEGIN, upid, hash_pair(COOKIE_SCOPE, cookie), ts, details,
                 model_string(model, is_actual ? TEXT("Actual Timeline") : TEXT("Expected Timeline")));
}

static void end_frame(struct perfetto_reader *reader, uint64_t cookie, int64_t ts) {
    if (map_get(&reader->frame_ids, cookie, KEY_REPEATED) == MAP_ABSENT)
        async_add(reader->model, ASYNC_END, NO_ROW, hash_pair(COOKIE_SCOPE, cookie), ts, (struct details){0});
    map_remove(&reader->frame_ids, cookie, KEY_REPEATED);
}

void frame_timeline_read(struct perfetto_reader *reader, struct text event, int64_t ts) {
    struct proto_reader proto = proto_open(event);
    struct proto_message frame;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number > FRAME_END)
            reader_skip_fields(reader, 1);
        else if (!reader_decode(reader, &frame, field.bytes))
            continue;
        else if (!message_has(&frame, COOKIE))
            READER_WARN(reader, bad_event, "a frame lacks its cookie");
        else if (field.number == FRAME_END)
            end_frame(reader, message_uint(&frame, COOKIE), ts);
        else
            begin_frame(reader, &field, &frame, ts);
    }
    reader_check(reader, &proto);
}

void frame_timeline_finish(struct perfetto_reader *reader) {
    for (size_t i = 0; i < reader->frames.count && model_ok(reader->model); i++) {
        const struct perfetto_frame *frame = &reader->frames.items[i];
        const uint32_t index = map_get(&reader->frame_ids, frame->display_token, KEY_DISPLAY);
        if (!frame->of_surface || index == MAP_ABSENT)
            continue;
        const struct perfetto_frame *display = &reader->frames.items[index];
        const uint64_t id = hash_pair(COOKIE_SCOPE, i);
        flow_add_to_extra(reader->model, FLOW_BEGIN, id, LABEL_NONE, frame->extra, frame->ts);
        flow_add_to_extra(reader->model, FLOW_END, id, LABEL_NONE, display->extra,
                          MAX(frame->ts, display->ts));
    }
    vec_free(&reader->frames);
    map_free(&reader->frame_ids);
}
