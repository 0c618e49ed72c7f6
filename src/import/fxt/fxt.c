/* FXT's framing, and the records that describe rather than happen: providers, tables and names. */
#include "import/fxt/fxt.h"

#include "import/fxt/reader.h"
#include "import/perfetto/perfetto.h"
#include "import/records.h"

/* ---- Framing ---- */

/* Whether the bits that a header must have clear, and its size, suit its type. A later version of the format
 * may append words to any record. */
static bool header_fits(uint64_t header) {
    const uint32_t words = fxt_get(header, FXT_WORDS);
    switch (fxt_get(header, FXT_TYPE)) {
    case FXT_RECORD_METADATA:
        return header == FXT_MAGIC ||
               (words >= 1 && words <= 33 && fxt_get(header, FXT_METADATA_TYPE) - 1 < FXT_TRACE_INFO);
    case FXT_RECORD_INITIALIZATION:
        return words >= 2 && !(header >> 16);
    case FXT_RECORD_STRING:
        return words >= 1 + fxt_words_for(fxt_get(header, FXT_STRING_BYTES));
    case FXT_RECORD_THREAD:
        return words >= 3 && !(header >> 24);
    case FXT_RECORD_EVENT:
        return words >= 2 + fxt_get(header, FXT_EVENT_ARGS);
    case FXT_RECORD_LARGE:
        return fxt_get(header, FXT_LARGE_WORDS) >= 2 && !(header >> 44);
    default:
        return words >= 1;
    }
}

static size_t record_bytes(uint64_t header) {
    const bool large = fxt_get(header, FXT_TYPE) == FXT_RECORD_LARGE;
    return fxt_get(header, large ? FXT_LARGE_WORDS : FXT_WORDS) * FXT_WORD_BYTES;
}

static size_t measure_record(struct text rest) {
    if (UNLIKELY(rest.length < FXT_WORD_BYTES))
        return FXT_WORD_BYTES;
    const uint64_t header = fxt_load_word(rest.data);
    return LIKELY(header_fits(header)) ? record_bytes(header) : 0;
}

static size_t inline_bytes(uint32_t reference) {
    return reference & FXT_STRING_INLINE ? reference & ~FXT_STRING_INLINE : 0;
}

static void skip_thread(struct fxt_cursor *words, uint32_t reference) {
    fxt_next_bytes(words, reference ? 0 : 2 * FXT_WORD_BYTES);
}

static void skip_args(struct fxt_cursor *words, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        fxt_next_bytes(words, (fxt_get(fxt_next_word(words), FXT_WORDS) - (size_t)1) * FXT_WORD_BYTES);
}

static void skip_event(uint64_t header, struct fxt_cursor *words) {
    const uint32_t type = fxt_get(header, FXT_EVENT_TYPE);
    fxt_next_word(words);
    skip_thread(words, fxt_get(header, FXT_EVENT_THREAD));
    fxt_next_bytes(words, inline_bytes(fxt_get(header, FXT_EVENT_CATEGORY)));
    fxt_next_bytes(words, inline_bytes(fxt_get(header, FXT_EVENT_NAME)));
    skip_args(words, fxt_get(header, FXT_EVENT_ARGS));
    if (type == FXT_COUNTER || type >= FXT_COMPLETE)
        fxt_next_word(words);
}

static void skip_scheduling(uint64_t header, struct fxt_cursor *words) {
    const uint32_t type = fxt_get(header, FXT_SCHEDULING_TYPE);
    fxt_next_word(words);
    if (type == FXT_LEGACY_SWITCH) {
        skip_thread(words, fxt_get(header, FXT_LEGACY_OUTGOING));
        skip_thread(words, fxt_get(header, FXT_LEGACY_INCOMING));
    } else {
        fxt_next_bytes(words, (type == FXT_SWITCH ? 2 : 1) * FXT_WORD_BYTES);
        skip_args(words, fxt_get(header, FXT_SCHEDULING_ARGS));
    }
}

