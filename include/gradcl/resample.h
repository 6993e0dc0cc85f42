/* Nearest, linear and cubic resampling of any of a tensor's 1 to 8 axes, and its gradient.
 *
 * Per axis, output o reads the input at u = (o - output_offset) / scale - input_offset, clamped to the input.
 * Coordinates are exact, and the gradient is the exact adjoint at every size. */
#ifndef GRADCL_RESAMPLE_H
#define GRADCL_RESAMPLE_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gradcl_resample_mode {
    GRADCL_RESAMPLE_NEAREST = 0,
    GRADCL_RESAMPLE_LINEAR = 1,
    GRADCL_RESAMPLE_CUBIC = 2
} gradcl_resample_mode;

/* Presets for the scale and offsets, from the input size I and output size O. */
typedef enum gradcl_coords {
    GRADCL_COORDS_HALF_PIXEL = 0,   /* scale O/I, input offset 0.5, output offset -0.5 */
    GRADCL_COORDS_ASYMMETRIC = 1,   /* scale O/I, offsets 0 */
    GRADCL_COORDS_ALIGN_CORNERS = 2 /* scale (O-1)/(I-1), offsets 0; u is 0 if O or I is 1 */
} gradcl_coords;

typedef enum gradcl_rounding {
    GRADCL_ROUND_HALF_DOWN = 0,
    GRADCL_ROUND_HALF_UP = 1,
    GRADCL_ROUND_FLOOR = 2,
    GRADCL_ROUND_CEIL = 3
} gradcl_rounding;

/* One descriptor serves the forward operator and its gradient, except that the forward one refuses `accumulate`. Lists
 * have one entry per axis, N and C included. */
typedef struct gradcl_resample_desc {
    uint32_t struct_size;
    uint32_t mode;      /* gradcl_resample_mode */
    gradcl_tensor x, y; /* both need sizes, here or in dx and dy */
    gradcl_tensor dx, dy;
    uint32_t coords;   /* gradcl_coords */
    uint32_t rounding; /* gradcl_rounding; nearest only */
    /* Each list overrides what `coords` implies. A scale that is O/I or (O-1)/(I-1) rounded to a float stands for that
     * exact fraction. */
    float scale[GRADCL_MAX_RANK]; /* all 0: from `coords` */
    float input_offset[GRADCL_MAX_RANK];
    float output_offset[GRADCL_MAX_RANK];
    uint32_t has_input_offset, has_output_offset; /* 1: use that list even if it is all 0 */
    uint32_t accumulate;                          /* 1: the gradient adds to dx */
    uint32_t reserved;
    uint32_t antialias;       /* linear and cubic; 1: on an axis that shrinks, the filter widens by as much */
    uint32_t exclude_outside; /* linear and cubic; 1: taps outside x are left out, and do not read its edge */
    float cubic_slope;        /* the cubic filter's slope at 1, which ONNX calls a; 0: -0.75 */
    uint32_t reserved2;
} gradcl_resample_desc;

#define GRADCL_RESAMPLE_DESC(...) ((gradcl_resample_desc){.struct_size = sizeof(gradcl_resample_desc), __VA_ARGS__})

/* Reads x; writes y. */
GRADCL_API gradcl_status gradcl_resample_create(gradcl_context *context, const gradcl_resample_desc *desc,
                                                gradcl_op **op);
/* Reads dy; writes dx. */
GRADCL_API gradcl_status gradcl_resample_grad_create(gradcl_context *context, const gradcl_resample_desc *desc,
                                                     gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
