/* Fills two blocks: `kept`, for the ring's definitions, and `events`, for its blocks. The first is always
 * written before the second, so nothing is referred to before it is defined. */
#include "capture/profile/writer.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/vec.h"
#include "formats/protobuf.h"

#define TEXT_PART_BYTES 1024
#define CHAIN_MAX_CALLSITES 128
/* Beyond this many definitions all are forgotten, so that memory does not grow with the recording. */
#define MAX_REMEMBERED 200000
#define MAX_CHAINED_IDS 1000000
/* Samples in the oldest such part of a ring may have lost their definitions. */
#define RING_PARTS 16
#define RECENT_STACK_FRAMES 512
#define LABEL_BINARY UINT32_MAX

struct block {
    size_t used; /* 0 until an entry is begun. */
    uint32_t next_id;
    int64_t ts, tid, pid;
    char data[PROFILE_BLOCK_MAX_BYTES];
};

struct profile_writer {
    struct kernel_writer *blocks; /* NULL if all goes to `apart`. */
    struct buffer *apart;
    struct symbols *symbols;
    uint32_t number, next_id;
    struct map texts; /* Strings and sets of arguments, by their hashes. */
    struct map mappings, locations;
    /* New call sites come in chains, each the caller of the next, with consecutive ids. The map has only the
     * first of each chain. For the others, `chained` has the location, by the id less `first_chained`. It has
     * 0 for any other id. */
    struct map callsites;
    VEC(uint32_t) chained;
    uint32_t first_chained;
    bool keeps;
    uint32_t first_unkept; /* Ids below this are in the ring's definitions. */
    uint32_t first_recent; /* Ids from here on cannot have been overwritten for long. */
    uint64_t recent_hand;  /* The ring's hand when that one was given out. */
    uint64_t counts[PROFILE_COUNTERS];
    struct block kept, events;

    /* The last stack, from its root. The next mostly begins as it does, and then needs no lookups for that.
     */
    struct {
        struct code_address code;
        uint32_t parent, callsite;
    } recent[RECENT_STACK_FRAMES];
};

/* ---- Blocks ---- */

/* Writes the block as a definition. False if the ring has no room for that. */
static bool keep_block(const struct profile_writer *writer, const struct block *block) {
    uint32_t words[DEFINITION_HEAD_WORDS + PROFILE_BLOCK_MAX_BYTES / 4 + 2] = {0};
    struct field_writer fields = {words + DEFINITION_HEAD_WORDS, 0, COUNT_OF(words) - DEFINITION_HEAD_WORDS};
    if (!field_put_text(&fields, field_head(ROLE_VALUE, ENCODING_TEXT, 0), block->data, block->used))
        return false;
    if (writer->blocks)
        return ring_define(writer->blocks->ring, RECORD_PROFILE, &fields, SHARE_DYNAMIC) != 0;
    const uint32_t count = DEFINITION_HEAD_WORDS + fields.count;
    words[0] = count << 10 | RECORD_PROFILE << 4 | DEFINITION_READY;
    buffer_add(writer->apart, words, count * sizeof *words);
    return true;
}

static void write_block(struct profile_writer *writer, struct block *block) {
    if (block->used && !kernel_writer_add(writer->blocks, RECORD_PROFILE, block->data, block->used))
        writer->recent_hand = UINT64_MAX; /* What it defined must be defined again. */
    block->used = 0;
}

static void write_blocks(struct profile_writer *writer) {
    if (writer->kept.used && keep_block(writer, &writer->kept)) {
        writer->kept.used = 0;
        writer->first_unkept = writer->next_id;
    }
    writer->keeps &= writer->kept.used == 0;
    write_block(writer, &writer->kept);
    write_block(writer, &writer->events);
}

static void put(struct block *block, uint64_t value) {
    block->used = (size_t)(varint_put(block->data + block->used, value) - block->data);
}

static void put_reference(struct block *block, uint32_t id) {
    put(block, profile_reference_encode(id, block->next_id));
}

static void put_difference(struct block *block, int64_t value, int64_t *previous) {
    put(block, profile_difference_encode(value, *previous));
    *previous = value;
}

static void put_text(struct block *block, struct text text) {
    put(block, text.length);
    memcpy(block->data + block->used, text.data, text.length);
    block->used += text.length;
}

static struct block *block_for(struct profile_writer *writer, enum profile_entry kind) {
    const bool lasts = kind <= PROFILE_ARGS || kind == PROFILE_KEY || kind == PROFILE_METADATA;
    return (lasts || writer->apart) && writer->keeps ? &writer->kept : &writer->events;
}

