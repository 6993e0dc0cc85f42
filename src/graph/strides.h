/* Views of a tensor as other sizes and strides. Those that return false leave the spot as it was. */
#ifndef GRC_GRAPH_STRIDES_H
#define GRC_GRAPH_STRIDES_H

#include "core/tensor.h"

/* A tensor in an area. */
typedef struct grc_spot {
    gradcl_tensor tensor;
    int area;       /* 0 for none */
    int64_t offset; /* bytes */
} grc_spot;

bool grc_reshape_spot(grc_spot *spot, const gradcl_tensor *shape);
void grc_transpose_spot(grc_spot *spot, const int64_t *axes, bool backwards);
void grc_broadcast_spot(grc_spot *spot, const gradcl_tensor *shape);
/* `step` may be NULL, for ones. */
void grc_slice_spot(grc_spot *spot, const gradcl_tensor *shape, const int64_t *start, const int64_t *step);
/* The part of `whole` that starts at `start` along an axis, and has that shape. */
grc_spot grc_part_of_spot(grc_spot whole, const gradcl_tensor *shape, int64_t axis, int64_t start);
bool grc_same_spot(const grc_spot *a, const grc_spot *b);
/* With no gaps, and its axes in that order from the outermost. */
void grc_pack_in_order(gradcl_tensor *tensor, const int64_t *order);
/* With no gaps, and its axes in the order of `model`, which has its rank. */
void grc_pack_like(gradcl_tensor *tensor, const gradcl_tensor *model);
/* The longer axis along which elements are neighbours, or -1. */
int grc_contiguous_axis(const gradcl_tensor *tensor);

#endif
