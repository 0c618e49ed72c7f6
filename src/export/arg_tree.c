/* Keys are split into paths once; a set is then sorted by path, so that siblings lie together. */
#include "export/arg_tree.h"

#include <stdlib.h>

#define MAX_GAP 256 /* An array with a longer run of empty places was never an array. */
#define MAX_INDEX_DIGITS 9

/* The first of a key's steps is its whole name, and the `depth` that follow are that name split up. */
struct key_path {
    size_t first_step;
    uint32_t depth;
};

/* Takes "[12]" off the end of a name. */
static bool take_index(struct text *name, uint32_t *index) {
    if (name->length < 3 || name->data[name->length - 1] != ']')
        return false;
    size_t open = name->length - 2;
    *index = 0;
    for (uint32_t scale = 1, digits = 0;
         open && digits < MAX_INDEX_DIGITS && name->data[open] >= '0' && name->data[open] <= '9';
         open--, digits++, scale *= 10)
        *index += scale * (uint32_t)(name->data[open] - '0');
    const size_t digits = name->length - 2 - open;
    if (name->data[open] != '[' || !digits || (digits > 1 && name->data[open + 1] == '0'))
        return false;
    name->length = open;
    return true;
}

/* Fills `steps` from its end, and returns how many there are; 0 if there are too many. */
static uint32_t split_key(struct text key, struct path_step steps[static ARG_TREE_MAX_DEPTH]) {
    for (uint32_t depth = 1; depth <= ARG_TREE_MAX_DEPTH; depth++) {
        struct path_step *step = &steps[ARG_TREE_MAX_DEPTH - depth];
        *step = (struct path_step){0};
        if (take_index(&key, &step->index))
            continue;
        const char *dot = memrchr(key.data, '.', key.length);
        const size_t start = dot ? (size_t)(dot - key.data) + 1 : 0;
        *step = (struct path_step){{key.data + start, key.length - start}, 0};
        if (!dot)
            return depth;
        key.length = start - 1;
    }
    return 0;
}

bool arg_tree_build(struct arg_tree *tree, const struct store *store) {
    *tree = (struct arg_tree){.store = store, .keys.space = store->space, .steps.space = store->space};
    for (uint32_t key = 0; key < store_rows(store, TABLE_ARG_KEY); key++) {
        const struct text whole = store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, key);
        const struct text name = whole.data ? arg_bare_key(whole) : TEXT("");
        struct path_step steps[ARG_TREE_MAX_DEPTH];
        const uint32_t depth = split_key(name, steps);
        bool ok = vec_push(&tree->keys, (struct key_path){tree->steps.count, depth}) &&
                  vec_push(&tree->steps, (struct path_step){name, 0});
        for (uint32_t i = ARG_TREE_MAX_DEPTH - depth; i < ARG_TREE_MAX_DEPTH; i++)
            ok = ok && vec_push(&tree->steps, steps[i]);
        if (!ok)
            return false;
    }
    return true;
}

void arg_tree_free(struct arg_tree *tree) {
    vec_free(&tree->keys);
    vec_free(&tree->steps);
}

static int compare_steps(const struct path_step *a, const struct path_step *b) {
    if (a->name.data && b->name.data)
        return text_compare(a->name, b->name);
    if (a->name.data || b->name.data)
        return a->name.data ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

static uint32_t shared_steps(const struct arg_leaf *a, const struct arg_leaf *b) {
    uint32_t level = 0;
    while (level < a->depth && level < b->depth && compare_steps(&a->path[level], &b->path[level]) == 0)
        level++;
    return level;
}

static int compare_leaves(const void *first, const void *second) {
    const struct arg_leaf *a = first;
    const struct arg_leaf *b = second;
    const uint32_t level = shared_steps(a, b);
    if (level < a->depth && level < b->depth)
        return compare_steps(&a->path[level], &b->path[level]);
    return a->depth != b->depth ? (a->depth > b->depth) - (a->depth < b->depth)
                                : (a->arg.key > b->arg.key) - (a->arg.key < b->arg.key);
}

static uint32_t gap_after(const struct arg_leaf *previous, const struct arg_leaf *leaf, uint32_t level) {
    if (leaf->path[level].name.data)
        return 0;
    return leaf->path[level].index - (level == leaf->shared ? previous->path[level].index + 1 : 0);
}

/* A path begins with a name, so a leaf that shares a place in an array has a leaf before it. */
uint32_t arg_leaf_gap(const struct arg_leaf *leaf, uint32_t level) {
    return level ? gap_after(leaf - 1 + !leaf->shared, leaf, level) : 0;
}

/* Sets leaf->shared, and tells whether one tree can hold both. */
static bool can_follow(const struct arg_leaf *previous, struct arg_leaf *leaf) {
    const uint32_t level = leaf->shared = previous ? shared_steps(previous, leaf) : 0;
    if (level && (level == previous->depth || level == leaf->depth ||
                  !previous->path[level].name.data != !leaf->path[level].name.data))
        return false;
    for (uint32_t below = MAX(level, 1); below < leaf->depth; below++)
        if (gap_after(level ? previous : leaf, leaf, below) > MAX_GAP)
            return false;
    return true;
}

static struct arg_leaf unsplit(const struct arg_tree *tree, struct arg arg) {
    return (struct arg_leaf){arg, &tree->steps.items[tree->keys.items[arg.key].first_step], 1, 0, true};
}

/* Those that do not fit move to the end, each under its whole name. */
static void nest(const struct arg_tree *tree, struct arg_leaves *leaves) {
    struct arg_leaf *list = leaves->list.items;
    qsort(list, leaves->list.count, sizeof *list, compare_leaves);
    size_t kept = 0;
    for (size_t i = 0; i < leaves->list.count; i++) {
        struct arg_leaf leaf = list[i];
        if (can_follow(kept ? &list[kept - 1] : NULL, &leaf)) {
            list[i] = list[kept];
            list[kept++] = leaf;
        } else {
            list[i] = unsplit(tree, leaf.arg);
        }
    }
}

void arg_tree_leaves(const struct arg_tree *tree, int64_t arg_set_id, struct arg_leaves *leaves) {
    const struct rows rows = store_set_args(tree->store, arg_set_id);
    bool nested = false;
    leaves->list.count = 0;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const struct arg arg = args_get(tree->store, row);
        if (arg.key >= tree->keys.count)
            continue;
        const struct key_path *key = &tree->keys.items[arg.key];
        const struct arg_leaf split = {arg, &tree->steps.items[key->first_step + 1], key->depth, 0, false};
        leaves->failed |= !vec_push(&leaves->list, key->depth ? split : unsplit(tree, arg));
        nested |= key->depth > 1;
    }
    if (nested && !leaves->failed)
        nest(tree, leaves);
}
