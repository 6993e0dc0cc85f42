/* Gathers and scatters in their three forms. */
#include "ops/moving_family.h"

#include <inttypes.h>
#include <string.h>

enum { GATHERS = GRC_OWN_TRAIT(0), SCATTERS = GRC_OWN_TRAIT(1) };

static const char *const forms[] = {
    [GRADCL_FORM_AXIS] = "axis", [GRADCL_FORM_ELEMENTS] = "elements", [GRADCL_FORM_ND] = "nd", NULL};
static const char *const combines[] = {
    [GRADCL_COMBINE_REPLACE] = "replace", [GRADCL_COMBINE_ADD] = "add", [GRADCL_COMBINE_MULTIPLY] = "multiply",
    [GRADCL_COMBINE_MIN] = "min",         [GRADCL_COMBINE_MAX] = "max", NULL};

#define INDICES [GRC_INDICES] = GRADCL_INDICES

static const grc_operator operators[] = {
    {"gather", &grc_gather_family, GRC_FORWARD | GATHERS, {GRC_FORWARD_ROLES, INDICES}, GRC_MOVES},
    {"gather_grad", &grc_gather_family, GRC_GRADIENT | GATHERS, {GRC_GRADIENT_ROLES, INDICES}, GRC_SCATTERS},
    {"scatter",
     &grc_gather_family,
     GRC_FORWARD | SCATTERS,
     {GRC_FORWARD_ROLES, INDICES, [GRC_AUX] = GRADCL_UPDATES},
     GRC_SCATTERS},
    {"scatter_grad",
     &grc_gather_family,
     GRC_GRADIENT | SCATTERS,
     {GRC_GRADIENT_ROLES, INDICES, [GRC_AUX] = GRADCL_DUPDATES},
     GRC_SCATTERS},
};

static const grc_field fields[] = {
    {"form", GRC_AT(gather, form), .choices = forms},
    GRC_SIGNED_FIELD(gather, axis, 0),
    {"combine", GRC_AT(gather, combine), .choices = combines, .needs = SCATTERS},
    GRC_FLAG_FIELD(gather, clamp, 0),
    GRC_FLAG_FIELD(gather, accumulate, GRC_GRADIENT | GATHERS),
};

static int64_t tuple_of(const gradcl_gather_desc *desc) {
    return desc->form == GRADCL_FORM_ND && desc->indices.rank ? desc->indices.sizes[desc->indices.rank - 1] : 1;
}

/* Of a valid descriptor. With another, it is only somewhere near. */
static int64_t list_rank(const gradcl_gather_desc *desc) {
    int64_t axis = grc_modulo(grc_clamp(desc->axis, -GRADCL_MAX_RANK, GRADCL_MAX_RANK), desc->x.rank);
    return desc->form == GRADCL_FORM_ELEMENTS
               ? desc->x.rank
               : (int64_t)desc->x.rank + desc->indices.rank - 1 -
                     (desc->form == GRADCL_FORM_ND ? axis + grc_clamp(tuple_of(desc), 0, GRADCL_MAX_RANK) : 0);
}

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    const gradcl_gather_desc *desc = &spec->desc.gather;
    (void)index;
    if (role == (spec->op->traits & GATHERS ? GRADCL_Y : GRADCL_UPDATES))
        return (uint32_t)grc_clamp(list_rank(desc), 0, GRADCL_MAX_RANK);
    return (uint32_t)grc_min(role == GRADCL_INDICES ? desc->indices.rank : desc->x.rank, GRADCL_MAX_RANK);
}

static gradcl_status check_indices(const gradcl_gather_desc *desc) {
    const gradcl_tensor *x = &desc->x, *indices = &desc->indices;
    const char *rule = NULL;
    if (desc->form == GRADCL_FORM_ELEMENTS) {
        bool fits = indices->rank == x->rank;
        for (int axis = 0; fits && axis < (int)x->rank; axis++)
            fits = axis == desc->axis || indices->sizes[axis] <= x->sizes[axis];
        rule = fits ? NULL : "it must have x's axes, and be no larger on any but `axis`";
    } else if (desc->form == GRADCL_FORM_ND) {
        if (indices->rank <= desc->axis || memcmp(indices->sizes, x->sizes, (size_t)desc->axis * sizeof *x->sizes) != 0)
            rule = "it must start with x's sizes before `axis`, and have at least one axis more";
        else if (tuple_of(desc) < 1 || tuple_of(desc) > x->rank - desc->axis)
            rule = "its last size must be from 1 to the number of x's axes from `axis` on";
    }
    if (!rule && list_rank(desc) > GRADCL_MAX_RANK)
        rule = "what it picks would have more than 8 axes";
    return rule ? GRC_INVALID("indices is %s, x is %s and axis is %" PRId64 "; %s", grc_tensor_shape(indices).text,
                              grc_tensor_shape(x).text, desc->axis, rule)
                : GRADCL_OK;
}

