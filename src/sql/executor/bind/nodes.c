#include "sql/executor/bind/nodes.h"

#include "base/hash.h"

#define MAX_NODES 100000
#define INTEGERS EXEC_TYPE_BIT(EXEC_INT)
#define REALS EXEC_TYPE_BIT(EXEC_REAL)
#define TEXTS EXEC_TYPE_BIT(EXEC_TEXT)

static uint64_t hash_node(const struct exec_expr *node) {
    uint64_t hash = hash_pair(hash_pair(node->op, (uint64_t)node->constant.cell),
                              (uintptr_t)node->source + (uint64_t)node->column);
    for (int i = 0; i < node->operands.count; i++)
        hash = hash_pair(hash, (uint64_t)node->operands.items[i]->id);
    return hash;
}

static bool lists_equal(exec_expr_list a, exec_expr_list b) {
    return a.count == b.count &&
           (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0);
}

static bool nodes_equal(const struct exec_expr *a, const struct exec_expr *b) {
    return a->op == b->op && a->affinity == b->affinity && a->constant.type == b->constant.type &&
           a->constant.cell == b->constant.cell && a->source == b->source && a->column == b->column &&
           a->query == b->query && lists_equal(a->operands, b->operands) &&
           lists_equal(a->choices, b->choices) &&
           names_equal(text_of(a->spelling.before), text_of(b->spelling.before)) &&
           names_equal(text_of(a->spelling.between), text_of(b->spelling.between));
}

struct exec_expr *node_like(struct node_maker *maker, struct exec_expr like) {
    struct exec_context *context = maker->context;
    struct exec_expr **first = &maker->by_hash[hash_node(&like) % NODE_HASH_SLOTS];
    for (struct exec_expr *node = *first; node; node = node->next_of_hash)
        if (nodes_equal(node, &like))
            return node;
    const exec_expr_list operands = like.operands;
    struct exec_expr *node = ast_alloc(&context->tree, sizeof *node);
    *node = like;
    node->operands = (exec_expr_list){0};
    node->slots = like.source ? SLOT_BIT(like.source->slot) : 0;
    node->has_subquery = like.query != NULL;
    node->is_costly = like.query || like.op == OP_CALL || like.op == OP_ABS;
    node->height = 0;
    for (int i = 0; i < operands.count; i++) {
        ast_push(&context->tree, &node->operands, operands.items[i]);
        node->slots |= operands.items[i]->slots;
        node->has_subquery |= operands.items[i]->has_subquery;
        node->is_costly |= operands.items[i]->is_costly;
        node->height = MAX(node->height, operands.items[i]->height + 1);
    }
    if (operands.count > EXEC_MAX_OPERANDS || node->height > AST_MAX_DEPTH ||
        context->exprs.count == MAX_NODES)
        ast_refuse(&context->tree, "an expression is too large");
    node->id = context->exprs.count;
    ast_push(&context->tree, &context->exprs, node);
    node->next_of_hash = *first;
    return *first = node;
}

struct exec_expr *node_constant(struct node_maker *maker, struct exec_value value) {
    const unsigned types = value.type == EXEC_NULL ? 0 : EXEC_TYPE_BIT(value.type);
    return node_like(maker, (struct exec_expr){.op = OP_CONSTANT, .types = types, .constant = value});
}

struct exec_expr *node_column(struct node_maker *maker, struct exec_source *source, int column,
                              enum exec_affinity affinity, unsigned types) {
    return node_like(
        maker,
        (struct exec_expr){
            .op = OP_COLUMN, .affinity = affinity, .types = types, .source = source, .column = column});
}

struct exec_expr *node_call(struct node_maker *maker, enum exec_op op, struct exec_spelling spelling,
                            exec_expr_list operands, unsigned types) {
    return node_like(
        maker, (struct exec_expr){.op = op, .types = types, .operands = operands, .spelling = spelling});
}

static unsigned types_of_operator(enum exec_op op, unsigned operands) {
    if (op == OP_COALESCE || op == OP_LEAST || op == OP_GREATEST)
        return operands;
    if (op == OP_AS_NUMBER || op == OP_AS_TEXT)
        return op == OP_AS_NUMBER ? operands | EXEC_NUMBERS : (operands & ~EXEC_NUMBERS) | TEXTS;
    return op <= OP_REMAINDER && (operands & ~INTEGERS) ? EXEC_NUMBERS : INTEGERS;
}

struct exec_expr *node_operator(struct node_maker *maker, enum exec_op op, struct exec_expr *first,
                                struct exec_expr *second) {
    /* Those that are not here take values of any type, and never need SQLite. */
    static const struct exec_spelling spellings[OP_SUBQUERY] = {
        [OP_ADD] = {"", " + ", ""},
        [OP_SUBTRACT] = {"", " - ", ""},
        [OP_MULTIPLY] = {"", " * ", ""},
        [OP_DIVIDE] = {"", " / ", ""},
        [OP_REMAINDER] = {"", " % ", ""},
        [OP_BIT_AND] = {"", " & ", ""},
        [OP_BIT_OR] = {"", " | ", ""},
        [OP_SHIFT_LEFT] = {"", " << ", ""},
        [OP_SHIFT_RIGHT] = {"", " >> ", ""},
        [OP_TRUTH] = {"not not ", "", ""},
        [OP_AS_NUMBER] = {"weft_as_number(", "", ")"},
        [OP_AS_TEXT] = {"weft_as_text(", "", ")"},
    };
    struct exec_expr *operands[] = {first, second};
    return node_call(maker, op, spellings[op], (exec_expr_list){operands, second ? 2 : 1},
                     types_of_operator(op, first->types | (second ? second->types : 0)));
}

