"""DirectML's operator types and their members, from its reference and not from gradcl's header."""

import ctypes
from ctypes import c_float, c_int32, c_uint32, c_uint64, c_void_p

from gradcl._library import struct

ONE, TWO = "InputTensor OutputTensor", "ATensor BTensor OutputTensor"
SCALED, PAIR, FUSED = f"{ONE} ScaleBias", f"{ONE} Alpha:f Beta:f", "FusedActivation"
BACK = "InputGradientTensor OutputGradientTensor"
PADS = "StartPadding:U EndPadding:U"
WINDOW = f"DimensionCount Strides:U WindowSize:U {PADS}"
AXES = "AxisCount Axes:U"
SCALES = "DimensionCount Scales:F InputPixelOffsets:F OutputPixelOffsets:F"
SLICE = "DimensionCount InputWindowOffsets:U InputWindowSizes:U InputWindowStrides:I"
INDEXED, UPDATED = "InputTensor IndicesTensor OutputTensor", "InputTensor IndicesTensor UpdatesTensor OutputTensor"
RANKS = "InputDimensionCount IndicesDimensionCount"
TOP = "InputTensor OutputValueTensor OutputIndexTensor Axis K"
NORM = "InputTensor ScaleTensor BiasTensor OutputTensor"
STATISTICS = "MeanTensor VarianceTensor ScaleTensor"
NORM_GRAD = f"""InputTensor InputGradientTensor {STATISTICS} OutputGradientTensor OutputScaleGradientTensor
    OutputBiasGradientTensor Epsilon:f"""
RESPONSE = "CrossChannel:i LocalSize Alpha:f Beta:f Bias:f"
REGIONS, SAMPLES = "ROITensor BatchIndicesTensor", "MinimumSamplesPerOutput MaximumSamplesPerOutput"
ALIGN = "ReductionFunction InterpolationMode SpatialScaleX:f SpatialScaleY:f"
OFFSETS = "InputPixelOffset:f OutputPixelOffset:f"
ATTENDED = """QueryTensor KeyTensor ValueTensor StackedQueryKeyTensor StackedKeyValueTensor StackedQueryKeyValueTensor
    BiasTensor MaskTensor RelativePositionBiasTensor PastKeyTensor PastValueTensor"""
PRESENT = "OutputTensor OutputPresentKeyTensor OutputPresentValueTensor Scale:f MaskFilterValue:f"

