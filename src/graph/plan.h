/* A graph's plan for one set of input sizes: its operators in order, and where their tensors lie. */
#ifndef GRC_GRAPH_PLAN_H
#define GRC_GRAPH_PLAN_H

#include "graph/net.h"

/* A tensor in an area. */
typedef struct grc_spot {
    gradcl_tensor tensor;
    int area;       /* 0 for none */
    int64_t offset; /* bytes */
} grc_spot;

/* What an area is, besides its place. */
typedef struct grc_area_use {
    gradcl_value bound;     /* the input or output that a run binds here */
    grc_constant *constant; /* retained */
    grc_digest key;         /* of a constant area, over all the steps so far that write it */
    bool is_constant, is_wanted;
    bool is_reusable; /* it holds one operator's result, which its last reader may overwrite */
    int readers;      /* that are still to come */
} grc_area_use;

typedef struct grc_graph_step {
    char *line; /* until the operator is made */
    gradcl_op *op;
    gradcl_weights *weights;
    bool is_constant;
    uint32_t written; /* a bit for each slot */
    int areas[GRC_WORKSPACE + 1];
    int64_t offsets[GRC_WORKSPACE + 1];
} grc_graph_step;

typedef struct grc_graph_plan {
    struct grc_graph_plan *next; /* which was used longer ago */
    gradcl_tensor *tensors;      /* of the graph's inputs, and then of its outputs */
    grc_area *areas;             /* from 1; the inputs' and outputs' come first, in that order */
    grc_area_use *uses;
    grc_graph_step *steps;
    int area_count, step_count;
    int64_t arena_bytes[GRC_MAX_ARENAS];
} grc_graph_plan;

/* ---- layouts.c ---- */

/* For an output that may lie as it likes. `spots` are by value, and have the node's inputs. */
gradcl_tensor grc_lay_out(const grc_net *net, const grc_spot *spots, const grc_net_node *node,
                          const gradcl_port *output);

/* ---- placement.c ---- */

/* Lays out an ordered net's tensors, and adds its steps. */
gradcl_status grc_plan_place(grc_graph_plan *plan, const grc_net *net);

/* ---- steps.c ---- */

gradcl_status grc_plan_add_area(grc_graph_plan *plan, int64_t bytes, grc_area_use use, int *area);
/* `spots` go with `ports`. The last `count - input_count` are written. */
gradcl_status grc_plan_add_step(grc_graph_plan *plan, const grc_operator *op, const char *keys,
                                const gradcl_port *ports, const grc_spot *spots, uint32_t input_count, uint32_t count);
/* Folds the constants that no sibling has, makes the operators, packs their weights, and shares out the memory. */
gradcl_status grc_plan_finish(grc_graph_plan *plan, grc_commons *commons);
/* The stream's lock is held. `scalars` may be NULL. */
gradcl_status grc_plan_enqueue(const grc_graph_plan *plan, const grc_graph_step *step, const grc_commons *commons,
                               const grc_scalars *scalars);
void grc_plan_discard(grc_graph_plan *plan, grc_commons *commons);

/* ---- strides.c. Those that return false leave the spot as it was. ---- */

bool grc_reshape_spot(grc_spot *spot, const gradcl_tensor *shape);
void grc_transpose_spot(grc_spot *spot, const int64_t *axes, bool backwards);
void grc_broadcast_spot(grc_spot *spot, const gradcl_tensor *shape);
/* `step` may be NULL, for ones. */
void grc_slice_spot(grc_spot *spot, const gradcl_tensor *shape, const int64_t *start, const int64_t *step);
bool grc_same_spot(const grc_spot *a, const grc_spot *b);
/* With no gaps, and its axes in that order from the outermost. */
void grc_pack_in_order(gradcl_tensor *tensor, const int64_t *order);
/* With no gaps, and its axes in the order of `model`, which has its rank. */
void grc_pack_like(gradcl_tensor *tensor, const gradcl_tensor *model);
/* The longer axis along which elements are neighbours, or -1. */
int grc_contiguous_axis(const gradcl_tensor *tensor);

#endif
