/* The operators that many translations share. Each checks its arguments, since the host may be the one to run it. */
#include "host.h"

#include <inttypes.h>
#include <string.h>

value shaped(tracer *t, gradcl_type type, list sizes) {
    value y = {.type = type, .rank = sizes.count};
    require(t, type, "an input is missing");
    require(t, sizes.count <= GRADCL_MAX_RANK, "a tensor has %d axes; the most is %d", sizes.count, GRADCL_MAX_RANK);
    require(t, product_of(sizes) <= MAX_ELEMENTS, "a tensor has more than 2^48 elements");
    for (int axis = 0; axis < sizes.count; axis++)
        if (require(t, sizes.at[axis] >= 0 && sizes.at[axis] <= MAX_ELEMENTS, "a size is %" PRId64, sizes.at[axis]))
            y.sizes[axis] = sizes.at[axis];
    return t->state == TRACING ? y : (value){0};
}

/* Whether there is nothing to compute for y. */
static bool is_void(value y) {
    return !y.type || !count_of(y);
}

value scalar(tracer *t, gradcl_type type, double real) {
    value y = shaped(t, type, (list){0});
    void *data = host_elements(t, &y);
    if (data)
        store_element(type, data, 0, real, is_real(type) ? 0 : (int64_t)real);
    return y;
}

value vector_of(tracer *t, list numbers) {
    value y = shaped(t, GRADCL_I64, LIST(numbers.count));
    void *data = host_elements(t, &y);
    if (data)
        memcpy(data, numbers.at, bytes_of(y));
    return y;
}

value whole_scalar(tracer *t, int64_t whole) {
    return reshape(t, vector_of(t, LIST(whole)), (list){0});
}

value sequence(tracer *t, int64_t count, value start, value step) {
    value y = shaped(t, start.type, LIST(count));
    if (!fits_on_host(y, NULL, 0))
        return apply(t, PORTS({0}), "range y=%" PRId64 " start=%s step=%s type=%s", count, element_text(t, start),
                     element_text(t, step), y.type ? gradcl_type_name(y.type) : "");
    void *data = host_elements(t, &y);
    for (int64_t i = 0; data && i < count; i++)
        store_element(y.type, data, i, real_at(start, 0) + (double)i * real_at(step, 0),
                      (int64_t)((uint64_t)whole_at(start, 0) + (uint64_t)i * (uint64_t)whole_at(step, 0)));
    return y;
}

value positions(tracer *t, int64_t count, int axis, int rank) {
    list sizes = repeated(rank, 1);
    sizes.at[axis] = count;
    return reshape(t, sequence(t, count, whole_scalar(t, 0), whole_scalar(t, 1)), sizes);
}

list broadcast_sizes(tracer *t, list a, list b) {
    list both = chained(repeated(b.count - a.count, 1), a);
    for (int i = 0; i < b.count; i++) {
        int64_t *size = &both.at[both.count - b.count + i];
        if (*size == 1)
            *size = b.at[i];
        else if (b.at[i] != 1 && b.at[i] != *size)
            require(t, false, "the shapes %s and %s do not broadcast", shape_text(t, a), shape_text(t, b));
    }
    return both;
}

typedef gradcl_status view_adder(gradcl_graph *, gradcl_value, uint32_t, const int64_t *, gradcl_value *);

static value add_view(tracer *t, view_adder *add, value x, list numbers) {
    gradcl_value id = on_device(t, x);
    if (t->state == TRACING)
        succeeded(t, add(t->graph, id, numbers.count, numbers.at, &id));
    return from_device(t, id);
}

value reshape(tracer *t, value x, list sizes) {
    list given = sizes;
    for (int axis = 0; axis < sizes.count; axis++)
        if (sizes.at[axis] == -1) {
            sizes.at[axis] = 1;
            sizes.at[axis] = count_of(x) / larger(product_of(sizes), 1);
            break;
        }
    value y = shaped(t, x.type, sizes);
    if (count_of(y) != count_of(x))
        require(t, false, "%s cannot be reshaped to %s", shape_text(t, sizes_of(x)), shape_text(t, given));
    if (t->state != TRACING || is_void(y))
        return t->state == TRACING ? y : (value){0};
    if (lists_equal(sizes, sizes_of(x)))
        return x;
    y.host = x.host;
    return y.host ? y : add_view(t, gradcl_graph_add_reshape, x, sizes);
}

