/* Checking tensors, and their geometry. Past grc_tensor_complete, a tensor's type, layout and strides are filled in. */
#ifndef GRC_CORE_TENSOR_H
#define GRC_CORE_TENSOR_H

#include "core/types.h"

/* Leaves room to multiply by an element size and add a few such products. */
#define GRC_MAX_ELEMENTS (INT64_C(1) << 48)

/* Indexed by gradcl_layout, and ended by NULL. The first has no name. */
extern const char *const grc_layout_names[];

/* Any size may be 0. */
gradcl_status grc_tensor_check_sizes(const char *name, const gradcl_tensor *tensor);
/* For the operators that take no empty axis but the batch. */
gradcl_status grc_tensor_check_only_batch_is_empty(const char *name, const gradcl_tensor *tensor);

/* Checks a tensor and fills in its defaults and strides. Strides that equal a packed layout's become that layout. */
gradcl_status grc_tensor_complete(const char *name, gradcl_tensor *tensor);

int64_t grc_tensor_elements(const gradcl_tensor *tensor);
/* Elements from the first to just past the last. */
int64_t grc_tensor_span(const gradcl_tensor *tensor);
int64_t grc_tensor_offset(const gradcl_tensor *tensor, const int64_t *index);
/* "2x3", or "scalar" for rank 0. */
grc_word grc_tensor_shape(const gradcl_tensor *tensor);
bool grc_same_shape(const gradcl_tensor *a, const gradcl_tensor *b);
/* The same shape and type, and each element at the same offset. */
bool grc_same_storage(const gradcl_tensor *a, const gradcl_tensor *b);

/* Whether neighbouring channels are closer in memory than neighbouring pixels. */
bool grc_channels_innermost(const gradcl_tensor *tensor);

/* Both err towards true. The second takes byte offsets into one buffer, and sees that slices interleave safely. */
bool grc_tensor_overlaps_itself(const gradcl_tensor *tensor);
bool grc_tensors_overlap(const gradcl_tensor *a, int64_t a_offset, const gradcl_tensor *b, int64_t b_offset);

static inline int64_t grc_element_bytes(const gradcl_tensor *tensor) {
    return (int64_t)gradcl_type_bytes((gradcl_type)tensor->type);
}

static inline int64_t grc_tensor_bytes(const gradcl_tensor *tensor) {
    return grc_tensor_span(tensor) * grc_element_bytes(tensor);
}

/* Whether a descriptor's tensor gives its sizes. */
static inline bool grc_has_shape(const gradcl_tensor *tensor) {
    return tensor->rank || tensor->layout == GRADCL_NO_AXES;
}

#endif
