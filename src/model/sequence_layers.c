/* The keys and shapes of the layers that transformers are made of. */
#include "model/graph.h"

#include <inttypes.h>

gradcl_tensor grc_transposed(const gradcl_tensor *matrix) {
    grc_spot turned = {*matrix};
    grc_transpose_spot(&turned, (int64_t[]){1, 0}, false);
    return turned.tensor;
}

gradcl_status grc_describe_linear(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys) {
    grc_text_printf(keys, " w=%" PRId64 "x%s bias=%d", inputs->sizes[inputs->rank - 1], GRC_TEXT("features"),
                    GRC_IS("bias_term", "true"));
    return GRADCL_OK;
}

gradcl_status grc_describe_embedding(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys) {
    if (grc_integer_of(node->parameters, "padding_index") >= grc_integer_of(node->parameters, "entries"))
        return GRC_INVALID("padding_index is %s; it must be below entries, %s", GRC_TEXT("padding_index"),
                           GRC_TEXT("entries"));
    grc_text_printf(keys, " w=%sx%s indices=%s", GRC_TEXT("entries"), GRC_TEXT("features"),
                    grc_tensor_shape(inputs).text);
    return GRADCL_OK;
}

static int64_t heads_of(const grc_node *node, bool has_key_heads) {
    return grc_integer_of(node->parameters, has_key_heads && !GRC_IS("key_heads", "heads") ? "key_heads" : "heads");
}

gradcl_tensor grc_split_heads(const grc_node *node, const gradcl_tensor *tensor, bool has_key_heads) {
    if (tensor->rank != 3)
        return *tensor;
    const int64_t *sizes = tensor->sizes, heads = heads_of(node, has_key_heads);
    grc_spot split = {*tensor};
    grc_reshape_spot(&split, &GRADCL_TENSOR(tensor->type, sizes[0], sizes[1], heads, grc_floor_div(sizes[2], heads)));
    grc_transpose_spot(&split, (int64_t[]){0, 2, 1, 3}, false);
    return split.tensor;
}

gradcl_status grc_describe_attention_layer(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys) {
    static const char *const names[] = {"query", "key", "value"};
    for (int k = 0; k < GRC_COUNT(names); k++) {
        const gradcl_tensor *input = &inputs[k];
        if (input->rank != inputs[0].rank || input->rank < 3 || input->rank > 4)
            return GRC_INVALID(
                "the %s is %s; all three must be batch x length x features, or batch x heads x length x depth",
                names[k], grc_tensor_shape(input).text);
        if (input->rank == 3 && grc_modulo(input->sizes[2], heads_of(node, k > 0)))
            return GRC_INVALID("the %s is %s; its %" PRId64 " heads must divide its features", names[k],
                               grc_tensor_shape(input).text, heads_of(node, k > 0));
        gradcl_tensor split = grc_split_heads(node, input, k > 0);
        grc_text_printf(keys, " %s=%s", names[k], grc_tensor_shape(&split).text);
    }
    if (node->input_count > GRC_COUNT(names))
        grc_text_printf(keys, " mask=%s", grc_tensor_shape(&inputs[GRC_COUNT(names)]).text);
    if (!GRC_IS("scale", "auto"))
        grc_text_printf(keys, " scale=%s", GRC_TEXT("scale"));
    if (grc_number_of(node->parameters, "dropout") >= 1)
        return GRC_INVALID("dropout is %s; it must be below 1", GRC_TEXT("dropout"));
    grc_text_printf(keys, " causal=%s",
                    GRC_IS("causal", "true")    ? "1"
                    : GRC_IS("causal", "false") ? "0"
                                                : GRC_TEXT("causal"));
    return GRADCL_OK;
}

/* The operator's y has given the shape, with its heads apart. */
gradcl_status grc_infer_attention(grc_node *node, const gradcl_tensor *inputs) {
    const int64_t *y = node->shape.sizes;
    if (inputs->rank == 3)
        node->shape = (gradcl_tensor){.rank = 3, .sizes = {y[0], y[2], y[1] * y[3]}};
    return GRADCL_OK;
}

gradcl_status grc_infer_parameter(grc_node *node, const gradcl_tensor *inputs) {
    node->weights[0] = grc_shape_of(node->parameters, "shape");
    GRC_TRY(grc_tensor_complete("shape", &node->weights[0]));
    node->shape = node->weights[0];
    if (node->input_count && node->shape.sizes[0] != 1)
        return GRC_INVALID("shape is %s; it must start with 1, since an input gives the batch", GRC_TEXT("shape"));
    if (node->input_count)
        node->shape.sizes[0] = inputs->sizes[0];
    return GRADCL_OK;
}

