/* Reductions, and cumulative sums and products. */
#include "compat/translation.h"

gradcl_status grc_dml_reduce(grc_dml_translation *t) {
    static const struct {
        gradcl_reduce_function function;
        bool takes_integers;
    } functions[] = {
        [GRADCL_DML_REDUCE_FUNCTION_ARGMAX] = {GRADCL_REDUCE_FUNCTION_ARGMAX, true},
        [GRADCL_DML_REDUCE_FUNCTION_ARGMIN] = {GRADCL_REDUCE_FUNCTION_ARGMIN, true},
        [GRADCL_DML_REDUCE_FUNCTION_AVERAGE] = {GRADCL_REDUCE_FUNCTION_MEAN},
        [GRADCL_DML_REDUCE_FUNCTION_L1] = {GRADCL_REDUCE_FUNCTION_L1, true},
        [GRADCL_DML_REDUCE_FUNCTION_L2] = {GRADCL_REDUCE_FUNCTION_L2},
        [GRADCL_DML_REDUCE_FUNCTION_LOG_SUM] = {GRADCL_REDUCE_FUNCTION_LOG_SUM},
        [GRADCL_DML_REDUCE_FUNCTION_LOG_SUM_EXP] = {GRADCL_REDUCE_FUNCTION_LOG_SUM_EXP},
        [GRADCL_DML_REDUCE_FUNCTION_MAX] = {GRADCL_REDUCE_FUNCTION_MAX, true},
        [GRADCL_DML_REDUCE_FUNCTION_MIN] = {GRADCL_REDUCE_FUNCTION_MIN, true},
        [GRADCL_DML_REDUCE_FUNCTION_MULTIPLY] = {GRADCL_REDUCE_FUNCTION_PRODUCT, true},
        [GRADCL_DML_REDUCE_FUNCTION_SUM] = {GRADCL_REDUCE_FUNCTION_SUM, true},
        [GRADCL_DML_REDUCE_FUNCTION_SUM_SQUARE] = {GRADCL_REDUCE_FUNCTION_SUM_SQUARES, true},
    };
    const gradcl_dml_reduce_desc *d = t->desc;
    uint32_t axes, type = t->in->tensor.type;
    GRC_TRY(grc_dml_check_range("Function", d->Function, 0, GRC_COUNT(functions) - 1));
    GRC_TRY(grc_dml_read_axes(d->Axes, d->AxisCount, t->in, &axes));
    if (d->Function > GRADCL_DML_REDUCE_FUNCTION_ARGMIN && t->out->tensor.type != type)
        return GRC_INVALID("InputTensor and OutputTensor must have the same DataType");
    if (!functions[d->Function].takes_integers && !grc_is_float(type))
        return GRC_INVALID("Function is %u, which does not take InputTensor's DataType, %s", d->Function,
                           grc_dml_type_name(type));
    grc_dml_add_reduction(t, GRADCL_REDUCE_DESC(.function = functions[d->Function].function, .axes = axes), t->in,
                          t->out);
    return GRADCL_OK;
}

gradcl_status grc_dml_arg_extreme(grc_dml_translation *t) {
    const gradcl_dml_argmax_desc *d = t->desc;
    gradcl_reduce_desc desc =
        GRADCL_REDUCE_DESC(.function = t->code == GRADCL_DML_ARGMAX ? GRADCL_REDUCE_FUNCTION_ARGMAX
                                                                    : GRADCL_REDUCE_FUNCTION_ARGMIN,
                           .last_index = d->AxisDirection == GRADCL_DML_DECREASING);
    GRC_TRY(grc_dml_check_range("AxisDirection", d->AxisDirection, 0, 1));
    GRC_TRY(grc_dml_read_axes(d->Axes, d->AxisCount, t->in, &desc.axes));
    grc_dml_add_reduction(t, desc, t->in, t->out);
    return GRADCL_OK;
}

static gradcl_status add_scan(grc_dml_translation *t, gradcl_scan_function function, uint32_t axis, uint32_t direction,
                              int32_t is_exclusive) {
    GRC_TRY(grc_dml_check_range("Axis", axis, 0, t->in->tensor.rank - 1));
    GRC_TRY(grc_dml_check_range("AxisDirection", direction, 0, 1));
    grc_sequence_protect_input(t->op, t->in->at.port);
    GRC_DML_STEP(t, gradcl_scan_create,
                 &GRADCL_SCAN_DESC(.function = function, .x = t->in->tensor, .y = t->out->tensor, .axis = axis,
                                   .has_axis = 1, .reverse = direction == GRADCL_DML_DECREASING,
                                   .exclusive = is_exclusive != 0),
                 {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_scan(grc_dml_translation *t) {
    const gradcl_dml_cumulative_summation_desc *sum = t->desc;
    const gradcl_dml_cumulative_product_desc *product = t->desc;
    return t->code == GRADCL_DML_CUMULATIVE_SUMMATION
               ? add_scan(t, GRADCL_SCAN_SUM, sum->Axis, sum->AxisDirection, sum->HasExclusiveSum)
               : add_scan(t, GRADCL_SCAN_PRODUCT, product->Axis, product->AxisDirection, product->HasExclusiveProduct);
}
