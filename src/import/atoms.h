/* One worker's cache of the names, keys and strings that it has met, so that parsing needs no lock and each
 * reaches the model once. An atom is some text under a tag; atom 0 stands for none. */
#ifndef IMPORT_ATOMS_H
#define IMPORT_ATOMS_H

#include "base/word.h"
#include "model/model.h"

#define ATOM_NONE 0
#define ATOM_HEAD_BYTES 24

/* A tag is a kind, and another atom: a label's category, or the path that a key or an index extends. */
enum atom_kind {
    ATOM_STRING,
    ATOM_LABEL,
    ATOM_KEY,
    ATOM_INDEX
};

static inline uint32_t atom_tag(enum atom_kind kind, uint32_t other) {
    return other << 2 | kind;
}

struct atom {
    uint64_t head[ATOM_HEAD_BYTES / 8]; /* The first bytes, then zeros: most compare by these alone. */
    uint32_t tag, length;
    uint32_t text_at, hash;
    uint32_t resolved; /* Its string, label or key in the model; NO_ROW until that is asked for. */
};

/* A zeroed one is ready for atoms_tidy. */
struct atoms {
    VEC(struct atom) all;
    uint32_t *slots; /* Linear probing; at most a quarter in use. */
    uint32_t slot_mask;
    uint32_t runs, count_before_run; /* Since it last started afresh. */
    uint32_t fresh_runs_left;        /* So many more runs each start afresh. */
    uint32_t prefetched;             /* The atoms before this one have been through atoms_prefetch. */
    struct buffer text, path;
    bool failed; /* Memory ran out, and some atoms came back as ATOM_NONE. */
};

/* Call it before a run, when no atom is in use: it starts afresh if there are many. */
bool atoms_tidy(struct atoms *atoms);
void atoms_free(struct atoms *atoms);
uint32_t atoms_add(struct atoms *atoms, struct atom atom, const char *text);

/* ATOM_HEAD_BYTES must be readable at text.data, however short it is. */
ALWAYS_INLINE uint32_t atoms_intern(struct atoms *atoms, uint32_t tag, struct text text) {
    static const char ones_then_zeros[2 * ATOM_HEAD_BYTES] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
                                                              -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    const char *mask = ones_then_zeros + ATOM_HEAD_BYTES - MIN(text.length, ATOM_HEAD_BYTES);
    const uint64_t a = load_word(text.data) & load_word(mask),
                   b = load_word(text.data + 8) & load_word(mask + 8),
                   c = load_word(text.data + 16) & load_word(mask + 16);
    const bool is_long = text.length > ATOM_HEAD_BYTES;
    uint64_t mixed = is_long ? hash_bytes(text.data, text.length, tag)
                             : (a ^ text.length) * 0x9e3779b97f4a7c15U + (b ^ b >> 31) * 0xc2b2ae3d27d4eb4fU +
                                   (c ^ c >> 29 ^ (uint64_t)tag << 20) * 0x165667b19e3779f9U;
    const uint32_t hash = (uint32_t)((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U >> 32);
    for (uint32_t at = hash, id; (id = atoms->slots[at & atoms->slot_mask]) != ATOM_NONE; at++) {
        const struct atom *known = &atoms->all.items[id];
        const uint64_t differs = (known->head[0] ^ a) | (known->head[1] ^ b) | (known->head[2] ^ c) |
                                 (known->tag ^ tag) | (known->length ^ text.length);
        if (LIKELY(!differs) &&
            (!is_long || memcmp(atoms->text.data + known->text_at, text.data, text.length) == 0))
            return id;
    }
    return atoms_add(atoms, (struct atom){{a, b, c}, tag, (uint32_t)text.length, 0, hash, NO_ROW}, text.data);
}

/* Its own text; the data is NULL for ATOM_NONE. */
struct text atoms_text(const struct atoms *atoms, uint32_t id);
/* A key's or an index's whole path, valid until the next call. */
struct text atoms_path(struct atoms *atoms, uint32_t id);
/* Readies the model for the atoms that are new, so that the cache misses of resolving them overlap. */
void atoms_prefetch(struct atoms *atoms, const struct model *model);
uint32_t atoms_resolve_anew(struct atoms *atoms, struct model *model, uint32_t id);

/* The model's id for it: a string, a label or an argument's key, by its kind. */
static inline uint32_t atoms_resolve(struct atoms *atoms, struct model *model, uint32_t id) {
    const uint32_t resolved = atoms->all.items[id].resolved;
    return LIKELY(resolved != NO_ROW) ? resolved : atoms_resolve_anew(atoms, model, id);
}

#endif
