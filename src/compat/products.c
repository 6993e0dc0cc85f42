/* CONVOLUTION and GEMM. Each is one step, unless something follows that gradcl's operator cannot fuse. */
#include "compat/translation.h"

#include <math.h>

static gradcl_status read_convolution(const grc_dml_translation *t, gradcl_conv_desc *desc, int64_t *output_pad) {
    const gradcl_dml_convolution_desc *d = t->desc;
    uint32_t rank = t->in->tensor.rank, count = d->DimensionCount;
    GRC_TRY(grc_dml_check_range("InputTensor's DimensionCount", rank, 3, GRADCL_MAX_RANK));
    GRC_TRY(grc_dml_check_range("FilterTensor's DimensionCount", t->in[1].tensor.rank, rank, rank));
    GRC_TRY(grc_dml_check_range("OutputTensor's DimensionCount", t->out->tensor.rank, rank, rank));
    GRC_TRY(grc_dml_check_range("DimensionCount", count, rank - 2, rank - 2));
    GRC_TRY(grc_dml_check_range("Mode", d->Mode, 0, 1));
    GRC_TRY(grc_dml_check_range("Direction", d->Direction, 0, 1));
    GRC_TRY(grc_dml_check_range("GroupCount", d->GroupCount, 1, t->in->tensor.sizes[1]));
    GRC_TRY(grc_dml_read_list("Strides", d->Strides, count, 1, desc->stride));
    GRC_TRY(grc_dml_read_list("Dilations", d->Dilations, count, 1, desc->dilation));
    GRC_TRY(grc_dml_read_list("StartPadding", d->StartPadding, count, 0, desc->pad_begin));
    GRC_TRY(grc_dml_read_list("EndPadding", d->EndPadding, count, 0, desc->pad_end));
    GRC_TRY(grc_dml_read_list("OutputPadding", d->OutputPadding, count, 0, output_pad));
    desc->groups = d->GroupCount;
    return grc_dml_check_broadcast(&t->in[2], &t->out->tensor);
}

/* Leaves in `output_pad` the zeros that gradcl's operator cannot add, and says whether there are any. */
static bool absorb_output_pad(gradcl_conv_desc *desc, bool is_backward, int64_t *output_pad) {
    bool remains = false;
    for (int axis = 0; axis < GRADCL_MAX_SPATIAL_RANK; axis++) {
        int64_t limit = grc_max(desc->stride[axis], desc->dilation[axis]);
        if (is_backward && output_pad[axis] >= limit) {
            int64_t uncropped = grc_min(output_pad[axis], desc->pad_end[axis]);
            desc->pad_end[axis] -= uncropped;
            output_pad[axis] -= uncropped;
        }
        if (is_backward && output_pad[axis] < limit)
            output_pad[axis] = 0; /* y's size says it */
        remains |= output_pad[axis] > 0;
    }
    return remains;
}

static grc_dml_view flipped(grc_dml_translation *t, const grc_dml_view *filter) {
    grc_dml_view w = grc_dml_temporary(t, filter->tensor.type, &filter->tensor);
    GRC_DML_STEP(t, gradcl_reverse_create,
                 &GRADCL_REMAP_DESC(.x = filter->tensor, .y = w.tensor, .axes = (1U << w.tensor.rank) - 4),
                 {GRADCL_X, filter}, {GRADCL_Y, &w});
    return w;
}

