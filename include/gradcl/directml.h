/* Operators from DirectML's pooling and resampling descriptors.
 *
 * These structs have DirectML's memory layout and values under gradcl's names, so this header can stand beside
 * DirectML.h and a `const DML_OPERATOR_DESC *` can be cast to a `const gradcl_dml_operator_desc *`.
 * See docs/porting.md. */
#ifndef GRADCL_DIRECTML_H
#define GRADCL_DIRECTML_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GRADCL_DML_AVERAGE_POOLING = 56,
    GRADCL_DML_MAX_POOLING = 58,
    GRADCL_DML_MAX_POOLING1 = 91,
    GRADCL_DML_RESAMPLE = 96,
    GRADCL_DML_MAX_POOLING2 = 110,
    GRADCL_DML_RESAMPLE1 = 116,
    GRADCL_DML_AVERAGE_POOLING_GRAD = 130,
    GRADCL_DML_MAX_POOLING_GRAD = 131,
    GRADCL_DML_RESAMPLE_GRAD = 134,
    GRADCL_DML_RESAMPLE2 = 161,
    GRADCL_DML_RESAMPLE_GRAD1 = 162,
    GRADCL_DML_AVERAGE_POOLING1 = 166
};

enum { GRADCL_DML_TENSOR_TYPE_BUFFER = 1 };
enum { GRADCL_DML_FLOAT32 = 1, GRADCL_DML_FLOAT16 = 2, GRADCL_DML_UINT32 = 3 };
enum { GRADCL_DML_NEAREST_NEIGHBOR = 0, GRADCL_DML_LINEAR = 1 };
enum { GRADCL_DML_INCREASING = 0, GRADCL_DML_DECREASING = 1 };

typedef struct gradcl_dml_operator_desc {
    uint32_t Type;
    const void *Desc;
} gradcl_dml_operator_desc;

typedef struct gradcl_dml_tensor_desc {
    uint32_t Type;
    const void *Desc; /* a gradcl_dml_buffer_tensor_desc */
} gradcl_dml_tensor_desc;

typedef struct gradcl_dml_buffer_tensor_desc {
    uint32_t DataType, Flags, DimensionCount;
    const uint32_t *Sizes, *Strides; /* NULL strides: packed */
    uint64_t TotalTensorSizeInBytes;
    uint32_t GuaranteedBaseOffsetAlignment;
} gradcl_dml_buffer_tensor_desc;

/* The members that every pooling descriptor has after its tensors; DimensionCount is the number of spatial axes. */
#define GRADCL_DML_WINDOW                                                                                              \
    uint32_t DimensionCount;                                                                                           \
    const uint32_t *Strides, *WindowSize, *StartPadding, *EndPadding

/* The members that end the newer resampling descriptors; DimensionCount is the number of all axes. */
#define GRADCL_DML_AXES                                                                                                \
    uint32_t DimensionCount;                                                                                           \
    const float *Scales, *InputPixelOffsets, *OutputPixelOffsets

/* Bind InputTensor as GRADCL_X, OutputTensor as GRADCL_Y, OutputIndicesTensor as GRADCL_INDICES,
 * InputGradientTensor as GRADCL_DY and OutputGradientTensor as GRADCL_DX. */

typedef struct gradcl_dml_average_pooling_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    GRADCL_DML_WINDOW;
    int32_t IncludePadding;
} gradcl_dml_average_pooling_desc;

typedef struct gradcl_dml_average_pooling1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    GRADCL_DML_WINDOW;
    const uint32_t *Dilations;
    int32_t IncludePadding;
} gradcl_dml_average_pooling1_desc;

typedef struct gradcl_dml_average_pooling_grad_desc {
    const gradcl_dml_tensor_desc *InputGradientTensor, *OutputGradientTensor;
    GRADCL_DML_WINDOW;
    int32_t IncludePadding;
} gradcl_dml_average_pooling_grad_desc;

typedef struct gradcl_dml_max_pooling_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    GRADCL_DML_WINDOW;
} gradcl_dml_max_pooling_desc;

typedef struct gradcl_dml_max_pooling1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor, *OutputIndicesTensor; /* the indices may be NULL */
    GRADCL_DML_WINDOW;
} gradcl_dml_max_pooling1_desc;

typedef struct gradcl_dml_max_pooling2_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor, *OutputIndicesTensor; /* the indices may be NULL */
    GRADCL_DML_WINDOW;
    const uint32_t *Dilations;
} gradcl_dml_max_pooling2_desc;

typedef struct gradcl_dml_max_pooling_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *OutputGradientTensor;
    GRADCL_DML_WINDOW;
    const uint32_t *Dilations;
} gradcl_dml_max_pooling_grad_desc;

typedef struct gradcl_dml_resample_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t InterpolationMode, ScaleCount;
    const float *Scales;
} gradcl_dml_resample_desc;

typedef struct gradcl_dml_resample1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t InterpolationMode;
    GRADCL_DML_AXES;
} gradcl_dml_resample1_desc;

typedef struct gradcl_dml_resample2_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t InterpolationMode, RoundingDirection;
    GRADCL_DML_AXES;
} gradcl_dml_resample2_desc;

typedef struct gradcl_dml_resample_grad_desc {
    const gradcl_dml_tensor_desc *InputGradientTensor, *OutputGradientTensor;
    uint32_t InterpolationMode;
    GRADCL_DML_AXES;
} gradcl_dml_resample_grad_desc;

typedef struct gradcl_dml_resample_grad1_desc {
    const gradcl_dml_tensor_desc *InputGradientTensor, *OutputGradientTensor;
    uint32_t InterpolationMode, RoundingDirection;
    GRADCL_DML_AXES;
} gradcl_dml_resample_grad1_desc;

/* Nothing that `desc` points to is kept. */
GRADCL_API gradcl_status gradcl_dml_create(gradcl_context *context, const gradcl_dml_operator_desc *desc,
                                           gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
