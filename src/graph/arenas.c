/* Packs areas into a few large buffers. The largest goes first, each at the lowest offset that is free while it lives.
 */
#include "graph/arenas.h"

#include "core/arith.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ALIGNMENT = 256 };

static int by_size(const void *first, const void *second) {
    const grc_area *a = *(grc_area *const *)first, *b = *(grc_area *const *)second;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : (a > b) - (a < b);
}

static bool collide(const grc_area *a, const grc_area *b) {
    return a->arena == b->arena && a->first_step <= b->last_step && b->first_step <= a->last_step &&
           a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

static gradcl_status find_room(grc_area *area, grc_area *const *settled, int count, int64_t limit) {
    if (area->bytes > limit)
        return GRC_FAIL(GRADCL_ERROR_OUT_OF_MEMORY,
                        "a tensor needs %" PRId64 " bytes, and the device's largest buffer is %" PRId64, area->bytes,
                        limit);
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 0; i < count; i++) {
            if (!collide(area, settled[i]))
                continue;
            moved = true;
            area->offset = grc_round_up(settled[i]->offset + settled[i]->bytes, ALIGNMENT);
            if (area->offset + area->bytes > limit) {
                area->offset = 0;
                area->arena++;
            }
        }
    }
    return area->arena < GRC_MAX_ARENAS
               ? GRADCL_OK
               : GRC_FAIL(GRADCL_ERROR_OUT_OF_MEMORY, "the network needs more than %d of the device's largest buffers",
                          GRC_MAX_ARENAS);
}

gradcl_status grc_arrange_areas(grc_area *areas, int area_count, int64_t max_buffer_bytes,
                                int64_t arena_bytes[GRC_MAX_ARENAS]) {
    grc_area **order = malloc((size_t)area_count * sizeof(grc_area *));
    if (!order)
        return GRC_NO_MEMORY();
    int count = 0;
    for (int i = 1; i < area_count; i++)
        if (!areas[i].is_outside)
            order[count++] = &areas[i];
    qsort(order, (size_t)count, sizeof(grc_area *), by_size);
    gradcl_status status = GRADCL_OK;
    for (int i = 0; i < count && (status = find_room(order[i], order, i, max_buffer_bytes)) == GRADCL_OK; i++)
        arena_bytes[order[i]->arena] = grc_max(arena_bytes[order[i]->arena], order[i]->offset + order[i]->bytes);
    free(order);
    return status;
}
