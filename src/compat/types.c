/* Every one of DirectML's operator types: its tensors, the data types that it takes, and what translates it. */
#include "compat/translation.h"

#include <stddef.h>

enum {
    FLOATS = 1U << GRADCL_F32 | 1U << GRADCL_F16,
    REALS = FLOATS | 1U << GRADCL_F64,
    SHORT_INTEGERS = 1U << GRADCL_I8 | 1U << GRADCL_U8 | 1U << GRADCL_I16 | 1U << GRADCL_U16,
    INTEGERS_TO_32 = SHORT_INTEGERS | 1U << GRADCL_I32 | 1U << GRADCL_U32,
    INTEGERS = INTEGERS_TO_32 | 1U << GRADCL_I64 | 1U << GRADCL_U64,
    NO_DOUBLES = FLOATS | INTEGERS,
    ALL = REALS | INTEGERS
};

enum {
    OUT = GRC_DML_OUTPUT,
    MAYBE = GRC_DML_OPTIONAL,
    FULL = GRC_DML_FULL,
    INDEX = GRC_DML_INDEX,
    TRUTH = GRC_DML_TRUTH,
    OWN_TYPE = GRC_DML_OWN_TYPE
};
enum {
    IN_PLACE = GRC_DML_IN_PLACE,
    SCALED = IN_PLACE | GRC_DML_SCALE_BIAS,
    ON_BITS = IN_PLACE | GRC_DML_ON_BITS,
    FUSABLE = GRC_DML_FUSABLE
};

/* clang-format off */
#define MEMBERS(name, ...) static const grc_dml_member name[] = {__VA_ARGS__, {NULL}}
#define FULL_INPUT {"Input", FULL}
#define FULL_OUTPUT {"Output", OUT | FULL}
#define OUTPUT {"Output", OUT}
#define INDICES {"Indices", INDEX}
#define REGIONS {"ROI"}, {"BatchIndices", INDEX}
#define X {"Input", 0, GRADCL_X}
#define Y {"Output", OUT, GRADCL_Y}
#define DY_TO_DX {"InputGradient", 0, GRADCL_DY}, {"OutputGradient", OUT, GRADCL_DX}
#define ATTENTION_INPUTS {"Query", MAYBE}, {"Key", MAYBE}, {"Value", MAYBE}, {"StackedQueryKey", MAYBE}, \
    {"StackedKeyValue", MAYBE}, {"StackedQueryKeyValue", MAYBE}, {"Bias", MAYBE}, {"Mask", MAYBE | INDEX}, \
    {"RelativePositionBias", MAYBE}, {"PastKey", MAYBE}, {"PastValue", MAYBE}
#define ATTENTION_OUTPUTS OUTPUT, {"OutputPresentKey", OUT | MAYBE}, {"OutputPresentValue", OUT | MAYBE}

MEMBERS(unary, FULL_INPUT, FULL_OUTPUT);
MEMBERS(converting, FULL_INPUT, {"Output", OUT | FULL | OWN_TYPE});
MEMBERS(testing, FULL_INPUT, {"Output", OUT | FULL | TRUTH});
MEMBERS(binary, {"A", FULL}, {"B", FULL}, FULL_OUTPUT);
MEMBERS(comparing, {"A", FULL}, {"B", FULL}, {"Output", OUT | FULL | TRUTH});
MEMBERS(choosing, {"Condition", FULL | TRUTH}, {"A", FULL}, {"B", FULL}, FULL_OUTPUT);
MEMBERS(power, FULL_INPUT, {"Exponent", FULL | OWN_TYPE}, FULL_OUTPUT);
MEMBERS(sloped, FULL_INPUT, {"Slope", FULL}, FULL_OUTPUT);
MEMBERS(gradient, FULL_INPUT, {"InputGradient", FULL}, {"OutputGradient", OUT | FULL});
MEMBERS(adam, {"InputParameters", FULL}, {"InputFirstMoment", FULL}, {"InputSecondMoment", FULL}, {"Gradient", FULL},
        {"TrainingStep", OWN_TYPE}, {"OutputParameters", OUT | FULL}, {"OutputFirstMoment", OUT | FULL},
        {"OutputSecondMoment", OUT | FULL});
