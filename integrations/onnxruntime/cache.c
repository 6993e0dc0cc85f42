#include "cache.h"

OrtStatus *cache_get(cache *c, const source *from, segment *parent, entries facts, segment **found) {
    segment *s = c->segments;
    while (s && !segment_matches(s, parent, facts))
        s = s->next;
    if (!s) {
        TRY(segment_trace(from, parent, facts, &s));
        s->next = c->segments;
        c->segments = s;
        if (parent)
            parent->child_count++;
    }
    s->last_used = ++c->clock;
    *found = s;
    return NULL;
}

void cache_trim(cache *c, int max_traces) {
    for (;;) {
        segment **oldest = NULL;
        int traces = 0;
        for (segment **link = &c->segments; *link; link = &(*link)->next)
            if (!(*link)->child_count) {
                traces++;
                if (!oldest || (*link)->last_used < (*oldest)->last_used)
                    oldest = link;
            }
        if (!oldest || traces <= max_traces)
            return;
        /* A parent that this leaves childless is older still, and goes next. */
        segment *dropped = *oldest;
        *oldest = dropped->next;
        if (dropped->parent)
            dropped->parent->child_count--;
        segment_free(dropped);
    }
}