/* Makes room for an entry with so many numbers and bytes of text, and writes its kind. */
static struct block *begin_entry(struct profile_writer *writer, enum profile_entry kind, size_t numbers,
                                 size_t bytes) {
    if (block_for(writer, kind)->used + (numbers + 3) * VARINT_MAX_BYTES + bytes > PROFILE_BLOCK_MAX_BYTES)
        write_blocks(writer);
    struct block *block = block_for(writer, kind);
    if (block->used == 0) {
        block->next_id = writer->next_id;
        block->ts = block->tid = block->pid = 0;
        put(block, writer->number);
        put(block, block->next_id);
    }
    put(block, kind);
    return block;
}

/* ---- Definitions ---- */

bool profile_writer_has(const struct profile_writer *writer, uint32_t id) {
    return id < writer->first_unkept || id >= writer->first_recent;
}

static uint32_t recall(const struct profile_writer *writer, const struct map *map, uint64_t key,
                       uint64_t subkey) {
    const uint32_t id = map_get(map, key, subkey);
    return id != MAP_ABSENT && profile_writer_has(writer, id) ? id : 0;
}

/* Gives the definition that was just written its id. One that cannot be remembered is only defined again. */
static uint32_t remember(struct profile_writer *writer, struct block *block, struct map *map, uint64_t key,
                         uint64_t subkey) {
    (void)map_put(map, key, subkey, writer->next_id);
    block->next_id++;
    return writer->next_id++;
}

uint32_t profile_writer_string(struct profile_writer *writer, struct text text) {
    if (text.length == 0)
        return 0;
    const struct hash128 hash = hash_bytes_wide(text.data, text.length);
    const uint32_t id = recall(writer, &writer->texts, hash.low, hash.high);
    if (id)
        return id;
    size_t done = 0;
    for (; text.length - done > TEXT_PART_BYTES; done += TEXT_PART_BYTES)
        put_text(begin_entry(writer, PROFILE_TEXT_PART, 1, TEXT_PART_BYTES),
                 (struct text){text.data + done, TEXT_PART_BYTES});
    struct block *block = begin_entry(writer, PROFILE_STRING, 2, text.length - done);
    put(block, done);
    put_text(block, (struct text){text.data + done, text.length - done});
    return remember(writer, block, &writer->texts, hash.low, hash.high);
}

static uint32_t mapping_of(struct profile_writer *writer, uint32_t binary) {
    const uint32_t id = recall(writer, &writer->mappings, binary, 0);
    if (id)
        return id;
    const uint32_t path =
        profile_writer_string(writer, text_of(symbols_binary_path(writer->symbols, binary)));
    const uint32_t build_id =
        profile_writer_string(writer, text_of(symbols_binary_build_id(writer->symbols, binary)));
    struct block *block = begin_entry(writer, PROFILE_MAPPING, 2, 0);
    put_reference(block, path);
    put_reference(block, build_id);
    return remember(writer, block, &writer->mappings, binary, 0);
}

static uint64_t location_key(struct code_address code) {
    return (uint64_t)code.binary << 32 | code.version;
}

static uint32_t define_location(struct profile_writer *writer, struct code_address code, uint32_t mapping,
                                const struct source_frame *frames, size_t count) {
    uint32_t names[SOURCE_FRAMES_MAX], files[SOURCE_FRAMES_MAX];
    for (size_t i = 0; i < count; i++) {
        names[i] = profile_writer_string(writer, frames[i].function);
        files[i] = profile_writer_string(writer, frames[i].file);
    }
    struct block *block = begin_entry(writer, PROFILE_LOCATION, 3 + 3 * count, 0);
    put_reference(block, mapping);
    put(block, mapping ? code.address : 0);
    put(block, count);
    for (size_t i = 0; i < count; i++) {
        put_reference(block, names[i]);
        put_reference(block, files[i]);
        put(block, frames[i].line);
    }
    return remember(writer, block, &writer->locations, location_key(code), code.address);
}

static uint32_t location_of(struct profile_writer *writer, struct code_address code) {
    const uint32_t id = recall(writer, &writer->locations, location_key(code), code.address);
    if (id)
        return id;
    struct source_frame frames[SOURCE_FRAMES_MAX];
    const uint32_t mapping = mapping_of(writer, code.binary);
    return define_location(writer, code, mapping, frames, symbols_describe(writer->symbols, code, frames));
}

static uint32_t recall_callsite(const struct profile_writer *writer, uint32_t parent, uint32_t location) {
    const uint32_t next = parent + 1 - writer->first_chained;
    if (next < writer->chained.count && writer->chained.items[next] == location &&
        profile_writer_has(writer, parent + 1))
        return parent + 1;
    return recall(writer, &writer->callsites, parent, location);
}