static gradcl_tensor list_shape(const gradcl_gather_desc *desc) {
    gradcl_tensor list = {0};
    for (int axis = 0; desc->form == GRADCL_FORM_AXIS && axis < desc->axis; axis++)
        list.sizes[list.rank++] = desc->x.sizes[axis];
    for (uint32_t axis = 0; axis < desc->indices.rank - (desc->form == GRADCL_FORM_ND); axis++)
        list.sizes[list.rank++] = desc->indices.sizes[axis];
    for (int64_t axis = desc->axis + tuple_of(desc); desc->form != GRADCL_FORM_ELEMENTS && axis < desc->x.rank; axis++)
        list.sizes[list.rank++] = desc->x.sizes[axis];
    return list;
}

static gradcl_status check_scatter(const grc_spec *spec) {
    const gradcl_gather_desc *desc = &spec->desc.gather;
    if (spec->op->kind == GRC_SCATTERS && grc_tensor_elements(&desc->indices) / tuple_of(desc) > GRC_LONGEST_SORT)
        return GRC_INVALID("indices is %s; it may pick at most 2^31 - 1 places", grc_tensor_shape(&desc->indices).text);
    if (spec->op->traits & GATHERS)
        return grc_has_shape(&desc->updates) ? GRC_INVALID("updates is given, but a gather has none") : GRADCL_OK;
    if (spec->op->traits & GRC_GRADIENT && desc->combine > GRADCL_COMBINE_ADD)
        return GRC_INVALID("combine is %s; only replace and add have a gradient", combines[desc->combine]);
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_gather_desc *desc = &spec->desc.gather;
    bool gathers = spec->op->traits & GATHERS;
    GRC_TRY(grc_require_shape(spec, GRADCL_INDICES));
    GRC_TRY(grc_settle_axis_of("x", desc->x.rank, &desc->axis));
    GRC_TRY(check_indices(desc));
    GRC_TRY(check_scatter(spec));
    gradcl_tensor list = list_shape(desc);
    GRC_TRY(grc_spec_set_sizes(spec, gathers ? GRADCL_Y : GRADCL_UPDATES, list.rank, list.sizes));
    if (!gathers)
        GRC_TRY(grc_spec_shape_as_x(spec, GRADCL_Y));
    grc_default_to_packed(&desc->indices);
    if (list.rank != desc->x.rank)
        grc_default_to_packed(gathers ? &desc->y : &desc->updates);
    spec->problem.indexing =
        (grc_indexing){(gradcl_index_form)desc->form, (int)desc->axis, (int)tuple_of(desc), .clamps = desc->clamp,
                       .combine = gathers ? GRADCL_COMBINE_ADD : (gradcl_combine)desc->combine};
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use_alike(spec));
    return spec->op->roles[GRC_AUX] == GRADCL_DUPDATES ? grc_spec_use(spec, GRC_AUX, GRADCL_WRITE) : GRADCL_OK;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    gradcl_tensor x = grc_random_any_shape(random), indices = x;
    int64_t form = grc_random_int(random, 0, GRADCL_FORM_ND), axis = grc_random_int(random, 0, (int64_t)x.rank - 1);
    (void)variant;
    if (form == GRADCL_FORM_ELEMENTS) {
        for (int i = 0; i < (int)x.rank; i++)
            indices.sizes[i] =
                i == axis ? grc_random_int(random, 1, 40) : x.sizes[i] - (x.sizes[i] > 1 && grc_one_in(random, 4));
    } else {
        indices.rank = form == GRADCL_FORM_ND ? (uint32_t)axis : 0;
        for (int64_t left = grc_random_int(random, 0, 2); left > 0 && indices.rank + 1 < GRADCL_MAX_RANK; left--)
            indices.sizes[indices.rank++] = grc_random_int(random, 1, x.rank < 3 ? 300 : 12);
        if (form == GRADCL_FORM_ND)
            indices.sizes[indices.rank++] = grc_random_int(random, 1, x.rank - axis);
    }
    grc_add_shape(line, "x", x);
    grc_add_shape(line, "indices", indices);
    grc_add_random_data_type(random, op, line);
    grc_text_printf(line, " form=%s axis=%" PRId64 " clamp=%d", forms[form], axis, grc_one_in(random, 4));
    if (op->traits & SCATTERS)
        grc_text_printf(line, " combine=%s", combines[grc_random_int(random, 0, GRADCL_COMBINE_MAX)]);
}

const grc_family grc_gather_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(gather, reserved),
    GRC_MOVING_FAMILY(gather),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(gather), GRC_TENSOR_AT(gather, INDICES, indices),
                       GRC_TENSOR_AT(gather, UPDATES, updates), GRC_TENSOR_AT(gather, DUPDATES, dupdates)},
    .min_rank = 1,
    .second_shape = GRADCL_INDICES,
    .reserved_offset = GRC_AT(gather, reserved),
    .infers_output_types = true,
    .rank_of = rank_of,
    .random_index = grc_random_table_index,
};
