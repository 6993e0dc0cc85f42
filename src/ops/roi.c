/* Aligning and pooling regions of interest. */
#include "ops/moving_family.h"

#include <inttypes.h>

enum { MOST_SAMPLES_A_PIXEL = 4 };

static const char *const modes[] = {
    [GRADCL_INTERPOLATE_LINEAR] = "linear", [GRADCL_INTERPOLATE_NEAREST] = "nearest", NULL};

#define REGIONS [GRC_COORDINATES] = GRADCL_REGIONS, [GRC_BATCH_INDICES] = GRADCL_BATCH_INDICES

static const grc_operator operators[] = {
    {"roi_align", &grc_roi_family, GRC_FORWARD | GRC_ALIGNS, {GRC_FORWARD_ROLES, REGIONS}, GRC_ALIGNS_REGIONS},
    {"roi_align_grad_input",
     &grc_roi_family,
     GRC_GRADIENT | GRC_ALIGNS,
     {GRC_GRADIENT_ROLES, [GRC_AUX] = GRADCL_X, REGIONS},
     GRC_ALIGNS_REGIONS},
    {"roi_align_grad_regions",
     &grc_roi_family,
     GRC_GRADIENT | GRC_ALIGNS | GRC_OF_COORDINATES,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DREGIONS, REGIONS},
     GRC_ALIGNS_REGIONS},
    {"roi_pool",
     &grc_roi_family,
     GRC_FORWARD | GRC_MAXIMUM,
     {GRC_FORWARD_ROLES, [GRC_INDICES] = GRADCL_INDICES, REGIONS},
     GRC_POOLS_REGIONS},
    {"roi_pool_grad",
     &grc_roi_family,
     GRC_GRADIENT | GRC_MAXIMUM,
     {GRC_GRADIENT_ROLES, [GRC_INDICES] = GRADCL_INDICES},
     GRC_SCATTERS},
};

static const grc_field fields[] = {
    {"height_scale", GRC_AT(roi, height_scale), .type = GRC_FIELD_FLOAT, .line_default = 1, .zero_is_default = true},
    {"width_scale", GRC_AT(roi, width_scale), .type = GRC_FIELD_FLOAT, .line_default = 1, .zero_is_default = true},
    {"indices", GRC_AT(roi, has_indices), .choices = grc_flag_choices, .needs = GRC_MAXIMUM},
    {"mode", GRC_AT(roi, mode), .choices = modes, .needs = GRC_ALIGNS},
    GRC_FLAG_FIELD(roi, maximum, GRC_ALIGNS),
    {"min_samples", GRC_AT(roi, min_samples), .type = GRC_FIELD_COUNT, .minimum = 1, .needs = GRC_ALIGNS},
    {"max_samples", GRC_AT(roi, max_samples), .type = GRC_FIELD_COUNT, .needs = GRC_ALIGNS},
    {"input_offset", GRC_AT(roi, input_offset), .type = GRC_FIELD_FLOAT, .line_default = 0.5F,
     .given_offset = GRC_AT(roi, has_input_offset), .needs = GRC_ALIGNS},
    {"output_offset", GRC_AT(roi, output_offset), .type = GRC_FIELD_FLOAT, .line_default = -0.5F,
     .given_offset = GRC_AT(roi, has_output_offset), .needs = GRC_ALIGNS},
    GRC_FLAG_FIELD(roi, align_corners, GRC_ALIGNS),
    {"min_size", GRC_AT(roi, min_size), .type = GRC_FIELD_FLOAT, .needs = GRC_ALIGNS},
    {"outside_value", GRC_AT(roi, outside_value), .type = GRC_FIELD_FLOAT, .needs = GRC_ALIGNS},
    GRC_ACCUMULATE_FIELD(roi),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)spec, (void)index;
    return role == GRADCL_REGIONS ? 2 : role == GRADCL_BATCH_INDICES ? 1 : 4;
}

static gradcl_status check_shapes(const grc_spec *spec) {
    const gradcl_roi_desc *desc = &spec->desc.roi;
    const gradcl_tensor *x = &desc->x, *y = &desc->y;
    GRC_TRY(grc_require_shape(spec, GRADCL_Y));
    if (x->rank != 4 || y->rank != 4 || x->sizes[1] != y->sizes[1])
        return GRC_INVALID("x is %s and y is %s; they must have 4 axes and the same channels", grc_tensor_shape(x).text,
                           grc_tensor_shape(y).text);
    if (!x->sizes[0] && y->sizes[0])
        return GRC_INVALID("x has a batch of 0, so there can be no regions");
    for (int axis = 2; axis < 4; axis++)
        if (grc_max(x->sizes[axis], y->sizes[axis] * desc->min_samples) > GRC_LONGEST_SAMPLED_AXIS ||
            y->sizes[axis] > GRC_LONGEST_SAMPLED_AXIS)
            return GRC_INVALID("on axis %d, x's size and y's times min_samples may be at most 2^24", axis);
    if (spec->op->kind == GRC_SCATTERS && grc_tensor_elements(y) > GRC_LONGEST_SORT)
        return GRC_INVALID("y is %s; it may have at most 2^31 - 1 elements", grc_tensor_shape(y).text);
    if (desc->max_samples && desc->max_samples < desc->min_samples)
        return GRC_INVALID("max_samples is %" PRId64 ", which is below min_samples, %" PRId64, desc->max_samples,
                           desc->min_samples);
    if (desc->indices.rank && spec->op->traits & GRC_ALIGNS)
        return GRC_INVALID("indices do not apply to this operator");
    return desc->min_size < 0
               ? GRC_INVALID("min_size is %s; it cannot be negative", grc_float_word(desc->min_size).text)
               : GRADCL_OK;
}

