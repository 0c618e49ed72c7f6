/* Events. The members that nearly every event has, in their usual spelling, are read in line, in a copy of
 * the loop for each kind of vector instruction; all else goes through parse_member. */
#include "import/json/parser.h"

#include "base/decimal.h"
#include "import/json/values.h"
#include "import/limits.h"

enum member {
    MEMBER_OTHER,
    MEMBER_NAME,
    MEMBER_CAT,
    MEMBER_PH,
    MEMBER_TS,
    MEMBER_DUR,
    MEMBER_TTS,
    MEMBER_TDUR,
    MEMBER_PID,
    MEMBER_TID,
    MEMBER_ARGS,
    MEMBER_ID,
    MEMBER_ID2,
    MEMBER_SCOPE,
    MEMBER_S,
    MEMBER_BP,
    MEMBER_BIND_ID,
    MEMBER_FLOW_IN,
    MEMBER_FLOW_OUT,
    MEMBER_SF,
    MEMBER_STACK,
    MEMBER_COUNT
};

/* An event in the making. Its name and category make one atom, once both are known. */
struct partial_event {
    struct json_event *event;
    struct text name, category;
};

static enum member member_of(struct text key) {
    static const char names[MEMBER_COUNT][9] = {
        "",   "name", "cat",   "ph", "ts", "dur",     "tts",     "tdur",     "pid", "tid",  "args",
        "id", "id2",  "scope", "s",  "bp", "bind_id", "flow_in", "flow_out", "sf",  "stack"};
    if (key.length == 0 || key.length > 8)
        return MEMBER_OTHER;
    const uint64_t word = load_word(key.data) & UINT64_MAX >> (64 - 8 * key.length);
    for (enum member member = MEMBER_NAME; member < MEMBER_COUNT; member++)
        if (load_word(names[member]) == word)
            return member;
    return MEMBER_OTHER;
}

bool json_is_event_key(struct text key) {
    return member_of(key) != MEMBER_OTHER;
}

static uint32_t intern_string(struct json_parser *parser, struct text text) {
    return text.data ? atoms_intern(&parser->atoms, ATOM_STRING, text) : ATOM_NONE;
}

static struct text trimmed(struct text text) {
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    while (text.length && is_space(text.data[0]))
        text = (struct text){text.data + 1, text.length - 1};
    return text;
}

static void note_unread(struct json_event *event) {
    event->unread_members += event->unread_members < UINT16_MAX;
}

/* A thread time that makes no sense is dropped alone; any other takes its event with it. */
static void set_time(struct json_event *event, int64_t *field, uint32_t flag, struct text text) {
    if (decimal_to_scaled(trimmed(text), 3, field))
        event->flags |= flag;
    else if (text.data && (flag == HAS_TS || flag == HAS_DUR))
        event->flags |= BAD_TIME;
    else if (text.data)
        note_unread(event);
}

/* Integers, also in quotes or written as 7.0, are numbers. Anything else is a name. */
static void set_identity(struct json_parser *parser, struct json_event *event, int64_t *field,
                         uint32_t name_flag, struct text text) {
    uint64_t large;
    event->flags &= ~name_flag;
    *field = 0;
    if (!text.data || (decimal_to_int(text, field) && *field != CELL_NULL))
        return;
    if (decimal_to_uint(text, &large) && large != (uint64_t)CELL_NULL) {
        *field = (int64_t)large;
    } else if (text.length < 3 || memcmp(text.data + text.length - 2, ".0", 2) != 0 ||
               !decimal_to_int((struct text){text.data, text.length - 2}, field)) {
        *field = intern_string(parser, text);
        event->flags |= name_flag;
    }
}

static bool parse_hex_digits(struct text digits, uint64_t *number) {
    bool valid = true;
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const unsigned c = (unsigned char)digits.data[i];
        valid &= (c - '0' < 10) | ((c | 0x20) - 'a' < 6);
        *number = *number << 4 | ((c + (c >> 6) * 9) & 15);
    }
    return valid;
}

/* 16, "16" and "0x10" are one id. Any other text stands for itself. It must be padded. */
static uint64_t number_of_id(struct text text) {
    uint64_t number;
    if (text.length > 2 && text.length <= 18 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x' &&
        parse_hex_digits((struct text){text.data + 2, text.length - 2}, &number))
        return number;
    if (text.length && (text.data[0] != '0' || text.length == 1) &&
        (scan_digits(text.data, &number) == text.data + text.length || decimal_to_uint(text, &number)))
        return number;
    return hash_bytes(text.data, text.length, 0);
}

