/* The part of a problem that the operators which are composed of others share. AUX is a gradient's x. */
#ifndef GRC_OPS_COMPOSED_H
#define GRC_OPS_COMPOSED_H

#include "ops/operator.h"

enum { GRC_BY_NORM = GRC_OWN_TRAIT(0), GRC_BY_MOMENTS = GRC_OWN_TRAIT(1) };

typedef struct grc_composed {
    uint32_t axes; /* that are summed along */
    gradcl_moments moments;
    float power, epsilon;
    int64_t size; /* of a local response, as are the rest */
    float alpha, beta, shift;
} grc_composed;

grc_reference_fn grc_reference_lp_pool, grc_reference_normalize, grc_reference_local_response;

#endif
