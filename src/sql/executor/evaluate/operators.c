#include "sql/executor/evaluate/operators.h"

#define WHOLE_REAL_LIMIT 0x1p52 /* From here on a double has no fraction. */

/* ---- Integers ---- */

/* Returns false if the result is no integer that a cell can hold. */
ALWAYS_INLINE bool compute_integer(enum exec_op op, int64_t a, int64_t b, int64_t *result) {
    /* Many processors divide 32 bits several times as fast as 64. */
    const bool are_small = !(((uint64_t)a | (uint64_t)b) >> 32);
    switch (op) {
    case OP_ADD:
        return !__builtin_add_overflow(a, b, result);
    case OP_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case OP_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case OP_DIVIDE:
        if (!b || (b == -1 && a == INT64_MIN))
            return false;
        *result = are_small ? (uint32_t)a / (uint32_t)b : a / b;
        return true;
    case OP_REMAINDER:
        *result = !b || b == -1 ? 0 : are_small ? (uint32_t)a % (uint32_t)b : a % b;
        return b != 0;
    case OP_BIT_AND:
    case OP_BIT_OR:
        *result = op == OP_BIT_AND ? a & b : a | b;
        return true;
    default:
        *result = op == OP_SHIFT_LEFT ? (int64_t)((uint64_t)a << (b & 63)) : a >> (b & 63);
        return (uint64_t)b < 64;
    }
}

ALWAYS_INLINE bool compute_integers(enum exec_op op, const int64_t *left, const int64_t *right,
                                    uint32_t count, int64_t *restrict out) {
    bool are_whole = true;
    for (uint32_t i = 0; i < count; i++) {
        const bool is_null = (left[i] == CELL_NULL) | (right[i] == CELL_NULL);
        int64_t result = 0;
        are_whole &= (compute_integer(op, left[i], right[i], &result) & (result != CELL_NULL)) | is_null;
        out[i] = is_null ? CELL_NULL : result;
    }
    return are_whole;
}

/* Each case gets a loop of its own. */
static bool compute_any_integers(enum exec_op op, const int64_t *left, const int64_t *right, uint32_t count,
                                 int64_t *out) {
    switch (op) {
    case OP_ADD:
        return compute_integers(OP_ADD, left, right, count, out);
    case OP_SUBTRACT:
        return compute_integers(OP_SUBTRACT, left, right, count, out);
    case OP_MULTIPLY:
        return compute_integers(OP_MULTIPLY, left, right, count, out);
    case OP_DIVIDE:
        return compute_integers(OP_DIVIDE, left, right, count, out);
    case OP_REMAINDER:
        return compute_integers(OP_REMAINDER, left, right, count, out);
    default:
        return compute_integers(op, left, right, count, out);
    }
}

/* ---- Numbers of either type ---- */

static inline int64_t integer_of(struct exec_value value) {
    const double real = cell_to_real(value.cell);
    if (value.type == EXEC_INT)
        return value.cell;
    return real >= 0x1p63 ? INT64_MAX : real > -0x1p63 ? (int64_t)real : INT64_MIN;
}

/* Neither is NULL. Returns false to leave it to SQLite. */
static inline bool compute_pair(enum exec_op op, struct exec_value a, struct exec_value b,
                                struct exec_value *result) {
    const bool are_integers = a.type == EXEC_INT && b.type == EXEC_INT;
    const double x = exec_number(a);
    const double y = exec_number(b);
    int64_t integer = 0;
    if ((are_integers || op >= OP_REMAINDER) && compute_integer(op, integer_of(a), integer_of(b), &integer))
        *result = op == OP_REMAINDER && !are_integers ? exec_real((double)integer) : exec_int(integer);
    else if (op <= OP_MULTIPLY)
        *result = exec_real(op == OP_ADD ? x + y : op == OP_SUBTRACT ? x - y : x * y);
    else if (op <= OP_REMAINDER)
        *result = op == OP_DIVIDE && y != 0 ? exec_real(x / y) : EXEC_NO_VALUE;
    else
        return false;
    return true;
}