static void set_id(struct json_parser *parser, struct json_event *event, uint32_t flags, struct text text) {
    if (!text.data)
        return;
    parser->id = text;
    event->flags = (event->flags & ~(uint32_t)(ID_IS_LOCAL | ID_IS_GLOBAL)) | HAS_ID | flags;
}

static const char *parse_id2(struct json_parser *parser, const char *at, struct json_event *event) {
    for (at = skip_space(at + 1); *at != '}';) {
        struct text key, id;
        if (!(at = parse_key(parser, at, &key, parser->simd)) || !(at = parse_as_text(parser, at, &id)) ||
            !(at = parse_separator(parser, at, '}')))
            return NULL;
        if (text_equal(key, TEXT("local")))
            set_id(parser, event, ID_IS_LOCAL, id);
        else if (text_equal(key, TEXT("global")))
            set_id(parser, event, ID_IS_GLOBAL, id);
        else
            note_unread(event);
    }
    return at + 1;
}

static void set_flag(struct json_event *event, uint32_t flag, bool on) {
    event->flags |= on ? flag : 0;
}

static void set_member(struct json_parser *parser, struct partial_event *partial, enum member member,
                       struct text text) {
    struct json_event *event = partial->event;
    const bool truthy = text_equal(text, TEXT("true")) || text_equal(text, TEXT("1"));
    switch (member) {
    case MEMBER_NAME:
        partial->name = text;
        break;
    case MEMBER_CAT:
        partial->category = text;
        break;
    case MEMBER_PH:
        text = trimmed(text);
        event->phase = (char)(text.length == 1 ? text.data[0] : '?');
        break;
    case MEMBER_TS:
        set_time(event, &event->ts, HAS_TS, text);
        break;
    case MEMBER_DUR:
        set_time(event, &event->dur, HAS_DUR, text);
        break;
    case MEMBER_TTS:
        set_time(event, &event->thread_ts, HAS_THREAD_TS, text);
        break;
    case MEMBER_TDUR:
        set_time(event, &event->thread_dur, HAS_THREAD_DUR, text);
        break;
    case MEMBER_PID:
        set_identity(parser, event, &event->pid, PID_IS_NAME, text);
        break;
    case MEMBER_TID:
        set_identity(parser, event, &event->tid, TID_IS_NAME, text);
        break;
    case MEMBER_ID:
        set_id(parser, event, 0, text);
        break;
    case MEMBER_SCOPE:
        event->scope = intern_string(parser, text);
        break;
    case MEMBER_S:
        event->instant_scope = (char)(text.length ? text.data[0] : 0);
        break;
    case MEMBER_BP:
        set_flag(event, BINDS_ENCLOSING, text_equal(text, TEXT("e")));
        break;
    case MEMBER_BIND_ID:
        event->bind_id = number_of_id(text);
        set_flag(event, HAS_BIND_ID, text.data != NULL);
        break;
    case MEMBER_FLOW_IN:
        set_flag(event, FLOWS_IN, truthy);
        break;
    case MEMBER_FLOW_OUT:
        set_flag(event, FLOWS_OUT, truthy);
        break;
    case MEMBER_SF:
    case MEMBER_STACK:
        event->flags |= HAS_STACK;
        break;
    default:
        note_unread(event);
    }
}

static const char *parse_member(struct json_parser *parser, const char *at, struct partial_event *partial) {
    struct text key, text;
    if (!(at = parse_key(parser, at, &key, parser->simd)))
        return NULL;
    const enum member member = member_of(key);
    if (member == MEMBER_ARGS)
        return parse_value(parser, at, parser->args_path, 0);
    if (member == MEMBER_ID2 && *at == '{')
        return parse_id2(parser, at, partial->event);
    if ((at = parse_as_text(parser, at, &text)))
        set_member(parser, partial, member, text);
    return at;
}

/* If the member begins with this quoted name and colon, of at most 8 bytes, sets *value to what follows. */
#define MEMBER_IS(quoted) member_is(at, word, "\"" quoted "\":\0\0", sizeof(quoted) + 2, &value)

