/* Reads JSON a value at a time, from a stream of any length or from memory:
 *
 *   for (bool in = json_enter_object(reader); in && json_next_member(reader);)
 *       if (json_key_is(reader, "name"))
 *           name = model_string(model, json_take_text(reader));
 *       else
 *           json_skip(reader);
 *
 * A call that meets a value of another type than it wants passes over that value. After an error every loop
 * ends and every value is absent, so a caller looks at `cause` once, last. Commas are not checked. */
#ifndef IMPORT_JSON_READER_H
#define IMPORT_JSON_READER_H

#include "base/input.h"
#include "model/model.h"

/* Set `input`, or `window` and `offset`, and zero the rest. */
struct json_reader {
    struct input *input;
    struct text window; /* The bytes at hand. */
    size_t at;          /* In the window. */
    int64_t offset;     /* Of the window, in the file. */
    struct buffer key, string;
    const char *cause; /* Of the first error, or NULL. */
    bool ran_out;      /* That error is the end of the text. */
    int64_t skipped;   /* How many values json_skip has passed over, null aside. */
};

/* Points a reader, zeroed or used, at text in memory. */
void json_reader_reset(struct json_reader *reader, struct text text, int64_t offset);
/* Counts the error, if there was one, and the skipped values in these stats. */
void json_reader_report(struct json_reader *reader, struct model *model, enum stat_id damage_stat,
                        enum stat_id skipped_stat);
void json_reader_free(struct json_reader *reader);
void json_reader_fail(struct json_reader *reader, const char *cause);

static inline int64_t json_reader_offset(const struct json_reader *reader) {
    return reader->offset + (int64_t)reader->at;
}

/* The first character of the next token, or 0 at the end and after an error. */
char json_peek(struct json_reader *reader);
bool json_enter_object(struct json_reader *reader);
bool json_enter_array(struct json_reader *reader);
/* These give false, having taken the closing bracket, when there is no more. */
bool json_next_member(struct json_reader *reader);
bool json_next_element(struct json_reader *reader);

/* Of the member that was entered last. */
static inline bool json_key_is(const struct json_reader *reader, const char *name) {
    return text_equal(buffer_text(&reader->key), text_of(name));
}

/* A string's content or a bare word, valid until the next call. Its data is NULL for any other value. */
struct text json_take_text(struct json_reader *reader);
/* A number, in quotes or not, times 10^digits and rounded; or `otherwise`. */
int64_t json_take_scaled(struct json_reader *reader, int digits, int64_t otherwise);
double json_take_real(struct json_reader *reader, double otherwise);
void json_skip(struct json_reader *reader);
/* The same, for a value that says nothing more than the rest does, and is therefore not counted. */
void json_ignore(struct json_reader *reader);

#endif
