/* The object behind a gradcl_graph. Its commons's lock guards it. */
#ifndef GRC_GRAPH_GRAPH_H
#define GRC_GRAPH_GRAPH_H

#include "graph/plan.h"

struct gradcl_graph {
    grc_references references;
    grc_commons *commons;
    grc_net net;
    uint32_t max_plans, input_count, output_count;
    uint32_t *positions;   /* by value: from 1 among the inputs and then the outputs, or 0. Once it is set, no more
                              may be added. */
    gradcl_tensor *wanted; /* the inputs of the current call */
    grc_graph_plan *plans; /* the latest first */
    grc_text profile;
};

/* Whether so many more values may be added. */
gradcl_status grc_graph_check_room(const gradcl_graph *graph, uint32_t new_values);
gradcl_status grc_graph_check_value(const gradcl_graph *graph, gradcl_value value);

#define GRC_LOCKED(graph, call)                                                                                        \
    do {                                                                                                               \
        grc_lock_acquire(&(graph)->commons->lock);                                                                     \
        gradcl_status outcome = (call);                                                                                \
        grc_lock_release(&(graph)->commons->lock);                                                                     \
        return outcome;                                                                                                \
    } while (0)

#endif
