/* How a tensor lies in a buffer. */
#ifndef GRADCL_TENSOR_H
#define GRADCL_TENSOR_H

#include <gradcl/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GRADCL_MAX_RANK 8
#define GRADCL_MAX_SPATIAL_RANK 6

/* Every operator takes F32, F16 and BF16, and computes on them in float32. Element-wise operators and copies take the
 * other types too, and compute in those. */
typedef enum gradcl_type {
    GRADCL_TYPE_DEFAULT = 0,
    GRADCL_F32 = 1,
    GRADCL_F16 = 2,
    GRADCL_I64 = 3,
    GRADCL_I32 = 4,
    GRADCL_U32 = 5,
    GRADCL_BF16 = 6,
    GRADCL_F64 = 7,  /* where the device has it */
    GRADCL_BOOL = 8, /* one byte; any but 0 reads as true, which is written as 1 */
    GRADCL_I8 = 9,
    GRADCL_U8 = 10,
    GRADCL_I16 = 11,
    GRADCL_U16 = 12,
    GRADCL_U64 = 13,
    GRADCL_TYPE_MAX_ENUM = 0x7fffffff
} gradcl_type;

typedef enum gradcl_layout {
    GRADCL_LAYOUT_DEFAULT = 0,
    GRADCL_CHANNELS_FIRST = 1, /* packed in logical order: NCHW */
    GRADCL_CHANNELS_LAST = 2,  /* packed with axis 1 innermost: NHWC */
    GRADCL_STRIDED = 3,        /* as `strides` says */
    GRADCL_NO_AXES = 4         /* rank 0 is meant, and is not to be inferred: one element */
} gradcl_layout;

/* This struct never grows.
 *
 * In a descriptor, whatever is left zero is inferred: sizes (when rank is 0) by the operator's shape rule, a gradient's
 * type and layout from its forward tensor, an output's type and layout from the input. An inferred tensor is packed,
 * even if it follows a view. With nothing to follow, it is float32 and channels first. Given sizes are checked.
 *
 * Axis 0 may have size 0, which makes a run a no-op; in element-wise operators and copies, any axis may. An input may
 * have strides of 0; an output must not overlap itself. Strides are never negative, and those of size-1 axes are
 * ignored. */
typedef struct gradcl_tensor {
    uint32_t type;   /* gradcl_type */
    uint32_t layout; /* gradcl_layout */
    uint32_t rank;
    uint32_t reserved;                /* 0 */
    int64_t sizes[GRADCL_MAX_RANK];   /* in logical order whatever the layout: N, C, spatial... */
    int64_t strides[GRADCL_MAX_RANK]; /* in elements; read only with GRADCL_STRIDED, always filled in by the library */
} gradcl_tensor;

#ifndef __cplusplus
/* GRADCL_TENSOR(GRADCL_F32, 32, 128, 16, 16) */
#define GRADCL_TENSOR(element_type, ...) GRADCL_TENSOR_IN(GRADCL_LAYOUT_DEFAULT, element_type, __VA_ARGS__)
/* GRADCL_TENSOR_IN(GRADCL_CHANNELS_LAST, GRADCL_F16, 32, 128, 16, 16) */
#define GRADCL_TENSOR_IN(memory_layout, element_type, ...)                                                             \
    ((gradcl_tensor){.type = (element_type),                                                                           \
                     .layout = (memory_layout),                                                                        \
                     .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                                       \
                     .sizes = {__VA_ARGS__}})
#endif

/* A value for a tensor of any type: the sum of the two members. {3} will do, unless a whole number is past 2^53. For
 * GRADCL_U64, a negative `whole` stands for its bits. This struct never grows. */
typedef struct gradcl_number {
    double real;
    int64_t whole;
} gradcl_number;

/* A type's name in problem lines, such as "bf16"; NULL for an unknown type. */
GRADCL_API const char *gradcl_type_name(gradcl_type type);

/* Bytes in one element; 0 for an unknown type. */
GRADCL_API size_t gradcl_type_bytes(gradcl_type type);

/* Bytes from a tensor's first element to the end of its last: the size of buffer it needs. 0 if empty or invalid. */
GRADCL_API uint64_t gradcl_tensor_bytes(const gradcl_tensor *tensor);

#ifdef __cplusplus
}
#endif

#endif
