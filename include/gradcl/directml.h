/* Operators from DirectML's descriptors.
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
    GRADCL_DML_ELEMENT_WISE_IDENTITY = 1,
    GRADCL_DML_ELEMENT_WISE_ABS = 2,
    GRADCL_DML_ELEMENT_WISE_ACOS = 3,
    GRADCL_DML_ELEMENT_WISE_ADD = 4,
    GRADCL_DML_ELEMENT_WISE_ASIN = 5,
    GRADCL_DML_ELEMENT_WISE_ATAN = 6,
    GRADCL_DML_ELEMENT_WISE_CEIL = 7,
    GRADCL_DML_ELEMENT_WISE_CLIP = 8,
    GRADCL_DML_ELEMENT_WISE_COS = 9,
    GRADCL_DML_ELEMENT_WISE_DIVIDE = 10,
    GRADCL_DML_ELEMENT_WISE_EXP = 11,
    GRADCL_DML_ELEMENT_WISE_FLOOR = 12,
    GRADCL_DML_ELEMENT_WISE_LOG = 13,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_AND = 14,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_EQUALS = 15,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_GREATER_THAN = 16,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_LESS_THAN = 17,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_NOT = 18,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_OR = 19,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_XOR = 20,
    GRADCL_DML_ELEMENT_WISE_MAX = 21,
    GRADCL_DML_ELEMENT_WISE_MEAN = 22,
    GRADCL_DML_ELEMENT_WISE_MIN = 23,
    GRADCL_DML_ELEMENT_WISE_MULTIPLY = 24,
    GRADCL_DML_ELEMENT_WISE_POW = 25,
    GRADCL_DML_ELEMENT_WISE_CONSTANT_POW = 26,
    GRADCL_DML_ELEMENT_WISE_RECIP = 27,
    GRADCL_DML_ELEMENT_WISE_SIN = 28,
    GRADCL_DML_ELEMENT_WISE_SQRT = 29,
    GRADCL_DML_ELEMENT_WISE_SUBTRACT = 30,
    GRADCL_DML_ELEMENT_WISE_TAN = 31,
    GRADCL_DML_ELEMENT_WISE_THRESHOLD = 32,
    GRADCL_DML_ACTIVATION_ELU = 35,
    GRADCL_DML_ACTIVATION_HARDMAX = 36,
    GRADCL_DML_ACTIVATION_HARD_SIGMOID = 37,
    GRADCL_DML_ACTIVATION_IDENTITY = 38,
    GRADCL_DML_ACTIVATION_LEAKY_RELU = 39,
    GRADCL_DML_ACTIVATION_LINEAR = 40,
    GRADCL_DML_ACTIVATION_LOG_SOFTMAX = 41,
    GRADCL_DML_ACTIVATION_PARAMETERIZED_RELU = 42,
    GRADCL_DML_ACTIVATION_PARAMETRIC_SOFTPLUS = 43,
    GRADCL_DML_ACTIVATION_RELU = 44,
    GRADCL_DML_ACTIVATION_SCALED_ELU = 45,
    GRADCL_DML_ACTIVATION_SCALED_TANH = 46,
    GRADCL_DML_ACTIVATION_SIGMOID = 47,
    GRADCL_DML_ACTIVATION_SOFTMAX = 48,
    GRADCL_DML_ACTIVATION_SOFTPLUS = 49,
    GRADCL_DML_ACTIVATION_SOFTSIGN = 50,
    GRADCL_DML_ACTIVATION_TANH = 51,
    GRADCL_DML_ACTIVATION_THRESHOLDED_RELU = 52,
    GRADCL_DML_CONVOLUTION = 53,
    GRADCL_DML_GEMM = 54,
    GRADCL_DML_REDUCE = 55,
    GRADCL_DML_AVERAGE_POOLING = 56,
    GRADCL_DML_LP_POOLING = 57,
    GRADCL_DML_MAX_POOLING = 58,
    GRADCL_DML_ROI_POOLING = 59,
    GRADCL_DML_SLICE = 60,
    GRADCL_DML_CAST = 61,
    GRADCL_DML_SPLIT = 62,
    GRADCL_DML_JOIN = 63,
    GRADCL_DML_PADDING = 64,
    GRADCL_DML_VALUE_SCALE_2D = 65,
    GRADCL_DML_UPSAMPLE_2D = 66,
    GRADCL_DML_GATHER = 67,
    GRADCL_DML_SPACE_TO_DEPTH = 68,
    GRADCL_DML_DEPTH_TO_SPACE = 69,
    GRADCL_DML_TILE = 70,
    GRADCL_DML_TOP_K = 71,
    GRADCL_DML_BATCH_NORMALIZATION = 72,
    GRADCL_DML_MEAN_VARIANCE_NORMALIZATION = 73,
    GRADCL_DML_LOCAL_RESPONSE_NORMALIZATION = 74,
    GRADCL_DML_LP_NORMALIZATION = 75,
    GRADCL_DML_ELEMENT_WISE_SIGN = 79,
    GRADCL_DML_ELEMENT_WISE_IS_NAN = 80,
    GRADCL_DML_ELEMENT_WISE_ERF = 81,
    GRADCL_DML_ELEMENT_WISE_SINH = 82,
    GRADCL_DML_ELEMENT_WISE_COSH = 83,
    GRADCL_DML_ELEMENT_WISE_TANH = 84,
    GRADCL_DML_ELEMENT_WISE_ASINH = 85,
    GRADCL_DML_ELEMENT_WISE_ACOSH = 86,
    GRADCL_DML_ELEMENT_WISE_ATANH = 87,
    GRADCL_DML_ELEMENT_WISE_IF = 88,
    GRADCL_DML_ELEMENT_WISE_ADD1 = 89,
    GRADCL_DML_ACTIVATION_SHRINK = 90,
    GRADCL_DML_MAX_POOLING1 = 91,
    GRADCL_DML_MAX_UNPOOLING = 92,
    GRADCL_DML_DIAGONAL_MATRIX = 93,
    GRADCL_DML_SCATTER_ELEMENTS = 94,
    GRADCL_DML_SCATTER = 94,
    GRADCL_DML_ONE_HOT = 95,
    GRADCL_DML_RESAMPLE = 96,
    GRADCL_DML_ELEMENT_WISE_BIT_SHIFT_LEFT = 97,
    GRADCL_DML_ELEMENT_WISE_BIT_SHIFT_RIGHT = 98,
    GRADCL_DML_ELEMENT_WISE_ROUND = 99,
    GRADCL_DML_ELEMENT_WISE_IS_INFINITY = 100,
    GRADCL_DML_ELEMENT_WISE_MODULUS_TRUNCATE = 101,
    GRADCL_DML_ELEMENT_WISE_MODULUS_FLOOR = 102,
    GRADCL_DML_FILL_VALUE_CONSTANT = 103,
    GRADCL_DML_FILL_VALUE_SEQUENCE = 104,
    GRADCL_DML_CUMULATIVE_SUMMATION = 105,
    GRADCL_DML_REVERSE_SUBSEQUENCES = 106,
    GRADCL_DML_GATHER_ELEMENTS = 107,
    GRADCL_DML_GATHER_ND = 108,
    GRADCL_DML_SCATTER_ND = 109,
    GRADCL_DML_MAX_POOLING2 = 110,
    GRADCL_DML_SLICE1 = 111,
    GRADCL_DML_TOP_K1 = 112,
    GRADCL_DML_DEPTH_TO_SPACE1 = 113,
    GRADCL_DML_SPACE_TO_DEPTH1 = 114,
    GRADCL_DML_MEAN_VARIANCE_NORMALIZATION1 = 115,
    GRADCL_DML_RESAMPLE1 = 116,
    GRADCL_DML_ELEMENT_WISE_BIT_AND = 121,
    GRADCL_DML_ELEMENT_WISE_BIT_OR = 122,
    GRADCL_DML_ELEMENT_WISE_BIT_XOR = 123,
    GRADCL_DML_ELEMENT_WISE_BIT_NOT = 124,
    GRADCL_DML_ELEMENT_WISE_BIT_COUNT = 125,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_GREATER_THAN_OR_EQUAL = 126,
    GRADCL_DML_ELEMENT_WISE_LOGICAL_LESS_THAN_OR_EQUAL = 127,
    GRADCL_DML_ACTIVATION_CELU = 128,
    GRADCL_DML_ACTIVATION_RELU_GRAD = 129,
    GRADCL_DML_AVERAGE_POOLING_GRAD = 130,
    GRADCL_DML_MAX_POOLING_GRAD = 131,
    GRADCL_DML_RANDOM_GENERATOR = 132,
    GRADCL_DML_NONZERO_COORDINATES = 133,
    GRADCL_DML_RESAMPLE_GRAD = 134,
    GRADCL_DML_SLICE_GRAD = 135,
    GRADCL_DML_ADAM_OPTIMIZER = 136,
    GRADCL_DML_ARGMIN = 137,
    GRADCL_DML_ARGMAX = 138,
    GRADCL_DML_ROI_ALIGN = 139,
    GRADCL_DML_GATHER_ND1 = 140,
    GRADCL_DML_ELEMENT_WISE_ATAN_YX = 141,
    GRADCL_DML_ELEMENT_WISE_CLIP_GRAD = 142,
    GRADCL_DML_ELEMENT_WISE_DIFFERENCE_SQUARE = 143,
    GRADCL_DML_LOCAL_RESPONSE_NORMALIZATION_GRAD = 144,
    GRADCL_DML_CUMULATIVE_PRODUCT = 145,
    GRADCL_DML_BATCH_NORMALIZATION_GRAD = 146,
    GRADCL_DML_ROI_ALIGN1 = 149,
    GRADCL_DML_ROI_ALIGN_GRAD = 150,
    GRADCL_DML_BATCH_NORMALIZATION_TRAINING = 151,
    GRADCL_DML_BATCH_NORMALIZATION_TRAINING_GRAD = 152,
    GRADCL_DML_ELEMENT_WISE_CLIP1 = 153,
    GRADCL_DML_ELEMENT_WISE_CLIP_GRAD1 = 154,
    GRADCL_DML_PADDING1 = 155,
    GRADCL_DML_ELEMENT_WISE_NEGATE = 156,
    GRADCL_DML_ACTIVATION_GELU = 157,
    GRADCL_DML_ACTIVATION_SOFTMAX1 = 158,
    GRADCL_DML_ACTIVATION_LOG_SOFTMAX1 = 159,
    GRADCL_DML_ACTIVATION_HARDMAX1 = 160,
    GRADCL_DML_RESAMPLE2 = 161,
    GRADCL_DML_RESAMPLE_GRAD1 = 162,
    GRADCL_DML_DIAGONAL_MATRIX1 = 163,
    GRADCL_DML_MULTIHEAD_ATTENTION = 164,
    GRADCL_DML_LP_POOLING1 = 165,
    GRADCL_DML_AVERAGE_POOLING1 = 166,
    GRADCL_DML_ACTIVATION_SWISH = 167,
    GRADCL_DML_ACTIVATION_HARD_SWISH = 168,
    GRADCL_DML_MEAN_VARIANCE_NORMALIZATION2 = 171,
    GRADCL_DML_MULTIHEAD_ATTENTION1 = 172,
    GRADCL_DML_RESAMPLE3 = 175,
    GRADCL_DML_FOLD = 176,
    GRADCL_DML_UNFOLD = 177
};

enum { GRADCL_DML_TENSOR_TYPE_BUFFER = 1 };
enum {
    GRADCL_DML_FLOAT32 = 1,
    GRADCL_DML_FLOAT16 = 2,
    GRADCL_DML_UINT32 = 3,
    GRADCL_DML_UINT16 = 4,
    GRADCL_DML_UINT8 = 5,
    GRADCL_DML_INT32 = 6,
    GRADCL_DML_INT16 = 7,
    GRADCL_DML_INT8 = 8,
    GRADCL_DML_FLOAT64 = 9,
    GRADCL_DML_UINT64 = 10,
    GRADCL_DML_INT64 = 11
};
enum { GRADCL_DML_NEAREST_NEIGHBOR = 0, GRADCL_DML_LINEAR = 1 };
enum { GRADCL_DML_INCREASING = 0, GRADCL_DML_DECREASING = 1 };
enum {
    GRADCL_DML_REDUCE_FUNCTION_ARGMAX = 0,
    GRADCL_DML_REDUCE_FUNCTION_ARGMIN = 1,
    GRADCL_DML_REDUCE_FUNCTION_AVERAGE = 2,
    GRADCL_DML_REDUCE_FUNCTION_L1 = 3,
    GRADCL_DML_REDUCE_FUNCTION_L2 = 4,
    GRADCL_DML_REDUCE_FUNCTION_LOG_SUM = 5,
    GRADCL_DML_REDUCE_FUNCTION_LOG_SUM_EXP = 6,
    GRADCL_DML_REDUCE_FUNCTION_MAX = 7,
    GRADCL_DML_REDUCE_FUNCTION_MIN = 8,
    GRADCL_DML_REDUCE_FUNCTION_MULTIPLY = 9,
    GRADCL_DML_REDUCE_FUNCTION_SUM = 10,
    GRADCL_DML_REDUCE_FUNCTION_SUM_SQUARE = 11
};
enum { GRADCL_DML_MATRIX_TRANSFORM_NONE = 0, GRADCL_DML_MATRIX_TRANSFORM_TRANSPOSE = 1 };
enum { GRADCL_DML_CONVOLUTION_MODE_CONVOLUTION = 0, GRADCL_DML_CONVOLUTION_MODE_CROSS_CORRELATION = 1 };
enum { GRADCL_DML_CONVOLUTION_DIRECTION_FORWARD = 0, GRADCL_DML_CONVOLUTION_DIRECTION_BACKWARD = 1 };
enum {
    GRADCL_DML_PADDING_MODE_CONSTANT = 0,
    GRADCL_DML_PADDING_MODE_EDGE = 1,
    GRADCL_DML_PADDING_MODE_REFLECTION = 2,
    GRADCL_DML_PADDING_MODE_SYMMETRIC = 3,
    GRADCL_DML_PADDING_MODE_WRAP = 4
};
enum {
    GRADCL_DML_ROUNDING_MODE_HALVES_TO_NEAREST_EVEN = 0,
    GRADCL_DML_ROUNDING_MODE_TOWARD_ZERO = 1,
    GRADCL_DML_ROUNDING_MODE_TOWARD_INFINITY = 2
};
enum {
    GRADCL_DML_IS_INFINITY_MODE_EITHER = 0,
    GRADCL_DML_IS_INFINITY_MODE_POSITIVE = 1,
    GRADCL_DML_IS_INFINITY_MODE_NEGATIVE = 2
};
enum { GRADCL_DML_DEPTH_SPACE_ORDER_DEPTH_COLUMN_ROW = 0, GRADCL_DML_DEPTH_SPACE_ORDER_COLUMN_ROW_DEPTH = 1 };
enum { GRADCL_DML_RANDOM_GENERATOR_TYPE_PHILOX_4X32_10 = 0 };
enum {
    GRADCL_DML_MASK_TYPE_NONE = 0,
    GRADCL_DML_MASK_TYPE_KEY_SEQUENCE_LENGTH = 1,
    GRADCL_DML_MASK_TYPE_KEY_SEQUENCE_END_START = 2,
    GRADCL_DML_MASK_TYPE_KEY_QUERY_SEQUENCE_LENGTH_START_END = 3,
    GRADCL_DML_MASK_TYPE_BOOLEAN = 4
};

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

typedef struct gradcl_dml_scale_bias {
    float Scale, Bias;
} gradcl_dml_scale_bias;

typedef struct gradcl_dml_size_2d {
    uint32_t Width, Height;
} gradcl_dml_size_2d;

typedef union gradcl_dml_scalar_union {
    uint8_t Bytes[8];
    int8_t Int8;
    uint8_t UInt8;
    int16_t Int16;
    uint16_t UInt16;
    int32_t Int32;
    uint32_t UInt32;
    int64_t Int64;
    uint64_t UInt64;
    float Float32;
    double Float64;
} gradcl_dml_scalar_union;

/* The members that every pooling descriptor has after its tensors; DimensionCount is the number of spatial axes. */
#define GRADCL_DML_WINDOW                                                                                              \
    uint32_t DimensionCount;                                                                                           \
    const uint32_t *Strides, *WindowSize, *StartPadding, *EndPadding

