/* Adding steps and temporaries to the operator that is being made. */
#include "compat/translation.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_OPERANDS = 16 };

grc_word grc_dml_text(const char *format, ...) {
    grc_word word;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word.text, sizeof word.text, format, arguments);
    va_end(arguments);
    return word;
}

/* A step's message speaks of x and y. */
static void say_which_members(const grc_dml_use *uses) {
    const char *separator = ". Here ";
    for (const grc_dml_use *use = uses; use->role; use++) {
        if (!use->view->name || use->view->at.port == GRC_IN_WORKSPACE)
            continue;
        grc_set_error("%s%s%s%.0u is %s", gradcl_last_error(), separator, gradcl_role_name(use->role), use->index,
                      use->view->name);
        separator = ", ";
    }
}

void grc_dml_add_step(grc_dml_translation *t, gradcl_status status, const grc_dml_use *uses, const double *scalars) {
    static const double no_scalars[GRC_STEP_SCALARS];
    if (t->status == GRADCL_OK && status == GRADCL_ERROR_INVALID_ARGUMENT)
        say_which_members(uses);
    t->status = status;
    if (status != GRADCL_OK)
        return;
    grc_location locations[MOST_OPERANDS] = {{0}};
    const gradcl_operand *operand;
    for (uint32_t i = 0; (operand = gradcl_op_operand(t->newest_step, i)); i++)
        for (const grc_dml_use *use = uses; use->role; use++)
            if (use->role == operand->role && use->index == operand->index)
                locations[i] = use->view->at;
    t->status = grc_sequence_add(t->op, t->newest_step, locations, scalars ? scalars : no_scalars);
}

grc_dml_view grc_dml_temporary(grc_dml_translation *t, uint32_t type, const gradcl_tensor *shape) {
    gradcl_tensor tensor = {type, GRADCL_STRIDED, shape->rank};
    int64_t stride = 1;
    for (uint32_t axis = shape->rank; axis--;) {
        tensor.sizes[axis] = shape->sizes[axis];
        tensor.strides[axis] = stride;
        stride = grc_saturating_mul(stride, grc_max(shape->sizes[axis], 1));
    }
    return (grc_dml_view){"a temporary", tensor, {GRC_IN_WORKSPACE, grc_sequence_reserve(t->op, &tensor)}};
}

grc_dml_view grc_dml_staging(grc_dml_translation *t, const grc_dml_view *y) {
    return y->tensor.type == GRADCL_F32 ? *y : grc_dml_temporary(t, GRADCL_F32, &y->tensor);
}

void grc_dml_add_formula(grc_dml_translation *t, const grc_dml_formula *formula) {
    gradcl_elementwise_desc desc = GRADCL_ELEMENTWISE_DESC();
    grc_dml_use uses[GRC_COUNT(formula->x) + GRC_COUNT(formula->y) + 1] = {{0}}, *use = uses;
    snprintf(desc.function, sizeof desc.function, "%s", formula->text);
    for (int i = 0; i < GRC_COUNT(formula->x) && formula->x[i].name; i++) {
        desc.x[i] = formula->x[i].tensor;
        *use++ = (grc_dml_use){GRADCL_X, &formula->x[i], (uint32_t)i};
    }
    for (int i = 0; i < GRC_COUNT(formula->y) && formula->y[i].name; i++) {
        desc.y[i] = formula->y[i].tensor;
        *use++ = (grc_dml_use){GRADCL_Y, &formula->y[i], (uint32_t)i};
    }
    grc_dml_add_step(t, GRC_DML_CREATE(t, gradcl_elementwise_create, &desc), uses, formula->s);
}

void grc_dml_add_copy(grc_dml_translation *t, const grc_dml_view *x, const grc_dml_view *y) {
    if (x->at.port != y->at.port || x->at.offset != y->at.offset)
        GRC_DML_STEP(t, gradcl_copy_create, &GRADCL_COPY_DESC(.x = x->tensor, .y = y->tensor), {GRADCL_X, x},
                     {GRADCL_Y, y});
}

void grc_dml_add_fill(grc_dml_translation *t, const grc_dml_view *y, gradcl_number value) {
    GRC_DML_STEP(t, gradcl_fill_create, &GRADCL_FILL_DESC(.y = y->tensor, .value = value), {GRADCL_Y, y});
}

void grc_dml_add_reduction(grc_dml_translation *t, gradcl_reduce_desc desc, const grc_dml_view *x,
                           const grc_dml_view *y) {
    desc.x = x->tensor;
    desc.y = y->tensor;
    GRC_DML_STEP(t, gradcl_reduce_create, &desc, {GRADCL_X, x}, {GRADCL_Y, y});
}

grc_dml_view grc_dml_counter(grc_dml_translation *t, uint32_t type, const gradcl_tensor *shape, uint32_t axes) {
    gradcl_tensor counted = grc_dml_reduced_shape(*shape, ~axes);
    grc_dml_view counter = grc_dml_temporary(t, type, &counted);
    GRC_DML_STEP(t, gradcl_range_create, &GRADCL_FILL_DESC(.y = counter.tensor, .step = {1}), {GRADCL_Y, &counter});
    return counter;
}
