/* The convolution family: its fields, its shape rules, and its three problems. */
#include "ops/random_keys.h"

#include <inttypes.h>

#define AT(field) offsetof(gradcl_conv_desc, field)

static const char *const weight_forms[] = {"plain", "packed", NULL};

static const grc_operator operators[] = {
    {"conv_transpose",
     &grc_conv_family,
     GRC_FORWARD | GRC_TRANSPOSED,
     {[GRC_SRC] = GRADCL_X, [GRC_WEIGHTS] = GRADCL_W, [GRC_BIAS] = GRADCL_BIAS, [GRC_DST] = GRADCL_Y},
     GRC_CONV_BACKWARD_DATA},
    {"conv_transpose_grad_input",
     &grc_conv_family,
     GRC_GRADIENT | GRC_TRANSPOSED,
     {[GRC_SRC] = GRADCL_DY, [GRC_WEIGHTS] = GRADCL_W, [GRC_DST] = GRADCL_DX},
     GRC_CONV_FORWARD},
    {"conv_transpose_grad_weight",
     &grc_conv_family,
     GRC_GRADIENT | GRC_TRANSPOSED | GRC_OF_WEIGHT,
     {[GRC_SRC] = GRADCL_DY, [GRC_AUX] = GRADCL_X, [GRC_DST] = GRADCL_DW, [GRC_BIAS] = GRADCL_DBIAS},
     GRC_CONV_BACKWARD_WEIGHTS},
    {"conv",
     &grc_conv_family,
     GRC_FORWARD,
     {[GRC_SRC] = GRADCL_X, [GRC_WEIGHTS] = GRADCL_W, [GRC_BIAS] = GRADCL_BIAS, [GRC_DST] = GRADCL_Y},
     GRC_CONV_FORWARD},
    {"conv_grad_input",
     &grc_conv_family,
     GRC_GRADIENT,
     {[GRC_SRC] = GRADCL_DY, [GRC_WEIGHTS] = GRADCL_W, [GRC_DST] = GRADCL_DX},
     GRC_CONV_BACKWARD_DATA},
    {"conv_grad_weight",
     &grc_conv_family,
     GRC_GRADIENT | GRC_OF_WEIGHT,
     {[GRC_SRC] = GRADCL_X, [GRC_AUX] = GRADCL_DY, [GRC_DST] = GRADCL_DW, [GRC_BIAS] = GRADCL_DBIAS},
     GRC_CONV_BACKWARD_WEIGHTS},
};

static const grc_field fields[] = {
    {"stride", AT(stride), .type = GRC_FIELD_SPATIAL_LIST, .minimum = 1},
    {"pad_begin", AT(pad_begin), .type = GRC_FIELD_SPATIAL_LIST},
    {"pad_end", AT(pad_end), .type = GRC_FIELD_SPATIAL_LIST},
    {"dilation", AT(dilation), .type = GRC_FIELD_SPATIAL_LIST, .minimum = 1},
    {"output_pad", AT(output_pad), .type = GRC_FIELD_SPATIAL_LIST, .needs = GRC_TRANSPOSED},
    {"groups", AT(groups), .type = GRC_FIELD_COUNT, .minimum = 1},
    {"bias", AT(has_bias), .choices = grc_flag_choices},
    GRC_ACTIVATION_FIELDS(conv, GRC_FORWARD),
    {"residual", AT(residual), .choices = grc_flag_choices, .needs = GRC_FORWARD},
    {"weights", AT(packed_weights), .choices = weight_forms},
    {"arithmetic", AT(arithmetic), .choices = grc_arithmetic_choices},
    {"accumulate", AT(accumulate), .choices = grc_flag_choices, .needs = GRC_GRADIENT},
};

static gradcl_status infer_channels(const gradcl_conv_desc *desc, bool transposed, int64_t *channels) {
    const char *order = transposed ? "Cin x Cout/groups" : "Cout x Cin/groups";
    const gradcl_tensor *x = &desc->x, *w = &desc->w;
    if (!w->rank)
        return GRC_INVALID("the shape of w is missing (%s x window...)", order);
    if (w->rank != x->rank)
        return GRC_INVALID("w has %u axes but x has %u (w is %s x window...)", w->rank, x->rank, order);
    if (w->sizes[0] == 0)
        return GRC_INVALID("w is %s; it needs at least one channel", grc_tensor_shape(w).text);
    if (w->sizes[0] % desc->groups)
        return GRC_INVALID("groups is %" PRId64 ", which does not divide w's %" PRId64 " %s channels", desc->groups,
                           w->sizes[0], transposed ? "input" : "output");
    int64_t across_groups = grc_saturating_mul(w->sizes[1], desc->groups),
            inputs = transposed ? w->sizes[0] : across_groups;
    if (inputs != x->sizes[1])
        return GRC_INVALID("w has %" PRId64 " input channels but x has %" PRId64
                           " (w is %s x window..., groups is %" PRId64 ")",
                           inputs, x->sizes[1], order, desc->groups);
    *channels = transposed ? across_groups : w->sizes[0];
    return GRADCL_OK;
}