/* The members that end the newer resampling descriptors; DimensionCount is the number of all axes. */
#define GRADCL_DML_AXES                                                                                                \
    uint32_t DimensionCount;                                                                                           \
    const float *Scales, *InputPixelOffsets, *OutputPixelOffsets

/* ---- Pooling and resampling ---- */

/* The twelve types of this section may also be bound by role: InputTensor as GRADCL_X, OutputTensor as GRADCL_Y,
 * OutputIndicesTensor as GRADCL_INDICES, InputGradientTensor as GRADCL_DY and OutputGradientTensor as GRADCL_DX. */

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

/* ---- Element-wise ---- */

typedef struct gradcl_dml_element_wise_identity_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
} gradcl_dml_element_wise_identity_desc, gradcl_dml_element_wise_abs_desc, gradcl_dml_element_wise_acos_desc,
    gradcl_dml_element_wise_asin_desc, gradcl_dml_element_wise_atan_desc, gradcl_dml_element_wise_ceil_desc,
    gradcl_dml_element_wise_cos_desc, gradcl_dml_element_wise_exp_desc, gradcl_dml_element_wise_floor_desc,
    gradcl_dml_element_wise_log_desc, gradcl_dml_element_wise_recip_desc, gradcl_dml_element_wise_sin_desc,
    gradcl_dml_element_wise_sqrt_desc, gradcl_dml_element_wise_tan_desc, gradcl_dml_element_wise_erf_desc,
    gradcl_dml_element_wise_sinh_desc, gradcl_dml_element_wise_cosh_desc, gradcl_dml_element_wise_tanh_desc,
    gradcl_dml_element_wise_asinh_desc, gradcl_dml_element_wise_acosh_desc, gradcl_dml_element_wise_atanh_desc;