ALWAYS_INLINE bool member_is(const char *at, uint64_t word, const char *start, size_t length,
                             const char **value) {
    if ((word ^ load_word(start)) << (64 - 8 * length))
        return false;
    *value = skip_space(at + length);
    return true;
}

ALWAYS_INLINE const char *plain_string(const char *at, struct text *string, enum simd simd) {
    if (UNLIKELY(*at != '"'))
        return NULL;
    const char *stop = find_string_stop(at + 1, simd);
    *string = (struct text){at + 1, (size_t)(stop - at - 1)};
    return LIKELY(*stop == '"') ? stop + 1 : NULL;
}

ALWAYS_INLINE const char *plain_time(const char *at, struct json_event *event, int64_t *field,
                                     uint32_t flag) {
    at = scan_plain_microseconds(at, field);
    event->flags |= at ? flag : 0;
    return at;
}

ALWAYS_INLINE const char *plain_id(struct json_parser *parser, const char *at, struct json_event *event,
                                   enum simd simd) {
    struct text id = {at, 0};
    int64_t unused;
    const char *after = *at == '"' ? plain_string(at, &id, simd) : scan_plain_integer(at, &unused);
    if (after)
        set_id(parser, event, 0, *at == '"' ? id : (struct text){at, (size_t)(after - at)});
    return after;
}

/* Returns NULL for a member that parse_member must read, and leaves error_at set only if it is faulty. */
ALWAYS_INLINE const char *parse_usual_member(struct json_parser *parser, const char *at,
                                             struct partial_event *partial, enum simd simd) {
    struct json_event *event = partial->event;
    const uint64_t word = load_word(at);
    const char *value;
    if (MEMBER_IS("name"))
        return plain_string(value, &partial->name, simd);
    if (MEMBER_IS("cat"))
        return plain_string(value, &partial->category, simd);
    if (MEMBER_IS("ph")) {
        event->phase = value[1];
        return value[0] == '"' && value[1] > '"' && value[1] != '\\' && value[2] == '"' ? value + 3 : NULL;
    }
    if (MEMBER_IS("ts"))
        return plain_time(value, event, &event->ts, HAS_TS);
    if (MEMBER_IS("pid"))
        return event->flags & PID_IS_NAME ? NULL : scan_plain_integer(value, &event->pid);
    if (MEMBER_IS("tid"))
        return event->flags & TID_IS_NAME ? NULL : scan_plain_integer(value, &event->tid);
    if (MEMBER_IS("dur"))
        return plain_time(value, event, &event->dur, HAS_DUR);
    if (MEMBER_IS("args"))
        return *value == '{' ? parse_object(parser, value, parser->args_path, 0, simd) : NULL;
    if (MEMBER_IS("id"))
        return plain_id(parser, value, event, simd);
    if (MEMBER_IS("bp") && memcmp(value, "\"e\"", 3) == 0) {
        event->flags |= BINDS_ENCLOSING;
        return value + 3;
    }
    if (MEMBER_IS("tts"))
        return plain_time(value, event, &event->thread_ts, HAS_THREAD_TS);
    if (MEMBER_IS("tdur"))
        return plain_time(value, event, &event->thread_dur, HAS_THREAD_DUR);
    return NULL;
}

ALWAYS_INLINE void start_args(struct json_parser *parser) {
    parser->room = EVENT_MAX_ARGS;
    parser->skipped = 0;
}

ALWAYS_INLINE const char *parse_event(struct json_parser *parser, const char *at, struct json_event *event,
                                      enum simd simd) {
    /* In two parts, since compilers clear so many bytes at once with an instruction that is slow to start. */
    memset(event, 0, offsetof(struct json_event, flags));
    memset((char *)event + offsetof(struct json_event, flags), 0,
           sizeof *event - offsetof(struct json_event, flags));
    event->first_arg = (uint32_t)parser->args.count;
    event->offset = (uint32_t)(at - parser->text);
    struct partial_event partial = {.event = event};
    start_args(parser);
    for (at = skip_space(at + 1); *at != '}';) {
        const char *after = parse_usual_member(parser, at, &partial, simd);
        if (UNLIKELY(!after)) {
            struct partial_event copy = partial; /* Lets the original stay in registers. */
            if (parser->error_at || !(after = parse_member(parser, at, &copy)))
                return NULL;
            partial = copy;
        }
        if (UNLIKELY(!(at = parse_separator(parser, after, '}'))))
            return NULL;
    }
    if (partial.category.data)
        event->label = atoms_intern(&parser->atoms, ATOM_STRING, partial.category);
    if (partial.name.data) {
        event->label = atoms_intern(&parser->atoms, atom_tag(ATOM_LABEL, event->label), partial.name);
        event->flags |= HAS_NAME;
    }
    if (event->flags & HAS_ID)
        event->id = event->phase == 'C' ? intern_string(parser, parser->id) : number_of_id(parser->id);
    event->arg_count = (uint32_t)parser->args.count - event->first_arg;
    event->flags |= parser->skipped;
    return at + 1;
}

