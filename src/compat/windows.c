/* Pooling and resampling. */
#include "compat/translation.h"

#include <string.h>

/* gradcl pools and resamples floats. A float32 holds every integer of 16 bits. */
static gradcl_status stage_integers(grc_dml_translation *t, grc_dml_view *x, grc_dml_view *y) {
    *x = *t->in;
    *y = *t->out;
    if (grc_is_float(x->tensor.type))
        return GRADCL_OK;
    if (grc_element_bytes(&x->tensor) > 2)
        return GRC_UNSUPPORTED("%s is %s, which is not supported: gradcl's operator works in float32", x->name,
                               grc_dml_type_name(x->tensor.type));
    *x = grc_dml_temporary(t, GRADCL_F32, &x->tensor);
    *y = grc_dml_temporary(t, GRADCL_F32, &y->tensor);
    grc_dml_add_copy(t, t->in, x);
    return GRADCL_OK;
}

static void unstage_integers(grc_dml_translation *t, const grc_dml_view *y) {
    if (y->at.port == GRC_IN_WORKSPACE)
        grc_dml_add_formula(t, GRC_DML_FORMULA("round", {*y}, {*t->out}));
}

/* What the descriptors of pooling have between them. */
typedef struct pooling {
    uint32_t count;
    const uint32_t *strides, *window, *start, *end, *dilations;
    bool has_dilations, is_max, is_lp, is_gradient, includes_padding;
    uint32_t power;
} pooling;

#define WINDOW d->DimensionCount, d->Strides, d->WindowSize, d->StartPadding, d->EndPadding
#define DILATED .has_dilations = true, .dilations = d->Dilations
#define AVERAGE WINDOW, .includes_padding = d->IncludePadding != 0
#define MAXIMUM WINDOW, .is_max = true
#define LP WINDOW, .is_lp = true, .power = d->P
#define READ(shape, TYPE, type, ...)                                                                                   \
    if (t->code == GRADCL_DML_##TYPE) {                                                                                \
        const gradcl_dml_##type##_desc *d = t->desc;                                                                   \
        members = (shape){__VA_ARGS__};                                                                                \
    }

static pooling pooling_of(const grc_dml_translation *t) {
    pooling members = {0};
    READ(pooling, AVERAGE_POOLING, average_pooling, AVERAGE)
    READ(pooling, AVERAGE_POOLING1, average_pooling1, AVERAGE, DILATED)
    READ(pooling, AVERAGE_POOLING_GRAD, average_pooling_grad, AVERAGE, .is_gradient = true)
    READ(pooling, MAX_POOLING, max_pooling, MAXIMUM)
    READ(pooling, MAX_POOLING1, max_pooling1, MAXIMUM)
    READ(pooling, MAX_POOLING2, max_pooling2, MAXIMUM, DILATED)
    READ(pooling, MAX_POOLING_GRAD, max_pooling_grad, MAXIMUM, DILATED, .is_gradient = true)
    READ(pooling, LP_POOLING, lp_pooling, LP)
    READ(pooling, LP_POOLING1, lp_pooling1, LP, DILATED)
    return members;
}

