/* Host memory that is freed all at once. A zeroed arena is an empty one. */
#ifndef GRADCL_ARENA_H
#define GRADCL_ARENA_H

#include <stddef.h>

typedef struct arena {
    union arena_block *newest;
} arena;

/* Zeroed, and NULL only if memory ran out, even for a count of 0. */
void *arena_take(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *data, size_t bytes);
char *arena_text(arena *memory, const char *text);
void arena_free(arena *memory);

#endif
