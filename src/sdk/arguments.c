/* Turns argument lists into fields. Keys and names become ids in the ring while it has room for them.
 * Arguments may fill four fifths of the scratch space; the rest is for options, which are never cut. */
#include "sdk/arguments.h"

#include <errno.h>

#include "sdk/filter.h"
#include "sdk/host.h"

/* 0 if there is no room. */
static uint32_t try_to_intern(const struct ring_writer *writer, const char *text, size_t bytes,
                              enum definition_share share) {
    uint32_t words[3 + WEFT_MAX_NAME_BYTES / 4];
    struct field_writer fields = {words, 0, sizeof words / sizeof words[0]};
    if (!field_put_text(&fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), text, bytes))
        return 0;
    return ring_intern(&writer->session->ring, RECORD_STRING, &fields, share);
}

static uint32_t intern_text(const struct ring_writer *writer, const char *text, size_t bytes,
                            enum definition_share share) {
    const uint32_t id = try_to_intern(writer, text, bytes, share);
    if (id == 0)
        ring_count(&writer->session->ring, LOSS_NAMES_INLINE, 1);
    return id;
}

static __attribute__((noinline)) struct recent_name *remember_name(struct recent_name *recent,
                                                                   const char *name, size_t bytes) {
    if (bytes > sizeof recent->text)
        return NULL;
    *recent = (struct recent_name){.bytes = (uint16_t)bytes};
    memcpy(recent->text, name, bytes);
    return recent;
}

/* The name's entry among the recent ones, or NULL if it is too long to have one. Its first and last eight
 * bytes choose the place, and settle most comparisons. */
WEFT_INLINE_ struct recent_name *recall_name(struct ring_writer *writer, const char *name, size_t bytes) {
    const bool is_short = bytes < 8;
    const uint64_t head = is_short ? (unsigned char)name[0] : weft_load_bytes_(name, 8);
    const uint64_t tail = !is_short   ? weft_load_bytes_(name + bytes - 8, 8)
                          : bytes > 3 ? weft_load_bytes_(name + bytes - 4, 4)
                                      : weft_load_bytes_(name + bytes / 2, 1) |
                                            weft_load_bytes_(name + bytes - !!bytes, 1) << 8;
    const uint64_t hash = (head + bytes) * 0x9e3779b97f4a7c15U + tail * 0xd6e8feb86659fd93U;
    struct recent_name *recent = &writer->recent_names[hash >> (64 - RECENT_NAME_BITS)];
    const bool known =
        recent->bytes == bytes && (bytes - 8 <= 8 ? head == weft_load_bytes_(recent->text, 8) &&
                                                        tail == weft_load_bytes_(recent->text + bytes - 8, 8)
                                                  : memcmp(recent->text, name, bytes) == 0);
    return WEFT_LIKELY_(known) ? recent : remember_name(recent, name, bytes);
}

uint32_t arguments_name_id(struct ring_writer *writer, const char *name) {
    const size_t bytes = strnlen(name, WEFT_MAX_NAME_BYTES + 1);
    struct recent_name *recent = recall_name(writer, name, bytes);
    if (WEFT_LIKELY_(recent && recent->id))
        return recent->id;
    const uint32_t id = bytes > WEFT_MAX_NAME_BYTES ? 0 : try_to_intern(writer, name, bytes, SHARE_DYNAMIC);
    if (recent)
        recent->id = id;
    return id;
}

bool arguments_category_is_wanted(struct ring_writer *writer, const char *category, uint32_t *id) {
    struct recent_name *recent = recall_name(writer, category, strnlen(category, WEFT_MAX_NAME_BYTES + 1));
    *id = 0;
    if (!recent)
        return filter_wants(writer->session->filter, category);
    const uint8_t epoch = filter_epoch();
    if (!WEFT_LIKELY_(recent->filter_epoch == epoch)) {
        recent->filter_epoch = epoch;
        recent->is_wanted = filter_wants(writer->session->filter, category);
        char bare[WEFT_MAX_NAME_BYTES + 1];
        const size_t bytes = category_without_tags(category, bare);
        recent->category_id = recent->is_wanted ? try_to_intern(writer, bare, bytes, SHARE_DYNAMIC) : 0;
    }
    *id = recent->category_id;
    return recent->is_wanted;
}

/* The id of text that never changes, found by its address. 0 if it is too long, or there is no room. */
static inline uint32_t literal_id(struct ring_writer *writer, const char *text) {
    const size_t slot = weft_literal_slot_(text);
    if (WEFT_LIKELY_(writer->lane.literals[slot] == text))
        return writer->lane.literal_heads[slot] >> 8;
    const size_t bytes = strnlen(text, WEFT_MAX_NAME_BYTES + 1);
    const uint32_t id = bytes > WEFT_MAX_NAME_BYTES ? 0 : intern_text(writer, text, bytes, SHARE_STATIC);
    if (id) {
        writer->lane.literals[slot] = text;
        writer->lane.literal_heads[slot] = field_head(ROLE_ARG, ENCODING_NULL, id);
    }
    return id;
}

