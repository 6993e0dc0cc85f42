#include "core/tensor.h"

#include "core/arith.h"

#include <inttypes.h>
#include <string.h>

const char *const grc_layout_names[] = {
    [GRADCL_LAYOUT_DEFAULT] = "", [GRADCL_CHANNELS_FIRST] = "first", [GRADCL_CHANNELS_LAST] = "last", NULL};

uint64_t gradcl_tensor_bytes(const gradcl_tensor *tensor) {
    if (!tensor)
        return 0;
    gradcl_tensor complete = *tensor;
    return grc_tensor_complete("tensor", &complete) == GRADCL_OK ? (uint64_t)grc_tensor_bytes(&complete) : 0;
}

gradcl_status grc_tensor_check_sizes(const char *name, const gradcl_tensor *tensor) {
    if (tensor->rank > GRADCL_MAX_RANK)
        return GRC_INVALID("%s has %u axes; the most is %d", name, tensor->rank, GRADCL_MAX_RANK);
    for (int axis = 0; axis < GRADCL_MAX_RANK && !tensor->layout; axis++)
        if (tensor->strides[axis])
            return GRC_INVALID("%s has strides but no layout; set its layout to GRADCL_STRIDED", name);
    if (tensor->rank && tensor->layout == GRADCL_NO_AXES)
        return GRC_INVALID("%s has %u axes but its layout is GRADCL_NO_AXES", name, tensor->rank);
    int64_t elements = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->sizes[axis] < 0)
            return GRC_INVALID("%s is %s; sizes cannot be negative", name, grc_tensor_shape(tensor).text);
        elements = grc_saturating_mul(elements, grc_max(tensor->sizes[axis], 1));
    }
    if (elements > GRC_MAX_ELEMENTS)
        return GRC_INVALID("%s is too large: %s has more than 2^48 elements", name, grc_tensor_shape(tensor).text);
    return GRADCL_OK;
}

gradcl_status grc_tensor_check_only_batch_is_empty(const char *name, const gradcl_tensor *tensor) {
    for (uint32_t axis = 0; axis < tensor->rank && axis < GRADCL_MAX_RANK; axis++)
        if (tensor->sizes[axis] < (axis ? 1 : 0))
            return GRC_INVALID("%s is %s; sizes must be at least 1 (the batch may be 0)", name,
                               grc_tensor_shape(tensor).text);
    return GRADCL_OK;
}

static void packed_strides(const gradcl_tensor *tensor, uint32_t layout, int64_t *strides) {
    bool last = layout == GRADCL_CHANNELS_LAST && tensor->rank > 2;
    int64_t stride = last ? grc_max(tensor->sizes[1], 1) : 1;
    for (int axis = (int)tensor->rank - 1; axis >= 0; axis--) {
        if (last && axis == 1) {
            strides[axis] = 1;
        } else {
            strides[axis] = stride;
            stride *= grc_max(tensor->sizes[axis], 1);
        }
    }
}

static bool has_strides_of(const gradcl_tensor *tensor, uint32_t layout) {
    int64_t strides[GRADCL_MAX_RANK] = {0};
    packed_strides(tensor, layout, strides);
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->sizes[axis] > 1 && tensor->strides[axis] != strides[axis])
            return false;
    return true;
}

static gradcl_status complete_strides(const char *name, gradcl_tensor *tensor) {
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->sizes[axis] <= 1)
            tensor->strides[axis] = 1;
        if (tensor->strides[axis] < 0)
            return GRC_INVALID("%s.strides has %" PRId64 "; strides cannot be negative", name, tensor->strides[axis]);
    }
    if (grc_tensor_span(tensor) > GRC_MAX_ELEMENTS || (tensor->rank && tensor->strides[0] > GRC_MAX_ELEMENTS))
        return GRC_INVALID("%s.strides are too large: they span more than 2^48 elements", name);
    if (has_strides_of(tensor, GRADCL_CHANNELS_FIRST) || grc_tensor_elements(tensor) == 0)
        tensor->layout = GRADCL_CHANNELS_FIRST;
    else if (has_strides_of(tensor, GRADCL_CHANNELS_LAST))
        tensor->layout = GRADCL_CHANNELS_LAST;
    return GRADCL_OK;
}