static inline bool compute_single(enum exec_op op, struct exec_value value, struct exec_value *result) {
    const double x = exec_number(value);
    const bool is_integer = value.type == EXEC_INT;
    switch (op) {
    case OP_ABS:
        if (is_integer && value.cell == INT64_MIN)
            return false;
        *result = x >= 0 ? value : is_integer ? exec_int(-value.cell) : exec_real(-x);
        break;
    case OP_ROUND:
        *result = exec_real(fabs(x) > WHOLE_REAL_LIMIT ? x : (double)(int64_t)(x + (x < 0 ? -0.5 : 0.5)));
        break;
    case OP_FLOOR:
    case OP_CEILING:
        *result = is_integer ? value : exec_real(op == OP_FLOOR ? floor(x) : ceil(x));
        break;
    case OP_LN:
        *result = x > 0 ? exec_real(log(x)) : EXEC_NO_VALUE;
        break;
    case OP_SQRT:
        *result = exec_real(sqrt(x));
        break;
    case OP_TO_INT:
        *result = exec_int(integer_of(value));
        break;
    default:
        *result = op == OP_TO_REAL ? exec_real(x) : exec_int(x != 0);
    }
    return true;
}

/* ---- Reals, with a NaN for NULL ---- */

/* Whether one has reals, and the other reals or integers. */
static bool are_for_reals(const struct exec_vector *left, const struct exec_vector *right) {
    return left->type <= EXEC_REAL && right->type <= EXEC_REAL &&
           (left->type == EXEC_REAL || right->type == EXEC_REAL);
}

static void read_reals(const struct exec_vector *vector, uint32_t count, double *restrict reals) {
    const bool are_integers = vector->type == EXEC_INT;
    for (uint32_t i = 0; i < count; i++) {
        const int64_t cell = vector->cells[i];
        reals[i] = cell == CELL_NULL ? NAN : are_integers ? (double)cell : cell_to_real(cell);
    }
}

/* Returns false if a result is negative zero, which a cell cannot hold. */
static bool compute_reals(enum exec_op op, const struct exec_vector *left, const struct exec_vector *right,
                          uint32_t count, struct exec_vector *out) {
    double a[VECTOR_ROWS];
    double b[VECTOR_ROWS];
    read_reals(left, count, a);
    read_reals(right, count, b);
    bool are_whole = true;
    for (uint32_t i = 0; i < count; i++) {
        const double result = op == OP_DIVIDE     ? (b[i] == 0 ? NAN : a[i] / b[i])
                              : op == OP_MULTIPLY ? a[i] * b[i]
                              : op == OP_ADD      ? a[i] + b[i]
                                                  : a[i] - b[i];
        const struct exec_value value = exec_real(result);
        are_whole &= (value.cell != CELL_NULL) | (value.type == EXEC_NULL);
        out->cells[i] = value.cell;
    }
    out->type = EXEC_REAL;
    return are_whole;
}

