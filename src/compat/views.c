/* Other ways to look at a tensor's elements. None of them moves any. */
#include "compat/translation.h"

grc_dml_view grc_dml_narrowed(grc_dml_view view, uint32_t axis, int64_t start, int64_t size) {
    view.at.offset += start * view.tensor.strides[axis] * grc_element_bytes(&view.tensor);
    view.tensor.sizes[axis] = size;
    return view;
}

grc_dml_view grc_dml_unbroadcast(grc_dml_view view) {
    for (uint32_t axis = 0; axis < view.tensor.rank; axis++)
        if (!view.tensor.strides[axis])
            view.tensor.sizes[axis] = 1;
    return view;
}

grc_dml_view grc_dml_stretched(grc_dml_view view, const gradcl_tensor *shape) {
    for (uint32_t axis = 0; axis < view.tensor.rank; axis++) {
        view.tensor.strides[axis] *= view.tensor.sizes[axis] != 1;
        view.tensor.sizes[axis] = shape->sizes[axis];
    }
    return view;
}

uint32_t grc_dml_varying_axes(const grc_dml_view *view) {
    uint32_t axes = 0;
    for (uint32_t axis = 0; axis < view->tensor.rank; axis++)
        axes |= (uint32_t)(view->tensor.sizes[axis] > 1 && view->tensor.strides[axis]) << axis;
    return axes;
}

grc_dml_view grc_dml_vector(grc_dml_view view, uint32_t axis, int64_t size) {
    int64_t stride = view.tensor.sizes[axis] == 1 ? 0 : view.tensor.strides[axis];
    view.tensor = (gradcl_tensor){view.tensor.type, GRADCL_STRIDED, 1, .sizes = {size}, .strides = {stride}};
    return view;
}

gradcl_status grc_dml_fit(grc_dml_view *view, uint32_t rank, const int64_t *sizes) {
    const gradcl_tensor *given = &view->tensor;
    gradcl_tensor fitted = {given->type, rank ? GRADCL_STRIDED : GRADCL_NO_AXES, rank};
    bool fits = rank <= GRADCL_MAX_RANK;
    uint32_t next = 0;
    for (uint32_t axis = 0; fits && axis < rank; axis++) {
        fitted.sizes[axis] = sizes[axis];
        if (sizes[axis] == 1)
            continue;
        while (next < given->rank && given->sizes[next] == 1)
            next++;
        fits = next < given->rank && given->sizes[next] == sizes[axis];
        fitted.strides[axis] = fits ? given->strides[next++] : 0;
    }
    for (; fits && next < given->rank; next++)
        fits = given->sizes[next] == 1;
    if (!fits)
        return GRC_INVALID("%s is %s; apart from sizes of 1, it must be %s", view->name, grc_tensor_shape(given).text,
                           rank ? grc_join(sizes, (int)rank, 'x').text : "1");
    view->tensor = fitted;
    return GRADCL_OK;
}

gradcl_status grc_dml_set_rank(grc_dml_view *view, uint32_t rank) {
    const gradcl_tensor *given = &view->tensor;
    int64_t sizes[GRADCL_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis + rank < given->rank; axis++)
        if (given->sizes[axis] != 1)
            return GRC_INVALID("%s is %s; all but its last %u sizes must be 1", view->name,
                               grc_tensor_shape(given).text, rank);
    for (uint32_t axis = 0; axis < rank; axis++)
        sizes[axis] = axis + given->rank < rank ? 1 : given->sizes[axis + given->rank - rank];
    return grc_dml_fit(view, rank, sizes);
}

gradcl_status grc_dml_check_broadcast(const grc_dml_view *view, const gradcl_tensor *shape) {
    bool fits = view->tensor.rank == shape->rank;
    for (uint32_t axis = 0; fits && axis < shape->rank; axis++)
        fits = view->tensor.sizes[axis] == 1 || view->tensor.sizes[axis] == shape->sizes[axis];
    return fits || !view->name ? GRADCL_OK
                               : GRC_INVALID("%s is %s; it must be %s, or 1 on some of those axes", view->name,
                                             grc_tensor_shape(&view->tensor).text, grc_tensor_shape(shape).text);
}

gradcl_status grc_dml_check_sizes(const grc_dml_view *view, const gradcl_tensor *shape) {
    return grc_same_shape(&view->tensor, shape)
               ? GRADCL_OK
               : GRC_INVALID("%s is %s but must be %s", view->name, grc_tensor_shape(&view->tensor).text,
                             grc_tensor_shape(shape).text);
}

gradcl_tensor grc_dml_reduced_shape(gradcl_tensor shape, uint32_t axes) {
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.sizes[axis] = 1;
    return shape;
}