value transpose(tracer *t, value x, list axes) {
    require(t, axes.count == x.rank, "a permutation has %d axes, and its tensor %d", axes.count, x.rank);
    axes = checked_axes(t, axes, x.rank);
    list sizes = axes, strides = axes, packed = packed_strides(x);
    for (int i = 0; i < axes.count; i++) {
        sizes.at[i] = x.sizes[axes.at[i]];
        strides.at[i] = packed.at[axes.at[i]];
    }
    value y = shaped(t, x.type, sizes);
    if (is_void(y))
        return y;
    if (lists_equal(axes, counting(0, x.rank)))
        return x;
    return fits_on_host(y, &x, 1) ? host_view(t, y, x, 0, strides) : add_view(t, gradcl_graph_add_transpose, x, axes);
}

value swap_axes(tracer *t, value x, int a, int b) {
    list axes = counting(0, x.rank);
    axes.at[checked_axis(t, a, x.rank)] = b;
    axes.at[checked_axis(t, b, x.rank)] = a;
    return transpose(t, x, axes);
}

value broadcast(tracer *t, value x, list sizes) {
    value y = shaped(t, x.type, broadcast_sizes(t, sizes_of(x), sizes));
    if (is_void(y))
        return y;
    if (count_of(y) == count_of(x))
        return reshape(t, x, sizes_of(y));
    return fits_on_host(y, &x, 1) ? host_broadcast(t, y, x) : add_view(t, gradcl_graph_add_broadcast, x, sizes_of(y));
}

value slice(tracer *t, value x, list starts, list steps, list sizes) {
    value y = shaped(t, x.type, sizes);
    if (is_void(y))
        return y;
    list strides = packed_strides(x);
    int64_t first = 0;
    for (int axis = 0; axis < x.rank; axis++) {
        if (sizes.at[axis] == 1)
            steps.at[axis] = 1;
        int64_t start = starts.at[axis], last = start + (sizes.at[axis] - 1) * steps.at[axis];
        if (!require(t, smaller(start, last) >= 0 && larger(start, last) < x.sizes[axis],
                     "a part reaches outside axis %d, of size %" PRId64, axis, x.sizes[axis]))
            return (value){0};
        first += start * strides.at[axis];
        strides.at[axis] *= steps.at[axis];
    }
    if (lists_equal(sizes, sizes_of(x)) && !first)
        return x;
    if (fits_on_host(y, &x, 1))
        return host_view(t, y, x, first, strides);
    return apply(t, ON(x), "slice y=%s start=%s step=%s", shape_text(t, sizes), commas(t, starts), commas(t, steps));
}

value narrow(tracer *t, value x, int axis, int64_t start, int64_t size) {
    list starts = repeated(x.rank, 0), sizes = sizes_of(x);
    axis = checked_axis(t, axis, x.rank);
    starts.at[axis] = start;
    sizes.at[axis] = size;
    return slice(t, x, starts, repeated(x.rank, 1), sizes);
}

value join(tracer *t, const value *parts, int count, int axis) {
    value *filled = take(t, count, sizeof *filled);
    port *ports = take(t, count + 1, sizeof *ports);
    if (!filled || !ports || !require(t, count > 0, "there is nothing to join"))
        return (value){0};
    int filled_count = 0;
    for (int i = 0; i < count; i++)
        if (count_of(parts[i]))
            filled[filled_count++] = parts[i];

    /* As on the CPU provider, an empty part need not match the others. */
    const value *sized = filled_count ? filled : parts;
    list sizes = sizes_of(sized[0]);
    axis = checked_axis(t, axis, sizes.count);
    for (int i = 1; i < (filled_count ? filled_count : count); i++) {
        list others = sizes_of(sized[i]);
        others.at[axis] = sizes.at[axis];
        require(t, sized[i].type == sized[0].type && lists_equal(others, sizes), "its parts differ off axis %d", axis);
        sizes.at[axis] = smaller(sizes.at[axis] + sized[i].sizes[axis], MAX_ELEMENTS + 1);
    }
    value y = shaped(t, sized[0].type, sizes);
    if (is_void(y))
        return y;
    if (filled_count == 1)
        return filled[0];
    if (fits_on_host(y, filled, filled_count))
        return host_join(t, y, filled, filled_count, axis);
    for (int i = 0; i < filled_count; i++)
        ports[i] = (port){GRADCL_X, filled[i]};
    return apply(t, ports, "join axis=%d", axis);
}

