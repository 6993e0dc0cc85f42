/* A graph with its memory on a device. */
#ifndef GRC_MODEL_INSTANCE_H
#define GRC_MODEL_INSTANCE_H

#include "model/schedule.h"

struct gradcl_model {
    grc_references references;
    grc_commons *commons;    /* with the arenas */
    gradcl_context *context; /* these two are the commons' */
    gradcl_stream *stream;
    grc_graph graph;
    grc_layer_state *states;
    grc_schedule *schedules[2]; /* the latest for inference, and for training */
    grc_schedule *current;      /* whose results are in the arenas */
    bool awaits_backward, has_input_gradients;
    bool gradients_are_spent; /* by an update, so that the next backward pass does not add to them */
    bool takes_optional_dys;  /* since it was given its first */
    int unflushed;            /* operators */
    gradcl_buffer *norms;     /* for clipping: of each weight's gradient, and then of them all */
    gradcl_op *total_norm;
    grc_text summary;
    json_t *skipped; /* by the last load of weights; see grc_stored_weights_match */
};

/* ---- model.c ---- */

/* Takes over the graph. The weights' buffers are made, but with `fills` false they hold nothing yet. */
gradcl_status grc_model_create(gradcl_context *context, gradcl_stream *stream, grc_graph *graph, bool fills,
                               gradcl_model **model);
/* A buffer of zeros for a tensor, unless there already is one. */
gradcl_status grc_model_require_buffer(const gradcl_model *model, const gradcl_tensor *tensor, gradcl_buffer **buffer);
/* Likewise an operator. It frees the line. */
gradcl_status grc_model_require_op(const gradcl_model *model, grc_text *line, gradcl_op **op);
void grc_model_drop_arenas(gradcl_model *model);

/* ---- running.c ---- */

/* Flushes only now and then, so a pass ends with grc_model_flush. */
gradcl_status grc_model_run(gradcl_model *model, gradcl_op *op, gradcl_run_args args);
/* Those of the current schedule whose terms are met. */
gradcl_status grc_model_run_steps(gradcl_model *model, int first, int end);
gradcl_status grc_model_flush(gradcl_model *model);

/* ---- gradients.c: the weights' ---- */

/* Before a backward pass whose reach is known: clears what it adds to, and notes which weights will have gradients. */
gradcl_status grc_start_gradients(gradcl_model *model);
bool grc_is_updated(const gradcl_model *model, int i, int kind);
/* The first makes what the second needs. Both do nothing unless the settings ask. */
gradcl_status grc_prepare_clipping(gradcl_model *model);
gradcl_status grc_clip_gradients(gradcl_model *model);

/* ---- optional_dys.c ---- */

/* Between the passes. If the layer could take a GRADCL_DY on a fuller schedule, that becomes the current one. */
gradcl_status grc_make_room_for_dy(gradcl_model *model, int layer);

/* ---- scheduling.c ---- */

/* `wanted` has a flag for each layer. */
gradcl_status grc_model_make_schedule(gradcl_model *model, bool trains, const bool *wanted, grc_schedule **made);
/* Makes schedules[trains] the one for these arguments. */
gradcl_status grc_model_find_schedule(gradcl_model *model, bool trains, const gradcl_model_args *args);
/* Points the areas of the weights, their gradients and the layers' data at the states' buffers. */
void grc_bind_states(const gradcl_model *model, grc_schedule *schedule);
/* The bytes that a run's areas take, workspace aside. It compiles nothing. */
gradcl_status grc_model_measure(const gradcl_model *model, bool trains, int64_t *bytes);

/* ---- bindings.c: the caller's buffers ---- */

/* All must have this role. The other three take checked bindings. */
gradcl_status grc_check_bindings(const gradcl_model *model, const gradcl_model_args *args, gradcl_role role);
/* Before the steps, these give the inputs or the outputs' gradients their data. */
gradcl_status grc_bind_forward(gradcl_model *model, const gradcl_model_args *args);
gradcl_status grc_bind_backward(gradcl_model *model, const gradcl_model_args *args);
gradcl_status grc_copy_results(gradcl_model *model, const gradcl_model_args *args);
/* With a NULL buffer, the area goes back to its arena. */
void grc_substitute(grc_area *area, gradcl_buffer *buffer, uint64_t offset);

/* ---- tensors.c ---- */

/* The refusal of a layer's GRADCL_DY. */
gradcl_status grc_no_dy(void);
/* Where a spot of the current schedule is. */
gradcl_model_tensor grc_model_locate(const gradcl_model *model, const grc_spot *spot);

#endif