bool arguments_add_name(struct ring_writer *writer, struct field_writer *fields, enum field_role role,
                        const char *name) {
    const uint32_t known = arguments_name_id(writer, name);
    if (known)
        return field_put(fields, field_head(role, ENCODING_STRING_ID, 0), known);
    const size_t bytes = name_length(name);
    const uint32_t id = intern_text(writer, name, bytes, SHARE_DYNAMIC);
    const bool fits = id ? field_put(fields, field_head(role, ENCODING_STRING_ID, 0), id)
                         : field_put_text(fields, field_head(role, ENCODING_TEXT, 0), name, bytes);
    return fits && name[bytes] == '\0';
}

static bool put_integer(struct field_writer *fields, uint32_t head, int64_t value) {
    return field_put(fields, head | (value == (int32_t)value ? ENCODING_INT32 : ENCODING_INT64),
                     (uint64_t)value);
}

/* Sets *cut if it keeps only the start of the text. */
static bool put_string(struct field_writer *fields, uint32_t head, const weft_arg *arg, bool *cut) {
    const uint32_t left = fields->capacity - fields->count;
    const size_t room = left > 2 ? (size_t)(left - 2) * 4 : 0;
    const size_t limit = room < WEFT_MAX_STRING_BYTES ? room : WEFT_MAX_STRING_BYTES;
    size_t bytes = arg->type == WEFT_ARG_BYTES ? arg->extra : strnlen(arg->value.s, limit + 1);
    if (bytes > limit) {
        bytes = wire_cut_text(arg->value.s, limit);
        *cut = true;
    }
    return field_put_text(fields, head | ENCODING_TEXT, arg->value.s, bytes);
}

static bool put_value(struct ring_writer *writer, struct field_writer *fields, uint32_t head,
                      const weft_arg *arg, bool *cut) {
    uint32_t id = 0;
    switch (arg->type) {
    case WEFT_ARG_INT:
        return put_integer(fields, head, arg->value.i);
    case WEFT_ARG_UINT:
        return field_put(fields, head | ENCODING_UINT64, arg->value.u);
    case WEFT_ARG_DOUBLE:
        return field_put(fields, head | ENCODING_DOUBLE, arg->value.u);
    case WEFT_ARG_BOOL:
        return field_put(fields, head | (arg->value.u ? ENCODING_TRUE : ENCODING_FALSE), 0);
    case WEFT_ARG_POINTER:
        return field_put(fields, head | ENCODING_POINTER, arg->value.u);
    case WEFT_ARG_STRING:
    case WEFT_ARG_BYTES:
    case WEFT_ARG_LITERAL:
        if (!arg->value.s)
            return field_put(fields, head | ENCODING_NULL, 0);
        if (arg->type == WEFT_ARG_LITERAL)
            id = literal_id(writer, arg->value.s);
        return id ? field_put(fields, head | ENCODING_STRING_ID, id) : put_string(fields, head, arg, cut);
    case WEFT_ARG_DICT:
        return field_put(fields, head | ENCODING_DICT, 0);
    case WEFT_ARG_ARRAY:
        return field_put(fields, head | ENCODING_ARRAY, 0);
    case WEFT_ARG_CLOSE:
        return field_put(fields, head | ENCODING_CLOSE, 0);
    default:
        return false;
    }
}

/* The value's head lands on the key's last word. It then moves to the front, and that word is put back. */
static bool put_keyed_value(struct ring_writer *writer, struct field_writer *fields, const weft_arg *arg,
                            bool *cut) {
    const uint32_t start = fields->count;
    if (!field_put_text(fields, 0, arg->key, name_length(arg->key)))
        return false;
    const uint32_t last = --fields->count, last_word = fields->words[last];
    if (!put_value(writer, fields, field_head(ROLE_KEYED_ARG, ENCODING_NULL, 0), arg, cut)) {
        fields->count = start;
        return false;
    }
    fields->words[start] = fields->words[last];
    fields->words[last] = last_word;
    return true;
}

static bool put_argument(struct ring_writer *writer, struct field_writer *fields, const weft_arg *arg,
                         bool *cut) {
    if (!arg->key)
        return put_value(writer, fields, field_head(ROLE_ARG, ENCODING_NULL, 0), arg, cut);
    uint32_t key = arg->literal_key ? literal_id(writer, arg->key) : 0;
    if (key == 0) {
        const size_t bytes = name_length(arg->key);
        *cut |= arg->key[bytes] != '\0';
        key = intern_text(writer, arg->key, bytes, SHARE_DYNAMIC);
    }
    return key ? put_value(writer, fields, field_head(ROLE_ARG, ENCODING_NULL, key), arg, cut)
               : put_keyed_value(writer, fields, arg, cut);
}

