#include "table.h"

#include <inttypes.h>

static void gather_axis(tracer *t) {
    set_output(t, 0, gather(t, input(t, 0), input(t, 1), axis_attribute(t, 0, input(t, 0).rank)));
}

static value gather_elements_of(tracer *t, value x, value indices, int axis) {
    return apply(t, PORTS({GRADCL_X, x}, {GRADCL_INDICES, indices}), "gather form=elements axis=%d", axis);
}

static void gather_elements(tracer *t) {
    set_output(t, 0, gather_elements_of(t, input(t, 0), input(t, 1), axis_attribute(t, 0, input(t, 0).rank)));
}

static void gather_nd(tracer *t) {
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, input(t, 0)}, {GRADCL_INDICES, input(t, 1)}), "gather form=nd axis=%" PRId64,
                     whole_attribute(t, "batch_dims", 0)));
}

static value scatter_into(tracer *t, value x, value indices, value updates, const char *form, int axis) {
    const char *combine = choice_attribute(
        t, "reduction", CHOICES("none", "replace", "add", "add", "mul", "multiply", "min", "min", "max", "max"));
    if (!count_of(updates))
        return x;
    return apply(t, PORTS({GRADCL_X, x}, {GRADCL_INDICES, indices}, {GRADCL_UPDATES, updates}),
                 "scatter form=%s axis=%d combine=%s", form, axis, combine);
}

static void scatter(tracer *t) {
    value x = input(t, 0);
    set_output(t, 0, scatter_into(t, x, input(t, 1), input(t, 2), function_of(t), axis_attribute(t, 0, x.rank)));
}

/* A vector, with its one axis at `axis` of `rank`. */
static value along(tracer *t, value x, int axis, int rank) {
    list sizes = repeated(rank, 1);
    sizes.at[axis] = count_of(x);
    return reshape(t, x, sizes);
}

static void tensor_scatter(tracer *t) {
    const char *place = choice_attribute(t, "mode", CHOICES("linear", "x+x1", "circular", "remainder(x+x1,x2)"));
    value cache = input(t, 0), update = input(t, 1);
    int axis = axis_attribute(t, -2, cache.rank);
    value at = positions(t, update.sizes[axis], axis, cache.rank);
    if (has_input(t, 2)) {
        value arguments[] = {at, along(t, input(t, 2), 0, cache.rank), whole_scalar(t, cache.sizes[axis])};
        at = elementwise(t, place, arguments, attribute_is(t, "mode", "circular") ? 3 : 2);
    }
    set_output(t, 0, scatter_into(t, cache, broadcast(t, at, sizes_of(update)), update, "elements", axis));
}

static void reverse_sequence(tracer *t) {
    value x = input(t, 0);
    int time = checked_axis(t, whole_attribute(t, "time_axis", 0), x.rank);
    int batch = checked_axis(t, whole_attribute(t, "batch_axis", 1), x.rank);
    value from = MAP(t, "where(less(x,x1),x1-1-x,x)", positions(t, x.sizes[time], time, x.rank),
                     along(t, input(t, 1), batch, x.rank));
    set_output(t, 0, gather_elements_of(t, x, broadcast(t, from, sizes_of(x)), time));
}

static void one_hot(tracer *t) {
    value indices = cast(t, input(t, 0), GRADCL_I64), values = input(t, 2);
    int axis = axis_attribute(t, -1, indices.rank + 1);
    int64_t classes = whole_input(t, 1, 0);
    list sizes = chained(chained(sizes_between(indices, 0, axis), LIST(1)), sizes_between(indices, axis, indices.rank));
    value is_hot = MAP(t, "logical_or(equal(x,x1),equal(x+x2,x1))", reshape(t, indices, sizes),
                       positions(t, classes, axis, sizes.count), whole_scalar(t, classes));
    set_output(t, 0, MAP(t, "where", is_hot, narrow(t, values, 0, 1, 1), narrow(t, values, 0, 0, 1)));
}

static void top_k(tracer *t) {
    value x = input(t, 0);
    int axis = axis_attribute(t, -1, x.rank);
    int64_t k = whole_input(t, 1, whole_attribute(t, "k", 0));
    value none = narrow(t, x, axis, 0, 0);
    port outputs[] = {{GRADCL_Y, none}, {GRADCL_INDICES, none}, {0}};
    if (k)
        apply_many(t, ON(x), outputs, "top_k axis=%d k=%" PRId64 " smallest=%d", axis, k,
                   !whole_attribute(t, "largest", 1));
    set_output(t, 0, outputs[0].value);
    set_output(t, 1, outputs[1].value);
}

static value count_true(tracer *t, value flags) {
    return reduce(t, "sum", reshape(t, flags, LIST(count_of(flags))), LIST(0));
}

/* A row of coordinates for each element that is not 0. */
static value nonzero_rows(tracer *t, value x) {
    value flags = cast(t, x.rank ? x : reshape(t, x, LIST(1)), GRADCL_BOOL);
    int64_t count = count_of(x) ? read_back(t, count_true, flags) : 0;
    if (!count)
        return shaped(t, GRADCL_I64, LIST(0, flags.rank));
    port outputs[] = {{GRADCL_INDICES}, {0}};
    apply_many(t, ON(flags), outputs, "nonzero");
    return narrow(t, outputs[0].value, 0, 0, count);
}

static void nonzero(tracer *t) {
    set_output(t, 0, swap_axes(t, nonzero_rows(t, input(t, 0)), 0, 1));
}

static void compress(tracer *t) {
    value x = has_attribute(t, "axis") ? input(t, 0) : reshape(t, input(t, 0), LIST(-1)), kept = input(t, 1);
    int axis = axis_attribute(t, 0, x.rank);
    value rows = nonzero_rows(t, narrow(t, kept, 0, 0, smaller(kept.sizes[0], x.sizes[axis])));
    set_output(t, 0, gather(t, x, reshape(t, rows, LIST(rows.sizes[0])), axis));
}

const translation indexing_operators[] = {
    {"Compress", compress, ANY_TYPE},
    {"Gather", gather_axis, ANY_TYPE},
    {"GatherElements", gather_elements, ANY_TYPE},
    {"GatherND", gather_nd, ANY_TYPE},
    {"NonZero", nonzero, ANY_TYPE},
    {"OneHot", one_hot, NUMBERS},
    {"ReverseSequence", reverse_sequence, ANY_TYPE},
    {"Scatter", scatter, ANY_TYPE, "elements"},
    {"ScatterElements", scatter, ANY_TYPE, "elements"},
    {"ScatterND", scatter, ANY_TYPE, "nd"},
    {"TensorScatter", tensor_scatter, ANY_TYPE},
    {"TopK", top_k, NUMBERS},
    {0},
};