static grc_sampling sampling_of(const gradcl_roi_desc *desc) {
    grc_sampling sampling = {(gradcl_interpolation)desc->mode,
                             .align_corners = desc->align_corners,
                             .maximum = desc->maximum,
                             .scales = {desc->height_scale, desc->width_scale},
                             .min_samples = desc->min_samples,
                             .input_offset = desc->input_offset,
                             .output_offset = desc->output_offset,
                             .min_size = desc->min_size,
                             .outside_value = desc->outside_value};
    for (int i = 0; i < 2; i++) { /* a wild region must not take forever */
        int64_t most = grc_max(MOST_SAMPLES_A_PIXEL * desc->x.sizes[i + 2], desc->min_samples);
        sampling.max_samples[i] = desc->max_samples ? grc_min(desc->max_samples, most) : most;
    }
    return sampling;
}

static gradcl_access access_of(const grc_spec *spec, grc_slot slot) {
    const gradcl_roi_desc *desc = &spec->desc.roi;
    if (slot == GRC_INDICES)
        return !desc->has_indices ? 0 : spec->op->traits & GRC_FORWARD ? GRADCL_WRITE : GRADCL_READ;
    if (slot == GRC_AUX && !desc->maximum && !(spec->op->traits & GRC_OF_COORDINATES))
        return 0;
    return slot == GRC_DST ? GRADCL_WRITE : GRADCL_READ;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_roi_desc *desc = &spec->desc.roi;
    GRC_TRY(check_shapes(spec));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_REGIONS, 2, (int64_t[]){desc->y.sizes[0], 4}));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_BATCH_INDICES, 1, desc->y.sizes));
    desc->has_indices |= desc->indices.rank || spec->op->kind == GRC_SCATTERS;
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_INDICES, 4, desc->y.sizes));
    if (spec->op->kind == GRC_SCATTERS)
        spec->problem.indexing = grc_flat_indexing(4, GRADCL_INDEX_TENSOR);
    else
        spec->problem.sampling = sampling_of(desc);
    spec->y_is_free = true;
    spec->problem.accumulate = desc->accumulate;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (spec->op->roles[slot] && access_of(spec, slot))
            GRC_TRY(grc_spec_use(spec, slot, access_of(spec, slot)));
    return grc_check_index_room(&spec->problem, GRC_INDICES, grc_tensor_elements(&desc->x));
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    static const char *const options[] = {"maximum=1",
                                          "mode=nearest",
                                          "min_samples=2 max_samples=2",
                                          "outside_value=2",
                                          "input_offset=0 min_size=1",
                                          "align_corners=1 output_offset=0"};
    int64_t x[4] = {grc_random_int(random, 1, 3)}, y[4] = {grc_random_int(random, 1, 7)};
    (void)variant;
    x[1] = y[1] = grc_random_channels(random);
    for (int axis = 2; axis < 4; axis++) {
        x[axis] = grc_random_int(random, 1, 24);
        y[axis] = grc_random_int(random, 1, 7);
    }
    grc_add_list(line, "x", x, 4);
    grc_add_list(line, "y", y, 4);
    if (grc_one_in(random, 2))
        grc_text_printf(line, " height_scale=0.25 width_scale=0.7");
    if (op->traits & GRC_MAXIMUM)
        grc_add_random_flag(random, line, "indices");
    for (int i = 0; i < GRC_COUNT(options) && op->traits & GRC_ALIGNS; i++)
        if (grc_one_in(random, 3))
            grc_text_printf(line, " %s", options[i]);
}

/* Most regions are the right way round, and some reach outside. */
static double random_coordinate(const grc_problem *problem, gradcl_role role, const int64_t *at, grc_random *random) {
    bool has_dx = grc_tensor_in_role(problem, GRADCL_DX) != NULL;
    const gradcl_tensor *x = grc_tensor_in_role(problem, has_dx ? GRADCL_DX : GRADCL_X);
    if (role == GRADCL_BATCH_INDICES)
        return (double)(grc_one_in(random, 8) ? grc_random_int(random, -x->sizes[0] - 1, x->sizes[0])
                                              : grc_random_int(random, 0, x->sizes[0] - 1));
    int axis = at[1] % 2 == 0;
    return (0.8 * grc_random_unit(random) + (at[1] < 2 ? -0.15 : 0.35)) * (double)x->sizes[axis + 2] /
           problem->sampling.scales[axis];
}

const grc_family grc_roi_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(roi, outside_value),
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(roi), GRC_TENSOR_AT(roi, REGIONS, regions),
                       GRC_TENSOR_AT(roi, DREGIONS, dregions), GRC_TENSOR_AT(roi, BATCH_INDICES, batch_indices),
                       GRC_TENSOR_AT(roi, INDICES, indices)},
    .min_rank = 4,
    .switches = {[GRADCL_INDICES] = "indices"},
    .rank_of = rank_of,
    .make_problem = make_problem,
    .random_keys = random_keys,
    .random_index = grc_random_table_index,
    .random_coordinate = random_coordinate,
    .reference = grc_reference_roi,
    .workspace_budget = grc_unlimited_workspace_budget,
};
