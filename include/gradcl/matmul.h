/* Matrix products and their gradients: y = activation(scale * x w + bias).
 *
 * x is ... x M x K, w is ... x K x N and y is ... x M x N. The leading axes are matched from the last, and one that is
 * missing or has size 1 is repeated. A transpose is a matter of strides. */
#ifndef GRADCL_MATMUL_H
#define GRADCL_MATMUL_H

#include <gradcl/activation.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One descriptor serves the product and both of its gradients, except that a field which is only for one direction is
 * refused in the other. */
typedef struct gradcl_matmul_desc {
    uint32_t struct_size;
    uint32_t
        has_bias; /* 1: add a bias of N, or produce dbias with dw. Giving sizes in `bias` or `dbias` says the same. */
    gradcl_tensor x, y, w, bias; /* x and w (or dx and dw) need sizes */
    gradcl_tensor dx, dy, dw, dbias;
    float scale;             /* 0: 1 */
    uint32_t activation;     /* gradcl_activation; forward only */
    float alpha, beta;       /* the activation's parameters */
    uint32_t has_parameters; /* 1: alpha and beta are taken as they are, even if both are 0 */
    uint32_t packed_weights; /* 1: w is bound as a gradcl_weights */
    uint32_t accumulate;     /* 1: add to the outputs; not with an activation */
    uint32_t arithmetic;     /* gradcl_arithmetic */
    uint32_t residual;       /* 1: what y holds is added before the activation; forward only */
    uint32_t reserved2;
} gradcl_matmul_desc;

#define GRADCL_MATMUL_DESC(...) ((gradcl_matmul_desc){.struct_size = sizeof(gradcl_matmul_desc), __VA_ARGS__})

/* Checks a descriptor and gives its y. Needs no device. */
GRADCL_API gradcl_status gradcl_matmul_infer(const gradcl_matmul_desc *desc, gradcl_tensor *y);

/* Reads x, w and bias; writes y. */
GRADCL_API gradcl_status gradcl_matmul_create(gradcl_context *context, const gradcl_matmul_desc *desc, gradcl_op **op);
/* Reads dy and w; writes dx. Each gradient is summed over the axes along which its tensor was repeated. */
GRADCL_API gradcl_status gradcl_matmul_grad_input_create(gradcl_context *context, const gradcl_matmul_desc *desc,
                                                         gradcl_op **op);
/* Reads x and dy; writes dw and dbias. */
GRADCL_API gradcl_status gradcl_matmul_grad_weight_create(gradcl_context *context, const gradcl_matmul_desc *desc,
                                                          gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
