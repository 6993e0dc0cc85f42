/* Losses and their gradients. */
#ifndef GRADCL_LOSS_H
#define GRADCL_LOSS_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gradcl_loss {
    GRADCL_LOSS_SQUARED_ERROR = 0,       /* (x - target)^2 */
    GRADCL_LOSS_L1 = 1,                  /* |x - target| */
    GRADCL_LOSS_CROSS_ENTROPY = 2,       /* -log softmax(x)[label] over the channels, for each pixel */
    GRADCL_LOSS_BINARY_CROSS_ENTROPY = 3 /* of sigmoid(x) against a target from 0 to 1 */
} gradcl_loss;

typedef enum gradcl_reduction {
    GRADCL_REDUCE_MEAN = 0, /* over the pixels that are not ignored */
    GRADCL_REDUCE_SUM = 1,
    GRADCL_REDUCE_NONE = 2
} gradcl_reduction;

typedef struct gradcl_loss_desc {
    uint32_t struct_size;
    uint32_t function; /* gradcl_loss */
    /* x (or dx) needs sizes, and target has the same. Cross-entropy has labels instead: N x 1 x spatial, GRADCL_I64
     * (the default) or another index type. y has one element; with no reduction, one for each target or pixel. */
    gradcl_tensor x, target, labels, y;
    gradcl_tensor dx, dy;
    /* Pixels with this label count for nothing. Any other label that is not a channel gives NaN. */
    int64_t ignore_label;
    uint32_t has_ignore_label; /* 1: use it even if it is 0; without one, -100 is ignored */
    uint32_t reduction;        /* gradcl_reduction */
    uint32_t accumulate;       /* 1: the gradient adds to dx */
    uint32_t reserved;
    /* The rest are for cross-entropy. */
    gradcl_tensor w;       /* a weight for each class. With labels, the mean then divides by the sum of theirs. */
    uint32_t weighted;     /* 1: with w. Giving sizes in it says the same. */
    uint32_t soft_targets; /* 1: a target with each class's probability takes the place of the labels */
    float label_smoothing; /* the share of each target that is spread evenly over the classes */
    uint32_t reserved2;
} gradcl_loss_desc;

#define GRADCL_LOSS_DESC(...) ((gradcl_loss_desc){.struct_size = sizeof(gradcl_loss_desc), __VA_ARGS__})

/* Reads x, w, and target or labels; writes y. */
GRADCL_API gradcl_status gradcl_loss_create(gradcl_context *context, const gradcl_loss_desc *desc, gradcl_op **op);
/* Reads those and dy; writes dx. */
GRADCL_API gradcl_status gradcl_loss_grad_create(gradcl_context *context, const gradcl_loss_desc *desc, gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
