/* The part of a problem that random numbers have. SRC is absent, and AUX is the state. */
#ifndef GRC_OPS_RANDOM_H
#define GRC_OPS_RANDOM_H

#include "ops/operator.h"

#define GRC_NEXT_STATE GRC_STATE

typedef struct grc_generator {
    gradcl_distribution distribution;
    float scale, shift;
} grc_generator;

grc_reference_fn grc_reference_random;

#endif