/* As remember, for a call site whose caller was defined just before it. */
static uint32_t remember_chained(struct profile_writer *writer, struct block *block, uint32_t location) {
    if (!writer->chained.count)
        writer->first_chained = writer->next_id;
    const size_t index = writer->next_id - writer->first_chained;
    if (vec_reserve(&writer->chained, index + 1))
        for (; writer->chained.count <= index; writer->chained.count++)
            writer->chained.items[writer->chained.count] = writer->chained.count == index ? location : 0;
    block->next_id++;
    return writer->next_id++;
}

/* Takes locations, outermost first, and replaces each by its call site. Returns the last. */
static uint32_t callsite_of(struct profile_writer *writer, uint32_t parent, uint32_t *locations,
                            size_t count) {
    size_t known = 0;
    for (uint32_t id; known < count && (id = recall_callsite(writer, parent, locations[known])) != 0; known++)
        parent = locations[known] = id;
    if (known == count)
        return parent;
    struct block *block = begin_entry(writer, PROFILE_CALLSITES, 2 + count - known, 0);
    put_reference(block, parent);
    put(block, count - known);
    for (size_t i = known; i < count; i++)
        put_reference(block, locations[i]);
    locations[known] = remember(writer, block, &writer->callsites, parent, locations[known]);
    for (size_t i = known + 1; i < count; i++)
        locations[i] = remember_chained(writer, block, locations[i]);
    return locations[count - 1];
}

uint32_t profile_writer_callsite(struct profile_writer *writer, uint32_t parent,
                                 const struct code_address *frames, size_t count) {
    size_t depth = 0;
    while (depth < MIN(count, RECENT_STACK_FRAMES) && writer->recent[depth].parent == parent &&
           writer->recent[depth].callsite && profile_writer_has(writer, writer->recent[depth].callsite) &&
           memcmp(&writer->recent[depth].code, &frames[count - 1 - depth], sizeof *frames) == 0)
        parent = writer->recent[depth++].callsite;
    while (depth < count) {
        uint32_t ids[CHAIN_MAX_CALLSITES];
        const size_t taken = MIN(count - depth, CHAIN_MAX_CALLSITES);
        for (const struct code_address *code = frames + count - depth - taken; code < frames + count - depth;
             code++)
            map_prefetch(&writer->locations, location_key(*code), code->address);
        for (size_t i = 0; i < taken; i++)
            ids[i] = location_of(writer, frames[count - 1 - depth - i]);
        (void)callsite_of(writer, parent, ids, taken);
        for (size_t i = 0; i < taken; parent = ids[i++], depth++) {
            if (depth >= RECENT_STACK_FRAMES)
                continue;
            writer->recent[depth].code = frames[count - 1 - depth];
            writer->recent[depth].parent = parent;
            writer->recent[depth].callsite = ids[i];
        }
    }
    return parent;
}

uint32_t profile_writer_label(struct profile_writer *writer, const char *name) {
    const struct source_frame frame = {.function = text_of(name)};
    const struct code_address code = {LABEL_BINARY, 0, hash_bytes(name, frame.function.length, 0)};
    uint32_t location = recall(writer, &writer->locations, location_key(code), code.address);
    location = location ? location : define_location(writer, code, 0, &frame, 1);
    return callsite_of(writer, 0, &location, 1);
}

/* An argument whose strings have been defined. */
struct defined_arg {
    uint64_t key, type, value;
};

static struct defined_arg define_arg(struct profile_writer *writer, const struct profile_arg *arg) {
    const uint32_t key = profile_writer_string(writer, text_of(arg->key));
    return (struct defined_arg){
        key, arg->type,
        arg->type == PROFILE_ARG_STRING ? profile_writer_string(writer, text_of(arg->string)) : arg->number};
}

static void put_arg(struct block *block, struct defined_arg arg) {
    put_reference(block, (uint32_t)arg.key);
    put(block, arg.type);
    if (arg.type == PROFILE_ARG_STRING)
        put_reference(block, (uint32_t)arg.value);
    else
        put(block, arg.value);
}

uint32_t profile_writer_args(struct profile_writer *writer, const struct profile_arg *args, size_t count) {
    struct defined_arg defined[PROFILE_MAX_ARGS];
    if (count == 0 || count > PROFILE_MAX_ARGS)
        return 0;
    for (size_t i = 0; i < count; i++)
        defined[i] = define_arg(writer, &args[i]);
    const struct hash128 hash = hash_bytes_wide(defined, count * sizeof *defined);
    const uint32_t id = recall(writer, &writer->texts, hash.high, hash.low);
    if (id)
        return id;
    struct block *block = begin_entry(writer, PROFILE_ARGS, 1 + 3 * count, 0);
    put(block, count);
    for (size_t i = 0; i < count; i++)
        put_arg(block, defined[i]);
    return remember(writer, block, &writer->texts, hash.high, hash.low);
}

/* ---- Events ---- */