/* A record is sound if its parts fill it exactly. */
static bool record_is_sound(struct text record) {
    struct fxt_cursor words = {record.data, record.data + record.length, false};
    const uint64_t header = fxt_next_word(&words);
    switch (fxt_get(header, FXT_TYPE)) {
    case FXT_RECORD_METADATA:
        return true;
    case FXT_RECORD_STRING:
        fxt_next_bytes(&words, fxt_get(header, FXT_STRING_BYTES));
        break;
    case FXT_RECORD_INITIALIZATION:
    case FXT_RECORD_THREAD:
        return record.length <= 3 * FXT_WORD_BYTES;
    case FXT_RECORD_EVENT:
        skip_event(header, &words);
        break;
    case FXT_RECORD_BLOB:
        fxt_next_bytes(&words, inline_bytes(fxt_get(header, FXT_BLOB_NAME)));
        fxt_next_bytes(&words, fxt_get(header, FXT_BLOB_BYTES));
        break;
    case FXT_RECORD_KERNEL_OBJECT:
        fxt_next_word(&words);
        fxt_next_bytes(&words, inline_bytes(fxt_get(header, FXT_OBJECT_NAME)));
        skip_args(&words, fxt_get(header, FXT_OBJECT_ARGS));
        break;
    case FXT_RECORD_SCHEDULING:
        skip_scheduling(header, &words);
        break;
    case FXT_RECORD_LOG:
        fxt_next_word(&words);
        skip_thread(&words, fxt_get(header, FXT_LOG_THREAD));
        fxt_next_bytes(&words, fxt_get(header, FXT_LOG_BYTES));
        break;
    default:
        return false;
    }
    return !words.overrun && words.at == words.end;
}

/* ---- Descriptions ---- */

static void select_provider(struct fxt_reader *reader, uint32_t id) {
    uint32_t index = map_get(&reader->provider_ids, id, 0);
    if (index == MAP_ABSENT) {
        /* Some writers give the tick rate once, before their first provider. */
        const uint64_t rate =
            reader->provider ? reader->provider->ticks_per_second : FXT_DEFAULT_TICKS_PER_SECOND;
        index = (uint32_t)reader->providers.count;
        if (!model_require(reader->model,
                           vec_push(&reader->providers, (struct fxt_provider){.ticks_per_second = rate})))
            return;
        model_require(reader->model, map_put(&reader->provider_ids, id, 0, index));
    }
    reader->provider = &reader->providers.items[index];
    reader->tables_version++;
}

static void read_metadata(struct fxt_reader *reader, uint64_t header) {
    const uint32_t type = fxt_get(header, FXT_METADATA_TYPE);
    const uint32_t id = fxt_get(header, FXT_PROVIDER_ID);
    if (type == FXT_PROVIDER_INFO || type == FXT_PROVIDER_SECTION)
        select_provider(reader, id);
    else if (type == FXT_PROVIDER_EVENT && fxt_get(header, FXT_PROVIDER_EVENT_ID) == FXT_PROVIDER_BUFFER_FULL)
        model_warn(reader->model, STAT_fxt_buffer_full, reader->offset, "the buffer of provider %u filled up",
                   id);
    else if (header != FXT_MAGIC)
        fxt_skip_fields(reader, 1);
}

static void read_tick_rate(struct fxt_reader *reader, struct fxt_cursor *words) {
    const uint64_t rate = fxt_next_word(words);
    if (rate)
        reader->provider->ticks_per_second = rate;
    else
        model_warn(reader->model, STAT_fxt_bad_record, reader->offset, "the tick rate is 0");
}

