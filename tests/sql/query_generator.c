#include "sql/query_generator.h"

#include <inttypes.h>
#include <stdlib.h>

int test_rounds(void) {
    const char *rounds = getenv("WEFT_TEST_ROUNDS");
    return rounds ? (int)strtol(rounds, NULL, 10) : 1;
}

uint64_t below(struct query_generator *generator, uint64_t limit) {
    return random_below(&generator->random, limit);
}

void add(struct query_generator *generator, const char *text) {
    buffer_add_string(&generator->sql, text);
}

struct text choose(struct query_generator *generator, const char *words, char separator) {
    size_t count = 1;
    for (const char *at = words; *at; at++)
        count += *at == separator;
    for (size_t skipped = below(generator, count); skipped; skipped--)
        words = strchr(words, separator) + 1;
    return (struct text){words, (size_t)(strchrnul(words, separator) - words)};
}

void add_word(struct query_generator *generator, const char *words) {
    buffer_add_text(&generator->sql, choose(generator, words, ' '));
}

void add_phrase(struct query_generator *generator, const char *phrases) {
    buffer_add_text(&generator->sql, choose(generator, phrases, '|'));
}

void add_column(struct query_generator *generator, const char *columns) {
    add(generator, generator->qualifier ? generator->qualifier : "");
    add_word(generator, columns);
}

void add_text_constant(struct query_generator *generator) {
    add_phrase(generator, "'read'|'Read'|'write'|''|'5'|5|5.0|null|'io'|'it''s'|'absent'|x'35'|'é'|'args."
                          "size'|'int'|('READ' collate nocase)");
}

void add_number_constant(struct query_generator *generator, bool is_time) {
    const uint32_t row = (uint32_t)below(generator, store_rows(generator->store, TABLE_SLICE));
    const uint64_t kind = below(generator, 10);
    if (kind == 0)
        add_phrase(
            generator,
            "null|'5'|' 2'|'x'|x'00'|2.5|-0.5|3.0|1e19|-1e19|9223372036854775807|-9223372036854775808|"
            "9007199254740993|9007199254740992.0|cast('3' as text)|(select 2)|1 + 2|1 < 2|trace_end() - 90");
    else if (is_time)
        buffer_printf(&generator->sql, "%" PRId64 "%s",
                      store_get(generator->store, TABLE_SLICE, kind % 2 ? SLICE_TS : SLICE_END_TS, row),
                      kind == 9 ? ".5" : "");
    else
        buffer_add_int(&generator->sql, kind < 7   ? (int64_t)below(generator, 12) - 1
                                        : kind < 9 ? (int64_t)below(generator, 150)
                                                   : row);
}

static void add_list(struct query_generator *generator, bool of_text, bool is_time) {
    add_phrase(generator, " in (| in (| in (| not in (");
    if (!below(generator, 6)) {
        add_phrase(generator,
                   "select id from thread_track)|select name from thread)|select tid - 10 from thread)|)");
        return;
    }
    for (uint64_t left = 1 + below(generator, 4); left--; add(generator, left ? ", " : ")")) {
        if (of_text)
            add_text_constant(generator);
        else
            add_number_constant(generator, is_time);
    }
}

static void add_text_condition(struct query_generator *generator) {
    const uint64_t kind = below(generator, 6);
    add_column(generator, generator->shape->texts);
    if (kind == 0) {
        add_list(generator, true, false);
    } else if (kind == 1) {
        add_phrase(generator, " glob 'r*'| glob '*'| like 'r%'| like 'a\\%%' escape '\\'| not glob '[a-r]*'| "
                              "glob 5| like null| is null| is not null| not like '%e'| regexp '^r'");
    } else {
        add_phrase(generator, " = | = | = | != | < | >= | is | is not ");
        add_text_constant(generator);
    }
}

static void add_number_condition(struct query_generator *generator) {
    const struct query_shape *shape = generator->shape;
    const uint64_t kind = below(generator, 12);
    const struct text subject = shape->has_span && !below(generator, 8)
                                    ? choose(generator, "ts + dur|dur+ts", '|')
                                    : choose(generator, shape->numbers, ' ');
    const bool is_time = memmem(subject.data, subject.length, "ts", 2) != NULL;
    if (kind == 0) {
        add_number_constant(generator, is_time);
        add_phrase(generator, " < | >= | = ");
    }
    add(generator, generator->qualifier ? generator->qualifier : "");
    buffer_add_text(&generator->sql, subject);
    if (kind == 1) {
        add_list(generator, false, is_time);
    } else if (kind == 2) {
        add_phrase(generator, " is null| is not null| notnull| % 2 = 0| > 3 is null");
    } else if (kind == 3) {
        add_phrase(generator, " between | between | not between ");
        add_number_constant(generator, is_time);
        add(generator, " and ");
        add_number_constant(generator, is_time);
    } else if (kind) {
        add_phrase(generator, " = | == | != | < | <= | > | > | >= | is | is not ");
        add_number_constant(generator, is_time);
    }
}

void add_condition(struct query_generator *generator) {
    const uint64_t kind = below(generator, 8);
    if (kind == 0 && generator->shape->has_args) {
        add_phrase(generator,
                   "extract_arg(arg_set_id, 'args.size')|extract_arg(arg_set_id, "
                   "'size')|extract_arg(arg_set_id, 'debug.kind')|extract_arg(arg_set_id, 'none')");
        add_phrase(generator, " = | != | < | <= | > | >= | is | is not ");
        if (below(generator, 3))
            add_number_constant(generator, false);
        else
            add_text_constant(generator);
    } else if (kind < 3 && generator->shape->texts) {
        add_text_condition(generator);
    } else {
        add_number_condition(generator);
    }
}
