/* Random numbers from Philox 4x32-10. They depend on the seed and the shape alone, on any device. */
#ifndef GRADCL_RANDOM_H
#define GRADCL_RANDOM_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gradcl_distribution {
    GRADCL_UNIFORM = 0, /* from 0 to below 1 */
    GRADCL_NORMAL = 1,  /* with a mean of 0 and a variance of 1 */
    GRADCL_BITS = 2,    /* the generator's own words, as GRADCL_U32 */
    GRADCL_DISTRIBUTION_MAX_ENUM = 0x7fffffff
} gradcl_distribution;

typedef struct gradcl_random_desc {
    uint32_t struct_size;
    uint32_t distribution; /* gradcl_distribution */
    gradcl_tensor y;       /* needs sizes */
    /* Six GRADCL_U32 each: a counter and a key, low words first. The next state's counter is past those that were used.
     */
    gradcl_tensor state, next_state;
    uint32_t
        has_state; /* 1: read state and write next_state. Giving sizes says the same. Else a run needs GRADCL_SEED. */
    uint32_t reserved;
    float scale, shift; /* y = shift + scale * number; a scale of 0 is 1 */
} gradcl_random_desc;

#define GRADCL_RANDOM_DESC(...) ((gradcl_random_desc){.struct_size = sizeof(gradcl_random_desc), __VA_ARGS__})

/* Reads state; writes y and next_state. */
GRADCL_API gradcl_status gradcl_random_create(gradcl_context *context, const gradcl_random_desc *desc, gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
