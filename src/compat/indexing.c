/* The types that read or write indices. A gather clamps one that is out of range, and a scatter skips it. */
#include "compat/translation.h"

/* Sizes that may be too many for a tensor. */
typedef struct shape {
    int64_t sizes[2 * GRADCL_MAX_RANK];
    uint32_t rank;
} shape;

static void append(shape *list, const gradcl_tensor *tensor, uint32_t first, uint32_t end, bool keeps_ones) {
    for (uint32_t axis = first; axis < end; axis++)
        if (keeps_ones || tensor->sizes[axis] != 1)
            list->sizes[list->rank++] = tensor->sizes[axis];
}

static void add_gather(grc_dml_translation *t, gradcl_index_form form, uint32_t axis, const grc_dml_view *x,
                       const grc_dml_view *indices, const grc_dml_view *y) {
    GRC_DML_STEP(t, gradcl_gather_create,
                 &GRADCL_GATHER_DESC(.form = form, .x = x->tensor, .indices = indices->tensor, .y = y->tensor,
                                     .axis = axis, .clamp = 1),
                 {GRADCL_X, x}, {GRADCL_INDICES, indices}, {GRADCL_Y, y});
}

static void add_scatter(grc_dml_translation *t, gradcl_index_form form, uint32_t axis, const grc_dml_view *x,
                        const grc_dml_view *indices, const grc_dml_view *updates, const grc_dml_view *y) {
    grc_sequence_protect_input(t->op, x->at.port);
    GRC_DML_STEP(t, gradcl_scatter_create,
                 &GRADCL_GATHER_DESC(.form = form, .x = x->tensor, .indices = indices->tensor,
                                     .updates = updates->tensor, .y = y->tensor, .axis = axis),
                 {GRADCL_X, x}, {GRADCL_INDICES, indices}, {GRADCL_UPDATES, updates}, {GRADCL_Y, y});
}

/* DirectML pads all three tensors to one rank. Without their axes of size 1, what is picked has room in eight. */
gradcl_status grc_dml_gather(grc_dml_translation *t) {
    const gradcl_dml_gather_desc *d = t->desc;
    grc_dml_view x = t->in[0], indices = t->in[1], y = *t->out;
    GRC_TRY(grc_dml_check_range("Axis", d->Axis, 0, x.tensor.rank - 1));
    GRC_TRY(grc_dml_check_range("IndexDimensions", d->IndexDimensions, 0, indices.tensor.rank));
    GRC_TRY(grc_about("IndexDimensions", grc_dml_set_rank(&indices, d->IndexDimensions)));
    shape table = {0}, list = {0};
    append(&table, &x.tensor, 0, d->Axis, false);
    shape picked = table;
    uint32_t axis = table.rank;
    append(&table, &x.tensor, d->Axis, d->Axis + 1, true);
    append(&table, &x.tensor, d->Axis + 1, x.tensor.rank, false);
    append(&list, &indices.tensor, 0, indices.tensor.rank, false);
    append(&picked, &indices.tensor, 0, indices.tensor.rank, false);
    append(&picked, &x.tensor, d->Axis + 1, x.tensor.rank, false);
    GRC_TRY(grc_dml_fit(&x, table.rank, table.sizes));
    GRC_TRY(grc_dml_fit(&indices, list.rank, list.sizes));
    GRC_TRY(grc_dml_fit(&y, picked.rank, picked.sizes));
    add_gather(t, GRADCL_FORM_AXIS, axis, &x, &indices, &y);
    return GRADCL_OK;
}

gradcl_status grc_dml_index_elements(grc_dml_translation *t) {
    bool gathers = t->code == GRADCL_DML_GATHER_ELEMENTS;
    uint32_t axis = gathers ? ((const gradcl_dml_gather_elements_desc *)t->desc)->Axis
                            : ((const gradcl_dml_scatter_desc *)t->desc)->Axis;
    GRC_TRY(grc_dml_check_range("Axis", axis, 0, t->in->tensor.rank - 1));
    if (gathers)
        add_gather(t, GRADCL_FORM_ELEMENTS, axis, &t->in[0], &t->in[1], t->out);
    else
        add_scatter(t, GRADCL_FORM_ELEMENTS, axis, &t->in[0], &t->in[1], &t->in[2], t->out);
    return GRADCL_OK;
}

