/* A schedule: the operators that one kind of run takes, in order, and where its tensors lie. */
#ifndef GRC_MODEL_SCHEDULE_H
#define GRC_MODEL_SCHEDULE_H

#include "graph/arenas.h"
#include "model/graph.h"

enum { GRC_MAX_STEP_TENSORS = 10 };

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

/* With rank 0, there is none. */
typedef struct grc_view {
    gradcl_tensor tensor;
    gradcl_buffer *buffer; /* if it is in no area */
    int area;              /* from 1 */
    int64_t offset;
} grc_view;

typedef struct grc_step {
    gradcl_op *op;
    uint32_t count;
    gradcl_binding bindings[GRC_MAX_STEP_TENSORS]; /* offsets count from the area, if there is one */
    int areas[GRC_MAX_STEP_TENSORS], workspace;
    int seeded_layer;             /* whose dropout it takes the seed of, or 0 */
    const bool *only_if, *unless; /* flags of the schedule's layers, or NULL */
} grc_step;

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
    bool has_dy;                                 /* from the caller, since the last forward pass */
    grc_view value, gradient, dy, statistics[2]; /* a root's dy is its gradient; any other is added to it */
} grc_scheduled_layer;

typedef struct grc_schedule {
    bool trains;
    bool takes_optional_dys; /* or else gradients flow from the roots alone */
    grc_scheduled_layer *layers;
    grc_step *steps;
    grc_area *areas;
    int step_count, forward_steps, area_count;
    int64_t arena_bytes[GRC_MAX_ARENAS];
} grc_schedule;

/* Makes an empty one, in which the caller then marks the layers that are wanted. */
gradcl_status grc_schedule_create(const grc_graph *graph, bool trains, grc_schedule **schedule);
void grc_schedule_free(grc_schedule *schedule);

/* ---- analysis.c: what is needed, what fuses, and what is a view of what ---- */

void grc_analyze_layers(const grc_graph *graph, grc_schedule *schedule);
/* How the model lays out a layer's output. */
gradcl_tensor grc_model_layout(const grc_graph *graph, const grc_node *node);
grc_view grc_new_view(grc_schedule *schedule, const gradcl_tensor *tensor);
grc_view grc_channel_slice(const grc_view *whole, int64_t first_channel, const gradcl_tensor *shape);
/* Sets is_reached, for a pass from the roots and from the layers marked in `given`, which may be NULL. */
void grc_find_reached(const grc_graph *graph, const bool *given, grc_scheduled_layer *layers);
/* Whether it drops values in training. */
bool grc_drops_values(const grc_node *node);
bool grc_passes_gradient(const grc_node *node, int input);
/* Whether an activation's gradient can be found from its output. */
bool grc_differentiates_from_output(const grc_node *activation);

/* ---- lowering.c ---- */

/* Adds the steps. With no context, it creates no operators, and serves only to find the areas' lifetimes. */
gradcl_status grc_lower(gradcl_context *context, const grc_graph *graph, const grc_layer_state *states,
                        grc_schedule *schedule);
/* " x.type=... x.strides=..." */
void grc_print_storage(grc_text *line, gradcl_role role, const gradcl_tensor *tensor);

/* ---- arenas.c ---- */

#endif
