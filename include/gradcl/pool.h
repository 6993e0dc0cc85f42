/* Max and average pooling and their gradients, over 1 to 6 spatial axes.
 *
 * Per axis, tap j of output o reads o*stride - pad_begin + j*dilation, and there are
 * (I + pad_begin + pad_end - dilation*(window-1) - 1) / stride + 1 outputs.
 *
 * Max: padding never wins, ties go to the lowest logical index, and the first NaN wins. A window with no tap inside the
 * input gives -inf, index -1 and no gradient. Average: a divisor of 0 gives 0. */
#ifndef GRADCL_POOL_H
#define GRADCL_POOL_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Indices count elements in logical order, whatever the layout. */
typedef enum gradcl_index_scope {
    GRADCL_INDEX_TENSOR = 0, /* from the start of x, as in DirectML and ONNX */
    GRADCL_INDEX_PLANE = 1   /* from the start of one sample's channel, as in PyTorch */
} gradcl_index_scope;

/* One descriptor serves a layer's forward operator and its gradient, except that the forward one refuses `accumulate`.
 * Lists have one entry per spatial axis. */
typedef struct gradcl_pool_desc {
    uint32_t struct_size;
    uint32_t ceil_mode; /* 1: round the output size up, but drop a last window that starts past the input */
    /* x (or dx) needs sizes. Sizes in y may be anything from rounded down to rounded up. Indices have y's sizes and
     * are GRADCL_I64 (the default), GRADCL_I32, GRADCL_U64 or GRADCL_U32. */
    gradcl_tensor x, y, indices;
    gradcl_tensor dx, dy;
    int64_t window[GRADCL_MAX_SPATIAL_RANK];
    int64_t stride[GRADCL_MAX_SPATIAL_RANK];   /* all 0: 1 */
    int64_t dilation[GRADCL_MAX_SPATIAL_RANK]; /* all 0: 1 */
    int64_t pad_begin[GRADCL_MAX_SPATIAL_RANK];
    int64_t pad_end[GRADCL_MAX_SPATIAL_RANK];
    uint32_t include_pad; /* average only; 1: padding counts in the divisor */
    /* Max only; 1: forward writes indices, and the gradient reads them instead of x. Giving sizes in `indices` says
     * the same. The gradient ignores an index that is outside its own window. */
    uint32_t has_indices;
    uint32_t index_scope; /* gradcl_index_scope */
    uint32_t accumulate;  /* 1: a gradient adds to dx */
} gradcl_pool_desc;

#define GRADCL_POOL_DESC(...) ((gradcl_pool_desc){.struct_size = sizeof(gradcl_pool_desc), __VA_ARGS__})

/* Check a descriptor and give its y. They need no device. */
GRADCL_API gradcl_status gradcl_max_pool_infer(const gradcl_pool_desc *desc, gradcl_tensor *y);
GRADCL_API gradcl_status gradcl_avg_pool_infer(const gradcl_pool_desc *desc, gradcl_tensor *y);

