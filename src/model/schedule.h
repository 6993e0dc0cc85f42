/* A schedule: the plan that one kind of run takes, and where each layer's tensors are in it. */
#ifndef GRC_MODEL_SCHEDULE_H
#define GRC_MODEL_SCHEDULE_H

#include "graph/plan.h"
#include "model/graph.h"

/* A layer's memory that outlasts a run. Whatever it does not need, or does not need yet, is NULL. */
typedef struct grc_layer_state {
    struct grc_weight_state {
        gradcl_buffer *value, *gradient, *moments[2];
        gradcl_op *update, *measure, *clip; /* the last two take and limit the gradient's size */
        bool has_gradient;
    } weights[GRC_WEIGHT_KINDS];
    gradcl_buffer *data;      /* an input's; a loss's weight; for any other layer, a zero to clear gradients with */
    int64_t steps;            /* of the optimiser; or where the layer drops values, forward passes */
    gradcl_op *copies[2];     /* to or from the caller's buffers: the output, and its gradient */
    gradcl_buffer *converted; /* a bound input, in the model's layout */
} grc_layer_state;

/* Whose a step is, and when a pass takes it. */
typedef struct grc_step_terms {
    int layer;
    const bool *only_if, *unless; /* flags of the schedule's layers, or NULL */
} grc_step_terms;

typedef struct grc_scheduled_layer {
    bool is_wanted; /* its output is kept for the caller */
    bool is_needed, has_gradient;
    bool is_root;       /* every backward pass starts from it */
    bool takes_dy;      /* from the caller: it must if it is a root, and otherwise it may */
    bool could_take_dy; /* on a schedule that takes optional ones */
    bool is_optional;   /* its gradient comes from no root, so some backward passes leave it out */
    bool is_reached;    /* by the latest backward pass */
    int user_count, last_user;
    int fused_into, concat; /* 0 for none: the first layer can be neither */
    int64_t first_channel;  /* in that concatenation */
    bool shares_gradient, gradient_is_written;
    bool has_dy;                                      /* from the caller, since the last forward pass */
    grc_spot value, gradient, dy, statistics[2];      /* a root's dy is its gradient; any other is added to it */
    int weight_areas[GRC_WEIGHT_KINDS][2], data_area; /* its state's; a weight's value, and then its gradient */
} grc_scheduled_layer;

typedef struct grc_schedule {
    bool trains;
    bool takes_optional_dys; /* or else gradients flow from the roots alone */
    grc_scheduled_layer *layers;
    grc_graph_plan *plan;  /* the forward pass, and then the backward one */
    grc_step_terms *terms; /* by step */
    int term_count, forward_steps;
} grc_schedule;

/* Makes an empty one, in which the caller then marks the layers that are wanted. */
gradcl_status grc_schedule_create(const grc_graph *graph, bool trains, grc_schedule **schedule);
void grc_schedule_free(grc_schedule *schedule);

/* ---- analysis.c: what is needed, what fuses, and what is a view of what ---- */

gradcl_status grc_analyze_layers(const grc_graph *graph, grc_schedule *schedule);
/* How the model lays out a layer's output. */
gradcl_tensor grc_model_layout(const grc_graph *graph, const grc_node *node);
/* Sets is_reached, for a pass from the roots and from the layers marked in `given`, which may be NULL. */
void grc_find_reached(const grc_graph *graph, const bool *given, grc_scheduled_layer *layers);
/* Whether it drops values in training. */
bool grc_drops_values(const grc_node *node);
bool grc_passes_gradient(const grc_node *node, int input);
/* Whether an activation's gradient can be found from its output. */
bool grc_differentiates_from_output(const grc_node *activation);

/* ---- lowering.c ---- */

/* Adds the plan's steps. It needs no device. */
gradcl_status grc_lower(const grc_graph *graph, grc_schedule *schedule);

#endif
