/* The resampling family: its fields, and each axis's scale and offsets. */
#include "ops/filters.h"
#include "ops/random_keys.h"

#include <inttypes.h>

#define AT(field) offsetof(gradcl_resample_desc, field)

#define USUAL_SLOPE (-0.75F)

static const char *const modes[] = {[GRADCL_RESAMPLE_NEAREST] = "nearest",
                                    [GRADCL_RESAMPLE_LINEAR] = "linear",
                                    [GRADCL_RESAMPLE_CUBIC] = "cubic",
                                    NULL};
static const char *const presets[] = {[GRADCL_COORDS_HALF_PIXEL] = "half_pixel",
                                      [GRADCL_COORDS_ASYMMETRIC] = "asymmetric",
                                      [GRADCL_COORDS_ALIGN_CORNERS] = "align_corners",
                                      NULL};
static const char *const roundings[] = {[GRADCL_ROUND_HALF_DOWN] = "half_down",
                                        [GRADCL_ROUND_HALF_UP] = "half_up",
                                        [GRADCL_ROUND_FLOOR] = "floor",
                                        [GRADCL_ROUND_CEIL] = "ceil",
                                        NULL};

static const grc_operator operators[] = {
    {"resample", &grc_resample_family, GRC_FORWARD, {[GRC_SRC] = GRADCL_X, [GRC_DST] = GRADCL_Y}, GRC_RESAMPLE},
    {"resample_grad",
     &grc_resample_family,
     GRC_GRADIENT,
     {[GRC_SRC] = GRADCL_DY, [GRC_DST] = GRADCL_DX},
     GRC_RESAMPLE_GRAD},
};

static const grc_field fields[] = {
    {"mode", AT(mode), .choices = modes},
    {"coords", AT(coords), .choices = presets},
    {"scale", AT(scale), .type = GRC_FIELD_AXIS_FLOATS},
    {"input_offset", AT(input_offset), .type = GRC_FIELD_AXIS_FLOATS, .given_offset = AT(has_input_offset)},
    {"output_offset", AT(output_offset), .type = GRC_FIELD_AXIS_FLOATS, .given_offset = AT(has_output_offset)},
    {"round", AT(rounding), .choices = roundings},
    GRC_FLAG_FIELD(resample, antialias, 0),
    GRC_FLAG_FIELD(resample, exclude_outside, 0),
    {"cubic_slope", AT(cubic_slope), .type = GRC_FIELD_FLOAT, .line_default = USUAL_SLOPE, .zero_is_default = true},
    {"accumulate", AT(accumulate), .choices = grc_flag_choices, .needs = GRC_GRADIENT},
};

static bool is_fraction(float scale, int64_t numerator, int64_t denominator) {
    return numerator > 0 && denominator > 0 && (float)((double)numerator / (double)denominator) == scale;
}

static grc_scaling scaling_of(const gradcl_resample_desc *desc, uint32_t axis) {
    int64_t inputs = desc->x.sizes[axis], outputs = desc->y.sizes[axis];
    float centre = desc->coords == GRADCL_COORDS_HALF_PIXEL ? 0.5F : 0, scale = desc->scale[axis];
    grc_scaling scaling = {.inputs = inputs,
                           .outputs = outputs,
                           .scale = scale,
                           .input_offset = desc->has_input_offset ? desc->input_offset[axis] : centre,
                           .output_offset = desc->has_output_offset ? desc->output_offset[axis] : -centre};
    bool whole = scale == 0 ? desc->coords != GRADCL_COORDS_ALIGN_CORNERS : is_fraction(scale, outputs, inputs);
    if (whole || scale == 0 || is_fraction(scale, outputs - 1, inputs - 1)) {
        scaling.numerator = outputs - !whole;
        scaling.denominator = inputs - !whole;
        if (scaling.numerator <= 0 || scaling.denominator <= 0) /* every output reads at 0 */
            scaling = (grc_scaling){.inputs = inputs, .outputs = outputs, .numerator = 1};
    }
    return scaling;
}

/* Clears the fields that the mode has no use for. */
static gradcl_status settle_mode(gradcl_resample_desc *desc) {
    if (desc->reserved2)
        return GRC_INVALID("reserved2 is %u; it must be 0", desc->reserved2);
    if (desc->mode == GRADCL_RESAMPLE_NEAREST && desc->antialias)
        return GRC_INVALID("antialias is 1, but mode is nearest; it needs linear or cubic");
    if (desc->cubic_slope < -3 || desc->cubic_slope > 0)
        return GRC_INVALID("cubic_slope is %s; it must be from -3 to below 0", grc_float_word(desc->cubic_slope).text);
    if (desc->mode != GRADCL_RESAMPLE_NEAREST)
        desc->rounding = GRADCL_ROUND_HALF_DOWN;
    if (desc->mode != GRADCL_RESAMPLE_CUBIC) {
        desc->cubic_slope = USUAL_SLOPE;
        desc->exclude_outside &= desc->antialias;
    }
    return GRADCL_OK;
}