bool operators_compute(enum exec_op op, const struct exec_vector *left, const struct exec_vector *right,
                       uint32_t count, struct exec_vector *out) {
    out->type = EXEC_INT;
    if (right && left->type == EXEC_INT && right->type == EXEC_INT &&
        compute_any_integers(op, left->cells, right->cells, count, out->cells))
        return true;
    if (right && op <= OP_DIVIDE && are_for_reals(left, right) && compute_reals(op, left, right, count, out))
        return true;
    if (!vector_is_numeric(left, count) || (right && !vector_is_numeric(right, count)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const struct exec_value a = vector_get(left, i);
        const struct exec_value b = right ? vector_get(right, i) : a;
        struct exec_value result = EXEC_NO_VALUE;
        if (a.type != EXEC_NULL && b.type != EXEC_NULL &&
            !(right ? compute_pair(op, a, b, &result) : compute_single(op, a, &result)))
            return false;
        vector_set(out, i, result);
    }
    vector_settle(out, count);
    return true;
}

/* ---- Comparisons ---- */

ALWAYS_INLINE bool holds(enum exec_op op, int64_t a, int64_t b) {
    return op == OP_LESS ? a < b : op == OP_AT_MOST ? a <= b : (a == b) == (op != OP_UNEQUAL);
}

ALWAYS_INLINE void compare_cells(enum exec_op op, const int64_t *left, const int64_t *right, uint32_t count,
                                 int64_t *restrict out) {
    for (uint32_t i = 0; i < count; i++) {
        const bool is_null = op != OP_IS && ((left[i] == CELL_NULL) | (right[i] == CELL_NULL));
        out[i] = (int64_t)((uint64_t)is_null << 63) | (holds(op, left[i], right[i]) & !is_null);
    }
}

static void compare_any_cells(enum exec_op op, const int64_t *left, const int64_t *right, uint32_t count,
                              int64_t *out) {
    if (op == OP_EQUAL)
        compare_cells(OP_EQUAL, left, right, count, out);
    else if (op == OP_UNEQUAL)
        compare_cells(OP_UNEQUAL, left, right, count, out);
    else if (op == OP_LESS)
        compare_cells(OP_LESS, left, right, count, out);
    else if (op == OP_AT_MOST)
        compare_cells(OP_AT_MOST, left, right, count, out);
    else
        compare_cells(OP_IS, left, right, count, out);
}

/* Returns false if two are equal as doubles and so large that they may still differ. */
static bool compare_reals(enum exec_op op, const struct exec_vector *left, const struct exec_vector *right,
                          uint32_t count, int64_t *out) {
    double a[VECTOR_ROWS];
    double b[VECTOR_ROWS];
    read_reals(left, count, a);
    read_reals(right, count, b);
    const bool if_less = holds(op, 0, 1);
    const bool if_equal = holds(op, 0, 0);
    const bool if_greater = holds(op, 1, 0);
    bool is_exact = true;
    for (uint32_t i = 0; i < count; i++) {
        const int64_t truth =
            (if_less & (a[i] < b[i])) | (if_equal & (a[i] == b[i])) | (if_greater & (a[i] > b[i]));
        is_exact &= (a[i] != b[i]) | (fabs(a[i]) < WHOLE_REAL_LIMIT);
        out[i] = isunordered(a[i], b[i]) ? CELL_NULL : truth;
    }
    return is_exact;
}

void operators_compare(const struct exec_pool *pool, enum exec_op op, const struct exec_vector *left,
                       const struct exec_vector *right, uint32_t count, struct exec_vector *out) {
    const bool chooses = op == OP_LEAST || op == OP_GREATEST;
    const bool orders = op == OP_LESS || op == OP_AT_MOST;
    out->type = EXEC_INT;
    if (!chooses && left->type == right->type &&
        (left->type == EXEC_INT || (left->type == EXEC_TEXT && !orders))) {
        compare_any_cells(op, left->cells, right->cells, count, out->cells);
        return;
    }
    if (op < OP_IS && are_for_reals(left, right) && compare_reals(op, left, right, count, out->cells))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct exec_value a = vector_get(left, i);
        const struct exec_value b = vector_get(right, i);
        if (op != OP_IS && (a.type == EXEC_NULL || b.type == EXEC_NULL)) {
            vector_set(out, i, EXEC_NO_VALUE);
            continue;
        }
        const int order = pool_order(pool, a, b);
        /* Of 1 and 1.0, min takes the later and max the earlier. */
        vector_set(out, i,
                   !chooses                          ? exec_int(holds(op, order, 0))
                   : (order < 0) == (op == OP_LEAST) ? a
                                                     : b);
    }
    if (chooses)
        vector_settle(out, count);
}
