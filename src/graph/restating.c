/* Rules that state a node in another way, which runs faster. */
#include "graph/rewriting.h"

#include <string.h>

static gradcl_value with_channels_moved(grc_net *net, gradcl_value value, bool to_last) {
    int64_t axes[GRADCL_MAX_RANK] = {0}, rank = grc_net_tensor(net, value)->rank;
    for (int64_t axis = 1; axis < rank; axis++)
        axes[axis] = 1 + grc_modulo(to_last ? axis : axis - 2, rank - 1);
    return grc_apply_view(net, GRC_NET_TRANSPOSE, value, (uint32_t)rank, axes);
}

/* Of an image with channels last. With a stride they are copied: in a view, each line would be a product. */
static gradcl_value pixels_read(grc_net *net, gradcl_value image, const grc_problem *conv) {
    int rank = conv->spatial_rank + 2;
    int64_t steps[GRADCL_MAX_RANK];
    bool skips = false;
    for (int axis = 0; axis < rank; axis++) {
        steps[axis] = axis > 0 && axis < rank - 1 ? conv->windows[axis - 1].stride : 1;
        skips |= steps[axis] > 1;
    }
    if (!skips)
        return image;
    char keys[2 * sizeof(grc_word)];
    snprintf(keys, sizeof keys, " step=%s", grc_join(steps, rank, ',').text);
    gradcl_value view = grc_apply(net, "slice", keys, GRC_PORTS({GRADCL_X, .value = image}));
    return grc_apply_formula(net, "identity", 0, GRC_VALUES(view));
}

/* On a CPU a product's kernel is 10 to 20% faster, unless its sums are very short. */
gradcl_value grc_convolve_by_product(grc_net *net, const grc_net_node *node) {
    enum { LEAST_INPUTS = 32, LEAST_OUTPUTS = 16 };
    gradcl_value x = grc_node_input(node, GRADCL_X), w = grc_node_input(node, GRADCL_W);
    const gradcl_tensor *weights = grc_net_tensor(net, w);
    int64_t sizes[] = {weights->sizes[0], weights->sizes[1]};
    grc_spec spec;
    if (!grc_node_is(node, "conv") || grc_tensor_elements(weights) != sizes[0] * sizes[1] || sizes[0] < LEAST_OUTPUTS ||
        sizes[1] < LEAST_INPUTS || grc_net_spec(net, node, &spec) != GRADCL_OK || spec.problem.conv.groups > 1)
        return 0;
    for (const grc_window *axis = spec.problem.windows; axis < spec.problem.windows + spec.problem.spatial_rank; axis++)
        if (axis->pad_begin || axis->pad_end)
            return 0;
    x = pixels_read(net, with_channels_moved(net, x, true), &spec.problem);
    w = grc_apply_view(net, GRC_NET_TRANSPOSE, grc_apply_view(net, GRC_NET_RESHAPE, w, 2, sizes), 2, (int64_t[]){1, 0});
    gradcl_port ports[4] = {{GRADCL_X, .value = x}, {GRADCL_W, .value = w}};
    uint32_t count = 2;
    if (spec.desc.conv.has_bias)
        ports[count++] = (gradcl_port){GRADCL_BIAS, .value = grc_node_input(node, GRADCL_BIAS)};
    if (spec.desc.conv.residual)
        ports[count++] =
            (gradcl_port){GRADCL_Y, .value = with_channels_moved(net, grc_node_input(node, GRADCL_Y), true)};
    grc_activation after = spec.problem.activation;
    grc_word keys;
    snprintf(keys.text, sizeof keys.text, " residual=%u arithmetic=%s%.140s", spec.desc.conv.residual,
             grc_arithmetic_choices[spec.desc.conv.arithmetic],
             grc_activation_keys(after.function, after.alpha, after.beta).text);
    return with_channels_moved(net, grc_apply(net, "matmul", keys.text, ports, count), false);
}

/* A dense block joins all that it has so far, again and again. As the last join and one more part, none is copied. */
gradcl_value grc_extend_join(grc_net *net, const grc_net_node *node) {
    enum { NODES_SEARCHED = 32 };
    gradcl_tensor y = *grc_net_tensor(net, grc_result(node));
    if (node->action != GRC_NET_JOIN)
        return 0;
    if (node->input_count == 1)
        return grc_apply_view(net, GRC_NET_RESHAPE, node->ports->value, y.rank, y.sizes);
    uint32_t count = node->input_count - 1;
    for (int i = net->rewritten_count - 1; count > 1 && i >= grc_max(net->rewritten_count - NODES_SEARCHED, 0); i--) {
        const grc_net_node *last = net->order[i];
        if (last->action != GRC_NET_JOIN || last->axis != node->axis || last->input_count != count ||
            memcmp(last->ports, node->ports, count * sizeof *node->ports) != 0)
            continue;
        gradcl_port ports[] = {{GRADCL_X, 0, grc_result(last)}, {GRADCL_X, 1, node->ports[count].value}, {GRADCL_Y}};
        return grc_apply_draft(net, &(grc_net_node){GRC_NET_JOIN, .input_count = 2, .output_count = 1, .ports = ports,
                                                    .axis = node->axis});
    }
    return 0;
}