static gradcl_status settle_axis(const gradcl_resample_desc *desc, uint32_t axis, grc_scaling *scaling) {
    *scaling = scaling_of(desc, axis);
    scaling->linear = desc->mode == GRADCL_RESAMPLE_LINEAR;
    scaling->rounding = (gradcl_rounding)desc->rounding;
    scaling->filter = desc->mode == GRADCL_RESAMPLE_CUBIC ? GRC_CUBIC_FILTER
                      : desc->antialias                   ? GRC_LINEAR_FILTER
                                                          : GRC_BLENDING;
    scaling->antialias = desc->antialias;
    scaling->widens_by_sizes = desc->scale[axis] == 0;
    scaling->excludes_outside = desc->exclude_outside;
    scaling->cubic_slope = desc->cubic_slope;
    if (scaling->filter && !grc_scaling_is_identity(scaling) &&
        grc_max(scaling->inputs, grc_saturating_mul(scaling->outputs, grc_filter_width(scaling))) >
            GRC_MOST_FILTER_TAPS)
        return GRC_INVALID("axis %u is too large for a cubic or antialiased filter, which has at most 2^27 taps in all",
                           axis);
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_resample_desc *desc = &spec->desc.resample;
    grc_problem *problem = &spec->problem;
    if (desc->reserved)
        return GRC_INVALID("reserved is %u; it must be 0", desc->reserved);
    if (!desc->y.rank)
        return GRC_INVALID("the shape of y is missing");
    if (desc->y.rank != desc->x.rank)
        return GRC_INVALID("y has %u axes but x has %u", desc->y.rank, desc->x.rank);
    if ((desc->x.sizes[0] == 0) != (desc->y.sizes[0] == 0))
        return GRC_INVALID("the batch of x is %" PRId64 " and that of y is %" PRId64 "; if one is 0, both must be",
                           desc->x.sizes[0], desc->y.sizes[0]);
    GRC_TRY(settle_mode(desc));
    spec->y_is_free = true;
    problem->accumulate = desc->accumulate;
    for (uint32_t axis = 0; axis < desc->x.rank; axis++)
        GRC_TRY(settle_axis(desc, axis, &problem->window.scalings[axis]));
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)op, (void)variant;
    static const int ranks[] = {1, 2, 3, 3, 4, 4, 4, 4, 5, 5, 8};
    static const char *const methods[] = {"mode=linear",
                                          "mode=linear",
                                          "mode=linear",
                                          "round=floor",
                                          "round=ceil",
                                          "round=half_up",
                                          "round=half_down",
                                          "mode=cubic",
                                          "mode=linear antialias=1",
                                          "mode=cubic antialias=1 exclude_outside=1 cubic_slope=-0.5"};
    static const char *const coordinates[] = {"coords=half_pixel",          "coords=half_pixel",
                                              "coords=asymmetric",          "coords=align_corners",
                                              "scale=1.7 input_offset=0.3", "scale=0.6 output_offset=0.25"};
    int rank = GRC_RANDOM_PICK(random, ranks);
    int64_t x[GRADCL_MAX_RANK], y[GRADCL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        bool image = axis >= rank - 2 && (axis >= 2 || rank < 3);
        x[axis] = image                   ? grc_random_int(random, 1, rank == 8 ? 5 : 60)
                  : axis == 1 && rank < 8 ? grc_random_channels(random)
                                          : grc_random_int(random, 1, 3);
        y[axis] = !image && !grc_one_in(random, 6) ? x[axis]
                  : grc_one_in(random, 2)          ? x[axis] << grc_random_int(random, 1, 3)
                                                   : grc_random_int(random, 1, 3 * x[axis]);
    }
    grc_add_list(line, "x", x, rank);
    grc_add_list(line, "y", y, rank);
    grc_text_printf(line, " %s", GRC_RANDOM_PICK(random, methods));
    grc_text_printf(line, " %s", GRC_RANDOM_PICK(random, coordinates));
}

const grc_family grc_resample_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(resample, reserved),
    .tensor_offsets = {[GRADCL_X] = AT(x), [GRADCL_Y] = AT(y), [GRADCL_DX] = AT(dx), [GRADCL_DY] = AT(dy)},
    .min_rank = 1,
    .make_problem = make_problem,
    .random_keys = random_keys,
    .reference = grc_reference_resample,
    .extra_data = 1U << GRC_NOT_FINITE,
};