typedef struct gradcl_dml_cast_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
} gradcl_dml_cast_desc, gradcl_dml_element_wise_logical_not_desc, gradcl_dml_element_wise_sign_desc,
    gradcl_dml_element_wise_is_nan_desc, gradcl_dml_element_wise_bit_not_desc, gradcl_dml_element_wise_bit_count_desc,
    gradcl_dml_element_wise_negate_desc, gradcl_dml_activation_identity_desc, gradcl_dml_activation_relu_desc,
    gradcl_dml_activation_sigmoid_desc, gradcl_dml_activation_softsign_desc, gradcl_dml_activation_tanh_desc,
    gradcl_dml_activation_gelu_desc, gradcl_dml_activation_softmax_desc, gradcl_dml_activation_log_softmax_desc,
    gradcl_dml_activation_hardmax_desc;

typedef struct gradcl_dml_element_wise_add_desc {
    const gradcl_dml_tensor_desc *ATensor, *BTensor, *OutputTensor;
} gradcl_dml_element_wise_add_desc, gradcl_dml_element_wise_subtract_desc, gradcl_dml_element_wise_multiply_desc,
    gradcl_dml_element_wise_divide_desc, gradcl_dml_element_wise_max_desc, gradcl_dml_element_wise_mean_desc,
    gradcl_dml_element_wise_min_desc, gradcl_dml_element_wise_logical_and_desc, gradcl_dml_element_wise_logical_or_desc,
    gradcl_dml_element_wise_logical_xor_desc, gradcl_dml_element_wise_logical_equals_desc,
    gradcl_dml_element_wise_logical_greater_than_desc, gradcl_dml_element_wise_logical_less_than_desc,
    gradcl_dml_element_wise_logical_greater_than_or_equal_desc, gradcl_dml_element_wise_logical_less_than_or_equal_desc,
    gradcl_dml_element_wise_bit_shift_left_desc, gradcl_dml_element_wise_bit_shift_right_desc,
    gradcl_dml_element_wise_bit_and_desc, gradcl_dml_element_wise_bit_or_desc, gradcl_dml_element_wise_bit_xor_desc,
    gradcl_dml_element_wise_modulus_truncate_desc, gradcl_dml_element_wise_modulus_floor_desc,
    gradcl_dml_element_wise_atan_yx_desc, gradcl_dml_element_wise_difference_square_desc;

