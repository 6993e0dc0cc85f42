/* Where a run's tensors are, by slot: ONNX Runtime's inputs and outputs, and what one segment leaves for the next. */
#ifndef GRADCL_PLACES_H
#define GRADCL_PLACES_H

#include "value.h"

typedef struct place {
    /* For one run. */
    void *host; /* ONNX Runtime's memory, if it has any for this slot */
    size_t bytes;
    bool is_output;
    gradcl_buffer *buffer; /* NULL until a graph needs it */
    uint64_t offset;

    gradcl_buffer *own; /* kept between runs, and replaced when it is too small */
} place;

typedef struct places {
    gradcl_context *context;
    bool wraps_host; /* the device works in host memory, so nothing is copied */
    int count;
    place *at;
} places;

/* Gives `p` a buffer over its host memory, and the offset in that. */
OrtStatus *place_wrap_host(const places *all, place *p);

OrtStatus *places_bind(places *all, int slot, gradcl_value id, gradcl_graph_binding *binding);
OrtStatus *places_read(places *all, int slot, void *data, size_t bytes);
/* Brings the outputs to the host. */
OrtStatus *places_deliver(places *all);
/* Ends a run, whether or not it worked. It waits, since no kernel may outlive ONNX Runtime's tensors. */
OrtStatus *places_clear(places *all);
void places_release(places *all);

#endif
