/* Sharing memory between tensors that are not needed at the same time. */
#ifndef GRC_GRAPH_ARENAS_H
#define GRC_GRAPH_ARENAS_H

#include "core/error.h"

#include <stdbool.h>

enum { GRC_MAX_ARENAS = 64 };

/* A range of bytes that is needed from one step to another. Those whose steps do not overlap share memory. */
typedef struct grc_area {
    int64_t bytes, offset;
    int first_step, last_step, arena;
    bool is_outside;           /* such as an input's, which lies in no arena */
    gradcl_buffer *substitute; /* where it is for the current run instead; a model retains it */
    uint64_t substitute_offset;
} grc_area;

/* Areas count from 1. */
gradcl_status grc_arrange_areas(grc_area *areas, int area_count, int64_t max_buffer_bytes,
                                int64_t arena_bytes[GRC_MAX_ARENAS]);

#endif