# In the order of their values, from 1. The quantised and recurrent types have no members here.
# A member is a UINT or an enumeration, unless KINDS knows its name or the letter after it; capitals are arrays.
TABLE = f"""
e.IDENTITY e.ABS e.ACOS = {SCALED}; e.ADD = {TWO}; e.ASIN e.ATAN e.CEIL = {SCALED}; e.CLIP = {SCALED} Min:f Max:f;
e.COS = {SCALED}; e.DIVIDE = {TWO}; e.EXP e.FLOOR e.LOG = {SCALED};
e.LOGICAL_AND e.LOGICAL_EQUALS e.LOGICAL_GREATER_THAN e.LOGICAL_LESS_THAN = {TWO}; e.LOGICAL_NOT = {ONE};
e.LOGICAL_OR e.LOGICAL_XOR e.MAX e.MEAN e.MIN e.MULTIPLY = {TWO};
e.POW = InputTensor ExponentTensor OutputTensor ScaleBias; e.CONSTANT_POW = {SCALED} Exponent:f;
e.RECIP e.SIN e.SQRT = {SCALED}; e.SUBTRACT = {TWO}; e.TAN = {SCALED}; e.THRESHOLD = {SCALED} Min:f;
e.QUANTIZE_LINEAR e.DEQUANTIZE_LINEAR =;
a.ELU = {ONE} Alpha:f; a.HARDMAX = {ONE}; a.HARD_SIGMOID = {PAIR}; a.IDENTITY = {ONE}; a.LEAKY_RELU = {ONE} Alpha:f;
a.LINEAR = {PAIR}; a.LOG_SOFTMAX = {ONE}; a.PARAMETERIZED_RELU = InputTensor SlopeTensor OutputTensor;
a.PARAMETRIC_SOFTPLUS = {PAIR}; a.RELU = {ONE}; a.SCALED_ELU = {ONE} Alpha:f Gamma:f; a.SCALED_TANH = {PAIR};
a.SIGMOID a.SOFTMAX = {ONE}; a.SOFTPLUS = {ONE} Steepness:f; a.SOFTSIGN a.TANH = {ONE};
a.THRESHOLDED_RELU = {ONE} Alpha:f;
CONVOLUTION = InputTensor FilterTensor BiasTensor OutputTensor Mode Direction DimensionCount Strides:U Dilations:U
    {PADS} OutputPadding:U GroupCount {FUSED};
GEMM = ATensor BTensor CTensor OutputTensor TransA TransB Alpha:f Beta:f {FUSED};
REDUCE = Function {ONE} {AXES};
AVERAGE_POOLING = {ONE} {WINDOW} IncludePadding:i; LP_POOLING = {ONE} {WINDOW} P; MAX_POOLING = {ONE} {WINDOW};
ROI_POOLING = InputTensor ROITensor OutputTensor SpatialScale:f PooledSize:wh;
SLICE = {ONE} DimensionCount Offsets:U Sizes:U Strides:U; CAST = {ONE};
SPLIT = InputTensor OutputCount OutputTensors Axis; JOIN = InputCount InputTensors OutputTensor Axis;
PADDING = {ONE} PaddingMode PaddingValue:f DimensionCount {PADS};
VALUE_SCALE_2D = {ONE} Scale:f ChannelCount Bias:F; UPSAMPLE_2D = {ONE} ScaleSize:wh InterpolationMode;
GATHER = {INDEXED} Axis IndexDimensions; SPACE_TO_DEPTH DEPTH_TO_SPACE = {ONE} BlockSize;
TILE = {ONE} RepeatsCount Repeats:U; TOP_K = {TOP};
BATCH_NORMALIZATION = InputTensor {STATISTICS} BiasTensor OutputTensor Spatial:i Epsilon:f {FUSED};
MEAN_VARIANCE_NORMALIZATION = {NORM} CrossChannel:i NormalizeVariance:i Epsilon:f {FUSED};
LOCAL_RESPONSE_NORMALIZATION = {ONE} {RESPONSE}; LP_NORMALIZATION = {ONE} Axis Epsilon:f P;
RNN LSTM GRU =;
e.SIGN e.IS_NAN = {ONE}; e.ERF e.SINH e.COSH e.TANH e.ASINH e.ACOSH e.ATANH = {SCALED};
e.IF = ConditionTensor {TWO}; e.ADD1 = {TWO} {FUSED}; a.SHRINK = {ONE} Bias:f Threshold:f;
MAX_POOLING1 = {ONE} OutputIndicesTensor {WINDOW}; MAX_UNPOOLING = {INDEXED};
DIAGONAL_MATRIX = OutputTensor Offset:i Value:f; SCATTER_ELEMENTS = {UPDATED} Axis;
ONE_HOT = IndicesTensor ValuesTensor OutputTensor Axis; RESAMPLE = {ONE} InterpolationMode ScaleCount Scales:F;
e.BIT_SHIFT_LEFT e.BIT_SHIFT_RIGHT = {TWO}; e.ROUND = {ONE} RoundingMode; e.IS_INFINITY = {ONE} InfinityMode;
e.MODULUS_TRUNCATE e.MODULUS_FLOOR = {TWO};
FILL_VALUE_CONSTANT = OutputTensor ValueDataType Value:any;
FILL_VALUE_SEQUENCE = OutputTensor ValueDataType ValueStart:any ValueDelta:any;
CUMULATIVE_SUMMATION = {ONE} Axis AxisDirection HasExclusiveSum:i;
REVERSE_SUBSEQUENCES = InputTensor SequenceLengthsTensor OutputTensor Axis;
GATHER_ELEMENTS = {INDEXED} Axis; GATHER_ND = {INDEXED} {RANKS}; SCATTER_ND = {UPDATED} {RANKS};
MAX_POOLING2 = {ONE} OutputIndicesTensor {WINDOW} Dilations:U; SLICE1 = {ONE} {SLICE}; TOP_K1 = {TOP} AxisDirection;
DEPTH_TO_SPACE1 SPACE_TO_DEPTH1 = {ONE} BlockSize Order;
MEAN_VARIANCE_NORMALIZATION1 = {NORM} {AXES} NormalizeVariance:i Epsilon:f {FUSED};
RESAMPLE1 = {ONE} InterpolationMode {SCALES};
MATRIX_MULTIPLY_INTEGER QUANTIZED_LINEAR_MATRIX_MULTIPLY CONVOLUTION_INTEGER QUANTIZED_LINEAR_CONVOLUTION =;
e.BIT_AND e.BIT_OR e.BIT_XOR = {TWO}; e.BIT_NOT e.BIT_COUNT = {ONE};
e.LOGICAL_GREATER_THAN_OR_EQUAL e.LOGICAL_LESS_THAN_OR_EQUAL = {TWO};
a.CELU = {ONE} Alpha:f; a.RELU_GRAD = InputTensor {BACK};
AVERAGE_POOLING_GRAD = {BACK} {WINDOW} IncludePadding:i; MAX_POOLING_GRAD = InputTensor {BACK} {WINDOW} Dilations:U;
RANDOM_GENERATOR = InputStateTensor OutputTensor OutputStateTensor Type;
NONZERO_COORDINATES = InputTensor OutputCountTensor OutputCoordinatesTensor;
RESAMPLE_GRAD = {BACK} InterpolationMode {SCALES}; SLICE_GRAD = {BACK} {SLICE};
ADAM_OPTIMIZER = InputParametersTensor InputFirstMomentTensor InputSecondMomentTensor GradientTensor TrainingStepTensor
    OutputParametersTensor OutputFirstMomentTensor OutputSecondMomentTensor LearningRate:f Beta1:f Beta2:f Epsilon:f;
ARGMIN ARGMAX = {ONE} {AXES} AxisDirection;
ROI_ALIGN = InputTensor {REGIONS} OutputTensor {ALIGN} OutOfBoundsInputValue:f {SAMPLES};
GATHER_ND1 = {INDEXED} {RANKS} BatchDimensionCount;
e.ATAN_YX = {TWO}; e.CLIP_GRAD = InputTensor {BACK} Min:f Max:f; e.DIFFERENCE_SQUARE = {TWO};
LOCAL_RESPONSE_NORMALIZATION_GRAD = InputTensor {BACK} {RESPONSE};
CUMULATIVE_PRODUCT = {ONE} Axis AxisDirection HasExclusiveProduct:i; BATCH_NORMALIZATION_GRAD = {NORM_GRAD};
e.QUANTIZED_LINEAR_ADD DYNAMIC_QUANTIZE_LINEAR =;
ROI_ALIGN1 = InputTensor {REGIONS} OutputTensor {ALIGN} {OFFSETS} OutOfBoundsInputValue:f {SAMPLES}
    AlignRegionsToCorners:i;
ROI_ALIGN_GRAD = InputTensor InputGradientTensor {REGIONS} OutputGradientTensor OutputROIGradientTensor {ALIGN}
    {OFFSETS} {SAMPLES} AlignRegionsToCorners:i;
BATCH_NORMALIZATION_TRAINING = InputTensor ScaleTensor BiasTensor FusedAddTensor OutputTensor OutputMeanTensor
    OutputVarianceTensor Epsilon:f {FUSED};
BATCH_NORMALIZATION_TRAINING_GRAD = {NORM_GRAD};
e.CLIP1 = {SCALED} MinMaxDataType Min:any Max:any; e.CLIP_GRAD1 = InputTensor {BACK} MinMaxDataType Min:any Max:any;
PADDING1 = {ONE} PaddingMode PaddingValueDataType PaddingValue:any DimensionCount {PADS};
e.NEGATE a.GELU = {ONE}; a.SOFTMAX1 a.LOG_SOFTMAX1 a.HARDMAX1 = {ONE} {AXES};
RESAMPLE2 = {ONE} InterpolationMode RoundingDirection {SCALES};
RESAMPLE_GRAD1 = {BACK} InterpolationMode RoundingDirection {SCALES};
DIAGONAL_MATRIX1 = {ONE} ValueDataType Value:any DiagonalFillBegin:i DiagonalFillEnd:i;
MULTIHEAD_ATTENTION = {ATTENDED} {PRESENT} HeadCount MaskType;
LP_POOLING1 = {ONE} {WINDOW} Dilations:U P; AVERAGE_POOLING1 = {ONE} {WINDOW} Dilations:U IncludePadding:i;
a.SWISH = {ONE} SigmoidInputScale:f; a.HARD_SWISH = {PAIR};
QUANTIZED_LINEAR_AVERAGE_POOLING MATRIX_MULTIPLY_INTEGER_TO_FLOAT =;
MEAN_VARIANCE_NORMALIZATION2 = {NORM} {AXES} UseMean:i UseVariance:i Epsilon:f {FUSED};
MULTIHEAD_ATTENTION1 = {ATTENDED} PastSequenceLengthsTensor {PRESENT} QueryHeadCount KeyValueHeadCount MaskType;
QUANTIZE DEQUANTIZE =;
RESAMPLE3 = {ONE} InterpolationMode RoundingDirection {SCALES} Antialiased:i;
FOLD UNFOLD = {ONE} DimensionCount WindowSizes:U Strides:U Dilations:U {PADS}
"""

