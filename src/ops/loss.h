/* The loss family's part of a problem. */
#ifndef GRC_OPS_LOSS_H
#define GRC_OPS_LOSS_H

#include "ops/operator.h"

#define GRC_CLASS_WEIGHTS GRC_STATE

typedef struct grc_loss {
    gradcl_loss function;
    gradcl_reduction reduction;
    int64_t ignored_label;
    float smoothing;
} grc_loss;

struct grc_problem;

/* Whether it is a cross-entropy with class weights, label smoothing or soft targets. */
bool grc_classes_have_shares(const struct grc_problem *problem);

grc_reference_fn grc_reference_loss;

#endif