value gather(tracer *t, value x, value indices, int axis) {
    axis = checked_axis(t, axis, x.rank);
    int64_t size = x.sizes[axis];
    list sizes = chained(chained(sizes_between(x, 0, axis), sizes_of(indices)), sizes_between(x, axis + 1, x.rank));
    for (int64_t i = 0; indices.host && i < count_of(indices); i++)
        require(t, whole_at(indices, i) >= -size && whole_at(indices, i) < size,
                "index %" PRId64 " is outside an axis of size %" PRId64, whole_at(indices, i), size);
    value y = shaped(t, x.type, sizes);
    if (is_void(y) || !require(t, size > 0, "it indexes an empty axis"))
        return y;
    if (fits_on_host(y, (value[]){x, indices}, 2))
        return host_gather(t, y, x, indices, axis);
    if (indices.host && count_of(indices) == 1)
        return reshape(t, narrow(t, x, axis, (whole_at(indices, 0) + size) % size, 1), sizes);
    if (!indices.rank)
        indices = reshape(t, indices, LIST(1));
    return reshape(t, apply(t, PORTS({GRADCL_X, x}, {GRADCL_INDICES, indices}), "gather axis=%d", axis), sizes);
}

value cast(tracer *t, value x, gradcl_type type) {
    if (x.type == type || !x.type)
        return x;
    value y = shaped(t, type, sizes_of(x));
    if (is_void(y))
        return y;
    y = host_cast(t, x, type);
    return y.type ? y : apply(t, ON(x), "elementwise function=%s(x)", gradcl_type_name(type));
}

value elementwise(tracer *t, const char *function, const value *arguments, int count) {
    port ports[GRADCL_MAX_RANK + 1] = {{0}};
    list sizes = {0};
    for (int i = 0; i < count; i++) {
        require(t, arguments[i].type, "an input is missing");
        sizes = broadcast_sizes(t, sizes, sizes_of(arguments[i]));
        ports[i] = (port){GRADCL_X, arguments[i]};
    }
    value y = host_elementwise(t, function, sizes, arguments, count);
    return y.type ? y : apply(t, ports, "elementwise function=%s", function);
}

value reduce(tracer *t, const char *function, value x, list axes) {
    if (!axes.count)
        return reshape(t, apply(t, ON(reshape(t, x, LIST(count_of(x), 1))), "reduce function=%s axes=1", function),
                       sizes_of(x));
    bool is_product = !strcmp(function, "product");
    if (x.host && x.rank == 1 && x.sizes[0] && !is_real(x.type) && x.type != GRADCL_BOOL && is_product) {
        value total = narrow(t, x, 0, 0, 1); /* of a shape, most likely */
        for (int64_t i = 1; i < x.sizes[0]; i++)
            total = MAP(t, "multiply", total, narrow(t, x, 0, i, 1));
        return total;
    }
    return apply(t, ON(x), "reduce function=%s axes=%s", function, commas(t, axes));
}

value matmul(tracer *t, value x, value w) {
    if (!require(t, x.rank >= 2 && w.rank >= 2 && x.sizes[x.rank - 1] == w.sizes[w.rank - 2],
                 "%s and %s cannot be multiplied", shape_text(t, sizes_of(x)), shape_text(t, sizes_of(w))))
        return (value){0};
    if (count_of(x) && count_of(w))
        return apply(t, PORTS({GRADCL_X, x}, {GRADCL_W, w}), "matmul");
    list batch = broadcast_sizes(t, sizes_between(x, 0, x.rank - 2), sizes_between(w, 0, w.rank - 2));
    return broadcast(t, scalar(t, x.type, 0), chained(batch, LIST(x.sizes[x.rank - 2], w.sizes[w.rank - 1])));
}