MEMBERS(convolution, {"Input"}, {"Filter"}, {"Bias", MAYBE}, OUTPUT);
MEMBERS(gemm, {"A"}, {"B"}, {"C", MAYBE}, OUTPUT);
MEMBERS(attention, ATTENTION_INPUTS, ATTENTION_OUTPUTS);
MEMBERS(attention1, ATTENTION_INPUTS, {"PastSequenceLengths", MAYBE | OWN_TYPE}, ATTENTION_OUTPUTS);
MEMBERS(reducing, {"Input"}, {"Output", OUT | OWN_TYPE});
MEMBERS(finding, {"Input"}, {"Output", OUT | INDEX});
MEMBERS(batch_norm, FULL_INPUT, {"Mean"}, {"Variance"}, {"Scale"}, {"Bias"}, FULL_OUTPUT);
MEMBERS(batch_training, FULL_INPUT, {"Scale"}, {"Bias"}, {"FusedAdd", FULL | MAYBE}, FULL_OUTPUT, {"OutputMean", OUT},
        {"OutputVariance", OUT});
MEMBERS(batch_gradient, FULL_INPUT, {"InputGradient", FULL}, {"Mean"}, {"Variance"}, {"Scale"},
        {"OutputGradient", OUT | FULL}, {"OutputScaleGradient", OUT}, {"OutputBiasGradient", OUT});
MEMBERS(affine, FULL_INPUT, {"Scale", MAYBE}, {"Bias", MAYBE}, FULL_OUTPUT);
MEMBERS(reshaping, {"Input"}, OUTPUT);
MEMBERS(reshaping_gradient, {"InputGradient"}, {"OutputGradient", OUT});
MEMBERS(making, OUTPUT);
MEMBERS(overlaying, {"Input", FULL | MAYBE}, FULL_OUTPUT);
MEMBERS(generating, {"InputState"}, OUTPUT, {"OutputState", OUT | MAYBE});
MEMBERS(gathering, {"Input"}, INDICES, OUTPUT);
MEMBERS(scattering, FULL_INPUT, INDICES, {"Updates"}, FULL_OUTPUT);
MEMBERS(one_hot, INDICES, {"Values"}, OUTPUT);
MEMBERS(subsequences, FULL_INPUT, {"SequenceLengths", INDEX}, FULL_OUTPUT);
MEMBERS(top_k, {"Input"}, {"OutputValue", OUT | FULL}, {"OutputIndex", OUT | FULL | INDEX});
MEMBERS(nonzero, {"Input"}, {"OutputCount", OUT | INDEX}, {"OutputCoordinates", OUT | INDEX});
MEMBERS(roi_pooling, {"Input"}, {"ROI"}, OUTPUT);
MEMBERS(roi_align, {"Input"}, REGIONS, OUTPUT);
MEMBERS(roi_gradient, {"Input", FULL | MAYBE}, {"InputGradient"}, REGIONS, {"OutputGradient", OUT | FULL | MAYBE},
        {"OutputROIGradient", OUT | MAYBE});
/* These can be bound by role too. */
MEMBERS(window, X, Y);
MEMBERS(indexed_window, X, Y, {"OutputIndices", OUT | MAYBE | INDEX, GRADCL_INDICES});
MEMBERS(window_gradient, DY_TO_DX);
MEMBERS(maximum_gradient, X, DY_TO_DX);