typedef struct gradcl_dml_element_wise_add1_desc {
    const gradcl_dml_tensor_desc *ATensor, *BTensor, *OutputTensor;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_element_wise_add1_desc;

typedef struct gradcl_dml_element_wise_clip_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
    float Min, Max;
} gradcl_dml_element_wise_clip_desc;

typedef struct gradcl_dml_element_wise_clip1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
    uint32_t MinMaxDataType;
    gradcl_dml_scalar_union Min, Max;
} gradcl_dml_element_wise_clip1_desc;

typedef struct gradcl_dml_element_wise_clip_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *OutputGradientTensor;
    float Min, Max;
} gradcl_dml_element_wise_clip_grad_desc;

typedef struct gradcl_dml_element_wise_clip_grad1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *OutputGradientTensor;
    uint32_t MinMaxDataType;
    gradcl_dml_scalar_union Min, Max;
} gradcl_dml_element_wise_clip_grad1_desc;

typedef struct gradcl_dml_element_wise_pow_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ExponentTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
} gradcl_dml_element_wise_pow_desc;

typedef struct gradcl_dml_element_wise_constant_pow_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
    float Exponent;
} gradcl_dml_element_wise_constant_pow_desc;

typedef struct gradcl_dml_element_wise_threshold_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    const gradcl_dml_scale_bias *ScaleBias; /* or NULL */
    float Min;
} gradcl_dml_element_wise_threshold_desc;

