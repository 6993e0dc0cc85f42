/* Activations that are fused into another operator, and those that work along axes. */
#include "compat/translation.h"

#include <string.h>

static gradcl_status read_activation(uint32_t code, const void *desc, const grc_dml_view *y,
                                     grc_dml_activation *activation) {
    const grc_dml_type *type = grc_dml_find_type(code);
    const gradcl_dml_activation_softmax1_desc *along = desc;
    float given[2] = {0};
    memcpy(given, (const char *)desc + sizeof(gradcl_dml_activation_relu_desc),
           (size_t)type->parameter_count * sizeof *given);
    bool is_swapped = code == GRADCL_DML_ACTIVATION_SHRINK;
    *activation = (grc_dml_activation){code,
                                       type->function,
                                       {given[0], given[1]},
                                       1U << (y->tensor.rank - 1),
                                       type->activation,
                                       given[is_swapped],
                                       given[!is_swapped]};
    bool has_axes = code == GRADCL_DML_ACTIVATION_SOFTMAX1 || code == GRADCL_DML_ACTIVATION_LOG_SOFTMAX1 ||
                    code == GRADCL_DML_ACTIVATION_HARDMAX1;
    return has_axes ? grc_dml_read_axes(along->Axes, along->AxisCount, y, &activation->axes) : GRADCL_OK;
}

gradcl_status grc_dml_read_activation(const gradcl_dml_operator_desc *fused, const grc_dml_view *y,
                                      grc_dml_activation *activation) {
    *activation = (grc_dml_activation){GRADCL_DML_ACTIVATION_IDENTITY, "a"};
    if (!fused)
        return GRADCL_OK;
    const grc_dml_type *type = grc_dml_find_type(fused->Type);
    if (!type || !(type->traits & GRC_DML_FUSABLE))
        return GRC_INVALID("FusedActivation's Type is %u (%s), which is not an activation that can be fused",
                           fused->Type, type ? type->name : "unknown");
    if (!fused->Desc)
        return GRC_INVALID("FusedActivation's Desc is NULL");
    return grc_about("FusedActivation", read_activation(fused->Type, fused->Desc, y, activation));
}

/* Makes the last of `axes` run through them all, if the strides allow it. */
static bool merge_axes(grc_dml_view *view, uint32_t axes, uint32_t last) {
    gradcl_tensor merged = view->tensor;
    for (uint32_t axis = last; axis--;) {
        if (!(axes >> axis & 1) || merged.sizes[axis] == 1)
            continue;
        if (merged.sizes[last] == 1)
            merged.strides[last] = merged.strides[axis];
        else if (merged.strides[axis] != merged.sizes[last] * merged.strides[last])
            return false;
        merged.sizes[last] *= merged.sizes[axis];
        merged.sizes[axis] = 1;
    }
    view->tensor = merged;
    return true;
}

/* A temporary in which `axes` can be merged. */
static grc_dml_view temporary_rows(grc_dml_translation *t, const gradcl_tensor *shape, uint32_t axes) {
    grc_dml_view rows = grc_dml_temporary(t, shape->type, shape);
    int64_t stride = 1;
    for (uint32_t group = axes, pass = 0; pass < 2; pass++, group = ~axes) {
        for (uint32_t axis = shape->rank; axis--;) {
            if (group >> axis & 1) {
                rows.tensor.strides[axis] = stride;
                stride *= shape->sizes[axis];
            }
        }
    }
    return rows;
}

static void add_softmax(grc_dml_translation *t, bool is_logarithm, uint32_t axes, const grc_dml_view *x,
                        const grc_dml_view *y) {
    uint32_t last = 0;
    while (axes >> (last + 1))
        last++;
    grc_dml_view from = *x, to = *y, result = *y;
    if (!merge_axes(&from, axes, last)) {
        from = temporary_rows(t, &x->tensor, axes);
        grc_dml_add_copy(t, x, &from);
        merge_axes(&from, axes, last);
    }
    if (!merge_axes(&to, axes, last)) {
        to = result = temporary_rows(t, &y->tensor, axes);
        merge_axes(&to, axes, last);
    }
    GRC_DML_STEP(t, is_logarithm ? gradcl_log_softmax_create : gradcl_softmax_create,
                 &GRADCL_SOFTMAX_DESC(.x = from.tensor, .y = to.tensor, .axis = last, .has_axis = 1), {GRADCL_X, &from},
                 {GRADCL_Y, &to});
    grc_dml_add_copy(t, &result, y);
}

static void add_hardmax(grc_dml_translation *t, uint32_t axes, const grc_dml_view *x, const grc_dml_view *y) {
    gradcl_tensor rows = grc_dml_reduced_shape(x->tensor, axes);
    grc_dml_view winners = grc_dml_temporary(t, GRADCL_I32, &rows);
    grc_dml_add_reduction(t, GRADCL_REDUCE_DESC(.function = GRADCL_REDUCE_FUNCTION_ARGMAX, .axes = axes), x, &winners);
    grc_dml_view places = grc_dml_counter(t, GRADCL_I32, &x->tensor, axes);
    grc_dml_add_formula(t, GRC_DML_FORMULA("equal", {winners, places}, {*y}));
}

static void add_along_axes(grc_dml_translation *t, const grc_dml_activation *activation, const grc_dml_view *x,
                           const grc_dml_view *y) {
    uint32_t code = activation->code;
    if (code == GRADCL_DML_ACTIVATION_HARDMAX || code == GRADCL_DML_ACTIVATION_HARDMAX1)
        add_hardmax(t, activation->axes, x, y);
    else
        add_softmax(t, code == GRADCL_DML_ACTIVATION_LOG_SOFTMAX || code == GRADCL_DML_ACTIVATION_LOG_SOFTMAX1,
                    activation->axes, x, y);
}

gradcl_status grc_dml_along_axes(grc_dml_translation *t) {
    grc_dml_activation activation;
    GRC_TRY(read_activation(t->code, t->desc, t->out, &activation));
    add_along_axes(t, &activation, t->in, t->out);
    return GRADCL_OK;
}

void grc_dml_add_activated(grc_dml_translation *t, const grc_dml_activation *activation,
                           const grc_dml_formula *formula) {
    grc_dml_formula whole = *formula;
    grc_word text;
    if (activation->function) {
        text = grc_dml_text("a=%s;%s", formula->text, activation->function);
        whole.text = text.text;
        memcpy(whole.s, activation->parameters, sizeof activation->parameters);
        grc_dml_add_formula(t, &whole);
    } else if (strcmp(formula->text, "x") == 0 && formula->x->at.port != formula->y->at.port) {
        add_along_axes(t, activation, formula->x, formula->y);
    } else {
        whole.y[0] = grc_dml_temporary(t, GRADCL_F32, &formula->y->tensor);
        grc_dml_add_formula(t, &whole);
        add_along_axes(t, activation, whole.y, formula->y);
    }
}
