/* Normalisation of images. That of rows is in rows.h.
 *
 * Batch and group normalisation: y = (x - mean) / sqrt(variance + epsilon) * w + bias, then an activation.
 *
 * Batch normalisation has a mean and a variance for each channel. Group normalisation has them for each sample and
 * group of channels; with a group for each channel it is instance normalisation. The variance is the biased one. */
#ifndef GRADCL_NORM_H
#define GRADCL_NORM_H

#include <gradcl/activation.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One descriptor serves the forward operator and both gradients, except that a field which is only for one direction is
 * refused in the other. */
typedef struct gradcl_norm_desc {
    uint32_t struct_size;
    uint32_t affine; /* 1: with w and bias, one of each for a channel. Giving sizes in either says the same. */
    gradcl_tensor x, y, w, bias; /* x (or dx) needs sizes: N, C and any spatial axes */
    gradcl_tensor dx, dy, dw, dbias;
    gradcl_tensor mean, variance;                 /* float32; C for batch normalisation, N x groups for group */
    gradcl_tensor running_mean, running_variance; /* float32; C */
    int64_t groups;                               /* group only; 0: 1 */
    float epsilon;                                /* 0: 1e-5 */
    uint32_t inference;                           /* batch only; 1: mean and variance are given, and are constants */
    /* Batch only, forward; 1: move the running statistics towards the mean and the unbiased variance, by `momentum` of
     * the way. */
    uint32_t running;
    float momentum;      /* 0: 0.1 */
    uint32_t activation; /* gradcl_activation; forward only */
    float alpha;         /* the activation's first parameter */
    uint32_t accumulate; /* 1: a gradient adds to its outputs */
    uint32_t reserved;
    float beta;              /* the activation's second parameter */
    uint32_t has_parameters; /* 1: alpha and beta are taken as they are, even if both are 0 */
} gradcl_norm_desc;

#define GRADCL_NORM_DESC(...) ((gradcl_norm_desc){.struct_size = sizeof(gradcl_norm_desc), __VA_ARGS__})

/* Read x, w and bias; write y, mean and variance; update the running statistics. */
GRADCL_API gradcl_status gradcl_batch_norm_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                  gradcl_op **op);
GRADCL_API gradcl_status gradcl_group_norm_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                  gradcl_op **op);

/* Read dy, x, w, mean and variance; write dx. */
GRADCL_API gradcl_status gradcl_batch_norm_grad_input_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                             gradcl_op **op);
GRADCL_API gradcl_status gradcl_group_norm_grad_input_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                             gradcl_op **op);

/* Read dy, x, mean and variance; write dw and dbias. */
GRADCL_API gradcl_status gradcl_batch_norm_grad_weight_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                              gradcl_op **op);
GRADCL_API gradcl_status gradcl_group_norm_grad_weight_create(gradcl_context *context, const gradcl_norm_desc *desc,
                                                              gradcl_op **op);

/* ---- Normalisation over any axes, with no parameters ----
 *
 *   lp_normalize         y = x / max((sum of |x|^power)^(1 / power), epsilon)
 *   mean_variance_norm   y = (x - mean) / sqrt(variance + epsilon) */

typedef enum gradcl_moments {
    GRADCL_MOMENTS_BOTH = 0,
    GRADCL_MOMENTS_MEAN = 1,    /* y = x - mean */
    GRADCL_MOMENTS_SQUARES = 2, /* y = x / sqrt(the mean of the squares + epsilon) */
    GRADCL_MOMENTS_MAX_ENUM = 0x7fffffff
} gradcl_moments;

typedef struct gradcl_normalize_desc {
    uint32_t struct_size;
    uint32_t accumulate;        /* 1: a gradient adds to dx */
    gradcl_tensor x, y, dx, dy; /* x (or dx) needs sizes */
    uint32_t axes;              /* bit i sums along axis i; 0: every axis */
    uint32_t moments;           /* mean_variance_norm; gradcl_moments */
    float power;                /* lp_normalize; at least 1. 0: 2 */
    float epsilon;              /* 0: 1e-12 for lp_normalize, and 1e-5 for mean_variance_norm */
} gradcl_normalize_desc;

#define GRADCL_NORMALIZE_DESC(...) ((gradcl_normalize_desc){.struct_size = sizeof(gradcl_normalize_desc), __VA_ARGS__})

/* Read x; write y. */
GRADCL_API gradcl_status gradcl_lp_normalize_create(gradcl_context *context, const gradcl_normalize_desc *desc,
                                                    gradcl_op **op);
GRADCL_API gradcl_status gradcl_mean_variance_norm_create(gradcl_context *context, const gradcl_normalize_desc *desc,
                                                          gradcl_op **op);
/* Read dy and x; write dx. */
GRADCL_API gradcl_status gradcl_lp_normalize_grad_create(gradcl_context *context, const gradcl_normalize_desc *desc,
                                                         gradcl_op **op);
GRADCL_API gradcl_status gradcl_mean_variance_norm_grad_create(gradcl_context *context,
                                                               const gradcl_normalize_desc *desc, gradcl_op **op);

/* ---- Local response normalisation: y = x / (shift + alpha * the window's mean of x^2)^beta ----
 *
 * The window reaches (size - 1) / 2 back and size / 2 ahead. What it finds outside x counts as 0. */

typedef struct gradcl_local_response_desc {
    uint32_t struct_size;
    uint32_t accumulate;        /* 1: the gradient adds to dx */
    gradcl_tensor x, y, dx, dy; /* x (or dx) needs sizes: N, C and any spatial axes */
    int64_t size;
    float alpha, beta, shift; /* all 0: 1e-4, 0.75 and 1 */
    uint32_t spatial;         /* 1: the window is on every spatial axis, and not on the channels */
} gradcl_local_response_desc;

#define GRADCL_LOCAL_RESPONSE_DESC(...)                                                                                \
    ((gradcl_local_response_desc){.struct_size = sizeof(gradcl_local_response_desc), __VA_ARGS__})

/* Reads x; writes y. */
GRADCL_API gradcl_status gradcl_local_response_norm_create(gradcl_context *context,
                                                           const gradcl_local_response_desc *desc, gradcl_op **op);
/* Reads dy and x; writes dx. */
GRADCL_API gradcl_status gradcl_local_response_norm_grad_create(gradcl_context *context,
                                                                const gradcl_local_response_desc *desc, gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
