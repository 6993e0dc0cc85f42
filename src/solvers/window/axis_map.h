/* Pooling or resampling along one axis, as a sparse matrix. The whole operator is the product over its axes. */
#ifndef GRC_SOLVERS_AXIS_MAP_H
#define GRC_SOLVERS_AXIS_MAP_H

#include "solvers/common/solver.h"

typedef struct grc_map_tap {
    int32_t source;
    float weight;
} grc_map_tap;

typedef struct grc_axis_map {
    int64_t inputs, outputs;
    int32_t *starts;   /* output o has the taps from starts[o] up to starts[o + 1]; NULL for the identity */
    grc_map_tap *taps; /* by ascending source, and never with weight 0 */
    int64_t most_taps; /* of one output */
} grc_axis_map;

static inline bool grc_resamples(const grc_problem *problem) {
    return problem->kind == GRC_RESAMPLE || problem->kind == GRC_RESAMPLE_GRAD;
}

static inline bool grc_filters(const grc_problem *problem) {
    return grc_resamples(problem) && problem->window.scalings[0].filter != GRC_BLENDING;
}

static inline bool grc_is_max_pooling(const grc_problem *problem) {
    return problem->kind == GRC_MAX_POOL || problem->kind == GRC_MAX_POOL_GRAD;
}

static inline bool grc_is_adjoint(const grc_problem *problem) {
    return problem->kind == GRC_MAX_POOL_GRAD || problem->kind == GRC_AVG_POOL_GRAD ||
           problem->kind == GRC_RESAMPLE_GRAD || problem->kind == GRC_PAD_GRAD;
}

/* What is known of an axis without building its map. */
typedef struct grc_axis_outline {
    int64_t inputs, outputs; /* of x and y, in a gradient too */
    int64_t entries;         /* in its table, at most; 0 for the identity */
} grc_axis_outline;

grc_axis_outline grc_outline_axis(const grc_problem *problem, int axis);

/* From GRC_SRC to GRC_DST; for both max-pooling kinds, from x to y. Refuses more than `tap_limit` taps.
 * A map needs grc_axis_map_free even after a failure. */
gradcl_status grc_axis_map_create(const grc_problem *problem, int axis, int64_t tap_limit, grc_axis_map *map);
/* The map of two neighbouring axes taken as one. */
gradcl_status grc_axis_map_join(const grc_axis_map *outer, const grc_axis_map *inner, grc_axis_map *map);
gradcl_status grc_axis_map_transpose(const grc_axis_map *forward, grc_axis_map *map);
void grc_axis_map_free(grc_axis_map *map);

static inline grc_axis_map grc_identity_map(int64_t size) {
    return (grc_axis_map){.inputs = size, .outputs = size, .most_taps = 1};
}

static inline int32_t grc_tap_count(const grc_axis_map *map, int64_t output) {
    return map->starts ? map->starts[output + 1] - map->starts[output] : 1;
}

static inline grc_map_tap grc_tap_of(const grc_axis_map *map, int64_t output, int32_t tap) {
    return map->starts ? map->taps[map->starts[output] + tap] : (grc_map_tap){(int32_t)output, 1};
}

/* The tables map_start, tap_starts and taps that cl/window/taps.cl reads. */
void grc_describe_maps(grc_launch *launch, const grc_axis_map *maps, int count);

#endif