struct exec_expr *node_if(struct node_maker *maker, struct exec_expr *condition, struct exec_expr *then,
                          struct exec_expr *otherwise) {
    struct exec_expr *operands[] = {node_truth(maker, condition), then, otherwise};
    return node_call(maker, OP_IF, (struct exec_spelling){0}, (exec_expr_list){operands, 3},
                     then->types | otherwise->types);
}

struct exec_expr *node_cast(struct node_maker *maker, struct exec_expr *operand,
                            enum exec_affinity affinity) {
    static const struct {
        enum exec_op op;
        unsigned types;
        const char *after;
    } casts[] = {
        [AFFINITY_BLOB] = {OP_CALL, EXEC_TYPE_BIT(EXEC_BLOB), " as blob)"},
        [AFFINITY_TEXT] = {OP_CALL, TEXTS, " as text)"},
        [AFFINITY_NUMERIC] = {OP_CALL, EXEC_NUMBERS, " as numeric)"},
        [AFFINITY_INTEGER] = {OP_TO_INT, INTEGERS, " as integer)"},
        [AFFINITY_REAL] = {OP_TO_REAL, REALS, " as real)"},
    };
    if (affinity == AFFINITY_TEXT && operand->types == TEXTS)
        return node_with_affinity(maker, operand, affinity);
    return node_like(maker, (struct exec_expr){.op = casts[affinity].op,
                                               .affinity = affinity,
                                               .types = casts[affinity].types,
                                               .operands = {&operand, 1},
                                               .spelling = {"cast(", "", casts[affinity].after}});
}

struct exec_expr *node_with_affinity(struct node_maker *maker, struct exec_expr *expr,
                                     enum exec_affinity affinity) {
    if (expr->affinity == affinity)
        return expr;
    return node_like(maker,
                     (struct exec_expr){
                         .op = OP_SAME, .affinity = affinity, .types = expr->types, .operands = {&expr, 1}});
}

struct exec_expr *node_truth(struct node_maker *maker, struct exec_expr *expr) {
    return expr->op >= OP_TRUTH && expr->op <= OP_EXISTS ? expr : node_operator(maker, OP_TRUTH, expr, NULL);
}

static bool is_numeric(enum exec_affinity affinity) {
    return affinity >= AFFINITY_NUMERIC && affinity <= AFFINITY_REAL;
}

static struct exec_expr *converted(struct node_maker *maker, struct exec_expr *expr,
                                   enum exec_affinity affinity) {
    if (is_numeric(affinity) && (expr->types & TEXTS))
        return node_operator(maker, OP_AS_NUMBER, expr, NULL);
    if (affinity == AFFINITY_TEXT && (expr->types & EXEC_NUMBERS))
        return node_operator(maker, OP_AS_TEXT, expr, NULL);
    return expr->op == OP_SAME ? expr->operands.items[0] : expr;
}

void node_convert_pair(struct node_maker *maker, struct exec_expr **left, struct exec_expr **right) {
    const enum exec_affinity a = (*left)->affinity;
    const enum exec_affinity b = (*right)->affinity;
    const unsigned types = (*left)->types | (*right)->types;
    enum exec_affinity affinity = a == AFFINITY_NONE ? b : b == AFFINITY_NONE ? a : AFFINITY_BLOB;
    if (is_numeric(a) || is_numeric(b))
        affinity = AFFINITY_NUMERIC;
    if ((a == AFFINITY_UNSURE || b == AFFINITY_UNSURE) &&
        (types == TEXTS ? is_numeric(affinity) : (types & TEXTS) || a == AFFINITY_TEXT || b == AFFINITY_TEXT))
        ast_refuse(&maker->context->tree, "a column of a UNION has no one affinity");
    *left = converted(maker, *left, affinity);
    *right = converted(maker, *right, affinity);
}

struct exec_expr *node_comparison(struct node_maker *maker, enum exec_op op, struct exec_expr *left,
                                  struct exec_expr *right) {
    if (left->types && right->types)
        node_convert_pair(maker, &left, &right);
    return node_operator(maker, op, left, right);
}

void node_add_conditions(struct node_maker *maker, exec_expr_list *list, struct exec_expr *condition) {
    condition = node_truth(maker, condition);
    if (list->count > AST_MAX_DEPTH)
        ast_refuse(&maker->context->tree, "it has too many conditions");
    for (int i = 0; condition->op == OP_AND && i < condition->operands.count; i++)
        node_add_conditions(maker, list, condition->operands.items[i]);
    if (condition->op != OP_AND)
        ast_push(&maker->context->tree, list, condition);
}

struct exec_source *node_source(struct node_maker *maker, enum exec_source_kind kind) {
    struct exec_context *context = maker->context;
    if (context->sources.count + 1 == EXEC_MAX_SLOTS)
        ast_refuse(&context->tree, "it has too many tables");
    struct exec_source *source = ast_alloc(&context->tree, sizeof *source);
    *source = (struct exec_source){.kind = kind, .slot = context->sources.count + 1};
    ast_push(&context->tree, &context->sources, source);
    return source;
}

static bool mentions(struct text type, const char *word) {
    const size_t length = strlen(word);
    for (size_t at = 0; at + length <= type.length; at++)
        if (names_equal((struct text){type.data + at, length}, text_of(word)))
            return true;
    return false;
}

enum exec_affinity affinity_of_type(struct text type) {
    if (mentions(type, "int"))
        return AFFINITY_INTEGER;
    if (mentions(type, "char") || mentions(type, "clob") || mentions(type, "text"))
        return AFFINITY_TEXT;
    if (!type.length || mentions(type, "blob"))
        return AFFINITY_BLOB;
    return mentions(type, "real") || mentions(type, "floa") || mentions(type, "doub") ? AFFINITY_REAL
                                                                                      : AFFINITY_NUMERIC;
}
