/* A trace is a chain of segments. Each is a graph of all the nodes that could be translated from what the host knew,
 * and ends with the values that the host has to read before it can go on. Most traces are one segment. */
#ifndef GRADCL_SEGMENT_H
#define GRADCL_SEGMENT_H

#include "model.h"

typedef struct entry {
    int slot;
    value value;
} entry;

typedef struct entries {
    int count;
    entry *at;
} entries;

typedef struct segment {
    /* It holds after its parent, for these sizes of the inputs or these values that the parent read. */
    struct segment *parent;
    entries facts;

    gradcl_graph *graph; /* NULL if the host does everything */
    entries reads;       /* the graph's inputs */
    entries writes;      /* its outputs, and those of the partition that are known or empty, which have no id */
    entries wanted;      /* none in a trace's last segment */

    /* What the next segment is traced from. */
    entries live;
    bool *translated; /* by node */
    arena memory;

    /* The cache's own. */
    struct segment *next;
    int child_count;
    uint64_t last_used;
} segment;

/* What all the segments of a partition are traced from. */
typedef struct source {
    model model;
    int *output_of; /* by slot: its place among the partition's outputs, counted from 1, or 0 */
    gradcl_context *context;
    gradcl_graph *constants;
} source;

OrtStatus *segment_trace(const source *from, segment *parent, entries facts, segment **made);
bool segment_matches(const segment *s, const segment *parent, entries facts);
void segment_free(segment *s);

#endif
