/* A small network that tests train, and compare with a twin. */
#ifndef TESTS_SMALL_UNET_H
#define TESTS_SMALL_UNET_H

#include "model/instance.h"
#include "networks.h"

static const char unet[] =
    "x input - shape=2x1x8x8; a conv x kernel_depth=8 padding=1; n batch_norm a; r relu n; p max_pool r;"
    "u conv_transpose p kernel_size=2 stride=2 kernel_depth=8; c concat r,u; y conv c kernel_size=1;"
    "t input - shape=2x1x8x8; loss squared_error y,t";

static inline void train(gradcl_model *model, int first_step, int end_step) {
    for (int step = first_step; step < end_step; step++) {
        write_values(model, "t", GRADCL_Y, write_random(model, "x", GRADCL_Y, (uint64_t)step));
        OK(gradcl_model_forward(model, NULL));
        OK(gradcl_model_backward(model, NULL));
        OK(gradcl_model_update(model, 0.02));
    }
}

static inline bool same_weights(gradcl_model *a, gradcl_model *b) {
    bool same = true;
    for (int i = 0; i < a->graph.count; i++)
        for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++)
            same &= !a->graph.nodes[i].weights[kind].rank ||
                    same_bits(read_values(a, a->graph.nodes[i].name, grc_weight_kinds[kind].role),
                              read_values(b, a->graph.nodes[i].name, grc_weight_kinds[kind].role));
    return same;
}

#endif