typedef struct gradcl_dml_element_wise_if_desc {
    const gradcl_dml_tensor_desc *ConditionTensor, *ATensor, *BTensor, *OutputTensor;
} gradcl_dml_element_wise_if_desc;

typedef struct gradcl_dml_element_wise_round_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t RoundingMode;
} gradcl_dml_element_wise_round_desc;

typedef struct gradcl_dml_element_wise_is_infinity_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t InfinityMode;
} gradcl_dml_element_wise_is_infinity_desc;

typedef struct gradcl_dml_value_scale_2d_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Scale;
    uint32_t ChannelCount;
    const float *Bias;
} gradcl_dml_value_scale_2d_desc;

typedef struct gradcl_dml_adam_optimizer_desc {
    const gradcl_dml_tensor_desc *InputParametersTensor, *InputFirstMomentTensor, *InputSecondMomentTensor,
        *GradientTensor, *TrainingStepTensor;
    const gradcl_dml_tensor_desc *OutputParametersTensor, *OutputFirstMomentTensor, *OutputSecondMomentTensor;
    float LearningRate, Beta1, Beta2, Epsilon;
} gradcl_dml_adam_optimizer_desc;

/* ---- Activations. The tensors of one that is a FusedActivation are not read ---- */

typedef struct gradcl_dml_activation_elu_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Alpha;
} gradcl_dml_activation_elu_desc, gradcl_dml_activation_celu_desc, gradcl_dml_activation_leaky_relu_desc,
    gradcl_dml_activation_thresholded_relu_desc;

typedef struct gradcl_dml_activation_hard_sigmoid_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Alpha, Beta;
} gradcl_dml_activation_hard_sigmoid_desc, gradcl_dml_activation_hard_swish_desc, gradcl_dml_activation_linear_desc,
    gradcl_dml_activation_parametric_softplus_desc, gradcl_dml_activation_scaled_tanh_desc;

typedef struct gradcl_dml_activation_scaled_elu_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Alpha, Gamma;
} gradcl_dml_activation_scaled_elu_desc;

typedef struct gradcl_dml_activation_softplus_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Steepness;
} gradcl_dml_activation_softplus_desc;

typedef struct gradcl_dml_activation_shrink_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float Bias, Threshold;
} gradcl_dml_activation_shrink_desc;

typedef struct gradcl_dml_activation_swish_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    float SigmoidInputScale;
} gradcl_dml_activation_swish_desc;

typedef struct gradcl_dml_activation_parameterized_relu_desc {
    const gradcl_dml_tensor_desc *InputTensor, *SlopeTensor, *OutputTensor;
} gradcl_dml_activation_parameterized_relu_desc;

typedef struct gradcl_dml_activation_relu_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *OutputGradientTensor;
} gradcl_dml_activation_relu_grad_desc;

typedef struct gradcl_dml_activation_softmax1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t AxisCount;
    const uint32_t *Axes;
} gradcl_dml_activation_softmax1_desc, gradcl_dml_activation_log_softmax1_desc, gradcl_dml_activation_hardmax1_desc;

/* ---- Products ---- */