#define TYPE(NAME, translate, ...) [GRADCL_DML_##NAME] = {#NAME, grc_dml_##translate, __VA_ARGS__}
#define ELEMENT_WISE(NAME, ...) TYPE(ELEMENT_WISE_##NAME, __VA_ARGS__)
#define FUNCTION(NAME, ...) TYPE(ELEMENT_WISE_##NAME, function, __VA_ARGS__)
#define ACTIVATION(NAME, types, text, count, KIND) \
    TYPE(ACTIVATION_##NAME, function, unary, types, IN_PLACE | FUSABLE, text, count, GRADCL_ACTIVATION_##KIND)
#define ALONG_AXES(NAME) TYPE(ACTIVATION_##NAME, along_axes, unary, FLOATS, FUSABLE)

static const grc_dml_type types[] = {
    FUNCTION(ABS, unary, ALL, SCALED, "abs(a)"),
    FUNCTION(ACOS, unary, REALS, SCALED, "acos(a)"),
    FUNCTION(ACOSH, unary, REALS, SCALED, "acosh(a)"),
    FUNCTION(ASIN, unary, REALS, SCALED, "asin(a)"),
    FUNCTION(ASINH, unary, REALS, SCALED, "asinh(a)"),
    FUNCTION(ATAN, unary, REALS, SCALED, "atan(a)"),
    FUNCTION(ATANH, unary, REALS, SCALED, "atanh(a)"),
    FUNCTION(CEIL, unary, REALS, SCALED, "ceil(a)"),
    FUNCTION(COS, unary, REALS, SCALED, "cos(a)"),
    FUNCTION(COSH, unary, REALS, SCALED, "cosh(a)"),
    FUNCTION(ERF, unary, REALS, SCALED, "erf(a)"),
    FUNCTION(EXP, unary, REALS, SCALED, "exp(a)"),
    FUNCTION(FLOOR, unary, REALS, SCALED, "floor(a)"),
    FUNCTION(LOG, unary, REALS, SCALED, "log(a)"),
    FUNCTION(RECIP, unary, REALS, SCALED, "reciprocal(a)"),
    FUNCTION(SIN, unary, REALS, SCALED, "sin(a)"),
    FUNCTION(SINH, unary, REALS, SCALED, "sinh(a)"),
    FUNCTION(SQRT, unary, REALS, SCALED, "sqrt(a)"),
    FUNCTION(TAN, unary, REALS, SCALED, "tan(a)"),
    FUNCTION(TANH, unary, REALS, SCALED, "tanh(a)"),
    FUNCTION(NEGATE, unary, ALL, IN_PLACE, "-a"),
    FUNCTION(SIGN, unary, ALL, IN_PLACE, "sign(a)"),
    FUNCTION(ADD, binary, ALL, IN_PLACE, "a+x1"),
    FUNCTION(SUBTRACT, binary, ALL, IN_PLACE, "a-x1"),
    FUNCTION(MULTIPLY, binary, ALL, IN_PLACE, "a*x1"),
    FUNCTION(DIVIDE, binary, ALL, IN_PLACE, "a/x1"),
    FUNCTION(MODULUS_TRUNCATE, binary, ALL, IN_PLACE, "fmod(a,x1)"),
    FUNCTION(MODULUS_FLOOR, binary, ALL, IN_PLACE, "remainder(a,x1)"),
    FUNCTION(MAX, binary, ALL, IN_PLACE, "maximum(a,x1)"),
    FUNCTION(MIN, binary, ALL, IN_PLACE, "minimum(a,x1)"),
    FUNCTION(DIFFERENCE_SQUARE, binary, ALL, IN_PLACE, "difference_square(a,x1)"),
    FUNCTION(ATAN_YX, binary, REALS, IN_PLACE, "atan2(a,x1)"),
    FUNCTION(POW, power, ALL, SCALED, "pow(a,x1)"),
    FUNCTION(IF, choosing, ALL, IN_PLACE, "where(a,x1,x2)"),
    FUNCTION(IS_NAN, testing, REALS, IN_PLACE, "is_nan(a)"),
    FUNCTION(LOGICAL_NOT, testing, INTEGERS, IN_PLACE, "logical_not(a)"),
    FUNCTION(LOGICAL_AND, comparing, INTEGERS, IN_PLACE, "logical_and(a,x1)"),
    FUNCTION(LOGICAL_OR, comparing, INTEGERS, IN_PLACE, "logical_or(a,x1)"),
    FUNCTION(LOGICAL_XOR, comparing, INTEGERS, IN_PLACE, "logical_xor(a,x1)"),
    FUNCTION(LOGICAL_EQUALS, comparing, ALL, IN_PLACE, "equal(a,x1)"),
    FUNCTION(LOGICAL_GREATER_THAN, comparing, ALL, IN_PLACE, "greater(a,x1)"),
    FUNCTION(LOGICAL_GREATER_THAN_OR_EQUAL, comparing, ALL, IN_PLACE, "greater_equal(a,x1)"),
    FUNCTION(LOGICAL_LESS_THAN, comparing, ALL, IN_PLACE, "less(a,x1)"),
    FUNCTION(LOGICAL_LESS_THAN_OR_EQUAL, comparing, ALL, IN_PLACE, "less_equal(a,x1)"),
    FUNCTION(BIT_NOT, unary, ALL, ON_BITS, "bit_not(a)"),
    FUNCTION(BIT_COUNT, testing, ALL, ON_BITS, "bit_count(a)"),
    FUNCTION(BIT_AND, binary, ALL, ON_BITS, "bit_and(a,x1)"),
    FUNCTION(BIT_OR, binary, ALL, ON_BITS, "bit_or(a,x1)"),
    FUNCTION(BIT_XOR, binary, ALL, ON_BITS, "bit_xor(a,x1)"),
    FUNCTION(BIT_SHIFT_LEFT, binary, INTEGERS, IN_PLACE, "shift_left(a,x1)"),
    FUNCTION(BIT_SHIFT_RIGHT, binary, INTEGERS, IN_PLACE, "shift_right(a,x1)"),
    ELEMENT_WISE(IDENTITY, copy, unary, ALL, SCALED),
    ELEMENT_WISE(ADD1, add1, binary, ALL, IN_PLACE),
    ELEMENT_WISE(MEAN, mean, binary, REALS | INTEGERS_TO_32, IN_PLACE),
    ELEMENT_WISE(CONSTANT_POW, pow, unary, ALL, SCALED),
    ELEMENT_WISE(THRESHOLD, clip, unary, ALL, SCALED),
    ELEMENT_WISE(CLIP, clip, unary, ALL, SCALED),
    ELEMENT_WISE(CLIP1, clip, unary, ALL, SCALED),
    ELEMENT_WISE(CLIP_GRAD, clip, gradient, ALL, IN_PLACE),
    ELEMENT_WISE(CLIP_GRAD1, clip, gradient, ALL, IN_PLACE),
    ELEMENT_WISE(ROUND, round, unary, REALS, IN_PLACE),
    ELEMENT_WISE(IS_INFINITY, is_infinity, testing, REALS, IN_PLACE),
    TYPE(CAST, copy, converting, ALL, IN_PLACE),
    TYPE(VALUE_SCALE_2D, value_scale, unary, REALS, IN_PLACE),
    TYPE(ADAM_OPTIMIZER, adam, adam, FLOATS, IN_PLACE),

    ACTIVATION(IDENTITY, ALL, "a", 0, NONE),
    ACTIVATION(RELU, ALL, "relu(a)", 0, RELU),
    ACTIVATION(GELU, REALS, "gelu(a)", 0, GELU),
    ACTIVATION(SIGMOID, REALS, "sigmoid(a)", 0, SIGMOID),
    ACTIVATION(SOFTSIGN, REALS, "softsign(a)", 0, SOFTSIGN),
    ACTIVATION(TANH, REALS, "tanh(a)", 0, TANH),
    ACTIVATION(CELU, REALS, "celu(a,s0)", 1, CELU),
    ACTIVATION(ELU, REALS, "elu(a,s0)", 1, ELU),
    ACTIVATION(LEAKY_RELU, REALS, "leaky_relu(a,s0)", 1, LEAKY_RELU),
    ACTIVATION(SOFTPLUS, REALS, "softplus(a,s0)", 1, SOFTPLUS),
    ACTIVATION(SWISH, REALS, "swish(a,s0)", 1, SWISH),
    ACTIVATION(THRESHOLDED_RELU, REALS, "threshold(a,s0,0)", 1, THRESHOLD),
    ACTIVATION(HARD_SIGMOID, REALS, "hard_sigmoid(a,s0,s1)", 2, HARD_SIGMOID),
    ACTIVATION(HARD_SWISH, REALS, "hard_swish(a,s0,s1)", 2, HARD_SWISH),
    ACTIVATION(LINEAR, REALS, "linear(a,s0,s1)", 2, LINEAR),
    ACTIVATION(PARAMETRIC_SOFTPLUS, REALS, "parametric_softplus(a,s0,s1)", 2, PARAMETRIC_SOFTPLUS),
    ACTIVATION(SCALED_ELU, REALS, "selu(a,s0,s1)", 2, SELU),
    ACTIVATION(SCALED_TANH, REALS, "scaled_tanh(a,s0,s1)", 2, SCALED_TANH),
    TYPE(ACTIVATION_SHRINK, shrink, unary, REALS | INTEGERS_TO_32, IN_PLACE | FUSABLE, "shrink(a,s1,s0)", 2,
         GRADCL_ACTIVATION_SHRINK),
    TYPE(ACTIVATION_PARAMETERIZED_RELU, function, sloped, ALL, IN_PLACE, "leaky_relu(a,x1)"),
    TYPE(ACTIVATION_RELU_GRAD, function, gradient, ALL, IN_PLACE, "where(greater(a,0),x1,0)"),
    ALONG_AXES(SOFTMAX),
    ALONG_AXES(SOFTMAX1),
    ALONG_AXES(LOG_SOFTMAX),
    ALONG_AXES(LOG_SOFTMAX1),
    ALONG_AXES(HARDMAX),
    ALONG_AXES(HARDMAX1),

    TYPE(CONVOLUTION, convolution, convolution, FLOATS),
    TYPE(GEMM, gemm, gemm, FLOATS),
    TYPE(MULTIHEAD_ATTENTION, attention, attention, FLOATS),
    TYPE(MULTIHEAD_ATTENTION1, attention, attention1, FLOATS),

    TYPE(REDUCE, reduce, reducing, NO_DOUBLES, .first_member = offsetof(gradcl_dml_reduce_desc, InputTensor)),
    TYPE(ARGMAX, arg_extreme, finding, NO_DOUBLES),
    TYPE(ARGMIN, arg_extreme, finding, NO_DOUBLES),
    TYPE(CUMULATIVE_SUMMATION, scan, unary, NO_DOUBLES),
    TYPE(CUMULATIVE_PRODUCT, scan, unary, NO_DOUBLES),
    TYPE(BATCH_NORMALIZATION, batch_norm, batch_norm, FLOATS, IN_PLACE),
    TYPE(BATCH_NORMALIZATION_TRAINING, batch_norm_training, batch_training, FLOATS),
    TYPE(BATCH_NORMALIZATION_GRAD, batch_norm_grad, batch_gradient, FLOATS),
    TYPE(BATCH_NORMALIZATION_TRAINING_GRAD, batch_norm_grad, batch_gradient, FLOATS),
    TYPE(MEAN_VARIANCE_NORMALIZATION, mean_variance_norm, affine, FLOATS),
    TYPE(MEAN_VARIANCE_NORMALIZATION1, mean_variance_norm, affine, FLOATS),
    TYPE(MEAN_VARIANCE_NORMALIZATION2, mean_variance_norm, affine, FLOATS),
    TYPE(LOCAL_RESPONSE_NORMALIZATION, local_response, unary, FLOATS),
    TYPE(LOCAL_RESPONSE_NORMALIZATION_GRAD, local_response, gradient, FLOATS),
    TYPE(LP_NORMALIZATION, lp_norm, unary, FLOATS),

    TYPE(SLICE, slice, reshaping, ALL),
    TYPE(SLICE1, slice1, reshaping, ALL),
    TYPE(SLICE_GRAD, slice1, reshaping_gradient, ALL),
    TYPE(JOIN, join, reshaping, ALL),
    TYPE(SPLIT, join, reshaping, ALL),
    TYPE(PADDING, padding, reshaping, ALL),
    TYPE(PADDING1, padding, reshaping, ALL),
    TYPE(SPACE_TO_DEPTH, blocks, reshaping, ALL),
    TYPE(SPACE_TO_DEPTH1, blocks, reshaping, ALL),
    TYPE(DEPTH_TO_SPACE, blocks, reshaping, ALL),
    TYPE(DEPTH_TO_SPACE1, blocks, reshaping, ALL),
    TYPE(TILE, tile, reshaping, ALL),
    TYPE(UNFOLD, fold, reshaping, ALL),
    TYPE(FOLD, fold, reshaping, REALS),
    TYPE(DIAGONAL_MATRIX, diagonal, making, ALL),
    TYPE(DIAGONAL_MATRIX1, diagonal, overlaying, ALL),
    TYPE(FILL_VALUE_CONSTANT, fill, making, ALL),
    TYPE(FILL_VALUE_SEQUENCE, fill, making, ALL),
    TYPE(RANDOM_GENERATOR, random, generating, 1U << GRADCL_U32),

    TYPE(GATHER, gather, gathering, ALL),
    TYPE(GATHER_ELEMENTS, index_elements, gathering, ALL),
    TYPE(SCATTER_ELEMENTS, index_elements, scattering, ALL),
    TYPE(GATHER_ND, index_nd, gathering, ALL),
    TYPE(GATHER_ND1, index_nd, gathering, ALL),
    TYPE(SCATTER_ND, index_nd, scattering, ALL),
    TYPE(ONE_HOT, one_hot, one_hot, ALL),
    TYPE(REVERSE_SUBSEQUENCES, reverse_subsequences, subsequences, ALL),
    TYPE(TOP_K, top_k, top_k, ALL),
    TYPE(TOP_K1, top_k, top_k, ALL),
    TYPE(NONZERO_COORDINATES, nonzero, nonzero, ALL),

    TYPE(ROI_POOLING, roi_pooling, roi_pooling, FLOATS),
    TYPE(ROI_ALIGN, roi_align, roi_align, FLOATS),
    TYPE(ROI_ALIGN1, roi_align, roi_align, FLOATS),
    TYPE(ROI_ALIGN_GRAD, roi_align, roi_gradient, FLOATS),
    TYPE(AVERAGE_POOLING, pooling, window, FLOATS),
    TYPE(AVERAGE_POOLING1, pooling, window, FLOATS),
    TYPE(AVERAGE_POOLING_GRAD, pooling, window_gradient, FLOATS),
    TYPE(MAX_POOLING, pooling, window, NO_DOUBLES),
    TYPE(MAX_POOLING1, pooling, indexed_window, NO_DOUBLES),
    TYPE(MAX_POOLING2, pooling, indexed_window, NO_DOUBLES),
    TYPE(MAX_POOLING_GRAD, pooling, maximum_gradient, FLOATS),
    TYPE(LP_POOLING, pooling, reshaping, FLOATS),
    TYPE(LP_POOLING1, pooling, reshaping, FLOATS),
    TYPE(MAX_UNPOOLING, unpooling, gathering, ALL),
    TYPE(UPSAMPLE_2D, upsample, reshaping, FLOATS),
    TYPE(RESAMPLE, resample, window, FLOATS | SHORT_INTEGERS),
    TYPE(RESAMPLE1, resample, window, FLOATS | SHORT_INTEGERS),
    TYPE(RESAMPLE2, resample, window, FLOATS | SHORT_INTEGERS),
    TYPE(RESAMPLE3, resample, reshaping, FLOATS | SHORT_INTEGERS),
    TYPE(RESAMPLE_GRAD, resample, window_gradient, FLOATS),
    TYPE(RESAMPLE_GRAD1, resample, window_gradient, FLOATS),

    [33] = {"ELEMENT_WISE_QUANTIZE_LINEAR"}, {"ELEMENT_WISE_DEQUANTIZE_LINEAR"},
    [76] = {"RNN"}, {"LSTM"}, {"GRU"},
    [117] = {"MATRIX_MULTIPLY_INTEGER"}, {"QUANTIZED_LINEAR_MATRIX_MULTIPLY"}, {"CONVOLUTION_INTEGER"},
            {"QUANTIZED_LINEAR_CONVOLUTION"},
    [147] = {"ELEMENT_WISE_QUANTIZED_LINEAR_ADD"}, {"DYNAMIC_QUANTIZE_LINEAR"},
    [169] = {"QUANTIZED_LINEAR_AVERAGE_POOLING"}, {"MATRIX_MULTIPLY_INTEGER_TO_FLOAT"},
    [173] = {"QUANTIZE"}, {"DEQUANTIZE"},
};
/* clang-format on */

const grc_dml_type *grc_dml_find_type(uint32_t code) {
    return code && code < (uint32_t)GRC_COUNT(types) ? &types[code] : NULL;
}