static void define_string(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct fxt_provider *provider = reader->provider;
    const uint32_t index = fxt_get(header, FXT_STRING_INDEX);
    const uint32_t id = model_string(reader->model, fxt_next_bytes(words, fxt_get(header, FXT_STRING_BYTES)));
    while (provider->strings.count <= index)
        if (!model_require(reader->model, vec_push(&provider->strings, (struct fxt_string){0})))
            return;
    reader->tables_version += provider->strings.items[index].id != STRING_NONE;
    if (index)
        provider->strings.items[index] = (struct fxt_string){id, NO_ROW};
}

static void define_thread(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct fxt_provider *provider = reader->provider;
    const uint32_t index = fxt_get(header, FXT_THREAD_INDEX);
    while (provider->threads.count <= index)
        if (!model_require(reader->model, vec_push(&provider->threads, (struct fxt_thread){0})))
            return;
    reader->tables_version += provider->threads.items[index].known;
    if (index)
        fxt_read_thread(reader, words, 0, &provider->threads.items[index]);
}

static void read_kernel_object(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct model *model = reader->model;
    struct fxt_args args;
    const uint32_t type = fxt_get(header, FXT_OBJECT_TYPE);
    const int64_t id = (int64_t)fxt_next_word(words);
    uint32_t name = fxt_read_string(reader, words, fxt_get(header, FXT_OBJECT_NAME));
    fxt_read_args(reader, words, fxt_get(header, FXT_OBJECT_ARGS), &args);
    if (words->overrun)
        return;
    if (name == reader->empty_string)
        name = STRING_NONE;
    const struct arg *pid = fxt_find_arg(reader, &args, TEXT("process"));
    const struct arg *whole = fxt_find_arg(reader, &args, TEXT(FXT_PART_OF_ARG));
    if (type == FXT_OBJECT_THREAD || type == FXT_OBJECT_PROCESS)
        fxt_skip_fields(reader, args.count - (pid != NULL) - (whole != NULL));
    if (type == FXT_OBJECT_THREAD && pid && whole) {
        model_require(model, map_put(&reader->thread_parts, (uint64_t)pid->bits, (uint64_t)id,
                                     thread_of_pair(model, process_of_pid(model, pid->bits), whole->bits)));
    } else if (type == FXT_OBJECT_PROCESS) {
        struct process *process = process_at(model, process_of_pid(model, id));
        process->name = name ? name : process->name;
    } else if (type == FXT_OBJECT_THREAD) {
        struct thread *thread =
            thread_at(model, pid && pid->type != ARG_STRING
                                 ? thread_of_pair(model, process_of_pid(model, pid->bits), id)
                                 : thread_of_tid(model, id));
        thread->name = name ? name : thread->name;
    } else {
        model_count(model, STAT_fxt_object_skipped, 1);
    }
}

static void read_user_object(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct model *model = reader->model;
    struct fxt_args args;
    fxt_next_bytes(words, (fxt_get(header, FXT_OBJECT_OWNER) ? 1 : 2) * FXT_WORD_BYTES);
    const uint32_t name = fxt_read_string(reader, words, fxt_get(header, FXT_OBJECT_NAME));
    if (!text_equal(model_string_text(model, name), TEXT(FXT_MORE_ARGS_NAME))) {
        model_count(model, STAT_fxt_object_skipped, 1);
        fxt_skip_rest(words);
        return;
    }
    fxt_read_args(reader, words, fxt_get(header, FXT_OBJECT_ARGS), &args);
    for (size_t i = 0; i < args.count; i++)
        model_require(model, vec_push(&reader->more_args, args.args[i]));
}

static void read_blob(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    if (fxt_get(header, FXT_BLOB_TYPE) != FXT_BLOB_PERFETTO) {
        model_warn(reader->model, STAT_fxt_record_skipped, reader->offset,
                   "Weft does not read blobs of type %u", fxt_get(header, FXT_BLOB_TYPE));
        fxt_skip_rest(words);
        return;
    }
    fxt_next_bytes(words, inline_bytes(fxt_get(header, FXT_BLOB_NAME)));
    const struct text payload = fxt_next_bytes(words, fxt_get(header, FXT_BLOB_BYTES));
    if (!reader->embedded)
        reader->embedded = perfetto_open(reader->model);
    if (reader->embedded && !words->overrun)
        perfetto_feed(reader->embedded, payload, reader->offset);
}