static gradcl_status infer_strided_size(const grc_window *window, int axis, int64_t input, int64_t *output) {
    int64_t padded = input + window->pad_begin + window->pad_end;
    if (padded < grc_window_reach(window))
        return GRC_INVALID("on spatial axis %d the window of w spans %" PRId64 " but x has only %" PRId64
                           " with its pad",
                           axis, grc_window_reach(window), padded);
    *output = (padded - grc_window_reach(window)) / window->stride + 1;
    return GRADCL_OK;
}

static gradcl_status infer_dense_size(grc_spec *spec, int axis, int64_t *output) {
    gradcl_conv_desc *desc = &spec->desc.conv;
    const grc_window *window = &spec->problem.windows[axis];
    int64_t bound = grc_max(window->stride, window->dilation), *extra = &desc->output_pad[axis];
    int64_t plain = grc_saturating_mul(window->stride, desc->x.sizes[axis + 2] - 1) + grc_window_reach(window) -
                    window->pad_begin - window->pad_end;
    if (*extra >= bound)
        return GRC_INVALID("output_pad is %" PRId64
                           " on spatial axis %d; it must be below the larger of stride and dilation, %" PRId64,
                           *extra, axis, bound);
    *output = plain + *extra;
    if (desc->y.rank == desc->x.rank && *extra == 0) {
        int64_t lowest = plain - (window->stride - 1);
        *output = desc->y.sizes[axis + 2];
        if (*output < lowest || *output >= plain + bound)
            return GRC_INVALID("y has size %" PRId64 " on spatial axis %d; x, w, stride and pad allow %" PRId64
                               " to %" PRId64,
                               *output, axis, lowest, plain + bound - 1);
        *extra = grc_max(*output - plain, 0);
        spec->y_is_free |= *output < plain;
    }
    if (*output < 1)
        return GRC_INVALID("pad removes the whole output on spatial axis %d: its size would be %" PRId64, axis,
                           *output);
    return GRADCL_OK;
}

