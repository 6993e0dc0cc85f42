/* The objects behind the public handles. */
#ifndef GRC_RUNTIME_OBJECTS_H
#define GRC_RUNTIME_OBJECTS_H

#include "backend/backend.h"
#include "ops/spec.h"
#include "solvers/choose.h"

struct gradcl_stream {
    grc_references references; /* unused by a context's own stream, which counts on the context */
    gradcl_context *context;
    cl_command_queue queue;
    grc_lock lock; /* held across a run's launches, which share the scratch memory */
    grc_memory scratch;
};

struct gradcl_context {
    grc_references references;
    grc_link link;
    gradcl_effort effort;
    gradcl_stream stream;
};

struct gradcl_event {
    grc_references references;
    gradcl_context *context;
    cl_event handle;
};

struct gradcl_buffer {
    grc_references references;
    gradcl_context *context;
    grc_memory memory;
};

struct gradcl_op {
    grc_references references;
    gradcl_context *context;
    grc_spec spec;
    grc_choice choice;
    grc_text line, solver_text;
    grc_text packing_key; /* equal for operators that pack weights alike */
    grc_ready_launch launches[GRC_MAX_LAUNCHES];
};

/* Takes over `queue`, which may be NULL until later. */
void grc_stream_init(gradcl_stream *stream, gradcl_context *context, cl_command_queue queue);
void grc_stream_destroy(gradcl_stream *stream);
/* Turns NULL into the context's stream, and refuses another context's. */
gradcl_status grc_stream_resolve(gradcl_context *context, gradcl_stream **stream);

/* The planning half of creation: no compiler and no device memory. `solver` may be NULL. */
gradcl_status grc_context_choose(gradcl_context *context, const grc_spec *spec, const char *solver, grc_choice *choice);
gradcl_status grc_op_create(gradcl_context *context, const grc_spec *spec, const char *solver, gradcl_op **op);

/* Checks that a tensor fits where it is bound. */
gradcl_status grc_check_binding(const gradcl_op *op, grc_slot slot, const gradcl_buffer *buffer, uint64_t offset);

gradcl_status grc_weights_check(const gradcl_weights *weights, const gradcl_op *op);
/* Points GRC_WEIGHTS and GRC_PACKED at the object's copies, packing on `queue` if this arrangement is new. */
gradcl_status grc_weights_place(gradcl_weights *weights, const gradcl_op *op, cl_command_queue queue,
                                grc_place places[GRC_SLOTS]);

#endif
