/* What sibling graphs share: a stream, memory, and constants with their packed forms. */
#ifndef GRC_GRAPH_CONSTANTS_H
#define GRC_GRAPH_CONSTANTS_H

#include "core/hash.h"
#include "core/json.h"
#include "graph/arenas.h"
#include "runtime/objects.h"

typedef struct grc_commons {
    grc_references references;
    gradcl_context *context;
    gradcl_stream *stream;
    grc_lock lock;     /* for all that follows, and for the graphs */
    json_t *constants; /* their addresses by their keys */
    gradcl_buffer *arenas[GRC_MAX_ARENAS];
} grc_commons;

typedef struct grc_constant {
    int references;
    grc_digest key;        /* of its name, its bytes, or the way that it was made */
    gradcl_buffer *buffer; /* NULL if it is empty */
    int64_t offset;
    gradcl_tensor tensor; /* of one that was added */
    double number;        /* its value, if it is a single real; otherwise NaN */
    struct grc_packing *packings;
} grc_constant;

gradcl_status grc_commons_create(gradcl_context *context, gradcl_stream *stream, grc_commons **commons);
void grc_commons_release(grc_commons *commons);
gradcl_status grc_commons_grow_arenas(grc_commons *commons, const int64_t bytes[GRC_MAX_ARENAS]);

/* Both give a reference. The first gives NULL if there is none; the second retains `buffer`. */
grc_constant *grc_constant_find(grc_commons *commons, grc_digest key);
gradcl_status grc_constant_publish(grc_commons *commons, grc_digest key, gradcl_buffer *buffer,
                                   grc_constant **constant);
void grc_constant_release(grc_commons *commons, grc_constant *constant);

/* The w of `op` at that offset, packed for it. It lives as long as the constant. */
gradcl_status grc_constant_pack(grc_commons *commons, grc_constant *constant, int64_t offset, const gradcl_op *op,
                                gradcl_weights **weights);

#endif