void profile_writer_sample(struct profile_writer *writer, const struct written_sample *sample) {
    struct block *block = begin_entry(writer, PROFILE_SAMPLE, 8, 0);
    put(block, sample->kind);
    put_difference(block, sample->ts, &block->ts);
    put_difference(block, sample->tid, &block->tid);
    put_difference(block, sample->pid, &block->pid);
    put(block, (uint32_t)(sample->cpu + 1));
    put_reference(block, sample->callsite);
    put(block, (uint64_t)sample->weight);
    put_reference(block, sample->args);
}

static struct block *begin_process_entry(struct profile_writer *writer, enum profile_entry kind, int64_t ts,
                                         int32_t pid) {
    struct block *block = begin_entry(writer, kind, 3, 0);
    put_difference(block, ts, &block->ts);
    put_difference(block, pid, &block->pid);
    return block;
}

void profile_writer_command(struct profile_writer *writer, int64_t ts, int32_t pid,
                            struct text command_line) {
    const uint32_t string = profile_writer_string(writer, command_line);
    put_reference(begin_process_entry(writer, PROFILE_COMMAND, ts, pid), string);
}

void profile_writer_start(struct profile_writer *writer, int64_t ts, int32_t pid) {
    put(begin_process_entry(writer, PROFILE_START, ts, pid), 0);
}

void profile_writer_exit(struct profile_writer *writer, int64_t ts, int32_t pid, uint32_t exit_status) {
    put(begin_process_entry(writer, PROFILE_EXIT, ts, pid), exit_status);
}

void profile_writer_thread(struct profile_writer *writer, int64_t ts, int32_t pid, int32_t tid,
                           struct text name) {
    const uint32_t string = profile_writer_string(writer, name);
    struct block *block = begin_entry(writer, PROFILE_THREAD, 4, 0);
    put_difference(block, ts, &block->ts);
    put_difference(block, tid, &block->tid);
    put_difference(block, pid, &block->pid);
    put_reference(block, string);
}

void profile_writer_count(struct profile_writer *writer, enum profile_counter counter, uint64_t count) {
    writer->counts[counter] += count;
}

void profile_writer_key(struct profile_writer *writer, uint64_t key, uint32_t callsite) {
    struct block *block = begin_entry(writer, PROFILE_KEY, 2, 0);
    put(block, key);
    put_reference(block, callsite);
}

void profile_writer_metadata(struct profile_writer *writer, const struct profile_arg *arg) {
    const struct defined_arg defined = define_arg(writer, arg);
    put_arg(begin_entry(writer, PROFILE_METADATA, 3, 0), defined);
}

/* ---- The writer ---- */

static void forget_all(struct profile_writer *writer) {
    map_free(&writer->texts);
    map_free(&writer->mappings);
    map_free(&writer->locations);
    map_free(&writer->callsites);
    vec_free(&writer->chained);
}

void profile_writer_flush(struct profile_writer *writer) {
    for (size_t i = 0; i < PROFILE_COUNTERS; i++) {
        if (!writer->counts[i])
            continue;
        struct block *block = begin_entry(writer, PROFILE_COUNT, 2, 0);
        put(block, i);
        put(block, writer->counts[i]);
        writer->counts[i] = 0;
    }
    write_blocks(writer);
    if (!writer->blocks)
        return;
    const struct ring *ring = writer->blocks->ring;
    const uint64_t hand = LOAD_RELAXED(&ring->header->hand);
    if (hand < writer->recent_hand ||
        (ring->policy == POLICY_RING && hand - writer->recent_hand > ring->block_count / RING_PARTS)) {
        writer->first_recent = writer->next_id;
        writer->recent_hand = hand;
    }
    if (writer->texts.count + writer->locations.count + writer->callsites.count > MAX_REMEMBERED ||
        (writer->chained.count && writer->next_id - writer->first_chained > MAX_CHAINED_IDS))
        forget_all(writer);
}

struct profile_writer *profile_writer_create(struct kernel_writer *blocks, struct symbols *symbols,
                                             bool keeps) {
    struct profile_writer *writer = mem_zeroed(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->blocks = blocks;
    writer->symbols = symbols;
    writer->number = ADD_RELAXED(&blocks->ring->header->writers, 1);
    writer->next_id = writer->first_unkept = writer->first_recent = 1;
    writer->keeps = keeps || blocks->ring->policy == POLICY_RING;
    return writer;
}

struct profile_writer *profile_writer_create_apart(struct buffer *definitions, struct symbols *symbols) {
    struct profile_writer *writer = mem_zeroed(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->apart = definitions;
    writer->symbols = symbols;
    writer->number = UINT32_MAX; /* No writer of the ring has that. */
    writer->next_id = writer->first_unkept = writer->first_recent = 1;
    writer->keeps = true;
    return writer;
}

void profile_writer_destroy(struct profile_writer *writer) {
    if (writer)
        forget_all(writer);
    mem_free(writer);
}
