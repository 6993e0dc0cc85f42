/* Operators that read a shape, or give the same elements another. */
#include "table.h"

static int clamped_axis(int64_t axis, int rank) {
    return (int)smaller(larger(axis < 0 ? axis + rank : axis, 0), rank);
}

static void shape(tracer *t) {
    value x = input(t, 0);
    int first = clamped_axis(whole_attribute(t, "start", 0), x.rank);
    int end = clamped_axis(whole_attribute(t, "end", x.rank), x.rank);
    set_output(t, 0, vector_of(t, sizes_between(x, first, end)));
}

static void size(tracer *t) {
    set_output(t, 0, whole_scalar(t, count_of(input(t, 0))));
}

static void reshape_to_input(tracer *t) {
    value x = input(t, 0);
    list sizes = list_input(t, 1);
    for (int axis = 0; axis < sizes.count; axis++)
        if (!sizes.at[axis] && !whole_attribute(t, "allowzero", 0))
            sizes.at[axis] = x.sizes[checked_axis(t, axis, x.rank)];
    /* With an empty x, what is left over follows from the sizes that are not 0. */
    list had = sizes_of(x), given = sizes;
    for (int axis = 0; axis < COUNT(had.at); axis++) {
        had.at[axis] = larger(had.at[axis], 1);
        given.at[axis] = larger(given.at[axis], 1);
    }
    bool keeps_a_zero = false;
    for (int axis = 0; axis < sizes.count; axis++)
        keeps_a_zero |= !sizes.at[axis];
    for (int axis = 0; keeps_a_zero && axis < sizes.count; axis++)
        if (sizes.at[axis] == -1)
            sizes.at[axis] = product_of(had) / product_of(given);
    set_output(t, 0, reshape(t, x, sizes));
}

static void flatten(tracer *t) {
    value x = input(t, 0);
    int axis = whole_attribute(t, "axis", 1) == x.rank ? x.rank : axis_attribute(t, 1, x.rank);
    list sizes = LIST(product_of(sizes_between(x, 0, axis)), product_of(sizes_between(x, axis, x.rank)));
    set_output(t, 0, reshape(t, x, sizes));
}

static void squeeze(tracer *t) {
    value x = input(t, 0);
    list axes = checked_axes(t, list_from(t, attribute_or_input(t, "axes", 1)), x.rank), sizes = {0};
    for (int axis = 0; axis < x.rank; axis++)
        if (axes.count ? !contains(axes, axis) : x.sizes[axis] != 1)
            sizes.at[sizes.count++] = x.sizes[axis];
    set_output(t, 0, reshape(t, x, sizes));
}

static void unsqueeze(tracer *t) {
    value x = input(t, 0);
    list axes = list_from(t, attribute_or_input(t, "axes", 1));
    axes = checked_axes(t, axes, x.rank + axes.count);
    list sizes = repeated(x.rank + axes.count, 1);
    for (int axis = 0, kept = 0; axis < sizes.count; axis++)
        if (!contains(axes, axis))
            sizes.at[axis] = x.sizes[kept++];
    set_output(t, 0, reshape(t, x, sizes));
}

static void permute(tracer *t) {
    value x = input(t, 0);
    list reversed = repeated(x.rank, 0);
    for (int axis = 0; axis < x.rank; axis++)
        reversed.at[axis] = x.rank - 1 - axis;
    set_output(t, 0, transpose(t, x, list_attribute(t, "perm", reversed)));
}

static void expand(tracer *t) {
    set_output(t, 0, broadcast(t, input(t, 0), list_input(t, 1)));
}

const translation shape_operators[] = {
    {"Expand", expand, ANY_TYPE},     {"Flatten", flatten, ANY_TYPE},     {"Reshape", reshape_to_input, ANY_TYPE},
    {"Shape", shape, ANY_TYPE},       {"Size", size, ANY_TYPE},           {"Squeeze", squeeze, ANY_TYPE},
    {"Transpose", permute, ANY_TYPE}, {"Unsqueeze", unsqueeze, ANY_TYPE}, {0},
};