static gradcl_status add_index_nd(grc_dml_translation *t, uint32_t x_rank, uint32_t indices_rank, uint32_t batch_rank) {
    bool scatters = t->code == GRADCL_DML_SCATTER_ND;
    grc_dml_view x = t->in[0], indices = t->in[1], list = scatters ? t->in[2] : *t->out, y = *t->out;
    GRC_TRY(grc_dml_check_range("InputDimensionCount", x_rank, 1, x.tensor.rank));
    GRC_TRY(grc_dml_check_range("IndicesDimensionCount", indices_rank, 1, indices.tensor.rank));
    GRC_TRY(grc_dml_check_range("BatchDimensionCount", batch_rank, 0, grc_min(x_rank, indices_rank) - 1));
    GRC_TRY(grc_about("InputDimensionCount", grc_dml_set_rank(&x, x_rank)));
    GRC_TRY(grc_about("IndicesDimensionCount", grc_dml_set_rank(&indices, indices_rank)));
    uint32_t tuple = (uint32_t)indices.tensor.sizes[indices_rank - 1];
    GRC_TRY(grc_dml_check_range("IndicesTensor's last size", tuple, 1, x_rank - batch_rank));
    shape picked = {0};
    append(&picked, &indices.tensor, 0, indices_rank - 1, true);
    append(&picked, &x.tensor, batch_rank + tuple, x_rank, true);
    GRC_TRY(grc_dml_fit(&list, picked.rank, picked.sizes));
    if (scatters) {
        GRC_TRY(grc_dml_set_rank(&y, x_rank));
        add_scatter(t, GRADCL_FORM_ND, 0, &x, &indices, &list, &y);
    } else {
        add_gather(t, GRADCL_FORM_ND, batch_rank, &x, &indices, &list);
    }
    return GRADCL_OK;
}

gradcl_status grc_dml_index_nd(grc_dml_translation *t) {
    const gradcl_dml_gather_nd_desc *gather = t->desc;
    const gradcl_dml_gather_nd1_desc *batched = t->desc;
    const gradcl_dml_scatter_nd_desc *scatter = t->desc;
    if (t->code == GRADCL_DML_GATHER_ND1)
        return add_index_nd(t, batched->InputDimensionCount, batched->IndicesDimensionCount,
                            batched->BatchDimensionCount);
    return t->code == GRADCL_DML_GATHER_ND
               ? add_index_nd(t, gather->InputDimensionCount, gather->IndicesDimensionCount, 0)
               : add_index_nd(t, scatter->InputDimensionCount, scatter->IndicesDimensionCount, 0);
}

/* `rows` must have an element for each of the output's rows along the axis. */
static gradcl_status check_rows(const grc_dml_translation *t, const grc_dml_view *rows, uint32_t axis) {
    GRC_TRY(grc_dml_check_range("Axis", axis, 0, t->out->tensor.rank - 1));
    gradcl_tensor wanted = grc_dml_reduced_shape(t->out->tensor, 1U << axis);
    return grc_dml_check_sizes(rows, &wanted);
}

gradcl_status grc_dml_one_hot(grc_dml_translation *t) {
    uint32_t axis = ((const gradcl_dml_one_hot_desc *)t->desc)->Axis, along = t->in[1].tensor.rank - 1;
    const grc_dml_view *indices = &t->in[0], *values = &t->in[1];
    GRC_TRY(check_rows(t, indices, axis));
    if (grc_tensor_elements(&values->tensor) < 2)
        return GRC_INVALID("ValuesTensor is %s; it needs at least 2 elements", grc_tensor_shape(&values->tensor).text);
    while (values->tensor.sizes[along] == 1)
        along--;
    grc_dml_view pair = grc_dml_vector(*values, along, 2);
    bool is_signed = grc_type_is(indices->tensor.type, GRC_SIGNED);
    grc_dml_view classes = grc_dml_counter(t, is_signed ? GRADCL_I64 : GRADCL_U64, &t->out->tensor, 1U << axis);
    grc_dml_add_formula(
        t,
        GRC_DML_FORMULA(is_signed ? "where(logical_or(equal(x,x1),equal(x,x1-s0)),x3,x2)" : "where(equal(x,x1),x3,x2)",
                        {*indices, classes, grc_dml_narrowed(pair, 0, 0, 1), grc_dml_narrowed(pair, 0, 1, 1)},
                        {*t->out}, {(double)t->out->tensor.sizes[axis]}));
    return GRADCL_OK;
}

