/* Operators that move or make elements of any type. docs/movement.md defines each.
 *
 * x and y have the same type, or both are floats. A gradient, and fold, take real types. */
#ifndef GRADCL_MOVEMENT_H
#define GRADCL_MOVEMENT_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Along each axis, y[o] = x[start + o * step]: slices, reversals, tiles and pads ---- */

/* What a pad reads beyond the ends of a, b, c. */
typedef enum gradcl_edge {
    GRADCL_EDGE_CONSTANT = 0,  /* `value` */
    GRADCL_EDGE_REPLICATE = 1, /* a a | a b c | c c */
    GRADCL_EDGE_REFLECT = 2,   /* c b | a b c | b a */
    GRADCL_EDGE_SYMMETRIC = 3, /* b a | a b c | c b */
    GRADCL_EDGE_WRAP = 4,      /* b c | a b c | a b */
    GRADCL_EDGE_MAX_ENUM = 0x7fffffff
} gradcl_edge;

/* Lists have one entry for each axis. Each operator refuses the fields of the others. */
typedef struct gradcl_remap_desc {
    uint32_t struct_size;
    uint32_t accumulate; /* 1: a gradient adds to dx */
    gradcl_tensor x, y;  /* x (or dx) needs sizes. A slice with none in y goes to the ends of x. */
    gradcl_tensor dx, dy;
    int64_t start[GRADCL_MAX_RANK];   /* slice; a negative one counts from the end */
    int64_t step[GRADCL_MAX_RANK];    /* slice; a negative one goes backward. All 0: 1 */
    int64_t repeats[GRADCL_MAX_RANK]; /* tile; all 0: 1 */
    int64_t before[GRADCL_MAX_RANK];  /* pad_axes; a negative amount crops */
    int64_t after[GRADCL_MAX_RANK];
    gradcl_number value; /* pad_axes */
    uint32_t mode;       /* pad_axes; gradcl_edge */
    uint32_t axes;       /* reverse; bit i reverses axis i. 0: every axis */
} gradcl_remap_desc;

#define GRADCL_REMAP_DESC(...) ((gradcl_remap_desc){.struct_size = sizeof(gradcl_remap_desc), __VA_ARGS__})

