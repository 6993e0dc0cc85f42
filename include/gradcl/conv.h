/* Convolution, transposed convolution and their gradients, over 1 to 6 spatial axes.
 *
 * Per axis, with window k, stride s, dilation d and padding pb and pe:
 *
 *   conv             y[n, m, o] = bias[m] + sum of x[n, c, o*s - pb + j*d] * w[m, c, j]
 *                    w is Cout x Cin/groups x k...;  O = (I + pb + pe - d(k-1) - 1) / s + 1
 *   conv_transpose   y[n, m, i*s - pb + j*d] += x[n, c, i] * w[c, m, j], then + bias[m]
 *                    w is Cin x Cout/groups x k...;  O = s(I-1) + d(k-1) + 1 - pb - pe + output_pad */
#ifndef GRADCL_CONV_H
#define GRADCL_CONV_H

#include <gradcl/activation.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One descriptor serves a layer's forward operator and both of its gradients, except that a field which is only for one
 * direction is refused in the other. Lists have one entry per spatial axis. */
typedef struct gradcl_conv_desc {
    uint32_t struct_size;
    uint32_t has_bias; /* 1: add a bias, or produce dbias with dw. Giving sizes in `bias` or `dbias` says the same. */
    /* x and w (or dx and dw) need sizes. Sizes in y choose a transposed convolution's output size, in place of
     * output_pad: from s-1 below to max(s, d)-1 above the size with no output padding. */
    gradcl_tensor x, y, w, bias;
    gradcl_tensor dx, dy, dw, dbias;
    int64_t stride[GRADCL_MAX_SPATIAL_RANK];   /* all 0: 1 */
    int64_t dilation[GRADCL_MAX_SPATIAL_RANK]; /* all 0: 1 */
    int64_t pad_begin[GRADCL_MAX_SPATIAL_RANK];
    int64_t pad_end[GRADCL_MAX_SPATIAL_RANK];
    int64_t output_pad[GRADCL_MAX_SPATIAL_RANK]; /* transposed only; below max(stride, dilation) */
    int64_t groups;                              /* 0: 1 */
    uint32_t activation;                         /* gradcl_activation, applied after the bias; forward only */
    float alpha;                                 /* the activation's first parameter */
    uint32_t packed_weights;                     /* 1: w is bound as a gradcl_weights */
    uint32_t accumulate;                         /* 1: a gradient adds to its outputs */
    uint32_t arithmetic;                         /* gradcl_arithmetic */
    uint32_t reserved;
    float beta;              /* the activation's second parameter */
    uint32_t has_parameters; /* 1: alpha and beta are taken as they are, even if both are 0 */
    uint32_t residual;       /* 1: what y holds is added before the activation; forward only */
    uint32_t reserved2;
} gradcl_conv_desc;

#define GRADCL_CONV_DESC(...) ((gradcl_conv_desc){.struct_size = sizeof(gradcl_conv_desc), __VA_ARGS__})

/* Check a descriptor and give its y. They need no device. */
GRADCL_API gradcl_status gradcl_conv_infer(const gradcl_conv_desc *desc, gradcl_tensor *y);
GRADCL_API gradcl_status gradcl_conv_transpose_infer(const gradcl_conv_desc *desc, gradcl_tensor *y);

/* Read x, w and bias; write y. */
GRADCL_API gradcl_status gradcl_conv_create(gradcl_context *context, const gradcl_conv_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_conv_transpose_create(gradcl_context *context, const gradcl_conv_desc *desc,
                                                      gradcl_op **op);

/* Read dy and w; write dx. */
GRADCL_API gradcl_status gradcl_conv_grad_input_create(gradcl_context *context, const gradcl_conv_desc *desc,
                                                       gradcl_op **op);
GRADCL_API gradcl_status gradcl_conv_transpose_grad_input_create(gradcl_context *context, const gradcl_conv_desc *desc,
                                                                 gradcl_op **op);

/* Read x and dy; write dw and dbias. */
GRADCL_API gradcl_status gradcl_conv_grad_weight_create(gradcl_context *context, const gradcl_conv_desc *desc,
                                                        gradcl_op **op);
GRADCL_API gradcl_status gradcl_conv_transpose_grad_weight_create(gradcl_context *context, const gradcl_conv_desc *desc,
                                                                  gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