typedef struct gradcl_dml_convolution_desc {
    const gradcl_dml_tensor_desc *InputTensor, *FilterTensor, *BiasTensor, *OutputTensor; /* BiasTensor may be NULL */
    uint32_t Mode, Direction, DimensionCount;
    const uint32_t *Strides, *Dilations, *StartPadding, *EndPadding, *OutputPadding;
    uint32_t GroupCount;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_convolution_desc;

typedef struct gradcl_dml_gemm_desc {
    const gradcl_dml_tensor_desc *ATensor, *BTensor, *CTensor, *OutputTensor; /* CTensor may be NULL */
    uint32_t TransA, TransB;
    float Alpha, Beta;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_gemm_desc;

typedef struct gradcl_dml_multihead_attention_desc {
    const gradcl_dml_tensor_desc *QueryTensor, *KeyTensor, *ValueTensor, *StackedQueryKeyTensor, *StackedKeyValueTensor,
        *StackedQueryKeyValueTensor, *BiasTensor, *MaskTensor, *RelativePositionBiasTensor, *PastKeyTensor,
        *PastValueTensor; /* each may be NULL */
    const gradcl_dml_tensor_desc *OutputTensor, *OutputPresentKeyTensor,
        *OutputPresentValueTensor; /* OutputPresentKeyTensor and OutputPresentValueTensor may be NULL */
    float Scale, MaskFilterValue;
    uint32_t HeadCount, MaskType;
} gradcl_dml_multihead_attention_desc;

typedef struct gradcl_dml_multihead_attention1_desc {
    const gradcl_dml_tensor_desc *QueryTensor, *KeyTensor, *ValueTensor, *StackedQueryKeyTensor, *StackedKeyValueTensor,
        *StackedQueryKeyValueTensor, *BiasTensor, *MaskTensor, *RelativePositionBiasTensor, *PastKeyTensor,
        *PastValueTensor, *PastSequenceLengthsTensor; /* each may be NULL */
    const gradcl_dml_tensor_desc *OutputTensor, *OutputPresentKeyTensor,
        *OutputPresentValueTensor; /* OutputPresentKeyTensor and OutputPresentValueTensor may be NULL */
    float Scale, MaskFilterValue;
    uint32_t QueryHeadCount, KeyValueHeadCount, MaskType;
} gradcl_dml_multihead_attention1_desc;

/* ---- Reductions and normalisations ---- */

typedef struct gradcl_dml_reduce_desc {
    uint32_t Function;
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t AxisCount;
    const uint32_t *Axes;
} gradcl_dml_reduce_desc;

typedef struct gradcl_dml_argmax_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t AxisCount;
    const uint32_t *Axes;
    uint32_t AxisDirection;
} gradcl_dml_argmax_desc, gradcl_dml_argmin_desc;

typedef struct gradcl_dml_cumulative_summation_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t Axis, AxisDirection;
    int32_t HasExclusiveSum;
} gradcl_dml_cumulative_summation_desc;

typedef struct gradcl_dml_cumulative_product_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t Axis, AxisDirection;
    int32_t HasExclusiveProduct;
} gradcl_dml_cumulative_product_desc;

typedef struct gradcl_dml_batch_normalization_desc {
    const gradcl_dml_tensor_desc *InputTensor, *MeanTensor, *VarianceTensor, *ScaleTensor, *BiasTensor, *OutputTensor;
    int32_t Spatial;
    float Epsilon;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_batch_normalization_desc;

typedef struct gradcl_dml_batch_normalization_training_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ScaleTensor, *BiasTensor,
        *FusedAddTensor; /* FusedAddTensor may be NULL */
    const gradcl_dml_tensor_desc *OutputTensor, *OutputMeanTensor, *OutputVarianceTensor;
    float Epsilon;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_batch_normalization_training_desc;

typedef struct gradcl_dml_batch_normalization_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *MeanTensor, *VarianceTensor, *ScaleTensor;
    const gradcl_dml_tensor_desc *OutputGradientTensor, *OutputScaleGradientTensor, *OutputBiasGradientTensor;
    float Epsilon;
} gradcl_dml_batch_normalization_grad_desc, gradcl_dml_batch_normalization_training_grad_desc;

typedef struct gradcl_dml_mean_variance_normalization_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ScaleTensor, *BiasTensor,
        *OutputTensor; /* ScaleTensor and BiasTensor may be NULL */
    int32_t CrossChannel, NormalizeVariance;
    float Epsilon;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_mean_variance_normalization_desc;

typedef struct gradcl_dml_mean_variance_normalization1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ScaleTensor, *BiasTensor,
        *OutputTensor; /* ScaleTensor and BiasTensor may be NULL */
    uint32_t AxisCount;
    const uint32_t *Axes;
    int32_t NormalizeVariance;
    float Epsilon;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_mean_variance_normalization1_desc;

typedef struct gradcl_dml_mean_variance_normalization2_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ScaleTensor, *BiasTensor,
        *OutputTensor; /* ScaleTensor and BiasTensor may be NULL */
    uint32_t AxisCount;
    const uint32_t *Axes;
    int32_t UseMean, UseVariance;
    float Epsilon;
    const gradcl_dml_operator_desc *FusedActivation; /* or NULL */
} gradcl_dml_mean_variance_normalization2_desc;