gradcl_status grc_dml_convolution(grc_dml_translation *t) {
    const gradcl_dml_convolution_desc *d = t->desc;
    gradcl_conv_desc desc = GRADCL_CONV_DESC(.x = t->in->tensor);
    int64_t output_pad[GRADCL_MAX_SPATIAL_RANK] = {0};
    grc_dml_activation activation;
    GRC_TRY(read_convolution(t, &desc, output_pad));
    GRC_TRY(grc_dml_read_activation(d->FusedActivation, t->out, &activation));
    bool is_backward = d->Direction == GRADCL_DML_CONVOLUTION_DIRECTION_BACKWARD,
         is_padded = absorb_output_pad(&desc, is_backward, output_pad),
         is_fused = activation.function && !is_padded && !(grc_dml_varying_axes(&t->in[2]) & ~2U);
    grc_dml_view sums = is_fused ? *t->out : grc_dml_staging(t, t->out), y = sums, bias = {0};
    for (uint32_t axis = 2; axis < y.tensor.rank && is_padded; axis++) {
        GRC_TRY(grc_dml_check_range("OutputPadding", (uint32_t)output_pad[axis - 2], 0, y.tensor.sizes[axis] - 1));
        y.tensor.sizes[axis] -= output_pad[axis - 2];
    }
    if (is_padded)
        grc_dml_add_fill(t, &sums, (gradcl_number){0});
    if (is_fused)
        GRC_DML_FUSE(desc, activation);
    if (is_fused && t->in[2].name)
        bias = grc_dml_vector(t->in[2], 1, y.tensor.sizes[1]);
    grc_dml_view w = d->Mode == GRADCL_DML_CONVOLUTION_MODE_CONVOLUTION ? flipped(t, &t->in[1]) : t->in[1];
    desc.w = w.tensor;
    desc.y = y.tensor;
    desc.bias = bias.tensor;
    GRC_DML_STEP(t, is_backward ? gradcl_conv_transpose_create : gradcl_conv_create, &desc, {GRADCL_X, t->in},
                 {GRADCL_W, &w}, {GRADCL_BIAS, &bias}, {GRADCL_Y, &y});
    if (!is_fused)
        grc_dml_add_activated(t, &activation,
                              GRC_DML_FORMULA(t->in[2].name ? "x+x1" : "x", {sums, t->in[2]}, {*t->out}));
    return GRADCL_OK;
}

static gradcl_status read_matrix(const char *name, uint32_t transform, const grc_dml_view *given,
                                 grc_dml_view *matrix) {
    uint32_t rank = given->tensor.rank;
    GRC_TRY(grc_dml_check_range(name, transform, 0, 1));
    GRC_TRY(grc_dml_check_range(grc_dml_text("%s's DimensionCount", given->name).text, rank, 2, GRADCL_MAX_RANK));
    *matrix = *given;
    for (uint32_t i = 0; i < 2 && transform == GRADCL_DML_MATRIX_TRANSFORM_TRANSPOSE; i++) {
        matrix->tensor.sizes[rank - 2 + i] = given->tensor.sizes[rank - 1 - i];
        matrix->tensor.strides[rank - 2 + i] = given->tensor.strides[rank - 1 - i];
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_gemm(grc_dml_translation *t) {
    const gradcl_dml_gemm_desc *d = t->desc;
    grc_dml_view a, b, c = d->Beta != 0 ? t->in[2] : (grc_dml_view){0}, bias = {0};
    grc_dml_activation activation;
    GRC_TRY(read_matrix("TransA", d->TransA, &t->in[0], &a));
    GRC_TRY(read_matrix("TransB", d->TransB, &t->in[1], &b));
    GRC_TRY(grc_dml_check_broadcast(&t->in[2], &t->out->tensor));
    GRC_TRY(grc_dml_read_activation(d->FusedActivation, t->out, &activation));
    /* Weights that are plainly shared let the batch join the rows. */
    for (uint32_t axis = 0; axis + 2 < b.tensor.rank && a.tensor.rank == b.tensor.rank; axis++)
        if (!b.tensor.strides[axis] && b.tensor.sizes[axis] == a.tensor.sizes[axis])
            b.tensor.sizes[axis] = 1;
    uint32_t columns = t->out->tensor.rank - 1;
    bool is_fused = activation.function && d->Alpha != 0 && isfinite(d->Alpha) &&
                    (!c.name || (d->Beta == 1 && !(grc_dml_varying_axes(&c) & ~(1U << columns))));
    grc_dml_view y = is_fused ? *t->out : grc_dml_staging(t, t->out);
    if (is_fused && c.name)
        bias = grc_dml_vector(c, columns, y.tensor.sizes[columns]);
    gradcl_matmul_desc desc = GRADCL_MATMUL_DESC(.x = a.tensor, .w = b.tensor, .bias = bias.tensor, .y = y.tensor,
                                                 .scale = is_fused ? d->Alpha : 1);
    if (is_fused)
        GRC_DML_FUSE(desc, activation);
    GRC_DML_STEP(t, gradcl_matmul_create, &desc, {GRADCL_X, &a}, {GRADCL_W, &b}, {GRADCL_BIAS, &bias}, {GRADCL_Y, &y});
    if (!is_fused)
        grc_dml_add_activated(
            t, &activation,
            GRC_DML_FORMULA(c.name ? "x*s2+x1*s3" : "x*s2", {y, c}, {*t->out}, {[2] = d->Alpha, d->Beta}));
    return GRADCL_OK;
}
