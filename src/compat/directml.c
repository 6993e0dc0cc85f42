/* DirectML's descriptors, translated into gradcl's. Apart from setting the message, it uses the public API alone. */
#include "core/error.h"

#include <gradcl/directml.h>
#include <gradcl/gradcl.h>

#include <inttypes.h>
#include <stdbool.h>

typedef const gradcl_dml_tensor_desc *dml_tensor;

/* What the twelve descriptors have between them. A gradient's input is dy and its output dx. */
typedef struct fields {
    bool gradient;
    dml_tensor input, output, forward_input, indices;
    uint32_t count;
    const uint32_t *strides, *window, *start, *end, *dilations;
    bool has_dilations, is_max, include_padding;
    uint32_t mode, rounding;
    const float *scales, *input_offsets, *output_offsets;
    bool has_offsets, has_rounding;
} fields;

static gradcl_status read_tensor(const char *name, dml_tensor given, bool is_indices, gradcl_tensor *tensor) {
    if (!given || !given->Desc)
        return GRC_INVALID("%s%s is NULL", name, given ? "'s Desc" : "");
    if (given->Type != GRADCL_DML_TENSOR_TYPE_BUFFER)
        return GRC_INVALID("%s's Type is %u; it must be a buffer (1)", name, given->Type);
    const gradcl_dml_buffer_tensor_desc *buffer = given->Desc;
    if (is_indices ? buffer->DataType != GRADCL_DML_UINT32
                   : buffer->DataType != GRADCL_DML_FLOAT32 && buffer->DataType != GRADCL_DML_FLOAT16)
        return GRC_INVALID("%s's DataType is %u; it must be %s", name, buffer->DataType,
                           is_indices ? "UINT32 (3)" : "FLOAT32 (1) or FLOAT16 (2)");
    if (buffer->DimensionCount < 1 || buffer->DimensionCount > GRADCL_MAX_RANK)
        return GRC_INVALID("%s's DimensionCount is %u; it must be from 1 to %d", name, buffer->DimensionCount,
                           GRADCL_MAX_RANK);
    if (!buffer->Sizes)
        return GRC_INVALID("%s's Sizes is NULL", name);
    *tensor = (gradcl_tensor){.type = is_indices                               ? GRADCL_U32
                                      : buffer->DataType == GRADCL_DML_FLOAT16 ? GRADCL_F16
                                                                               : GRADCL_F32,
                              .layout = buffer->Strides ? GRADCL_STRIDED : GRADCL_CHANNELS_FIRST,
                              .rank = buffer->DimensionCount};
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        tensor->sizes[axis] = buffer->Sizes[axis];
        tensor->strides[axis] = buffer->Strides ? buffer->Strides[axis] : 0;
    }
    if (buffer->TotalTensorSizeInBytes < gradcl_tensor_bytes(tensor))
        return GRC_INVALID("%s's TotalTensorSizeInBytes is %" PRIu64 " but its sizes and strides need %" PRIu64, name,
                           buffer->TotalTensorSizeInBytes, gradcl_tensor_bytes(tensor));
    return GRADCL_OK;
}

static gradcl_status read_ends(const fields *f, gradcl_tensor *input, gradcl_tensor *output) {
    const char *input_name = f->gradient ? "InputGradientTensor" : "InputTensor",
               *output_name = f->gradient ? "OutputGradientTensor" : "OutputTensor";
    GRC_TRY(read_tensor(input_name, f->input, false, input));
    GRC_TRY(read_tensor(output_name, f->output, false, output));
    if (input->type != output->type || input->rank != output->rank)
        return GRC_INVALID("%s and %s must have the same %s", input_name, output_name,
                           input->type != output->type ? "DataType" : "DimensionCount");
    return GRADCL_OK;
}

