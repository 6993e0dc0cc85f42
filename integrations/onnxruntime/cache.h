/* A partition's traces. They form a tree, because those that start alike share segments. */
#ifndef GRADCL_CACHE_H
#define GRADCL_CACHE_H

#include "segment.h"

typedef struct cache {
    segment *segments;
    uint64_t clock;
} cache;

/* The segment that follows `parent`, which is traced if it is new. */
OrtStatus *cache_get(cache *c, const source *from, segment *parent, entries facts, segment **found);
/* Drops the traces that were used longest ago. */
void cache_trim(cache *c, int max_traces);

#endif