typedef struct gradcl_dml_local_response_normalization_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    int32_t CrossChannel;
    uint32_t LocalSize;
    float Alpha, Beta, Bias;
} gradcl_dml_local_response_normalization_desc;

typedef struct gradcl_dml_local_response_normalization_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *OutputGradientTensor;
    int32_t CrossChannel;
    uint32_t LocalSize;
    float Alpha, Beta, Bias;
} gradcl_dml_local_response_normalization_grad_desc;

typedef struct gradcl_dml_lp_normalization_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t Axis;
    float Epsilon;
    uint32_t P;
} gradcl_dml_lp_normalization_desc;

/* ---- Moving and making data ---- */

typedef struct gradcl_dml_slice_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t DimensionCount;
    const uint32_t *Offsets, *Sizes, *Strides;
} gradcl_dml_slice_desc;

typedef struct gradcl_dml_slice1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t DimensionCount;
    const uint32_t *InputWindowOffsets, *InputWindowSizes;
    const int32_t *InputWindowStrides;
} gradcl_dml_slice1_desc;

typedef struct gradcl_dml_slice_grad_desc {
    const gradcl_dml_tensor_desc *InputGradientTensor, *OutputGradientTensor;
    uint32_t DimensionCount;
    const uint32_t *InputWindowOffsets, *InputWindowSizes;
    const int32_t *InputWindowStrides;
} gradcl_dml_slice_grad_desc;

typedef struct gradcl_dml_split_desc {
    const gradcl_dml_tensor_desc *InputTensor;
    uint32_t OutputCount;
    const gradcl_dml_tensor_desc *OutputTensors; /* an array */
    uint32_t Axis;
} gradcl_dml_split_desc;

typedef struct gradcl_dml_join_desc {
    uint32_t InputCount;
    const gradcl_dml_tensor_desc *InputTensors; /* an array */
    const gradcl_dml_tensor_desc *OutputTensor;
    uint32_t Axis;
} gradcl_dml_join_desc;

typedef struct gradcl_dml_padding_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t PaddingMode;
    float PaddingValue;
    uint32_t DimensionCount;
    const uint32_t *StartPadding, *EndPadding;
} gradcl_dml_padding_desc;

typedef struct gradcl_dml_padding1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t PaddingMode, PaddingValueDataType;
    gradcl_dml_scalar_union PaddingValue;
    uint32_t DimensionCount;
    const uint32_t *StartPadding, *EndPadding;
} gradcl_dml_padding1_desc;

typedef struct gradcl_dml_space_to_depth_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t BlockSize;
} gradcl_dml_space_to_depth_desc, gradcl_dml_depth_to_space_desc;

typedef struct gradcl_dml_space_to_depth1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t BlockSize, Order;
} gradcl_dml_space_to_depth1_desc, gradcl_dml_depth_to_space1_desc;

typedef struct gradcl_dml_tile_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t RepeatsCount;
    const uint32_t *Repeats;
} gradcl_dml_tile_desc;

typedef struct gradcl_dml_fold_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t DimensionCount;
    const uint32_t *WindowSizes, *Strides, *Dilations, *StartPadding, *EndPadding;
} gradcl_dml_fold_desc, gradcl_dml_unfold_desc;

typedef struct gradcl_dml_diagonal_matrix_desc {
    const gradcl_dml_tensor_desc *OutputTensor;
    int32_t Offset;
    float Value;
} gradcl_dml_diagonal_matrix_desc;

typedef struct gradcl_dml_diagonal_matrix1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor; /* InputTensor may be NULL */
    uint32_t ValueDataType;
    gradcl_dml_scalar_union Value;
    int32_t DiagonalFillBegin, DiagonalFillEnd;
} gradcl_dml_diagonal_matrix1_desc;

typedef struct gradcl_dml_fill_value_constant_desc {
    const gradcl_dml_tensor_desc *OutputTensor;
    uint32_t ValueDataType;
    gradcl_dml_scalar_union Value;
} gradcl_dml_fill_value_constant_desc;

typedef struct gradcl_dml_fill_value_sequence_desc {
    const gradcl_dml_tensor_desc *OutputTensor;
    uint32_t ValueDataType;
    gradcl_dml_scalar_union ValueStart, ValueDelta;
} gradcl_dml_fill_value_sequence_desc;

typedef struct gradcl_dml_random_generator_desc {
    const gradcl_dml_tensor_desc *InputStateTensor, *OutputTensor,
        *OutputStateTensor; /* OutputStateTensor may be NULL */
    uint32_t Type;
} gradcl_dml_random_generator_desc;

/* ---- Indexing ---- */

typedef struct gradcl_dml_gather_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *OutputTensor;
    uint32_t Axis, IndexDimensions;
} gradcl_dml_gather_desc;

typedef struct gradcl_dml_gather_elements_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *OutputTensor;
    uint32_t Axis;
} gradcl_dml_gather_elements_desc;

typedef struct gradcl_dml_gather_nd_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *OutputTensor;
    uint32_t InputDimensionCount, IndicesDimensionCount;
} gradcl_dml_gather_nd_desc;