gradcl_status grc_infer_reshape(grc_node *node, const gradcl_tensor *inputs) {
    gradcl_tensor *y = &node->shape;
    *y = grc_shape_of(node->parameters, "sizes");
    int64_t known = 1, elements = grc_tensor_elements(inputs), *open = NULL;
    for (uint32_t axis = 0; axis < y->rank && axis < GRADCL_MAX_RANK; axis++) {
        int64_t *size = &y->sizes[axis];
        if (*size < 0 ? open != NULL : *size == 0 && axis >= inputs->rank)
            return GRC_INVALID("sizes is %s; one size may be -1, and 0 needs that axis in the input, which is %s",
                               GRC_TEXT("sizes"), grc_tensor_shape(inputs).text);
        *size = *size ? *size : inputs->sizes[axis];
        open = *size < 0 ? size : open;
        known = grc_saturating_mul(known, grc_max(*size, 1));
    }
    if (open)
        *open = elements / known;
    return y->rank > GRADCL_MAX_RANK || (open ? elements % known == 0 : known == elements)
               ? GRADCL_OK
               : GRC_INVALID("sizes is %s, which does not fit the input, %s", GRC_TEXT("sizes"),
                             grc_tensor_shape(inputs).text);
}

/* y lies in logical order, so it can be seen in any shape. */
/* Its output is packed in logical order, so it takes any shape. */
void grc_match_reshape(const grc_node *node, grc_spot *x, grc_spot *y) {
    gradcl_tensor shape = x->tensor;
    (void)node;
    shape.type = y->tensor.type;
    grc_reshape_spot(y, &shape);
}

void grc_match_permute(const grc_node *node, grc_spot *x, grc_spot *y) {
    int64_t axes[2 * GRADCL_MAX_RANK];
    (void)y;
    grc_parse_integers(GRC_TEXT("axes"), ',', axes);
    for (uint32_t axis = 0; axis < x->tensor.rank; axis++)
        axes[axis] = grc_modulo(axes[axis], x->tensor.rank);
    grc_transpose_spot(x, axes, false);
}

gradcl_status grc_infer_permute(grc_node *node, const gradcl_tensor *inputs) {
    int64_t axes[2 * GRADCL_MAX_RANK], rank = inputs->rank;
    int count = grc_parse_integers(GRC_TEXT("axes"), ',', axes);
    unsigned named = 0;
    for (int i = 0; i < count; i++)
        named |= axes[i] >= -rank && axes[i] < rank ? 1U << grc_modulo(axes[i], rank) : 0;
    if (count != rank || named != (1U << rank) - 1)
        return GRC_INVALID("axes is %s; it must name each axis of the input, %s, once", GRC_TEXT("axes"),
                           grc_tensor_shape(inputs).text);
    grc_spot permuted = {*inputs};
    grc_match_permute(node, &permuted, NULL);
    node->shape = permuted.tensor;
    return GRADCL_OK;
}

gradcl_status grc_infer_slice(grc_node *node, const gradcl_tensor *inputs) {
    int64_t axis = grc_integer_of(node->parameters, "axis"), start = grc_integer_of(node->parameters, "start"),
            length = grc_integer_of(node->parameters, "length"), rank = inputs->rank;
    if (axis < -rank || axis >= rank)
        return GRC_INVALID("axis is %s, but the input is %s", GRC_TEXT("axis"), grc_tensor_shape(inputs).text);
    node->shape = *inputs;
    int64_t *size = &node->shape.sizes[grc_modulo(axis, rank)];
    if (start < -*size || start >= *size || length > *size - grc_modulo(start, *size))
        return GRC_INVALID("start is %s and length is %s, but axis %s of the input, %s, has size %" PRId64,
                           GRC_TEXT("start"), GRC_TEXT("length"), GRC_TEXT("axis"), grc_tensor_shape(inputs).text,
                           *size);
    *size = length ? length : *size - grc_modulo(start, *size);
    return GRADCL_OK;
}

void grc_match_slice(const grc_node *node, grc_spot *x, grc_spot *y) {
    int64_t axis = grc_modulo(grc_integer_of(node->parameters, "axis"), x->tensor.rank);
    int64_t start = grc_modulo(grc_integer_of(node->parameters, "start"), x->tensor.sizes[axis]);
    *x = grc_part_of_spot(*x, &y->tensor, axis, start);
}
