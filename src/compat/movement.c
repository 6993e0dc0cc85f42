/* The types that move elements, or make them. */
#include "compat/translation.h"

#include <stdlib.h>

static gradcl_status check_axis_count(const grc_dml_translation *t, const char *name, uint32_t count) {
    GRC_TRY(grc_dml_check_range(name, count, t->in->tensor.rank, t->in->tensor.rank));
    return grc_dml_check_range(grc_dml_text("%s's DimensionCount", t->out->name).text, t->out->tensor.rank, count,
                               count);
}

gradcl_status grc_dml_slice(grc_dml_translation *t) {
    const gradcl_dml_slice_desc *d = t->desc;
    gradcl_remap_desc desc = GRADCL_REMAP_DESC(.x = t->in->tensor, .y = t->out->tensor);
    gradcl_tensor shape = {.rank = d->DimensionCount};
    GRC_TRY(check_axis_count(t, "DimensionCount", d->DimensionCount));
    GRC_TRY(grc_dml_read_list("Offsets", d->Offsets, shape.rank, 0, desc.start));
    GRC_TRY(grc_dml_read_list("Sizes", d->Sizes, shape.rank, 1, shape.sizes));
    GRC_TRY(grc_dml_read_list("Strides", d->Strides, shape.rank, 1, desc.step));
    GRC_TRY(grc_dml_check_sizes(t->out, &shape));
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        if (desc.start[axis] + grc_saturating_mul(shape.sizes[axis] - 1, desc.step[axis]) >= desc.x.sizes[axis])
            return GRC_INVALID("on axis %u, Offsets, Sizes and Strides reach past the end of InputTensor", axis);
    GRC_DML_STEP(t, gradcl_slice_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

static gradcl_status read_window(const uint32_t *offsets, const uint32_t *sizes, const int32_t *strides,
                                 const grc_dml_view *whole, const grc_dml_view *part, gradcl_remap_desc *desc) {
    int64_t window[GRADCL_MAX_RANK];
    GRC_TRY(grc_dml_read_list("InputWindowOffsets", offsets, whole->tensor.rank, 0, desc->start));
    GRC_TRY(grc_dml_read_list("InputWindowSizes", sizes, whole->tensor.rank, 1, window));
    if (!strides)
        return GRC_INVALID("InputWindowStrides is NULL");
    for (uint32_t axis = 0; axis < whole->tensor.rank; axis++) {
        if (!strides[axis])
            return GRC_INVALID("InputWindowStrides[%u] is 0", axis);
        if (desc->start[axis] + window[axis] > whole->tensor.sizes[axis])
            return GRC_INVALID("on axis %u, InputWindowOffsets and InputWindowSizes reach past the end of %s", axis,
                               whole->name);
        int64_t most = 1 + (window[axis] - 1) / llabs(strides[axis]);
        GRC_TRY(grc_dml_check_range(grc_dml_text("%s's Sizes[%u]", part->name, axis).text,
                                    (uint32_t)part->tensor.sizes[axis], 1, most));
        desc->start[axis] += strides[axis] < 0 ? window[axis] - 1 : 0;
        desc->step[axis] = strides[axis];
    }
    return GRADCL_OK;
}

/* gradcl's gradients take no integers. */
static void add_integer_slice_grad(grc_dml_translation *t, const gradcl_remap_desc *slice) {
    grc_dml_view picked = *t->out;
    uint32_t reversed = 0;
    for (uint32_t axis = 0; axis < picked.tensor.rank; axis++) {
        int64_t size = t->in->tensor.sizes[axis], step = size > 1 ? slice->step[axis] : 1;
        picked = grc_dml_narrowed(picked, axis, slice->start[axis] + grc_min(step, 0) * (size - 1), size);
        picked.tensor.strides[axis] *= llabs(step);
        reversed |= (uint32_t)(step < 0) << axis;
    }
    grc_dml_add_fill(t, t->out, (gradcl_number){0});
    if (reversed)
        GRC_DML_STEP(t, gradcl_reverse_create,
                     &GRADCL_REMAP_DESC(.x = t->in->tensor, .y = picked.tensor, .axes = reversed), {GRADCL_X, t->in},
                     {GRADCL_Y, &picked});
    else
        grc_dml_add_copy(t, t->in, &picked);
}

gradcl_status grc_dml_slice1(grc_dml_translation *t) {
    const gradcl_dml_slice1_desc *d = t->desc;
    const gradcl_dml_slice_grad_desc *grad = t->desc;
    if (t->code == GRADCL_DML_SLICE1) {
        gradcl_remap_desc desc = GRADCL_REMAP_DESC(.x = t->in->tensor, .y = t->out->tensor);
        GRC_TRY(check_axis_count(t, "DimensionCount", d->DimensionCount));
        GRC_TRY(read_window(d->InputWindowOffsets, d->InputWindowSizes, d->InputWindowStrides, t->in, t->out, &desc));
        GRC_DML_STEP(t, gradcl_slice_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
        return GRADCL_OK;
    }
    gradcl_remap_desc desc = GRADCL_REMAP_DESC(.dy = t->in->tensor, .dx = t->out->tensor);
    GRC_TRY(check_axis_count(t, "DimensionCount", grad->DimensionCount));
    GRC_TRY(
        read_window(grad->InputWindowOffsets, grad->InputWindowSizes, grad->InputWindowStrides, t->out, t->in, &desc));
    if (grc_is_float(desc.dx.type))
        GRC_DML_STEP(t, gradcl_slice_grad_create, &desc, {GRADCL_DY, t->in}, {GRADCL_DX, t->out});
    else
        add_integer_slice_grad(t, &desc);
    return GRADCL_OK;
}

static gradcl_status check_parts(const grc_dml_view *whole, const grc_dml_view *parts, int count, uint32_t axis) {
    gradcl_tensor shape = whole->tensor;
    int64_t total = 0;
    GRC_TRY(grc_dml_check_range("Axis", axis, 0, shape.rank - 1));
    for (int i = 0; i < count; i++) {
        total += shape.sizes[axis] = parts[i].tensor.sizes[axis];
        GRC_TRY(grc_dml_check_sizes(&parts[i], &shape));
    }
    shape.sizes[axis] = total;
    return grc_dml_check_sizes(whole, &shape);
}

/* And SPLIT. Each step takes as many parts as it can. */
gradcl_status grc_dml_join(grc_dml_translation *t) {
    bool splits = t->code == GRADCL_DML_SPLIT;
    uint32_t axis =
        splits ? ((const gradcl_dml_split_desc *)t->desc)->Axis : ((const gradcl_dml_join_desc *)t->desc)->Axis;
    const grc_dml_view *whole = splits ? t->in : t->out, *parts = splits ? t->out : t->in;
    int count = splits ? t->output_count : t->input_count;
    GRC_TRY(check_parts(whole, parts, count, axis));
    int64_t start = 0;
    for (int first = 0; first < count; first += GRADCL_MAX_JOINED_TENSORS) {
        gradcl_join_desc desc = GRADCL_JOIN_DESC(.axis = axis);
        grc_dml_view stretch = grc_dml_narrowed(*whole, axis, start, 0);
        grc_dml_use uses[GRADCL_MAX_JOINED_TENSORS + 2] = {{splits ? GRADCL_X : GRADCL_Y, &stretch}};
        for (int i = 0; i < GRADCL_MAX_JOINED_TENSORS && first + i < count; i++) {
            (splits ? desc.y : desc.x)[i] = parts[first + i].tensor;
            uses[i + 1] = (grc_dml_use){splits ? GRADCL_Y : GRADCL_X, &parts[first + i], (uint32_t)i};
            stretch.tensor.sizes[axis] += parts[first + i].tensor.sizes[axis];
        }
        start += stretch.tensor.sizes[axis];
        *(splits ? desc.x : desc.y) = stretch.tensor;
        grc_dml_add_step(t, GRC_DML_CREATE(t, splits ? gradcl_split_create : gradcl_join_create, &desc), uses, NULL);
    }
    return GRADCL_OK;
}

static gradcl_status add_padding(grc_dml_translation *t, uint32_t mode, gradcl_number value, uint32_t count,
                                 const uint32_t *start, const uint32_t *end) {
    static const gradcl_edge edges[] = {GRADCL_EDGE_CONSTANT, GRADCL_EDGE_REPLICATE, GRADCL_EDGE_REFLECT,
                                        GRADCL_EDGE_SYMMETRIC, GRADCL_EDGE_WRAP};
    GRC_TRY(grc_dml_check_range("PaddingMode", mode, 0, GRC_COUNT(edges) - 1));
    gradcl_remap_desc desc =
        GRADCL_REMAP_DESC(.x = t->in->tensor, .y = t->out->tensor, .mode = edges[mode], .value = value);
    GRC_TRY(check_axis_count(t, "DimensionCount", count));
    GRC_TRY(grc_dml_read_list("StartPadding", start, count, 0, desc.before));
    GRC_TRY(grc_dml_read_list("EndPadding", end, count, 0, desc.after));
    GRC_DML_STEP(t, gradcl_pad_axes_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_padding(grc_dml_translation *t) {
    const gradcl_dml_padding_desc *d = t->desc;
    const gradcl_dml_padding1_desc *d1 = t->desc;
    gradcl_number value = {0};
    if (t->code == GRADCL_DML_PADDING)
        return add_padding(t, d->PaddingMode, grc_dml_number_of_float(d->PaddingValue, t->out->tensor.type),
                           d->DimensionCount, d->StartPadding, d->EndPadding);
    if (d1->PaddingMode == GRADCL_DML_PADDING_MODE_CONSTANT)
        GRC_TRY(
            grc_dml_read_scalar("PaddingValueDataType", d1->PaddingValueDataType, d1->PaddingValue, t->out, &value));
    return add_padding(t, d1->PaddingMode, value, d1->DimensionCount, d1->StartPadding, d1->EndPadding);
}

gradcl_status grc_dml_blocks(grc_dml_translation *t) {
    const gradcl_dml_space_to_depth_desc *d = t->desc;
    const gradcl_dml_space_to_depth1_desc *d1 = t->desc;
    bool has_order = t->code == GRADCL_DML_SPACE_TO_DEPTH1 || t->code == GRADCL_DML_DEPTH_TO_SPACE1,
         deepens = t->code == GRADCL_DML_SPACE_TO_DEPTH || t->code == GRADCL_DML_SPACE_TO_DEPTH1;
    uint32_t size = has_order ? d1->BlockSize : d->BlockSize,
             order = has_order ? d1->Order : GRADCL_DML_DEPTH_SPACE_ORDER_DEPTH_COLUMN_ROW;
    GRC_TRY(grc_dml_check_range("BlockSize", size, 1, INT32_MAX));
    GRC_TRY(grc_dml_check_range("Order", order, 0, 1));
    GRC_DML_STEP(t, deepens ? gradcl_space_to_depth_create : gradcl_depth_to_space_create,
                 &GRADCL_BLOCKS_DESC(.x = t->in->tensor, .y = t->out->tensor, .factor = size,
                                     .order = order == GRADCL_DML_DEPTH_SPACE_ORDER_DEPTH_COLUMN_ROW
                                                  ? GRADCL_PIXEL_MAJOR
                                                  : GRADCL_CHANNEL_MAJOR),
                 {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_tile(grc_dml_translation *t) {
    const gradcl_dml_tile_desc *d = t->desc;
    gradcl_remap_desc desc = GRADCL_REMAP_DESC(.x = t->in->tensor, .y = t->out->tensor);
    GRC_TRY(check_axis_count(t, "RepeatsCount", d->RepeatsCount));
    GRC_TRY(grc_dml_read_list("Repeats", d->Repeats, d->RepeatsCount, 1, desc.repeats));
    GRC_DML_STEP(t, gradcl_tile_create, &desc, {GRADCL_X, t->in}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

/* And UNFOLD. */
gradcl_status grc_dml_fold(grc_dml_translation *t) {
    const gradcl_dml_fold_desc *d = t->desc;
    bool folds = t->code == GRADCL_DML_FOLD;
    grc_dml_view x = *t->in, y = *t->out;
    gradcl_unfold_desc desc = GRADCL_UNFOLD_DESC();
    uint32_t count = d->DimensionCount;
    GRC_TRY(grc_dml_check_range("DimensionCount", count, 1, GRADCL_MAX_SPATIAL_RANK));
    GRC_TRY(grc_dml_read_list("WindowSizes", d->WindowSizes, count, 1, desc.window));
    GRC_TRY(grc_dml_read_list("Strides", d->Strides, count, 1, desc.stride));
    GRC_TRY(grc_dml_read_list("Dilations", d->Dilations, count, 1, desc.dilation));
    GRC_TRY(grc_dml_read_list("StartPadding", d->StartPadding, count, 0, desc.pad_begin));
    GRC_TRY(grc_dml_read_list("EndPadding", d->EndPadding, count, 0, desc.pad_end));
    GRC_TRY(grc_dml_set_rank(&x, folds ? 3 : count + 2));
    GRC_TRY(grc_dml_set_rank(&y, folds ? count + 2 : 3));
    desc.x = x.tensor;
    desc.y = y.tensor;
    GRC_DML_STEP(t, folds ? gradcl_fold_create : gradcl_unfold_create, &desc, {GRADCL_X, &x}, {GRADCL_Y, &y});
    return GRADCL_OK;
}

/* Gives `value` to the diagonals from `begin` up to `end`, or if those are reversed, to all but them. */
static gradcl_status add_diagonals(grc_dml_translation *t, grc_dml_view x, gradcl_number value, int64_t begin,
                                   int64_t end) {
    const gradcl_tensor *y = &t->out->tensor;
    GRC_TRY(grc_dml_check_range("OutputTensor's DimensionCount", y->rank, 2, GRADCL_MAX_RANK));
    if (!x.name && end == begin + 1 && value.real + (double)value.whole == 1) {
        GRC_DML_STEP(t, gradcl_eye_create, &GRADCL_FILL_DESC(.y = *y, .offset = begin), {GRADCL_Y, t->out});
        return GRADCL_OK;
    }
    if (!x.name) {
        gradcl_tensor single = grc_dml_reduced_shape(*y, ~0U);
        grc_dml_view zero = grc_dml_temporary(t, y->type, &single);
        grc_dml_add_fill(t, &zero, (gradcl_number){0});
        x = grc_dml_stretched(zero, y);
    }
    GRC_DML_STEP(t, gradcl_band_create,
                 &GRADCL_BAND_DESC(.x = x.tensor, .y = *y, .lowest = grc_min(begin, end),
                                   .highest = grc_max(begin, end) - 1, .has_lowest = 1, .has_highest = 1,
                                   .value = value, .invert = begin <= end),
                 {GRADCL_X, &x}, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_diagonal(grc_dml_translation *t) {
    const gradcl_dml_diagonal_matrix_desc *d = t->desc;
    const gradcl_dml_diagonal_matrix1_desc *d1 = t->desc;
    gradcl_number value;
    if (t->code == GRADCL_DML_DIAGONAL_MATRIX)
        return add_diagonals(t, (grc_dml_view){0}, grc_dml_number_of_float(d->Value, t->out->tensor.type), d->Offset,
                             (int64_t)d->Offset + 1);
    GRC_TRY(grc_dml_read_scalar("ValueDataType", d1->ValueDataType, d1->Value, t->out, &value));
    return add_diagonals(t, *t->in, value, d1->DiagonalFillBegin, d1->DiagonalFillEnd);
}

gradcl_status grc_dml_fill(grc_dml_translation *t) {
    const gradcl_dml_fill_value_constant_desc *constant = t->desc;
    const gradcl_dml_fill_value_sequence_desc *d = t->desc;
    gradcl_fill_desc desc = GRADCL_FILL_DESC(.y = t->out->tensor);
    if (t->code == GRADCL_DML_FILL_VALUE_CONSTANT) {
        GRC_TRY(grc_dml_read_scalar("ValueDataType", constant->ValueDataType, constant->Value, t->out, &desc.value));
        grc_dml_add_fill(t, t->out, desc.value);
        return GRADCL_OK;
    }
    GRC_TRY(grc_dml_read_scalar("ValueDataType", d->ValueDataType, d->ValueStart, t->out, &desc.start));
    GRC_TRY(grc_dml_read_scalar("ValueDataType", d->ValueDataType, d->ValueDelta, t->out, &desc.step));
    GRC_DML_STEP(t, gradcl_range_create, &desc, {GRADCL_Y, t->out});
    return GRADCL_OK;
}

gradcl_status grc_dml_random(grc_dml_translation *t) {
    static const int64_t words[] = {6};
    grc_dml_view state = *t->in, next = t->out[1];
    GRC_TRY(grc_dml_check_range("Type", ((const gradcl_dml_random_generator_desc *)t->desc)->Type, 0, 0));
    GRC_TRY(grc_dml_fit(&state, 1, words));
    next = next.name ? next : grc_dml_temporary(t, GRADCL_U32, &state.tensor);
    GRC_TRY(grc_dml_fit(&next, 1, words));
    grc_sequence_protect_input(t->op, state.at.port);
    GRC_DML_STEP(t, gradcl_random_create,
                 &GRADCL_RANDOM_DESC(.distribution = GRADCL_BITS, .y = t->out->tensor, .state = state.tensor,
                                     .next_state = next.tensor),
                 {GRADCL_STATE, &state}, {GRADCL_Y, t->out}, {GRADCL_NEXT_STATE, &next});
    return GRADCL_OK;
}