typedef struct gradcl_dml_gather_nd1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *OutputTensor;
    uint32_t InputDimensionCount, IndicesDimensionCount, BatchDimensionCount;
} gradcl_dml_gather_nd1_desc;

typedef struct gradcl_dml_scatter_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *UpdatesTensor, *OutputTensor;
    uint32_t Axis;
} gradcl_dml_scatter_desc, gradcl_dml_scatter_elements_desc;

typedef struct gradcl_dml_scatter_nd_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *UpdatesTensor, *OutputTensor;
    uint32_t InputDimensionCount, IndicesDimensionCount;
} gradcl_dml_scatter_nd_desc;

typedef struct gradcl_dml_one_hot_desc {
    const gradcl_dml_tensor_desc *IndicesTensor, *ValuesTensor, *OutputTensor;
    uint32_t Axis;
} gradcl_dml_one_hot_desc;

typedef struct gradcl_dml_reverse_subsequences_desc {
    const gradcl_dml_tensor_desc *InputTensor, *SequenceLengthsTensor, *OutputTensor;
    uint32_t Axis;
} gradcl_dml_reverse_subsequences_desc;

typedef struct gradcl_dml_top_k_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputValueTensor, *OutputIndexTensor;
    uint32_t Axis, K;
} gradcl_dml_top_k_desc;

typedef struct gradcl_dml_top_k1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputValueTensor, *OutputIndexTensor;
    uint32_t Axis, K, AxisDirection;
} gradcl_dml_top_k1_desc;

typedef struct gradcl_dml_nonzero_coordinates_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputCountTensor, *OutputCoordinatesTensor;
} gradcl_dml_nonzero_coordinates_desc;

/* ---- Regions, and the rest of pooling and resampling ---- */

typedef struct gradcl_dml_roi_pooling_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ROITensor, *OutputTensor;
    float SpatialScale;
    gradcl_dml_size_2d PooledSize;
} gradcl_dml_roi_pooling_desc;

typedef struct gradcl_dml_roi_align_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ROITensor, *BatchIndicesTensor, *OutputTensor;
    uint32_t ReductionFunction, InterpolationMode;
    float SpatialScaleX, SpatialScaleY, OutOfBoundsInputValue;
    uint32_t MinimumSamplesPerOutput, MaximumSamplesPerOutput;
} gradcl_dml_roi_align_desc;

typedef struct gradcl_dml_roi_align1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *ROITensor, *BatchIndicesTensor, *OutputTensor;
    uint32_t ReductionFunction, InterpolationMode;
    float SpatialScaleX, SpatialScaleY, InputPixelOffset, OutputPixelOffset, OutOfBoundsInputValue;
    uint32_t MinimumSamplesPerOutput, MaximumSamplesPerOutput;
    int32_t AlignRegionsToCorners;
} gradcl_dml_roi_align1_desc;

typedef struct gradcl_dml_roi_align_grad_desc {
    const gradcl_dml_tensor_desc *InputTensor, *InputGradientTensor, *ROITensor,
        *BatchIndicesTensor;                                                      /* InputTensor may be NULL */
    const gradcl_dml_tensor_desc *OutputGradientTensor, *OutputROIGradientTensor; /* each may be NULL */
    uint32_t ReductionFunction, InterpolationMode;
    float SpatialScaleX, SpatialScaleY, InputPixelOffset, OutputPixelOffset;
    uint32_t MinimumSamplesPerOutput, MaximumSamplesPerOutput;
    int32_t AlignRegionsToCorners;
} gradcl_dml_roi_align_grad_desc;

typedef struct gradcl_dml_lp_pooling_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    GRADCL_DML_WINDOW;
    uint32_t P;
} gradcl_dml_lp_pooling_desc;

typedef struct gradcl_dml_lp_pooling1_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    GRADCL_DML_WINDOW;
    const uint32_t *Dilations;
    uint32_t P;
} gradcl_dml_lp_pooling1_desc;

typedef struct gradcl_dml_max_unpooling_desc {
    const gradcl_dml_tensor_desc *InputTensor, *IndicesTensor, *OutputTensor;
} gradcl_dml_max_unpooling_desc;

typedef struct gradcl_dml_upsample_2d_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    gradcl_dml_size_2d ScaleSize;
    uint32_t InterpolationMode;
} gradcl_dml_upsample_2d_desc;

typedef struct gradcl_dml_resample3_desc {
    const gradcl_dml_tensor_desc *InputTensor, *OutputTensor;
    uint32_t InterpolationMode, RoundingDirection;
    GRADCL_DML_AXES;
    int32_t Antialiased;
} gradcl_dml_resample3_desc;

/* Nothing that `desc` points to is kept. The quantised and recurrent types give GRADCL_ERROR_UNSUPPORTED.
 *
 * Bind tensors by position, in the order of the descriptor's members: {GRADCL_INPUT, n, buffer} for each input and
 * {GRADCL_OUTPUT, n, buffer} for each output. A tensor that is NULL keeps its position and needs no binding. */
GRADCL_API gradcl_status gradcl_dml_create(gradcl_context *context, const gradcl_dml_operator_desc *desc,
                                           gradcl_op **op);

#ifdef __cplusplus
}
#endif

#endif
