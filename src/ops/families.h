/* The list of families. Each is src/ops/NAME.c, and is described by a gradcl_NAME_desc. */
#ifndef GRC_OPS_FAMILIES_H
#define GRC_OPS_FAMILIES_H

#include "ops/attention.h"
#include "ops/composed.h"
#include "ops/conv.h"
#include "ops/dropout.h"
#include "ops/expression.h"
#include "ops/indexing.h"
#include "ops/loss.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/norm.h"
#include "ops/optimizer.h"
#include "ops/pixel_shuffle.h"
#include "ops/random.h"
#include "ops/rows.h"
#include "ops/sampling.h"
#include "ops/window.h"

/* clang-format off */
#define GRC_EACH_FAMILY(f) \
    f(conv) f(pool) f(resample) f(pad) f(copy) f(pixel_shuffle) f(activation) f(prelu) f(binary) f(elementwise) \
    f(norm) f(loss) f(optimizer) f(matmul) f(softmax) f(layer_norm) f(reduce) f(scan) f(attention) \
    f(embedding) f(dropout) f(random) f(remap) f(join) f(blocks) f(unfold) f(band) f(fill) f(gather) f(one_hot) \
    f(sort) f(nonzero) f(unpool) f(adaptive_pool) f(lp_pool) f(normalize) f(local_response) f(grid_sample) f(roi)
/* clang-format on */

/* What a problem holds for its family alone. Families that have the same solvers may have the same member. */
#define GRC_FAMILY_MEMBERS                                                                                             \
    grc_conv conv;                                                                                                     \
    grc_window_rules window;                                                                                           \
    grc_expression expression;                                                                                         \
    grc_pixel_shuffle pixel_shuffle;                                                                                   \
    grc_matmul matmul;                                                                                                 \
    grc_rows rows;                                                                                                     \
    grc_attention attention;                                                                                           \
    grc_movement movement;                                                                                             \
    grc_indexing indexing;                                                                                             \
    grc_sampling sampling;                                                                                             \
    grc_composed composed;                                                                                             \
    grc_generator generator;                                                                                           \
    grc_dropout dropout;                                                                                               \
    grc_norm norm;                                                                                                     \
    grc_loss loss;                                                                                                     \
    grc_optimizer optimizer

#endif
