/* Reading images at coordinates that come in a tensor: grids, and regions of interest. docs/images.md defines each. */
#ifndef GRADCL_SAMPLING_H
#define GRADCL_SAMPLING_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Grid sampling over 1 to 3 spatial axes, as in PyTorch and ONNX ---- */

typedef enum gradcl_interpolation {
    GRADCL_INTERPOLATE_LINEAR = 0,
    GRADCL_INTERPOLATE_NEAREST = 1,
    GRADCL_INTERPOLATE_CUBIC = 2, /* grids only */
    GRADCL_INTERPOLATE_MAX_ENUM = 0x7fffffff
} gradcl_interpolation;

typedef enum gradcl_outside {
    GRADCL_OUTSIDE_ZERO = 0,
    GRADCL_OUTSIDE_BORDER = 1,
    GRADCL_OUTSIDE_REFLECT = 2,
    GRADCL_OUTSIDE_MAX_ENUM = 0x7fffffff
} gradcl_outside;

typedef struct gradcl_grid_sample_desc {
    uint32_t struct_size;
    uint32_t mode; /* gradcl_interpolation */
    /* x (or dx) and grid need sizes. The grid is N x y's spatial axes x coordinates, which run from -1 to 1 and start
     * with that along x's last axis. */
    gradcl_tensor x, grid, y;
    gradcl_tensor dx, dgrid, dy;
    uint32_t outside;       /* gradcl_outside */
    uint32_t align_corners; /* 1: -1 and 1 are the centres of the outer pixels, and not their edges */
    uint32_t accumulate;    /* 1: a gradient adds to its output */
    uint32_t reserved;
} gradcl_grid_sample_desc;

#define GRADCL_GRID_SAMPLE_DESC(...)                                                                                   \
    ((gradcl_grid_sample_desc){.struct_size = sizeof(gradcl_grid_sample_desc), __VA_ARGS__})

/* Reads x and grid; writes y. */
GRADCL_API gradcl_status gradcl_grid_sample_create(gradcl_context *context, const gradcl_grid_sample_desc *desc,
                                                   gradcl_op **op);
/* Reads dy and grid; writes dx. */
GRADCL_API gradcl_status gradcl_grid_sample_grad_input_create(gradcl_context *context,
                                                              const gradcl_grid_sample_desc *desc, gradcl_op **op);
/* Reads dy, x and grid; writes dgrid. */
GRADCL_API gradcl_status gradcl_grid_sample_grad_grid_create(gradcl_context *context,
                                                             const gradcl_grid_sample_desc *desc, gradcl_op **op);

/* ---- Regions of interest: each is cut into as many bins as y has pixels ---- */

typedef struct gradcl_roi_desc {
    uint32_t struct_size;
    uint32_t accumulate; /* 1: a gradient adds to its output */
    gradcl_tensor x, y; /* both need sizes, here or in dx and dy: N x C x H x W, and regions x C x bins down x across */
    gradcl_tensor regions;       /* regions x 4: left, top, right, bottom */
    gradcl_tensor batch_indices; /* for each region, its sample of x */
    gradcl_tensor indices;       /* roi_pool: where each maximum is, counted through all of x */
    gradcl_tensor dx, dy, dregions;
    float height_scale, width_scale; /* from the regions' units to pixels; 0: 1 */
    uint32_t has_indices;            /* roi_pool; 1: write indices, which the gradient reads */

    /* The rest are for roi_align. */
    uint32_t mode;                    /* gradcl_interpolation */
    uint32_t maximum;                 /* 1: a bin is the largest of its samples, and not their mean */
    uint32_t align_corners;           /* 1: a region's first and last samples are at its corners */
    int64_t min_samples, max_samples; /* in a bin along each axis. 0: 1, and 4 times x's size, which is the most */
    float input_offset;               /* taken off each coordinate; by default 0.5 */
    float output_offset;              /* taken off each sample's number; by default -0.5 */
    uint32_t has_input_offset, has_output_offset; /* 1: use it even if it is 0 */
    float min_size;                               /* above 0: a smaller region grows to this many pixels */
    float outside_value;                          /* of a sample that is over a pixel outside x */
} gradcl_roi_desc;

#define GRADCL_ROI_DESC(...) ((gradcl_roi_desc){.struct_size = sizeof(gradcl_roi_desc), __VA_ARGS__})

/* Read x, regions and batch_indices; write y, and perhaps indices. */
GRADCL_API gradcl_status gradcl_roi_align_create(gradcl_context *context, const gradcl_roi_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_roi_pool_create(gradcl_context *context, const gradcl_roi_desc *desc, gradcl_op **op);
/* Reads dy, regions and batch_indices, and x for a maximum; writes dx. */
GRADCL_API gradcl_status gradcl_roi_align_grad_input_create(gradcl_context *context, const gradcl_roi_desc *desc,
                                                            gradcl_op **op);
/* Reads dy, x, regions and batch_indices; writes dregions. */
GRADCL_API gradcl_status gradcl_roi_align_grad_regions_create(gradcl_context *context, const gradcl_roi_desc *desc,
                                                              gradcl_op **op);
/* Reads dy and indices; writes dx. */
GRADCL_API gradcl_status gradcl_roi_pool_grad_create(gradcl_context *context, const gradcl_roi_desc *desc,
                                                     gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
