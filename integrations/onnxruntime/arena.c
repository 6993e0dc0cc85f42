#include "arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef union arena_block {
    union arena_block *older;
    max_align_t alignment;
} arena_block;

void *arena_take(arena *memory, size_t count, size_t size) {
    if (size && count > (SIZE_MAX - sizeof(arena_block)) / size)
        return NULL;
    arena_block *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->older = memory->newest;
    memory->newest = block;
    return block + 1;
}

void *arena_copy(arena *memory, const void *data, size_t bytes) {
    void *copy = arena_take(memory, bytes, 1);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_text(arena *memory, const char *text) {
    return arena_copy(memory, text, strlen(text) + 1);
}

void arena_free(arena *memory) {
    while (memory->newest) {
        arena_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
}