/* In gradcl's descriptors a list of zeros means the default, so DirectML's zeros are refused here. */
static gradcl_status read_list(const char *name, const uint32_t *given, uint32_t count, uint32_t minimum,
                               int64_t *list) {
    if (!given)
        return GRC_INVALID("%s is NULL", name);
    for (uint32_t i = 0; i < count; i++) {
        if (given[i] < minimum)
            return GRC_INVALID("%s[%u] is 0; it must be at least 1", name, i);
        list[i] = given[i];
    }
    return GRADCL_OK;
}

static gradcl_status create_pooling(gradcl_context *context, fields f, gradcl_op **op) {
    gradcl_pool_desc desc = GRADCL_POOL_DESC(.include_pad = f.include_padding);
    gradcl_tensor *input = f.gradient ? &desc.dy : &desc.x;
    GRC_TRY(read_ends(&f, input, f.gradient ? &desc.dx : &desc.y));
    if (f.indices)
        GRC_TRY(read_tensor("OutputIndicesTensor", f.indices, true, &desc.indices));
    if (f.is_max && f.gradient) {
        GRC_TRY(read_tensor("InputTensor", f.forward_input, false, &desc.x));
        if (desc.x.type != desc.dy.type)
            return GRC_INVALID("InputTensor and InputGradientTensor must have the same DataType");
    }
    if (input->rank < 3 || f.count != input->rank - 2)
        return GRC_INVALID(
            "DimensionCount is %u; it must be the tensors' %u axes less batch and channels, and at least 1", f.count,
            input->rank);
    GRC_TRY(read_list("Strides", f.strides, f.count, 1, desc.stride));
    GRC_TRY(read_list("WindowSize", f.window, f.count, 1, desc.window));
    GRC_TRY(read_list("StartPadding", f.start, f.count, 0, desc.pad_begin));
    GRC_TRY(read_list("EndPadding", f.end, f.count, 0, desc.pad_end));
    if (f.has_dilations)
        GRC_TRY(read_list("Dilations", f.dilations, f.count, 1, desc.dilation));
    if (f.is_max)
        return (f.gradient ? gradcl_max_pool_grad_create : gradcl_max_pool_create)(context, &desc, op);
    return (f.gradient ? gradcl_avg_pool_grad_create : gradcl_avg_pool_create)(context, &desc, op);
}

static gradcl_status create_resampling(gradcl_context *context, fields f, gradcl_op **op) {
    gradcl_resample_desc desc =
        GRADCL_RESAMPLE_DESC(.has_input_offset = f.has_offsets, .has_output_offset = f.has_offsets);
    gradcl_tensor *input = f.gradient ? &desc.dy : &desc.x;
    GRC_TRY(read_ends(&f, input, f.gradient ? &desc.dx : &desc.y));
    if (f.count != input->rank)
        return GRC_INVALID("%s is %u but the tensors have %u axes", f.has_offsets ? "DimensionCount" : "ScaleCount",
                           f.count, input->rank);
    if (f.mode > GRADCL_DML_LINEAR)
        return GRC_INVALID("InterpolationMode is %u; it must be NEAREST_NEIGHBOR (0) or LINEAR (1)", f.mode);
    if (f.rounding > GRADCL_DML_DECREASING)
        return GRC_INVALID("RoundingDirection is %u; it must be INCREASING (0) or DECREASING (1)", f.rounding);
    if (!f.scales || (f.has_offsets && !(f.input_offsets && f.output_offsets)))
        return GRC_INVALID("%s is NULL", !f.scales          ? "Scales"
                                         : !f.input_offsets ? "InputPixelOffsets"
                                                            : "OutputPixelOffsets");
    desc.mode = f.mode == GRADCL_DML_LINEAR ? GRADCL_RESAMPLE_LINEAR : GRADCL_RESAMPLE_NEAREST;
    desc.rounding = !f.has_rounding                       ? GRADCL_ROUND_HALF_UP
                    : f.rounding == GRADCL_DML_DECREASING ? GRADCL_ROUND_FLOOR
                                                          : GRADCL_ROUND_CEIL;
    for (uint32_t axis = 0; axis < f.count; axis++) {
        if (!(f.scales[axis] > 0))
            return GRC_INVALID("Scales[%u] must be above 0", axis);
        desc.scale[axis] = f.scales[axis];
        desc.input_offset[axis] = f.has_offsets ? f.input_offsets[axis] : 0;
        desc.output_offset[axis] = f.has_offsets ? f.output_offsets[axis] : 0;
    }
    return (f.gradient ? gradcl_resample_grad_create : gradcl_resample_create)(context, &desc, op);
}

