/* The memory of a tree. */
#include "sql/parser/ast.h"

#include <stdarg.h>
#include <stdio.h>

void ast_refuse(struct ast_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context->reason, sizeof context->reason, format, arguments);
    va_end(arguments);
    longjmp(context->refused, 1);
}

void *ast_alloc(struct ast_context *context, size_t bytes) {
    void *block = arena_alloc(&context->arena, bytes);
    if (!block)
        ast_refuse(context, "memory ran out");
    return block;
}

struct text ast_copy(struct ast_context *context, struct text text) {
    char *copy = ast_alloc(context, text.length + 1);
    if (text.length)
        memcpy(copy, text.data, text.length);
    return (struct text){copy, text.length};
}

/* A list is full whenever its count is a power of two. */
void ast_make_room(struct ast_context *context, void *items_pointer, int count, size_t item_bytes) {
    if (count & (count - 1))
        return;
    void *old;
    memcpy(&old, items_pointer, sizeof old);
    void *grown = ast_alloc(context, (size_t)MAX(2 * count, 1) * item_bytes);
    if (count)
        memcpy(grown, old, (size_t)count * item_bytes);
    memcpy(items_pointer, &grown, sizeof grown);
}
