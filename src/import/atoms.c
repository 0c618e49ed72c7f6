/* Adding atoms, and handing them to the model. */
#include "import/atoms.h"

#define FIRST_SLOTS 8192U
#define TIDY_ABOVE_ATOMS 32768
#define FRESH_ABOVE_ATOMS 1024
#define FRESH_RUNS 256
#define TIDY_ABOVE_BYTES ((size_t)4 << 20)

static void place(struct atoms *atoms, uint32_t id) {
    uint32_t at = atoms->all.items[id].hash;
    while (atoms->slots[at & atoms->slot_mask] != ATOM_NONE)
        at++;
    atoms->slots[at & atoms->slot_mask] = id;
}

static bool resize_slots(struct atoms *atoms, uint32_t count) {
    uint32_t *slots = mem_zeroed(count, sizeof *slots);
    if (!slots)
        return false;
    mem_free(atoms->slots);
    atoms->slots = slots;
    atoms->slot_mask = count - 1;
    for (uint32_t id = 1; id < atoms->all.count; id++)
        place(atoms, id);
    return true;
}

/* Whether the last run added as many atoms as the average one, so that keeping the earlier ones saved
 * nothing. */
static bool is_useless(const struct atoms *atoms) {
    return atoms->runs > 1 &&
           (atoms->all.count - atoms->count_before_run) * atoms->runs * 8 >= atoms->all.count * 7;
}

bool atoms_tidy(struct atoms *atoms) {
    const bool is_full = atoms->all.count > TIDY_ABOVE_ATOMS || atoms->text.length > TIDY_ABOVE_BYTES;
    const bool stays_small = atoms->fresh_runs_left > 0;
    if (atoms->slots && !is_full && !(stays_small && atoms->all.count > FRESH_ABOVE_ATOMS)) {
        atoms->runs += atoms->all.count != atoms->count_before_run;
        atoms->count_before_run = (uint32_t)atoms->all.count;
        return !atoms->failed;
    }
    /* Where every name is new, a small table that stays in the processor's cache is faster. */
    if (stays_small)
        atoms->fresh_runs_left--;
    else if (is_useless(atoms))
        atoms->fresh_runs_left = FRESH_RUNS;
    const uint32_t slots =
        atoms->fresh_runs_left == FRESH_RUNS ? FIRST_SLOTS : MAX(atoms->slot_mask + 1, FIRST_SLOTS);
    atoms->runs = 1;
    atoms->count_before_run = 1;
    atoms->all.count = atoms->text.length = atoms->prefetched = 0;
    /* ATOM_NONE resolves to 0, which is the model's "none" too. */
    if (!vec_push(&atoms->all, (struct atom){0}) || !buffer_reserve(&atoms->text, 0) ||
        !resize_slots(atoms, slots))
        atoms->failed = true;
    return !atoms->failed;
}

void atoms_free(struct atoms *atoms) {
    vec_free(&atoms->all);
    mem_free(atoms->slots);
    buffer_free(&atoms->text);
    buffer_free(&atoms->path);
}

uint32_t atoms_add(struct atoms *atoms, struct atom atom, const char *text) {
    const uint32_t id = (uint32_t)atoms->all.count;
    atom.text_at = (uint32_t)atoms->text.length;
    buffer_add(&atoms->text, text, atom.length);
    if (atoms->text.failed ||
        (id > atoms->slot_mask / 4 && !resize_slots(atoms, (atoms->slot_mask + 1) * 2)) ||
        !vec_push(&atoms->all, atom)) {
        atoms->failed = true;
        return ATOM_NONE;
    }
    place(atoms, id);
    return id;
}

struct text atoms_text(const struct atoms *atoms, uint32_t id) {
    const struct atom *atom = &atoms->all.items[id];
    return id == ATOM_NONE ? (struct text){NULL, 0}
                           : (struct text){atoms->text.data + atom->text_at, atom->length};
}

/* Recurses as deep as arguments nest, which the parser limits. */
static void add_path(struct atoms *atoms, uint32_t id) {
    const uint32_t tag = atoms->all.items[id].tag, outer = tag >> 2;
    if (outer != ATOM_NONE)
        add_path(atoms, outer);
    if (tag == atom_tag(ATOM_INDEX, outer)) {
        buffer_add_char(&atoms->path, '[');
        buffer_add_int(&atoms->path, (int64_t)atoms->all.items[id].head[0]);
        buffer_add_char(&atoms->path, ']');
        return;
    }
    if (outer != ATOM_NONE)
        buffer_add_char(&atoms->path, '.');
    buffer_add_text(&atoms->path, atoms_text(atoms, id));
}

struct text atoms_path(struct atoms *atoms, uint32_t id) {
    atoms->path.length = 0;
    add_path(atoms, id);
    atoms->failed |= atoms->path.failed;
    return buffer_text(&atoms->path);
}

void atoms_prefetch(struct atoms *atoms, const struct model *model) {
    for (uint32_t id = MAX(atoms->prefetched, 1); id < atoms->all.count; id++)
        model_prefetch_string(model, atoms_text(atoms, id));
    atoms->prefetched = (uint32_t)atoms->all.count;
}

uint32_t atoms_resolve_anew(struct atoms *atoms, struct model *model, uint32_t id) {
    struct atom *atom = &atoms->all.items[id];
    const enum atom_kind kind = atom->tag & 3;
    if (kind == ATOM_KEY || kind == ATOM_INDEX)
        return atom->resolved = model_arg_key(model, model_string(model, atoms_path(atoms, id)));
    const uint32_t string = model_string(model, atoms_text(atoms, id));
    if (kind == ATOM_STRING)
        return atom->resolved = string;
    const uint32_t category = model_string(model, atoms_text(atoms, atom->tag >> 2));
    return atom->resolved = model_label(model, category, string);
}