/* Read x; write y, and perhaps indices. */
GRADCL_API gradcl_status gradcl_max_pool_create(gradcl_context *context, const gradcl_pool_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_avg_pool_create(gradcl_context *context, const gradcl_pool_desc *desc, gradcl_op **op);

/* Read dy, and for max either x or indices; write dx. */
GRADCL_API gradcl_status gradcl_max_pool_grad_create(gradcl_context *context, const gradcl_pool_desc *desc,
                                                     gradcl_op **op);
GRADCL_API gradcl_status gradcl_avg_pool_grad_create(gradcl_context *context, const gradcl_pool_desc *desc,
                                                     gradcl_op **op);

/* ---- Adaptive pooling: of I inputs, output o of O takes those from floor(o I / O) up to ceil((o + 1) I / O) ---- */

typedef struct gradcl_adaptive_pool_desc {
    uint32_t struct_size;
    uint32_t accumulate;         /* 1: a gradient adds to dx */
    gradcl_tensor x, y, indices; /* x and y (or dx and dy) need sizes. Max takes at most 3 spatial axes. */
    gradcl_tensor dx, dy;
    uint32_t has_indices; /* max only; 1: write indices, which the gradient reads */
    uint32_t index_scope; /* gradcl_index_scope */
} gradcl_adaptive_pool_desc;

#define GRADCL_ADAPTIVE_POOL_DESC(...)                                                                                 \
    ((gradcl_adaptive_pool_desc){.struct_size = sizeof(gradcl_adaptive_pool_desc), __VA_ARGS__})

/* Read x; write y, and perhaps indices. */
GRADCL_API gradcl_status gradcl_adaptive_avg_pool_create(gradcl_context *context, const gradcl_adaptive_pool_desc *desc,
                                                         gradcl_op **op);
GRADCL_API gradcl_status gradcl_adaptive_max_pool_create(gradcl_context *context, const gradcl_adaptive_pool_desc *desc,
                                                         gradcl_op **op);
/* Read dy, and for max indices; write dx. */
GRADCL_API gradcl_status gradcl_adaptive_avg_pool_grad_create(gradcl_context *context,
                                                              const gradcl_adaptive_pool_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_adaptive_max_pool_grad_create(gradcl_context *context,
                                                              const gradcl_adaptive_pool_desc *desc, gradcl_op **op);

/* ---- Lp pooling: y = (the window's sum of |x|^power)^(1 / power). Padding counts as 0. ---- */

/* Its other fields mean what they do in gradcl_pool_desc. */
typedef struct gradcl_lp_pool_desc {
    uint32_t struct_size;
    uint32_t ceil_mode;
    gradcl_tensor x, y, dx, dy;
    int64_t window[GRADCL_MAX_SPATIAL_RANK], stride[GRADCL_MAX_SPATIAL_RANK], dilation[GRADCL_MAX_SPATIAL_RANK];
    int64_t pad_begin[GRADCL_MAX_SPATIAL_RANK], pad_end[GRADCL_MAX_SPATIAL_RANK];
    float power; /* at least 1; 0: 2 */
    uint32_t accumulate;
} gradcl_lp_pool_desc;

#define GRADCL_LP_POOL_DESC(...) ((gradcl_lp_pool_desc){.struct_size = sizeof(gradcl_lp_pool_desc), __VA_ARGS__})

/* Reads x; writes y. */
GRADCL_API gradcl_status gradcl_lp_pool_create(gradcl_context *context, const gradcl_lp_pool_desc *desc,
                                               gradcl_op **op);
/* Reads dy and x; writes dx. */
GRADCL_API gradcl_status gradcl_lp_pool_grad_create(gradcl_context *context, const gradcl_lp_pool_desc *desc,
                                                    gradcl_op **op);

/* ---- Max unpooling: y is 0, but for each x at its index. Of several at one index, the last stays. ---- */

typedef struct gradcl_unpool_desc {
    uint32_t struct_size;
    uint32_t index_scope; /* gradcl_index_scope */
    /* x and y (or dx and dy) need sizes, and indices has x's. An index that is negative or past y counts for nothing.
     */
    gradcl_tensor x, indices, y;
    gradcl_tensor dx, dy;
} gradcl_unpool_desc;

#define GRADCL_UNPOOL_DESC(...) ((gradcl_unpool_desc){.struct_size = sizeof(gradcl_unpool_desc), __VA_ARGS__})

/* Reads x and indices; writes y. */
GRADCL_API gradcl_status gradcl_max_unpool_create(gradcl_context *context, const gradcl_unpool_desc *desc,
                                                  gradcl_op **op);
/* Reads dy and indices; writes dx. */
GRADCL_API gradcl_status gradcl_max_unpool_grad_create(gradcl_context *context, const gradcl_unpool_desc *desc,
                                                       gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