static gradcl_status add_lp_pooling(grc_dml_translation *t, const gradcl_pool_desc *windows, uint32_t power) {
    gradcl_lp_pool_desc desc = GRADCL_LP_POOL_DESC(.x = t->in->tensor, .y = t->out->tensor, .power = (float)power);
    GRC_TRY(grc_dml_check_range("P", power, 1, INT32_MAX));
    memcpy(desc.window, windows->window, sizeof desc.window);
    memcpy(desc.stride, windows->stride, sizeof desc.stride);
    memcpy(desc.dilation, windows->dilation, sizeof desc.dilation);
    memcpy(desc.pad_begin, windows->pad_begin, sizeof desc.pad_begin);
    memcpy(desc.pad_end, windows->pad_end, sizeof desc.pad_end);
    GRC_DML_STEP(t, gradcl_lp_pool_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_pooling(grc_dml_translation *t) {
    pooling p = pooling_of(t);
    gradcl_pool_desc desc = GRADCL_POOL_DESC(.include_pad = p.includes_padding);
    uint32_t rank = t->in->tensor.rank;
    if (rank < 3 || p.count != rank - 2)
        return GRC_INVALID(
            "DimensionCount is %u; it must be the tensors' %u axes less batch and channels, and at least 1", p.count,
            rank);
    GRC_TRY(grc_dml_read_list("Strides", p.strides, p.count, 1, desc.stride));
    GRC_TRY(grc_dml_read_list("WindowSize", p.window, p.count, 1, desc.window));
    GRC_TRY(grc_dml_read_list("StartPadding", p.start, p.count, 0, desc.pad_begin));
    GRC_TRY(grc_dml_read_list("EndPadding", p.end, p.count, 0, desc.pad_end));
    if (p.has_dilations)
        GRC_TRY(grc_dml_read_list("Dilations", p.dilations, p.count, 1, desc.dilation));
    if (p.is_lp)
        return add_lp_pooling(t, &desc, p.power);
    if (p.is_gradient) {
        grc_dml_view x = p.is_max ? t->in[0] : (grc_dml_view){0}, dy = t->in[p.is_max];
        desc.x = x.tensor;
        desc.dy = dy.tensor;
        desc.dx = t->out->tensor;
        GRC_DML_STEP(t, p.is_max ? gradcl_max_pool_grad_create : gradcl_avg_pool_grad_create, &desc, {GRADCL_X, &x},
                     {GRADCL_DY, &dy}, {GRADCL_DX, t->out});
        return GRADCL_OK;
    }
    grc_dml_view x, y, indices = t->output_count > 1 ? t->out[1] : (grc_dml_view){0};
    GRC_TRY(stage_integers(t, &x, &y));
    desc.x = x.tensor;
    desc.y = y.tensor;
    desc.indices = indices.tensor;
    GRC_DML_STEP(t, p.is_max ? gradcl_max_pool_create : gradcl_avg_pool_create, &desc, {GRADCL_X, &x}, {GRADCL_Y, &y},
                 {GRADCL_INDICES, &indices});
    unstage_integers(t, &y);
    return GRADCL_OK;
}

gradcl_status grc_dml_unpooling(grc_dml_translation *t) {
    GRC_DML_STEP(t, gradcl_max_unpool_create,
                 &GRADCL_UNPOOL_DESC(.x = t->in->tensor, .indices = t->in[1].tensor, .y = t->out->tensor),
                 {GRADCL_X, t->in}, {GRADCL_INDICES, &t->in[1]}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

/* What the descriptors of resampling have between them. */
typedef struct resampling {
    uint32_t mode, count;
    const float *scales, *input_offsets, *output_offsets;
    bool has_offsets, has_rounding, is_gradient, is_antialiased;
    uint32_t rounding;
} resampling;

#define AXES d->InterpolationMode, d->DimensionCount, d->Scales, d->InputPixelOffsets, d->OutputPixelOffsets, true
#define ROUNDED .has_rounding = true, .rounding = d->RoundingDirection

static resampling resampling_of(const grc_dml_translation *t) {
    resampling members = {0};
    READ(resampling, RESAMPLE, resample, d->InterpolationMode, d->ScaleCount, d->Scales)
    READ(resampling, RESAMPLE1, resample1, AXES)
    READ(resampling, RESAMPLE2, resample2, AXES, ROUNDED)
    READ(resampling, RESAMPLE3, resample3, AXES, ROUNDED, .is_antialiased = d->Antialiased != 0)
    READ(resampling, RESAMPLE_GRAD, resample_grad, AXES, .is_gradient = true)
    READ(resampling, RESAMPLE_GRAD1, resample_grad1, AXES, ROUNDED, .is_gradient = true)
    return members;
}

static gradcl_status add_resampling(grc_dml_translation *t, resampling r) {
    gradcl_resample_desc desc =
        GRADCL_RESAMPLE_DESC(.has_input_offset = r.has_offsets, .has_output_offset = r.has_offsets);
    GRC_TRY(grc_dml_check_range(r.has_offsets ? "DimensionCount" : "ScaleCount", r.count, t->in->tensor.rank,
                                t->in->tensor.rank));
    GRC_TRY(grc_dml_check_range("InterpolationMode", r.mode, 0, 1));
    GRC_TRY(grc_dml_check_range("RoundingDirection", r.rounding, 0, 1));
    if (!r.scales || (r.has_offsets && !(r.input_offsets && r.output_offsets)))
        return GRC_INVALID("%s is NULL", !r.scales          ? "Scales"
                                         : !r.input_offsets ? "InputPixelOffsets"
                                                            : "OutputPixelOffsets");
    desc.mode = r.mode == GRADCL_DML_LINEAR ? GRADCL_RESAMPLE_LINEAR : GRADCL_RESAMPLE_NEAREST;
    desc.rounding = !r.has_rounding                       ? GRADCL_ROUND_HALF_UP
                    : r.rounding == GRADCL_DML_DECREASING ? GRADCL_ROUND_FLOOR
                                                          : GRADCL_ROUND_CEIL;
    for (uint32_t axis = 0; axis < r.count; axis++) {
        if (!(r.scales[axis] > 0))
            return GRC_INVALID("Scales[%u] must be above 0", axis);
        desc.scale[axis] = r.scales[axis];
        desc.input_offset[axis] = r.has_offsets ? r.input_offsets[axis] : 0;
        desc.output_offset[axis] = r.has_offsets ? r.output_offsets[axis] : 0;
        /* DirectML's reference asks for a shrink by more than half. */
        desc.antialias |= r.is_antialiased && r.mode == GRADCL_DML_LINEAR && r.scales[axis] < 0.5F;
    }
    grc_dml_view from, to;
    GRC_TRY(stage_integers(t, &from, &to));
    *(r.is_gradient ? &desc.dy : &desc.x) = from.tensor;
    *(r.is_gradient ? &desc.dx : &desc.y) = to.tensor;
    GRC_DML_STEP(t, r.is_gradient ? gradcl_resample_grad_create : gradcl_resample_create, &desc,
                 {r.is_gradient ? GRADCL_DY : GRADCL_X, &from}, {r.is_gradient ? GRADCL_DX : GRADCL_Y, &to});
    unstage_integers(t, &to);
    return GRADCL_OK;
}

gradcl_status grc_dml_resample(grc_dml_translation *t) {
    return add_resampling(t, resampling_of(t));
}

gradcl_status grc_dml_upsample(grc_dml_translation *t) {
    const gradcl_dml_upsample_2d_desc *d = t->desc;
    gradcl_tensor shape = t->in->tensor;
    float scales[GRADCL_MAX_RANK];
    GRC_TRY(grc_dml_check_range("InputTensor's DimensionCount", shape.rank, 2, GRADCL_MAX_RANK));
    GRC_TRY(grc_dml_check_range("ScaleSize.Width", d->ScaleSize.Width, 1, INT32_MAX));
    GRC_TRY(grc_dml_check_range("ScaleSize.Height", d->ScaleSize.Height, 1, INT32_MAX));
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        uint32_t factor = axis + 1 == shape.rank   ? d->ScaleSize.Width
                          : axis + 2 == shape.rank ? d->ScaleSize.Height
                                                   : 1;
        shape.sizes[axis] *= factor;
        scales[axis] = (float)factor;
    }
    GRC_TRY(grc_dml_check_sizes(t->out, &shape));
    return add_resampling(t, (resampling){d->InterpolationMode, shape.rank, scales});
}