ALWAYS_INLINE const char *parse_run(struct json_parser *parser, enum simd simd) {
    for (const char *at = parser->text;;) {
        while (*at == ',' || is_space(*at))
            at++;
        if (*at != '{' || UNLIKELY(parser->probing && parser->events.count))
            return at;
        if (UNLIKELY(!vec_reserve(&parser->events, parser->events.count + 1))) {
            parser->failed = true;
            return at;
        }
        const char *after = parse_event(parser, at, &parser->events.items[parser->events.count], simd);
        if (UNLIKELY(!after))
            return at;
        parser->events.count++;
        at = after;
    }
}

static const char *parse_run_portable(struct json_parser *parser) {
    return parse_run(parser, SIMD_PORTABLE);
}

#if defined(__x86_64__)
TARGET_AVX2 static const char *parse_run_avx2(struct json_parser *parser) {
    return parse_run(parser, SIMD_AVX2);
}

static const char *parse_run_vector(struct json_parser *parser) {
    return parser->simd == SIMD_AVX2 ? parse_run_avx2(parser) : parse_run(parser, SIMD_SSE2);
}
#else
static const char *parse_run_vector(struct json_parser *parser) {
    return parse_run(parser, SIMD_NEON);
}
#endif

void json_parser_begin(struct json_parser *parser, struct text text) {
    parser->events.count = parser->args.count = parser->unescaped.length = 0;
    parser->text = text.data;
    parser->end = text.data + text.length;
    parser->error_at = NULL;
    parser->simd = cpu_simd();
}

static bool start(struct json_parser *parser, struct text text) {
    json_parser_begin(parser, text);
    parser->failed |= !atoms_tidy(&parser->atoms);
    return !parser->failed;
}

size_t json_parse_events(struct json_parser *parser, struct text text) {
    static const char args[ATOM_HEAD_BYTES] = "args";
    if (!start(parser, text))
        return 0;
    parser->args_path = atoms_intern(&parser->atoms, ATOM_KEY, text_of(args));
    const char *stop = parser->simd == SIMD_PORTABLE ? parse_run_portable(parser) : parse_run_vector(parser);
    parser->failed |= parser->atoms.failed;
    return (size_t)(stop - text.data);
}

void json_probe_event(struct json_parser *parser, struct text text) {
    parser->probing = true;
    json_parse_events(parser, text);
    parser->probing = false;
}

bool json_parse_value(struct json_parser *parser, struct text path, struct text text) {
    struct buffer padded = {0};
    buffer_add_text(&padded, path);
    parser->failed |= !scan_pad(&padded) || padded.failed;
    const char *after = NULL;
    if (start(parser, text)) {
        const uint32_t root = atoms_intern(&parser->atoms, ATOM_KEY, buffer_text(&padded));
        start_args(parser);
        after = parse_value(parser, skip_space(text.data), root, 0);
    }
    buffer_free(&padded);
    parser->failed |= parser->atoms.failed;
    return after && !parser->failed && skip_space(after) == parser->end;
}

void json_warn_of_skipped(struct model *model, uint32_t flags, int64_t offset) {
    if (flags & ARGS_TOO_DEEP)
        model_warn(model, STAT_json_args_too_deep, offset, "arguments nest more than %d deep",
                   JSON_MAX_DEPTH);
    if (flags & ARGS_TOO_MANY)
        import_warn_too_many_args(model, offset);
}

void json_parser_free(struct json_parser *parser) {
    atoms_free(&parser->atoms);
    vec_free(&parser->events);
    vec_free(&parser->args);
    buffer_free(&parser->unescaped);
}
