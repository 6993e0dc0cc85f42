/* A plan: operators in order, and where their tensors lie. A graph has one for each set of input sizes, and a model for
 * each kind of run. */
#ifndef GRC_GRAPH_PLAN_H
#define GRC_GRAPH_PLAN_H

#include "graph/net.h"
#include "graph/strides.h"

/* What an area is, besides its place. */
typedef struct grc_area_use {
    gradcl_value bound;     /* the input or output that a run binds here */
    grc_constant *constant; /* retained */
    grc_digest key;         /* of a constant area, over all the steps so far that write it */
    bool is_lent;           /* a model points it at a buffer of its own or the caller's */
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
    bool is_for_cpu;
    int refused_step; /* from 1, if finishing could not make its operator */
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
/* In an area of its own. */
gradcl_status grc_plan_add_spot(grc_graph_plan *plan, const gradcl_tensor *tensor, grc_area_use use, grc_spot *spot);
/* Steps keep their own areas. This keeps one for longer. */
void grc_plan_keep_area(grc_graph_plan *plan, int area, int first_step, int last_step);
/* `spots` go with `ports`. The last `count - input_count` are written. */
gradcl_status grc_plan_add_step(grc_graph_plan *plan, const grc_operator *op, const char *keys,
                                const gradcl_port *ports, const grc_spot *spots, uint32_t input_count, uint32_t count);
/* Folds the constants that no sibling has, makes the operators, packs their weights, and shares out the memory. */
gradcl_status grc_plan_finish(grc_graph_plan *plan, grc_commons *commons);
/* The buffer that an area is in for the current run. Adds where it starts to `offset`. */
gradcl_buffer *grc_plan_locate(const grc_graph_plan *plan, const grc_commons *commons, int area, uint64_t *offset);
/* The stream's lock is held. `scalars` may be NULL. */
gradcl_status grc_plan_enqueue(const grc_graph_plan *plan, const grc_graph_step *step, const grc_commons *commons,
                               const grc_scalars *scalars);
/* `commons` may be NULL if the plan has no constants. */
void grc_plan_discard(grc_graph_plan *plan, grc_commons *commons);

#endif
