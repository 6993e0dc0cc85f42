/* One step of SGD or Adam, as PyTorch defines them.
 *
 * Both update the parameter x in place from its gradient dx. A run needs the scalar GRADCL_LEARNING_RATE, and Adam's
 * needs GRADCL_STEP too. The moments are float32, have x's shape, and start as zeros. */
#ifndef GRADCL_OPTIMIZER_H
#define GRADCL_OPTIMIZER_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gradcl_optimizer_desc {
    uint32_t struct_size;
    float weight_decay;
    gradcl_tensor x, dx;                       /* either needs sizes */
    gradcl_tensor first_moment, second_moment; /* SGD has the first, if it has momentum */
    float momentum;                            /* SGD only */
    uint32_t nesterov;                         /* SGD only; 1: Nesterov's momentum */
    float beta1;                               /* Adam only; 0: 0.9, unless has_beta1 */
    float beta2;                               /* Adam only; 0: 0.999 */
    float epsilon;                             /* Adam only; 0: 1e-8 */
    uint32_t decoupled_decay;                  /* Adam only; 1: AdamW */
    uint32_t has_beta1;                        /* 1: use beta1 even if it is 0 */
    uint32_t reserved;
} gradcl_optimizer_desc;

#define GRADCL_OPTIMIZER_DESC(...) ((gradcl_optimizer_desc){.struct_size = sizeof(gradcl_optimizer_desc), __VA_ARGS__})

GRADCL_API gradcl_status gradcl_sgd_create(gradcl_context *context, const gradcl_optimizer_desc *desc, gradcl_op **op);
GRADCL_API gradcl_status gradcl_adam_create(gradcl_context *context, const gradcl_optimizer_desc *desc, gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