gradcl_status grc_tensor_complete(const char *name, gradcl_tensor *tensor) {
    GRC_TRY(grc_tensor_check_sizes(name, tensor));
    if (tensor->type >= grc_type_count)
        return GRC_INVALID("%s.type is %u, which is not a gradcl_type", name, tensor->type);
    if (tensor->layout > GRADCL_NO_AXES)
        return GRC_INVALID("%s.layout is %u, which is not a gradcl_layout", name, tensor->layout);
    if (tensor->reserved)
        return GRC_INVALID("%s.reserved is %u; it must be 0", name, tensor->reserved);
    if (!tensor->type)
        tensor->type = GRADCL_F32;
    if (!tensor->layout || (tensor->layout == GRADCL_CHANNELS_LAST && tensor->rank < 3))
        tensor->layout = GRADCL_CHANNELS_FIRST;
    for (uint32_t axis = tensor->rank; axis < GRADCL_MAX_RANK; axis++)
        tensor->sizes[axis] = tensor->strides[axis] = 0;
    if (!tensor->rank)
        tensor->layout = GRADCL_NO_AXES;
    if (tensor->layout == GRADCL_STRIDED)
        GRC_TRY(complete_strides(name, tensor));
    if (tensor->layout != GRADCL_STRIDED)
        packed_strides(tensor, tensor->layout, tensor->strides);
    return GRADCL_OK;
}

int64_t grc_tensor_elements(const gradcl_tensor *tensor) {
    int64_t elements = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->sizes[axis];
    return elements;
}

int64_t grc_tensor_span(const gradcl_tensor *tensor) {
    int64_t span = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->sizes[axis] == 0)
            return 0;
        span = grc_saturating_add(span, grc_saturating_mul(tensor->sizes[axis] - 1, tensor->strides[axis]));
    }
    return span;
}

int64_t grc_tensor_offset(const gradcl_tensor *tensor, const int64_t *index) {
    int64_t offset = 0;
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        offset += index[axis] * tensor->strides[axis];
    return offset;
}

grc_word grc_tensor_shape(const gradcl_tensor *tensor) {
    if (!tensor->rank)
        return (grc_word){"scalar"};
    return grc_join(tensor->sizes, (int)grc_min(tensor->rank, GRADCL_MAX_RANK), 'x');
}

bool grc_same_shape(const gradcl_tensor *a, const gradcl_tensor *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

bool grc_same_storage(const gradcl_tensor *a, const gradcl_tensor *b) {
    bool same = a->type == b->type && grc_same_shape(a, b);
    for (uint32_t axis = 0; same && axis < a->rank; axis++)
        same = a->sizes[axis] == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

bool grc_channels_innermost(const gradcl_tensor *tensor) {
    if (tensor->rank < 3 || tensor->sizes[1] == 1)
        return false;
    for (uint32_t axis = 2; axis < tensor->rank; axis++)
        if (tensor->sizes[axis] > 1 && tensor->strides[axis] <= tensor->strides[1])
            return false;
    return true;
}

/* Each axis has to step over everything that the axes with smaller strides reach. */
bool grc_tensor_overlaps_itself(const gradcl_tensor *tensor) {
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = 0;
        for (uint32_t inner = 0; inner < tensor->rank; inner++)
            if (inner != axis && tensor->strides[inner] <= tensor->strides[axis])
                reach += grc_max(tensor->sizes[inner] - 1, 0) * tensor->strides[inner];
        if (tensor->sizes[axis] > 1 && tensor->strides[axis] <= reach)
            return true;
    }
    return false;
}

/* The length of the arc that a tensor covers when byte addresses are taken modulo `period`. */
static int64_t arc_bytes(const gradcl_tensor *tensor, int64_t period) {
    int64_t element = grc_element_bytes(tensor), length = element;
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        length += (tensor->sizes[axis] - 1) * (tensor->strides[axis] * element % period);
    return length;
}

bool grc_tensors_overlap(const gradcl_tensor *a, int64_t a_offset, const gradcl_tensor *b, int64_t b_offset) {
    int64_t a_bytes = grc_tensor_bytes(a), b_bytes = grc_tensor_bytes(b);
    if (!a_bytes || !b_bytes || a_offset + a_bytes <= b_offset || b_offset + b_bytes <= a_offset)
        return false;
    for (uint32_t axis = 0; axis < a->rank; axis++) {
        int64_t period = a->strides[axis] * grc_element_bytes(a);
        if (period <= 0)
            continue;
        int64_t gap = grc_modulo(b_offset - a_offset, period);
        if (arc_bytes(a, period) <= gap && gap + arc_bytes(b, period) <= period)
            return false;
    }
    return true;
}