# Each kind's type in C, and in ctypes.
KINDS = {
    "u": ("uint32_t", c_uint32),
    "i": ("int32_t", c_int32),
    "f": ("float", c_float),
    "u64": ("uint64_t", c_uint64),
    "U": ("const uint32_t *", c_void_p),
    "I": ("const int32_t *", c_void_p),
    "F": ("const float *", c_void_p),
    "wh": ("gradcl_dml_size_2d", c_uint32 * 2),
    "any": ("gradcl_dml_scalar_union", c_uint64),
    "Desc": ("const void *", c_void_p),
    "Tensor": ("const gradcl_dml_tensor_desc *", c_void_p),
    "Tensors": ("const gradcl_dml_tensor_desc *", c_void_p),
    "ScaleBias": ("const gradcl_dml_scale_bias *", c_void_p),
    "FusedActivation": ("const gradcl_dml_operator_desc *", c_void_p),
}
DATA_TYPES = ["float32", "float16", "uint32", "uint16", "uint8", "int32", "int16", "int8", "float64", "uint64", "int64"]


def full_name(name):
    return name.replace("e.", "ELEMENT_WISE_").replace("a.", "ACTIVATION_")


def structure(text):
    """A ctypes structure, whose `kinds` has each member's kind."""
    kinds = {}
    for name, _, kind in (member.partition(":") for member in text.split()):
        kinds[name] = kind or next((known for known in KINDS if len(known) > 3 and name.endswith(known)), "u")
    result = struct(**{name: KINDS[kind][1] for name, kind in kinds.items()})
    result.kinds = kinds
    return result


_rows = [(name, row.split("=")[1]) for row in TABLE.split(";") for name in full_name(row.split("=")[0]).split()]
VALUES = {name: value for value, (name, _) in enumerate(_rows, 1)}
STRUCTS = {name: structure(members) for name, members in _rows if members}

Tagged = structure("Type Desc")
BufferTensor = structure(
    "DataType Flags DimensionCount Sizes:U Strides:U TotalTensorSizeInBytes:u64 GuaranteedBaseOffsetAlignment"
)

INCREASING, DECREASING = NEAREST, LINEAR = 0, 1
REDUCTIONS = "ARGMAX ARGMIN AVERAGE L1 L2 LOG_SUM LOG_SUM_EXP MAX MIN MULTIPLY SUM SUM_SQUARE"
REDUCE = {name: value for value, name in enumerate(REDUCTIONS.split())}


def data_type(dtype):
    return DATA_TYPES.index(dtype.name) + 1


def address(value, kept):
    kept.append(value)
    return ctypes.addressof(value)