static bool put_option(struct ring_writer *writer, struct field_writer *fields, const weft_arg *arg) {
    switch (arg->type) {
    case WEFT_OPTION_TRACK:
        return field_put(fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0), arg->value.u);
    case WEFT_OPTION_TIME:
        return field_put(fields, field_head(ROLE_TIME, ENCODING_INT64, arg->extra & 0xff),
                         machine_time(arg->extra, arg->value.i));
    case WEFT_OPTION_DURATION:
        return put_integer(fields, field_head(ROLE_DURATION, ENCODING_NULL, 0), arg->value.i);
    case WEFT_OPTION_ID:
        return put_integer(fields, field_head(ROLE_ID, ENCODING_NULL, 0), arg->value.i);
    case WEFT_OPTION_VALUE_INT:
        return put_integer(fields, field_head(ROLE_VALUE, ENCODING_NULL, 0), arg->value.i);
    case WEFT_OPTION_VALUE_DOUBLE:
        return field_put(fields, field_head(ROLE_VALUE, ENCODING_DOUBLE, 0), arg->value.u);
    case WEFT_OPTION_UNIT:
        return !arg->value.s || arguments_add_name(writer, fields, ROLE_UNIT, arg->value.s);
    case WEFT_OPTION_FLOW:
    case WEFT_OPTION_FLOW_END:
        return put_integer(fields, field_head(ROLE_FLOW, ENCODING_NULL, arg->type == WEFT_OPTION_FLOW_END),
                           arg->value.i);
    default:
        return arg->type == WEFT_OPTION_NAME || arg->type == WEFT_OPTION_CATEGORY;
    }
}

bool arguments_add_list(struct ring_writer *writer, struct field_writer *fields, const weft_arg *list) {
    const uint32_t capacity = fields->capacity, arg_capacity = capacity / 5 * 4;
    bool cut = false, full = false; /* Once an argument is left out, so are all after it. */
    for (uint32_t count = 0; list->type != WEFT_ARG_LAST; list++) {
        if (list->type >= WEFT_OPTION_TRACK) {
            cut |= !put_option(writer, fields, list);
        } else if (!full) {
            fields->capacity = arg_capacity;
            full = ++count > WEFT_MAX_ARGS || fields->count >= arg_capacity ||
                   !put_argument(writer, fields, list, &cut);
            fields->capacity = capacity;
        }
    }
    return !cut && !full;
}

/* ---- Callbacks ---- */

static const char *keep_text(weft_args *args, const char *text, size_t bytes) {
    const size_t room = sizeof args->text - args->text_used;
    if (bytes >= room) {
        args->cut = true;
        if (room == 0)
            return "";
        bytes = wire_cut_text(text, room - 1);
    }
    char *copy = memcpy(args->text + args->text_used, text, bytes);
    copy[bytes] = '\0';
    args->text_used += (uint32_t)bytes + 1;
    return copy;
}

static void keep_strings(weft_args *args, weft_arg *arg) {
    if (arg->key && !arg->literal_key)
        arg->key = keep_text(args, arg->key, strnlen(arg->key, WEFT_MAX_NAME_BYTES + 1));
    const bool copied = arg->type == WEFT_ARG_STRING || arg->type == WEFT_ARG_BYTES ||
                        (arg->type >= WEFT_OPTION_NAME && arg->type <= WEFT_OPTION_UNIT);
    if (!copied || !arg->value.s)
        return;
    const size_t longest = WEFT_MAX_STRING_BYTES + 1, before = args->text_used;
    const size_t bytes = arg->type == WEFT_ARG_BYTES ? arg->extra : strnlen(arg->value.s, longest);
    arg->value.s = keep_text(args, arg->value.s, bytes < longest ? bytes : longest);
    arg->extra = args->text_used > before ? (uint32_t)(args->text_used - before - 1) : 0;
}

/* Callbacks nest only as deeply as the user's own code does. */
static void append_list(weft_args *args, const weft_arg *list, bool copy) { /* NOLINT(misc-no-recursion) */
    const uint32_t capacity = sizeof args->list / sizeof args->list[0] - 1;
    for (; list && list->type != WEFT_ARG_LAST; list++) {
        if (list->type == WEFT_ARG_LAZY) {
            if (list->value.fill)
                list->value.fill(args, (void *)list->key);
        } else if (args->count >= (list->type >= WEFT_OPTION_TRACK ? capacity : capacity - 16)) {
            args->cut = true;
        } else {
            args->list[args->count] = *list;
            if (copy)
                keep_strings(args, &args->list[args->count]);
            args->count++;
        }
    }
}

void weft_args_add(weft_args *args, const weft_arg *list) {
    append_list(args, list, true);
}

const weft_args *arguments_expand(struct ring_writer *writer, const weft_arg *list) {
    const int saved_errno = errno;
    weft_args *args = &writer->expanded;
    args->count = args->text_used = 0;
    args->cut = false;
    append_list(args, list, false);
    args->list[args->count] = (weft_arg){0};
    errno = saved_errno;
    return args;
}
