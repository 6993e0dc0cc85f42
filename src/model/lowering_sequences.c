/* Layers that are not one operator on their inputs as they lie: views, parameters and attention. */
#include "model/lowering.h"

enum { ATTENDED = 3 }; /* the query, the key and the value */

gradcl_status grc_lower_view(const grc_lowering *l, int i, bool backward) {
    const grc_node *node = &l->graph->nodes[i];
    grc_scheduled_layer *own = &l->schedule->layers[i], *input = &l->schedule->layers[node->inputs[0]];
    grc_spot x = backward ? input->gradient : input->value, y = backward ? own->gradient : own->value;
    node->type->match(node, &x, &y);
    if (!backward)
        return grc_add_copy(l, &x, &y, false);
    bool accumulates = input->gradient_is_written;
    input->gradient_is_written = true;
    if (!accumulates && grc_tensor_elements(&x.tensor) < grc_tensor_elements(&input->gradient.tensor))
        GRC_TRY(grc_add_clearing(l, i, &input->gradient));
    return grc_add_copy(l, &y, &x, accumulates);
}

gradcl_status grc_lower_parameter(const grc_lowering *l, int i, bool backward) {
    const grc_node *node = &l->graph->nodes[i];
    const grc_scheduled_layer *own = &l->schedule->layers[i];
    grc_spot weight = grc_weight_view(l, i, 0, backward);
    if (!backward) {
        gradcl_tensor shape = node->shape;
        shape.type = weight.tensor.type;
        grc_broadcast_spot(&weight, &shape);
        return grc_add_copy(l, &weight, &own->value, false);
    }
    grc_text line = {0};
    grc_text_printf(&line, "add_grad x=%s other=%s accumulate=%d", grc_tensor_shape(&weight.tensor).text,
                    node->shape_text.text, node->sums_gradients);
    return grc_add_step(l, &line, (grc_spot[GRC_ROLES]){[GRADCL_DY] = own->gradient, [GRADCL_DX] = weight});
}

static grc_spot with_heads(const grc_node *node, grc_spot view, bool has_key_heads) {
    view.tensor = grc_split_heads(node, &view.tensor, has_key_heads);
    return view;
}

static gradcl_status add_attention_step(const grc_lowering *l, int i, const grc_spot *gradients) {
    static const gradcl_role roles[ATTENDED][2] = {
        {GRADCL_QUERY, GRADCL_DQUERY}, {GRADCL_KEY, GRADCL_DKEY}, {GRADCL_VALUE, GRADCL_DVALUE}};
    const grc_node *node = &l->graph->nodes[i];
    const grc_scheduled_layer *layers = l->schedule->layers, *own = &layers[i];
    grc_spot views[GRC_ROLES] = {[GRADCL_Y] = with_heads(node, own->value, false),
                                 [GRADCL_DY] = with_heads(node, own->gradient, false),
                                 [GRADCL_LOG_SUM] = own->statistics[0]};
    gradcl_tensor shapes[ATTENDED + 1];
    for (int k = 0; k < node->input_count; k++)
        shapes[k] = l->graph->nodes[node->inputs[k]].shape;
    for (int k = 0; k < ATTENDED; k++) {
        views[roles[k][0]] = with_heads(node, layers[node->inputs[k]].value, k > 0);
        views[roles[k][1]] = gradients ? with_heads(node, gradients[k], k > 0) : (grc_spot){0};
    }
    if (node->input_count > ATTENDED)
        views[GRADCL_MASK] = layers[node->inputs[ATTENDED]].value;
    grc_text line = {0};
    grc_text_printf(&line, "%s",
                    gradients           ? "attention_grad"
                    : own->has_gradient ? "attention log_sum=1"
                                        : "attention");
    grc_describe_attention_layer(node, shapes, &line); /* the graph has checked it */
    if (l->schedule->trains && grc_drops_values(node))
        grc_text_printf(&line, " dropout=%s", GRC_TEXT("dropout"));
    return grc_add_step(l, &line, views);
}

/* The operator writes all three gradients. One that is to be added to another, or is not wanted, goes to a spare. */
static gradcl_status lower_attention_gradients(const grc_lowering *l, int i) {
    const grc_node *node = &l->graph->nodes[i];
    grc_spot gradients[ATTENDED];
    bool is_added[ATTENDED];
    for (int k = 0; k < ATTENDED; k++) {
        grc_scheduled_layer *input = &l->schedule->layers[node->inputs[k]];
        gradcl_tensor spare = grc_model_layout(l->graph, &l->graph->nodes[node->inputs[k]]);
        bool is_direct = input->has_gradient && !input->gradient_is_written;
        is_added[k] = input->has_gradient && !is_direct;
        gradients[k] = input->gradient;
        if (!is_direct)
            GRC_TRY(grc_plan_add_spot(l->schedule->plan, &spare, (grc_area_use){0}, &gradients[k]));
        input->gradient_is_written |= is_direct;
    }
    GRC_TRY(add_attention_step(l, i, gradients));
    for (int k = 0; k < ATTENDED; k++) {
        grc_scheduled_layer *input = &l->schedule->layers[node->inputs[k]];
        if (is_added[k])
            GRC_TRY(grc_add_copy(l, &gradients[k], &input->gradient, input->gradient_is_written));
        input->gradient_is_written |= is_added[k];
    }
    return GRADCL_OK;
}

gradcl_status grc_lower_attention(const grc_lowering *l, int i, bool backward) {
    grc_scheduled_layer *own = &l->schedule->layers[i];
    if (backward)
        return lower_attention_gradients(l, i);
    if (own->has_gradient) {
        gradcl_tensor y = grc_split_heads(&l->graph->nodes[i], &own->value.tensor, false);
        gradcl_tensor log_sum = GRADCL_TENSOR(GRADCL_F32, y.sizes[0], y.sizes[1], y.sizes[2]);
        GRC_TRY(grc_tensor_complete("log_sum", &log_sum));
        GRC_TRY(grc_plan_add_spot(l->schedule->plan, &log_sum, (grc_area_use){0}, &own->statistics[0]));
    }
    return add_attention_step(l, i, NULL);
}