gradcl_status grc_dml_reverse_subsequences(grc_dml_translation *t) {
    uint32_t axis = ((const gradcl_dml_reverse_subsequences_desc *)t->desc)->Axis;
    const gradcl_tensor *y = &t->out->tensor;
    GRC_TRY(check_rows(t, &t->in[1], axis));
    grc_dml_view lengths = grc_dml_unbroadcast(t->in[1]), places = grc_dml_counter(t, GRADCL_U32, y, 1U << axis);
    gradcl_tensor rows = lengths.tensor;
    rows.sizes[axis] = y->sizes[axis];
    grc_dml_view sources = grc_dml_temporary(t, GRADCL_U32, &rows);
    grc_dml_add_formula(t, GRC_DML_FORMULA("n=minimum(u64(x),s0);where(less(x1,n),n-1-x1,x1)", {lengths, places},
                                           {sources}, {(double)y->sizes[axis]}));
    sources = grc_dml_stretched(sources, y);
    add_gather(t, GRADCL_FORM_ELEMENTS, axis, t->in, &sources, t->out);
    return GRADCL_OK;
}

static gradcl_status add_top_k(grc_dml_translation *t, uint32_t axis, uint32_t k, uint32_t direction) {
    GRC_TRY(grc_dml_check_range("Axis", axis, 0, t->in->tensor.rank - 1));
    GRC_TRY(grc_dml_check_range("K", k, 1, t->in->tensor.sizes[axis]));
    GRC_TRY(grc_dml_check_range("AxisDirection", direction, 0, 1));
    GRC_DML_STEP(t, gradcl_top_k_create,
                 &GRADCL_SORT_DESC(.x = t->in->tensor, .y = t->out->tensor, .indices = t->out[1].tensor, .axis = axis,
                                   .has_axis = 1, .k = k, .smallest = direction == GRADCL_DML_INCREASING),
                 {GRADCL_X, t->in}, {GRADCL_Y, t->out}, {GRADCL_INDICES, &t->out[1]});
    return GRADCL_OK;
}

gradcl_status grc_dml_top_k(grc_dml_translation *t) {
    const gradcl_dml_top_k_desc *d = t->desc;
    const gradcl_dml_top_k1_desc *d1 = t->desc;
    return t->code == GRADCL_DML_TOP_K ? add_top_k(t, d->Axis, d->K, GRADCL_DML_DECREASING)
                                       : add_top_k(t, d1->Axis, d1->K, d1->AxisDirection);
}

gradcl_status grc_dml_nonzero(grc_dml_translation *t) {
    grc_dml_view x = *t->in, count = t->out[0], coordinates = t->out[1];
    GRC_TRY(grc_dml_fit(&count, 1, (int64_t[]){1}));
    GRC_TRY(grc_dml_set_rank(&coordinates, 2));
    uint32_t rank = (uint32_t)coordinates.tensor.sizes[1];
    GRC_TRY(grc_dml_check_range("OutputCoordinatesTensor's last size", rank, 1, x.tensor.rank));
    GRC_TRY(grc_about("OutputCoordinatesTensor's last size", grc_dml_set_rank(&x, rank)));
    GRC_DML_STEP(t, gradcl_nonzero_create,
                 &GRADCL_NONZERO_DESC(.x = x.tensor, .indices = coordinates.tensor, .count = count.tensor),
                 {GRADCL_X, &x}, {GRADCL_INDICES, &coordinates}, {GRADCL_COUNT, &count});
    return GRADCL_OK;
}
