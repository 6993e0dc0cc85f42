/* Adding and multiplying tensors, with broadcasting. */
#ifndef GRADCL_ARITHMETIC_H
#define GRADCL_ARITHMETIC_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Shapes are matched from their last axes, and an axis that is missing or has size 1 is repeated. A gradient is for x,
 * and is summed over the axes along which x was repeated; for that of `other`, exchange the two. */
typedef struct gradcl_binary_desc {
    uint32_t struct_size;
    uint32_t accumulate;       /* 1: a gradient adds to dx */
    gradcl_tensor x, other, y; /* x (or dx) needs sizes; other has x's unless it is given its own */
    gradcl_tensor dx, dy;
} gradcl_binary_desc;

#define GRADCL_BINARY_DESC(...) ((gradcl_binary_desc){.struct_size = sizeof(gradcl_binary_desc), __VA_ARGS__})

/* Read x and other; write y. */
GRADCL_API gradcl_status gradcl_add_create(gradcl_context *context, const gradcl_binary_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_multiply_create(gradcl_context *context, const gradcl_binary_desc *desc,
                                                gradcl_op **op);

/* Reads dy; writes dx. */
GRADCL_API gradcl_status gradcl_add_grad_create(gradcl_context *context, const gradcl_binary_desc *desc,
                                                gradcl_op **op);
/* Reads dy and other; writes dx. */
GRADCL_API gradcl_status gradcl_multiply_grad_create(gradcl_context *context, const gradcl_binary_desc *desc,
                                                     gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