/* Read x; write y. A reversal is its own gradient. */
GRADCL_API gradcl_status gradcl_slice_create(gradcl_context *context, const gradcl_remap_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_reverse_create(gradcl_context *context, const gradcl_remap_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_tile_create(gradcl_context *context, const gradcl_remap_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_pad_axes_create(gradcl_context *context, const gradcl_remap_desc *desc, gradcl_op **op);

/* Read dy; write dx. */
GRADCL_API gradcl_status gradcl_slice_grad_create(gradcl_context *context, const gradcl_remap_desc *desc,
                                                  gradcl_op **op);
GRADCL_API gradcl_status gradcl_tile_grad_create(gradcl_context *context, const gradcl_remap_desc *desc,
                                                 gradcl_op **op);
GRADCL_API gradcl_status gradcl_pad_axes_grad_create(gradcl_context *context, const gradcl_remap_desc *desc,
                                                     gradcl_op **op);

/* ---- Joining and splitting along an axis. Each is the other's gradient. ---- */

#define GRADCL_MAX_JOINED_TENSORS 8

/* Bind x[1] as {.role = GRADCL_X, .index = 1}. For more parts, join or split in turns, on views of the whole. */
typedef struct gradcl_join_desc {
    uint32_t struct_size;
    uint32_t reserved;
    /* The parts need sizes, and so does the x[0] that is split. */
    gradcl_tensor x[GRADCL_MAX_JOINED_TENSORS], y[GRADCL_MAX_JOINED_TENSORS];
    int64_t axis; /* a negative one counts from the end */
} gradcl_join_desc;

#define GRADCL_JOIN_DESC(...) ((gradcl_join_desc){.struct_size = sizeof(gradcl_join_desc), __VA_ARGS__})

/* Reads each x; writes y[0]. */
GRADCL_API gradcl_status gradcl_join_create(gradcl_context *context, const gradcl_join_desc *desc, gradcl_op **op);
/* Reads x[0]; writes each y. */
GRADCL_API gradcl_status gradcl_split_create(gradcl_context *context, const gradcl_join_desc *desc, gradcl_op **op);

/* ---- Blocks of pixels to channels, and back. Each is the other's gradient. ---- */

/* Which of the deep tensor's channels holds channel c of the pixel numbered p in its block. */
typedef enum gradcl_block_order {
    GRADCL_PIXEL_MAJOR = 0,   /* p * channels + c: ONNX's DCR */
    GRADCL_CHANNEL_MAJOR = 1, /* c * pixels + p: ONNX's CRD, and pixel shuffle */
    GRADCL_BLOCK_ORDER_MAX_ENUM = 0x7fffffff
} gradcl_block_order;

typedef struct gradcl_blocks_desc {
    uint32_t struct_size;
    uint32_t order;     /* gradcl_block_order */
    gradcl_tensor x, y; /* x needs sizes */
    int64_t factor;     /* a block's size on every spatial axis */
} gradcl_blocks_desc;

#define GRADCL_BLOCKS_DESC(...) ((gradcl_blocks_desc){.struct_size = sizeof(gradcl_blocks_desc), __VA_ARGS__})

/* Read x; write y. */
GRADCL_API gradcl_status gradcl_space_to_depth_create(gradcl_context *context, const gradcl_blocks_desc *desc,
                                                      gradcl_op **op);
GRADCL_API gradcl_status gradcl_depth_to_space_create(gradcl_context *context, const gradcl_blocks_desc *desc,
                                                      gradcl_op **op);

/* ---- Windows to columns, and back. Each is the other's gradient. ---- */

/* The image is N x C x spatial, and the columns are N x (C * taps) x windows. Lists have one entry for each spatial
 * axis, and mean what they do in a convolution. */
typedef struct gradcl_unfold_desc {
    uint32_t struct_size;
    uint32_t reserved;
    gradcl_tensor x, y; /* the image needs sizes: x in unfold, y in fold */
    int64_t window[GRADCL_MAX_SPATIAL_RANK];
    int64_t stride[GRADCL_MAX_SPATIAL_RANK];   /* all 0: 1 */
    int64_t dilation[GRADCL_MAX_SPATIAL_RANK]; /* all 0: 1 */
    int64_t pad_begin[GRADCL_MAX_SPATIAL_RANK];
    int64_t pad_end[GRADCL_MAX_SPATIAL_RANK];
} gradcl_unfold_desc;

#define GRADCL_UNFOLD_DESC(...) ((gradcl_unfold_desc){.struct_size = sizeof(gradcl_unfold_desc), __VA_ARGS__})

/* Read x; write y. Fold adds up where windows overlap. */
GRADCL_API gradcl_status gradcl_unfold_create(gradcl_context *context, const gradcl_unfold_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_fold_create(gradcl_context *context, const gradcl_unfold_desc *desc, gradcl_op **op);

/* ---- Triangles and diagonals of the last two axes. Diagonal d is where column - row = d. ---- */

typedef struct gradcl_band_desc {
    uint32_t struct_size;
    uint32_t accumulate; /* 1: the gradient adds to dx */
    gradcl_tensor x, y;  /* x (or dx) needs sizes */
    gradcl_tensor dx, dy;
    int64_t lowest, highest;          /* band: the diagonals that are kept */
    uint32_t has_lowest, has_highest; /* 1: use it even if it is 0. Without one, the band is a triangle. */
    gradcl_number value;              /* band: of the other elements */
    int64_t offset;                   /* diagonal: which one */
    uint32_t invert;                  /* band; 1: the band gets `value`, and the rest is kept */
    uint32_t reserved;
} gradcl_band_desc;

#define GRADCL_BAND_DESC(...) ((gradcl_band_desc){.struct_size = sizeof(gradcl_band_desc), __VA_ARGS__})

/* Read x; write y. With a value of 0, a band is its own gradient. A diagonal has one axis less than x. */
GRADCL_API gradcl_status gradcl_band_create(gradcl_context *context, const gradcl_band_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_diagonal_create(gradcl_context *context, const gradcl_band_desc *desc, gradcl_op **op);
/* Reads dy; writes dx, which has dy on the diagonal and 0 elsewhere. */
GRADCL_API gradcl_status gradcl_diagonal_grad_create(gradcl_context *context, const gradcl_band_desc *desc,
                                                     gradcl_op **op);

/* ---- Tensors from nothing ---- */

typedef struct gradcl_fill_desc {
    uint32_t struct_size;
    uint32_t reserved;
    gradcl_tensor y;     /* needs sizes */
    gradcl_number value; /* fill */
    gradcl_number start,
        step;       /* range: element i, in logical order, is start + i * step. A line's default step is 1. */
    int64_t offset; /* eye: the diagonal that is 1 */
} gradcl_fill_desc;

#define GRADCL_FILL_DESC(...) ((gradcl_fill_desc){.struct_size = sizeof(gradcl_fill_desc), __VA_ARGS__})

/* Write y. */
GRADCL_API gradcl_status gradcl_fill_create(gradcl_context *context, const gradcl_fill_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_range_create(gradcl_context *context, const gradcl_fill_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_eye_create(gradcl_context *context, const gradcl_fill_desc *desc, gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