static void read_record(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    const uint32_t type = fxt_get(header, FXT_TYPE);
    switch (type) {
    case FXT_RECORD_EVENT:
        fxt_read_event(reader, header, words);
        reader->more_args.count = 0;
        break;
    case FXT_RECORD_METADATA:
        read_metadata(reader, header);
        break;
    case FXT_RECORD_INITIALIZATION:
        read_tick_rate(reader, words);
        break;
    case FXT_RECORD_STRING:
        define_string(reader, header, words);
        break;
    case FXT_RECORD_THREAD:
        define_thread(reader, header, words);
        break;
    case FXT_RECORD_BLOB:
        read_blob(reader, header, words);
        break;
    case FXT_RECORD_USER_OBJECT:
        read_user_object(reader, header, words);
        break;
    case FXT_RECORD_KERNEL_OBJECT:
        read_kernel_object(reader, header, words);
        break;
    case FXT_RECORD_SCHEDULING:
        fxt_read_scheduling(reader, header, words);
        break;
    case FXT_RECORD_LOG:
        fxt_read_log(reader, header, words);
        break;
    default:
        model_warn(reader->model, STAT_fxt_record_skipped, reader->offset,
                   "Weft does not read records of type %u", type);
        fxt_skip_rest(words);
    }
    if (UNLIKELY(words->overrun))
        model_warn(reader->model, STAT_fxt_bad_record, reader->offset, "a record of type %u is too short",
                   type);
    else if (UNLIKELY(words->at != words->end)) /* Appended words, or a provider's name. */
        fxt_skip_fields(reader, 1);
}

static void read_records(void *context, unsigned worker, struct text records, int64_t offset) {
    (void)worker;
    struct fxt_reader *reader = context;
    for (size_t start = 0; start < records.length && model_ok(reader->model);) {
        start += fxt_read_known_events(reader, (struct text){records.data + start, records.length - start});
        if (start == records.length)
            break;
        const uint64_t header = fxt_load_word(records.data + start);
        const size_t end = start + record_bytes(header);
        struct fxt_cursor words = {records.data + start + FXT_WORD_BYTES, records.data + end, false};
        reader->offset = offset + (int64_t)start;
        read_record(reader, header, &words);
        start = end;
    }
}

bool fxt_detect(struct text head) {
    return head.length >= FXT_WORD_BYTES && fxt_load_word(head.data) == FXT_MAGIC;
}

weft_status fxt_read(struct input *input, struct model *model, weft_error *err) {
    (void)err;
    static const struct record_format format = {
        FXT_WORD_BYTES, STAT_fxt_bad_record, measure_record, record_is_sound, NULL, read_records};
    struct fxt_reader *reader = mem_zeroed(1, sizeof *reader);
    if (!model_require(model, reader))
        return WEFT_OK;
    reader->model = reader->batch.model = model;
    reader->flows.arena = model_arena(model);
    reader->empty_string = model_string(model, TEXT(""));
    select_provider(reader, 0);
    if (model_ok(model))
        records_import(input, model, &format, reader);
    batch_flush(&reader->batch);
    perfetto_close(reader->embedded);
    fxt_finish_flows(reader);
    model_require(model, !reader->scratch.failed);

    for (size_t i = 0; i < reader->providers.count; i++) {
        vec_free(&reader->providers.items[i].strings);
        vec_free(&reader->providers.items[i].threads);
    }
    vec_free(&reader->providers);
    vec_free(&reader->more_args);
    map_free(&reader->provider_ids);
    map_free(&reader->counter_tracks);
    map_free(&reader->thread_parts);
    buffer_free(&reader->scratch);
    mem_free(reader);
    return WEFT_OK;
}