#define FORWARD .input = d->InputTensor, .output = d->OutputTensor
#define GRADIENT .gradient = true, .input = d->InputGradientTensor, .output = d->OutputGradientTensor
#define WINDOW                                                                                                         \
    .count = d->DimensionCount, .strides = d->Strides, .window = d->WindowSize, .start = d->StartPadding,              \
    .end = d->EndPadding
#define DILATED .has_dilations = true, .dilations = d->Dilations
#define AVERAGE WINDOW, .include_padding = d->IncludePadding != 0
#define MAXIMUM WINDOW, .is_max = true
#define SCALED .mode = d->InterpolationMode, .scales = d->Scales
#define AXES                                                                                                           \
    SCALED, .count = d->DimensionCount, .has_offsets = true, .input_offsets = d->InputPixelOffsets,                    \
            .output_offsets = d->OutputPixelOffsets
#define ROUNDED .has_rounding = true, .rounding = d->RoundingDirection

#define TRANSLATE(TYPE, type, create, ...)                                                                             \
    case GRADCL_DML_##TYPE: {                                                                                          \
        const gradcl_dml_##type##_desc *d = desc->Desc;                                                                \
        return grc_about(#TYPE, create(context, (fields){__VA_ARGS__}, op));                                           \
    }

gradcl_status gradcl_dml_create(gradcl_context *context, const gradcl_dml_operator_desc *desc, gradcl_op **op) {
    GRC_REQUIRE_RESULT(op);
    GRC_REQUIRE(context);
    GRC_REQUIRE(desc);
    GRC_REQUIRE(desc->Desc);
    switch (desc->Type) {
        TRANSLATE(AVERAGE_POOLING, average_pooling, create_pooling, FORWARD, AVERAGE)
        TRANSLATE(AVERAGE_POOLING1, average_pooling1, create_pooling, FORWARD, AVERAGE, DILATED)
        TRANSLATE(AVERAGE_POOLING_GRAD, average_pooling_grad, create_pooling, GRADIENT, AVERAGE)
        TRANSLATE(MAX_POOLING, max_pooling, create_pooling, FORWARD, MAXIMUM)
        TRANSLATE(MAX_POOLING1, max_pooling1, create_pooling, FORWARD, MAXIMUM, .indices = d->OutputIndicesTensor)
        TRANSLATE(MAX_POOLING2, max_pooling2, create_pooling, FORWARD, MAXIMUM, DILATED,
                  .indices = d->OutputIndicesTensor)
        TRANSLATE(MAX_POOLING_GRAD, max_pooling_grad, create_pooling, GRADIENT, MAXIMUM, DILATED,
                  .forward_input = d->InputTensor)
        TRANSLATE(RESAMPLE, resample, create_resampling, FORWARD, SCALED, .count = d->ScaleCount)
        TRANSLATE(RESAMPLE1, resample1, create_resampling, FORWARD, AXES)
        TRANSLATE(RESAMPLE2, resample2, create_resampling, FORWARD, AXES, ROUNDED)
        TRANSLATE(RESAMPLE_GRAD, resample_grad, create_resampling, GRADIENT, AXES)
        TRANSLATE(RESAMPLE_GRAD1, resample_grad1, create_resampling, GRADIENT, AXES, ROUNDED)
    default:
        return GRC_UNSUPPORTED("DirectML operator Type %u is not one of the pooling and resampling types", desc->Type);
    }
}
