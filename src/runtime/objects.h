/* The objects behind the public handles. */
#ifndef GRC_RUNTIME_OBJECTS_H
#define GRC_RUNTIME_OBJECTS_H

#include "backend/backend.h"
#include "core/embedded.h"
#include "runtime/bundle.h"
#include "runtime/sequence.h"

struct gradcl_stream {
    grc_references references; /* unused by a context's own stream, which counts on the context */
    gradcl_context *context;
    grc_queue queue;
    grc_lock lock; /* held across a run's launches, which share the scratch memory */
    grc_memory scratch;
};

struct gradcl_context {
    grc_references references;
    grc_link link;
    gradcl_effort effort;
    gradcl_stream stream;
    json_t *bundle; /* its manifest, or NULL */
    const grc_embedded_file *embedded_tables;
    grc_verdicts verdicts;
    bool allows_tf32;
    grc_lock lock;            /* for the rest */
    json_t *bundled_programs; /* their digests by their signatures; NULL until it is needed */
    grc_table_records table;
    bool table_is_loaded;
    grc_text trace_path, traced;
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

typedef struct grc_sequence_port {
    grc_port given;
    uint32_t kernel_access; /* a step may read back an output */
    int64_t copy_offset;    /* of a protected input's room in the workspace, or -1 */
} grc_sequence_port;

typedef struct grc_sequence_step {
    gradcl_op *op;
    grc_location locations[GRC_TENSOR_SLOTS];
    grc_scalars scalars;
} grc_sequence_step;

typedef struct grc_sequence {
    const char *name;
    bool works_in_place;
    int64_t temporary_bytes, step_workspace_bytes, alignment; /* the workspace holds the two in this order */
    grc_sequence_step *steps;
    int step_count, input_count, port_count;
    grc_sequence_port ports[];
} grc_sequence;

struct gradcl_op {
    grc_references references;
    gradcl_context *context;
    grc_sequence *sequence; /* if it has one, it has no spec, choice or launches */
    grc_spec spec;
    grc_choice choice;
    grc_text line, solver_text;
    grc_text packing_key; /* equal for operators that pack weights alike */
    grc_ready_launch launches[GRC_MAX_LAUNCHES];
    grc_watch *watch; /* the context's, but a candidate on trial has its own: its failure is not the context's */
};

/* A context with a device's facts and no device. It can choose and plan, and nothing else. */
gradcl_status grc_context_create_for_planning(const gradcl_context_options *options, const grc_device *device,
                                              gradcl_context **context);

/* Takes over `queue`, which may be NULL until later. */
void grc_stream_init(gradcl_stream *stream, gradcl_context *context, cl_command_queue queue);
void grc_stream_destroy(gradcl_stream *stream);
/* Turns NULL into the context's stream, and refuses another context's. */
gradcl_status grc_stream_resolve(gradcl_context *context, gradcl_stream **stream);

/* An option's value, else the variable's; NULL for none or an empty one. */
const char *grc_setting(const gradcl_context_options *options, const char *given, const char *variable);
/* Empty for none. */
grc_path grc_cache_folder(const gradcl_context_options *options);
gradcl_status grc_storage_open(gradcl_context *context, const gradcl_context_options *options);
void grc_storage_close(gradcl_context *context);
/* As grc_table_choose, from every table that the context can see. */
gradcl_status grc_storage_choose(gradcl_context *context, const grc_spec *spec, grc_choice *choice);
/* Remembers a record, and publishes it if it can. */
gradcl_status grc_storage_record(gradcl_context *context, const grc_text *line, bool *saved);
void grc_storage_trace(gradcl_context *context, const char *line);

/* A problem whose result shows that a feature works, and the solver that uses the feature for it. */
typedef struct grc_self_test {
    grc_word line, solver, name;
    double tolerance;
    grc_feature earlier; /* has to pass first */
} grc_self_test;

grc_self_test grc_self_test_of(grc_feature feature);
/* Runs the test, unless its verdict is known, and refuses if it has failed. */
gradcl_status grc_require_feature(gradcl_context *context, grc_feature feature);

/* Gives a problem that leaves its arithmetic open the context's leave to use TF32. */
void grc_context_adapt(const gradcl_context *context, grc_spec *spec);
/* The planning half of creation, which compiles nothing but self-tests. `solver` may be NULL. */
gradcl_status grc_context_choose(gradcl_context *context, const grc_spec *spec, const char *solver, grc_choice *choice);
/* The same, and the kernel of each launch. Where the driver refuses one, it chooses again, unless `solver` leaves it no
 * choice. The caller frees the plan, even after a failure. */
gradcl_status grc_context_build(gradcl_context *context, const grc_spec *spec, const char *solver, bool keep,
                                grc_choice *choice, grc_kernel *kernels[GRC_MAX_LAUNCHES]);
/* The problem under which the context records what it tunes. */
grc_spec grc_spec_as_tuned(const gradcl_context *context, const grc_spec *spec);
/* `keep` caches the kernels' binaries, which is not worth it for a candidate on trial. */
gradcl_status grc_op_create(gradcl_context *context, const grc_spec *spec, const char *solver, bool keep,
                            gradcl_op **op);

static inline const char *grc_op_name(const gradcl_op *op) {
    return op->sequence ? op->sequence->name : op->spec.op->name;
}

/* The workspace is checked as one more output. */
gradcl_operand grc_workspace_operand(const gradcl_op *op);
int64_t grc_workspace_alignment(const gradcl_op *op);
/* Both check that a tensor fits where it is bound. */
gradcl_status grc_check_room(const gradcl_context *context, const char *name, const gradcl_operand *operand,
                             int64_t alignment, const gradcl_buffer *buffer, uint64_t offset);
gradcl_status grc_check_binding(const gradcl_op *op, grc_slot slot, const gradcl_buffer *buffer, uint64_t offset);
/* Refuses a written tensor that overlaps another, unless it works in place. Slots with no buffer are passed over. */
gradcl_status grc_check_overlaps(const gradcl_op *op, const gradcl_buffer *const buffers[GRC_SLOTS],
                                 const grc_place places[GRC_SLOTS]);

/* `types` are a problem's scalar_types. */
gradcl_status grc_read_scalars(const uint32_t types[GRC_SCALAR_ROLES], bool allows_others, const gradcl_scalar *list,
                               uint64_t count, grc_scalars *scalars);
/* `places` has the tensors and the workspace. `weights` may be NULL. */
gradcl_status grc_op_enqueue(const gradcl_op *op, grc_queue queue, grc_place places[GRC_SLOTS], gradcl_weights *weights,
                             const grc_scalars *scalars);

void grc_sequence_free(grc_sequence *sequence);
const gradcl_operand *grc_sequence_operand(const grc_sequence *sequence, uint32_t position);
const gradcl_tensor *grc_sequence_tensor(const grc_sequence *sequence, gradcl_role role);
gradcl_status grc_sequence_check(const gradcl_op *op, const gradcl_run_args *args);
gradcl_status grc_sequence_enqueue(const gradcl_op *op, grc_queue queue, const gradcl_run_args *args,
                                   grc_place workspace);

/* Weights that keep `buffer` in place of a copy, so it must never change. NULL if there is no memory. */
gradcl_weights *grc_weights_borrow(const gradcl_op *op, gradcl_buffer *buffer, uint64_t offset);
gradcl_status grc_weights_check(const gradcl_weights *weights, const gradcl_op *op);
/* Points GRC_WEIGHTS and GRC_PACKED at the object's copies, packing on `queue` if this arrangement is new. */
gradcl_status grc_weights_place(gradcl_weights *weights, const gradcl_op *op, grc_queue queue,
                                grc_place places[GRC_SLOTS]);

#endif
