/* Pooling and aligning regions of interest. */
#include "compat/translation.h"

#include <math.h>

/* In gradcl's descriptor, 0 means 1. */
static gradcl_status check_scale(const char *name, float scale) {
    return scale != 0 && isfinite(scale) ? GRADCL_OK : GRC_INVALID("%s must be finite, and not 0", name);
}

gradcl_status grc_dml_roi_pooling(grc_dml_translation *t) {
    const gradcl_dml_roi_pooling_desc *d = t->desc;
    const gradcl_tensor *y = &t->out->tensor;
    grc_dml_view rows = t->in[1];
    GRC_TRY(check_scale("SpatialScale", d->SpatialScale));
    GRC_TRY(grc_dml_check_range("OutputTensor's DimensionCount", y->rank, 4, 4));
    GRC_TRY(grc_dml_check_range("PooledSize.Height", d->PooledSize.Height, y->sizes[2], y->sizes[2]));
    GRC_TRY(grc_dml_check_range("PooledSize.Width", d->PooledSize.Width, y->sizes[3], y->sizes[3]));
    GRC_TRY(grc_dml_fit(&rows, 2, (int64_t[]){y->sizes[0], 5}));
    /* Each row starts with its sample's number, as a float. */
    grc_dml_view numbers = grc_dml_vector(rows, 0, y->sizes[0]), regions = grc_dml_narrowed(rows, 1, 1, 4),
                 samples = grc_dml_temporary(t, GRADCL_I32, &numbers.tensor);
    grc_dml_add_copy(t, &numbers, &samples);
    GRC_DML_STEP(t, gradcl_roi_pool_create,
                 &GRADCL_ROI_DESC(.x = t->in->tensor, .y = *y, .regions = regions.tensor,
                                  .batch_indices = samples.tensor, .height_scale = d->SpatialScale,
                                  .width_scale = d->SpatialScale),
                 {GRADCL_X, t->in}, {GRADCL_REGIONS, &regions}, {GRADCL_BATCH_INDICES, &samples}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

/* What the three descriptors have between them. */
typedef struct alignment {
    uint32_t reduction, mode, fewest_samples, most_samples;
    float x_scale, y_scale, input_offset, output_offset;
    bool aligns_corners;
    float outside_value;
} alignment;

#define SAMPLING_OF(d)                                                                                                 \
    (d)->ReductionFunction, (d)->InterpolationMode, (d)->MinimumSamplesPerOutput, (d)->MaximumSamplesPerOutput,        \
        (d)->SpatialScaleX, (d)->SpatialScaleY
#define OFFSETS_OF(d) (d)->InputPixelOffset, (d)->OutputPixelOffset, (d)->AlignRegionsToCorners != 0

static alignment alignment_of(const grc_dml_translation *t) {
    const gradcl_dml_roi_align_desc *d = t->desc;
    const gradcl_dml_roi_align1_desc *d1 = t->desc;
    const gradcl_dml_roi_align_grad_desc *grad = t->desc;
    if (t->code == GRADCL_DML_ROI_ALIGN)
        return (alignment){SAMPLING_OF(d), 0.5F, -0.5F, false, d->OutOfBoundsInputValue};
    return t->code == GRADCL_DML_ROI_ALIGN1 ? (alignment){SAMPLING_OF(d1), OFFSETS_OF(d1), d1->OutOfBoundsInputValue}
                                            : (alignment){SAMPLING_OF(grad), OFFSETS_OF(grad)};
}

static gradcl_status read_alignment(alignment a, gradcl_roi_desc *desc) {
    if (a.reduction != GRADCL_DML_REDUCE_FUNCTION_AVERAGE && a.reduction != GRADCL_DML_REDUCE_FUNCTION_MAX)
        return GRC_INVALID("ReductionFunction is %u; it must be AVERAGE (2) or MAX (7)", a.reduction);
    GRC_TRY(grc_dml_check_range("InterpolationMode", a.mode, 0, 1));
    GRC_TRY(grc_dml_check_range("MaximumSamplesPerOutput", a.most_samples, grc_max(a.fewest_samples, 1), UINT32_MAX));
    GRC_TRY(check_scale("SpatialScaleX", a.x_scale));
    GRC_TRY(check_scale("SpatialScaleY", a.y_scale));
    *desc =
        GRADCL_ROI_DESC(.height_scale = a.y_scale, .width_scale = a.x_scale,
                        .mode = a.mode == GRADCL_DML_LINEAR ? GRADCL_INTERPOLATE_LINEAR : GRADCL_INTERPOLATE_NEAREST,
                        .maximum = a.reduction == GRADCL_DML_REDUCE_FUNCTION_MAX, .align_corners = a.aligns_corners,
                        .min_samples = a.fewest_samples, .max_samples = grc_min(a.most_samples, INT32_MAX),
                        .input_offset = a.input_offset, .output_offset = a.output_offset, .has_input_offset = 1,
                        .has_output_offset = 1, .outside_value = a.outside_value);
    return GRADCL_OK;
}

static gradcl_status add_gradients(grc_dml_translation *t, gradcl_roi_desc desc, const grc_dml_view *regions,
                                   const grc_dml_view *samples) {
    const grc_dml_view *x = &t->in[0], *dy = &t->in[1], *dx = &t->out[0];
    grc_dml_view dregions = t->out[1];
    if (!dx->name && !dregions.name)
        return GRC_INVALID("OutputGradientTensor and OutputROIGradientTensor are both NULL");
    if (!x->name && (desc.maximum || dregions.name))
        return GRC_INVALID("InputTensor is NULL, but %s needs it", desc.maximum ? "a maximum" : dregions.name);
    if (dregions.name)
        GRC_TRY(grc_dml_fit(&dregions, 2, regions->tensor.sizes));
    desc.dy = dy->tensor;
    desc.dx = dx->tensor;
    desc.dregions = dregions.tensor;
    for (int i = 0; i < 2; i++)
        if (t->out[i].name)
            GRC_DML_STEP(t, i ? gradcl_roi_align_grad_regions_create : gradcl_roi_align_grad_input_create, &desc,
                         {GRADCL_X, x}, {GRADCL_DY, dy}, {GRADCL_REGIONS, regions}, {GRADCL_BATCH_INDICES, samples},
                         {GRADCL_DX, dx}, {GRADCL_DREGIONS, &dregions});
    return GRADCL_OK;
}

gradcl_status grc_dml_roi_align(grc_dml_translation *t) {
    bool is_gradient = t->code == GRADCL_DML_ROI_ALIGN_GRAD;
    grc_dml_view regions = t->in[1 + is_gradient], samples = t->in[2 + is_gradient];
    int64_t sizes[] = {(is_gradient ? &t->in[1] : t->out)->tensor.sizes[0], 4};
    gradcl_roi_desc desc;
    GRC_TRY(read_alignment(alignment_of(t), &desc));
    GRC_TRY(grc_dml_fit(&regions, 2, sizes));
    GRC_TRY(grc_dml_fit(&samples, 1, sizes));
    desc.x = t->in->tensor;
    desc.regions = regions.tensor;
    desc.batch_indices = samples.tensor;
    if (is_gradient)
        return add_gradients(t, desc, &regions, &samples);
    desc.y = t->out->tensor;
    GRC_DML_STEP(t, gradcl_roi_align_create, &desc, {GRADCL_X, t->in}, {GRADCL_REGIONS, &regions},
                 {GRADCL_BATCH_INDICES, &samples}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}
