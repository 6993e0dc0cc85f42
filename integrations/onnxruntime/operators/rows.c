/* Reductions, scans and softmax. */
#include "table.h"

#include <stdio.h>

#define ROW_TYPES (FLOATS | INTEGERS)

static void set_reduced(tracer *t, value y, list axes) {
    list sizes = {0};
    for (int axis = 0; axis < y.rank; axis++)
        if (whole_attribute(t, "keepdims", 1) || !contains(axes, axis))
            sizes.at[sizes.count++] = y.sizes[axis];
    set_output(t, 0, reshape(t, y, sizes));
}

static void reduction(tracer *t) {
    value x = input(t, 0);
    list given = list_from(t, attribute_or_input(t, "axes", 1)), axes = {0};
    for (int i = 0; i < given.count; i++) {
        int axis = checked_axis(t, given.at[i], x.rank);
        if (!contains(axes, axis))
            axes.at[axes.count++] = axis;
    }
    if (!axes.count && !whole_attribute(t, "noop_with_empty_axes", 0))
        axes = counting(0, x.rank);
    set_reduced(t, reduce(t, function_of(t), x, axes), axes);
}

static void extreme_index(tracer *t) {
    list axes = LIST(axis_attribute(t, 0, input(t, 0).rank));
    char function[32];
    snprintf(function, sizeof function, "%s last_index=%d", function_of(t),
             whole_attribute(t, "select_last_index", 0) != 0);
    set_reduced(t, reduce(t, function, input(t, 0), axes), axes);
}

static void scan(tracer *t) {
    value x = input(t, 0);
    set_output(t, 0,
               apply(t, ON(x), "scan function=%s axis=%d reverse=%d exclusive=%d", function_of(t),
                     checked_axis(t, whole_input(t, 1, 0), x.rank), whole_attribute(t, "reverse", 0) != 0,
                     whole_attribute(t, "exclusive", 0) != 0));
}

/* Before opset 13, a row is all the axes from `axis` on. */
static value as_rows(tracer *t, value x, int *axis) {
    bool is_old = t->node->version < 13;
    *axis = axis_attribute(t, is_old ? 1 : -1, x.rank);
    if (!is_old)
        return x;
    return reshape(t, x, chained(sizes_between(x, 0, *axis), LIST(product_of(sizes_between(x, *axis, x.rank)))));
}

static void softmax(tracer *t) {
    int axis;
    value x = input(t, 0), rows = as_rows(t, x, &axis);
    set_output(t, 0, count_of(x) ? reshape(t, apply(t, ON(rows), "%s axis=%d", function_of(t), axis), sizes_of(x)) : x);
}

static void hardmax(tracer *t) {
    int axis;
    value x = input(t, 0), rows = as_rows(t, x, &axis);
    if (count_of(x))
        rows = MAP(t, "equal", reduce(t, "argmax", rows, LIST(axis)), positions(t, rows.sizes[axis], axis, rows.rank));
    set_output(t, 0, reshape(t, rows, sizes_of(x)));
}

const translation row_operators[] = {
    {"ArgMax", extreme_index, ROW_TYPES, "argmax"},
    {"ArgMin", extreme_index, ROW_TYPES, "argmin"},
    {"CumProd", scan, ROW_TYPES, "product"},
    {"CumSum", scan, ROW_TYPES, "sum"},
    {"Hardmax", hardmax, FLOATS},
    {"LogSoftmax", softmax, FLOATS, "log_softmax"},
    {"ReduceL1", reduction, ROW_TYPES, "l1"},
    {"ReduceL2", reduction, FLOATS, "l2"},
    {"ReduceLogSum", reduction, FLOATS, "log_sum"},
    {"ReduceLogSumExp", reduction, FLOATS, "log_sum_exp"},
    {"ReduceMax", reduction, ROW_TYPES | TYPE(GRADCL_BOOL), "max"},
    {"ReduceMean", reduction, FLOATS, "mean"},
    {"ReduceMin", reduction, ROW_TYPES | TYPE(GRADCL_BOOL), "min"},
    {"ReduceProd", reduction, ROW_TYPES, "product"},
    {"ReduceSum", reduction, ROW_TYPES, "sum"},
    {"ReduceSumSquare", reduction, ROW_TYPES, "sum_squares"},
    {"Softmax", softmax, FLOATS, "softmax"},
    {0},
};