static gradcl_status infer_shapes(grc_spec *spec) {
    gradcl_conv_desc *desc = &spec->desc.conv;
    bool transposed = spec->op->traits & GRC_TRANSPOSED;
    int64_t y[GRADCL_MAX_RANK] = {desc->x.sizes[0]};
    GRC_TRY(infer_channels(desc, transposed, &y[1]));
    spec->problem.spatial_rank = (int)desc->x.rank - 2;
    for (int axis = 0; axis < spec->problem.spatial_rank; axis++) {
        grc_window *window = &spec->problem.windows[axis];
        *window = (grc_window){desc->w.sizes[axis + 2], desc->stride[axis], desc->dilation[axis], desc->pad_begin[axis],
                               desc->pad_end[axis]};
        if (window->size > INT32_MAX)
            return GRC_INVALID("w is too large: its window has size %" PRId64 " on spatial axis %d", window->size,
                               axis);
        GRC_TRY(transposed ? infer_dense_size(spec, axis, &y[axis + 2])
                           : infer_strided_size(window, axis, desc->x.sizes[axis + 2], &y[axis + 2]));
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, desc->x.rank, y));
    desc->has_bias |= desc->bias.rank != 0;
    return grc_spec_set_sizes(spec, GRADCL_BIAS, 1, &y[1]);
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_conv_desc *desc = &spec->desc.conv;
    grc_problem *problem = &spec->problem;
    bool weight_gradient = problem->kind == GRC_CONV_BACKWARD_WEIGHTS;
    if (desc->reserved2)
        return GRC_INVALID("reserved2 is %u; it must be 0", desc->reserved2);
    GRC_TRY(infer_shapes(spec));
    desc->has_bias &= spec->op->roles[GRC_BIAS] != 0;
    desc->packed_weights &= !weight_gradient;

    problem->conv.groups = desc->groups;
    problem->packed_weights = desc->packed_weights;
    grc_spec_set_arithmetic(spec, (gradcl_arithmetic)desc->arithmetic);
    problem->accumulate = desc->accumulate || desc->residual;
    problem->conv.bias_source = spec->op->traits & GRC_TRANSPOSED ? GRC_SRC : GRC_AUX;
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    GRC_TRY(grc_spec_use(spec, weight_gradient ? GRC_AUX : GRC_WEIGHTS, GRADCL_READ));
    if (desc->has_bias)
        GRC_TRY(grc_spec_use(spec, GRC_BIAS, weight_gradient ? GRADCL_WRITE : GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == GRADCL_BIAS ? 1 : spec->desc.conv.x.rank;
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)variant;
    static const int64_t depthwise_counts[] = {4, 7, 16, 19, 48, 300};
    grc_random_windows w = grc_add_random_windows(random, line);
    bool depthwise = grc_one_in(random, 5), transposed = op->traits & GRC_TRANSPOSED;
    int64_t groups = depthwise               ? GRC_RANDOM_PICK(random, depthwise_counts)
                     : grc_one_in(random, 4) ? grc_random_int(random, 2, 3)
                                             : 1;
    int64_t inputs = depthwise ? 1 : grc_random_channels(random), outputs = depthwise ? 1 : grc_random_channels(random);
    w.x[1] = inputs * groups;
    w.window[0] = (transposed ? inputs : outputs) * groups;
    w.window[1] = transposed ? outputs : inputs;
    grc_add_list(line, "x", w.x, w.rank + 2);
    grc_add_list(line, "w", w.window, w.rank + 2);
    grc_text_printf(line, " groups=%d bias=%d", (int)groups, grc_one_in(random, 2));
    grc_text_printf(line, " weights=%s", grc_one_in(random, 2) ? "packed" : "plain");
    grc_add_random_arithmetic(random, line);
    if (transposed) {
        int64_t extra[GRADCL_MAX_RANK];
        for (int i = 0; i < w.rank; i++)
            extra[i] = grc_random_int(random, 0, w.stride[i] - 1);
        grc_add_list(line, "output_pad", extra, w.rank);
    }
    if (op->traits & GRC_FORWARD) {
        grc_add_random_activation(random, line);
        grc_text_printf(line, " residual=%d", grc_one_in(random, 3));
    }
}

/* Of a direct convolution, padding included. */
static double flops(const grc_problem *problem) {
    bool weight_gradient = problem->kind == GRC_CONV_BACKWARD_WEIGHTS;
    grc_slot strided = weight_gradient ? GRC_AUX : problem->kind == GRC_CONV_FORWARD ? GRC_DST : GRC_SRC;
    return 2.0 * (double)grc_tensor_elements(grc_tensor(problem, strided)) *
           (double)grc_tensor(problem, weight_gradient ? GRC_DST : GRC_WEIGHTS)->sizes[1] *
           (double)grc_window_taps(problem);
}

/* Winograd's weights need room, but a transposed convolution has always done with less. */
static int64_t workspace_budget(const grc_problem *problem) {
    bool is_transposed = grc_has_trait(problem, GRC_TRANSPOSED) && grc_has_trait(problem, GRC_FORWARD);
    return grc_problem_bytes(problem) * (is_transposed || problem->kind == GRC_CONV_BACKWARD_WEIGHTS ? 1 : 2);
}

GRC_SOLVERS_IN(conv);

const grc_family grc_conv_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(conv, reserved),
    .tensor_offsets = {[GRADCL_X] = AT(x),
                       [GRADCL_Y] = AT(y),
                       [GRADCL_W] = AT(w),
                       [GRADCL_BIAS] = AT(bias),
                       [GRADCL_DX] = AT(dx),
                       [GRADCL_DY] = AT(dy),
                       [GRADCL_DW] = AT(dw),
                       [GRADCL_DBIAS] = AT(dbias)},
    .min_rank = 3,
    .second_shape = GRADCL_W,
    .switches = {[GRADCL_BIAS] = "bias"},
    .reserved_offset = AT(reserved),
    .rank_of = rank_of,
    .make_problem = make_problem,
    .random_keys = random_keys,
    .extra_data = 1U << GRC_NOT_FINITE,
    .reference = grc_reference_conv,
    .flops = flops,
    .workspace_budget = workspace_budget,
    .solvers = grc_conv_solvers,
};
