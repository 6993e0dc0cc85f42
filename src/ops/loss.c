/* Losses: their fields and shape rules. */
#include "ops/random_keys.h"

#include <inttypes.h>

#include <string.h>

/* Kernels compare labels as floats. */
#define MAX_LABEL (INT64_C(1) << 23)
#define DEFAULT_IGNORED_LABEL (-100)

static const char *const functions[] = {[GRADCL_LOSS_SQUARED_ERROR] = "squared_error",
                                        [GRADCL_LOSS_L1] = "l1",
                                        [GRADCL_LOSS_CROSS_ENTROPY] = "cross_entropy",
                                        [GRADCL_LOSS_BINARY_CROSS_ENTROPY] = "binary_cross_entropy",
                                        NULL};
static const char *const reductions[] = {
    [GRADCL_REDUCE_MEAN] = "mean", [GRADCL_REDUCE_SUM] = "sum", [GRADCL_REDUCE_NONE] = "none", NULL};

static const grc_operator operators[] = {
    {"loss",
     &grc_loss_family,
     GRC_FORWARD,
     {[GRC_SRC] = GRADCL_X,
      [GRC_DST] = GRADCL_Y,
      [GRC_AUX] = GRADCL_TARGET,
      [GRC_INDICES] = GRADCL_LABELS,
      [GRC_CLASS_WEIGHTS] = GRADCL_W}},
    {"loss_grad",
     &grc_loss_family,
     GRC_GRADIENT,
     {[GRC_SRC] = GRADCL_X,
      [GRC_DST] = GRADCL_DX,
      [GRC_AUX] = GRADCL_TARGET,
      [GRC_INDICES] = GRADCL_LABELS,
      [GRC_WEIGHTS] = GRADCL_DY,
      [GRC_CLASS_WEIGHTS] = GRADCL_W}},
};

static const grc_field fields[] = {
    {"function", GRC_AT(loss, function), .choices = functions},
    {"reduction", GRC_AT(loss, reduction), .choices = reductions},
    {"ignore_label", GRC_AT(loss, ignore_label), .type = GRC_FIELD_OPTIONAL,
     .given_offset = GRC_AT(loss, has_ignore_label)},
    GRC_FLAG_FIELD(loss, weighted, 0),
    GRC_FLAG_FIELD(loss, soft_targets, 0),
    {"label_smoothing", GRC_AT(loss, label_smoothing), .type = GRC_FIELD_FLOAT},
    GRC_ACCUMULATE_FIELD(loss),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == GRADCL_W || (role == GRADCL_Y && spec->desc.loss.reduction != GRADCL_REDUCE_NONE)
               ? 1
               : spec->desc.loss.x.rank;
}

static gradcl_status check_labels(const gradcl_loss_desc *desc) {
    bool has_labels = desc->has_ignore_label || desc->labels.rank;
    if (desc->reserved2)
        return GRC_INVALID("reserved2 is %u; it must be 0", desc->reserved2);
    if (desc->function != GRADCL_LOSS_CROSS_ENTROPY)
        return has_labels || desc->weighted || desc->soft_targets || desc->label_smoothing != 0
                   ? GRC_INVALID(
                         "labels, ignore_label, weighted, soft_targets and label_smoothing are for cross_entropy only")
                   : GRADCL_OK;
    if (desc->target.rank && !desc->soft_targets)
        return GRC_INVALID("cross_entropy takes labels, not a target, unless soft_targets is 1");
    if (has_labels && desc->soft_targets)
        return GRC_INVALID("soft_targets is 1, so labels and ignore_label do not apply");
    if (desc->label_smoothing < 0 || desc->label_smoothing > 1)
        return GRC_INVALID("label_smoothing is %s; it must be from 0 to 1", grc_float_word(desc->label_smoothing).text);
    if (desc->x.rank < 2 || desc->x.sizes[1] > MAX_LABEL)
        return GRC_INVALID("x is %s; cross_entropy needs a batch axis, and then at most 2^23 classes",
                           grc_tensor_shape(&desc->x).text);
    if (desc->ignore_label < -MAX_LABEL || desc->ignore_label > MAX_LABEL)
        return GRC_INVALID("ignore_label is %" PRId64 "; it must be from -2^23 to 2^23", desc->ignore_label);
    return GRADCL_OK;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_loss_desc *desc = &spec->desc.loss;
    grc_loss *loss = &spec->problem.loss;
    bool has_classes = desc->function == GRADCL_LOSS_CROSS_ENTROPY;
    grc_slot truth = has_classes && !desc->soft_targets ? GRC_INDICES : GRC_AUX;
    desc->weighted |= desc->w.rank != 0;
    GRC_TRY(check_labels(desc));
    int64_t sizes[GRADCL_MAX_RANK];
    memcpy(sizes, desc->x.sizes, sizeof sizes);
    if (has_classes)
        sizes[1] = 1;
    GRC_TRY(grc_spec_set_sizes(spec, spec->op->roles[truth], desc->x.rank, truth == GRC_AUX ? desc->x.sizes : sizes));
    if (desc->weighted) {
        GRC_TRY(grc_spec_set_sizes(spec, GRADCL_W, 1, desc->x.sizes + 1));
        GRC_TRY(grc_spec_use(spec, GRC_CLASS_WEIGHTS, GRADCL_READ));
    }
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, rank_of(spec, GRADCL_Y, 0),
                               desc->reduction == GRADCL_REDUCE_NONE ? sizes : (int64_t[]){1}));
    loss->function = (gradcl_loss)desc->function;
    loss->smoothing = desc->label_smoothing;
    loss->reduction = (gradcl_reduction)desc->reduction;
    loss->ignored_label = desc->has_ignore_label ? desc->ignore_label : DEFAULT_IGNORED_LABEL;
    desc->has_ignore_label = loss->ignored_label != DEFAULT_IGNORED_LABEL;
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    GRC_TRY(grc_spec_use(spec, truth, GRADCL_READ));
    if (spec->op->traits & GRC_GRADIENT)
        GRC_TRY(grc_spec_use(spec, GRC_WEIGHTS, GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    (void)op, (void)variant;
    gradcl_tensor x = grc_random_shape(random);
    static const char *const choices[] = {"squared_error",
                                          "l1",
                                          "binary_cross_entropy",
                                          "cross_entropy",
                                          "cross_entropy ignore_label=0",
                                          "cross_entropy ignore_label=255",
                                          "cross_entropy weighted=1",
                                          "cross_entropy weighted=1 label_smoothing=0.25",
                                          "cross_entropy label_smoothing=0.1",
                                          "cross_entropy soft_targets=1",
                                          "cross_entropy soft_targets=1 weighted=1 label_smoothing=0.1"};
    static const char *const weighted_reductions[] = {"mean", "mean", "sum", "none"};
    grc_text_printf(line, " function=%s", GRC_RANDOM_PICK(random, choices));
    grc_text_printf(line, " reduction=%s", GRC_RANDOM_PICK(random, weighted_reductions));
    grc_add_shape(line, "x", x);
}

/* Where classes have shares, each pixel has two floats more. */
static int64_t workspace_budget(const grc_problem *problem) {
    return grc_pass_workspace_budget(problem) * (grc_classes_have_shares(problem) ? 2 : 1);
}

bool grc_classes_have_shares(const grc_problem *problem) {
    return problem->loss.function == GRADCL_LOSS_CROSS_ENTROPY &&
           (grc_has(problem, GRC_AUX) || grc_has(problem, GRC_CLASS_WEIGHTS) || problem->loss.smoothing != 0);
}

GRC_SOLVERS_IN(elementwise);

const grc_family grc_loss_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(loss, reserved),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(loss, x),
                       [GRADCL_TARGET] = GRC_AT(loss, target),
                       [GRADCL_LABELS] = GRC_AT(loss, labels),
                       [GRADCL_W] = GRC_AT(loss, w),
                       [GRADCL_Y] = GRC_AT(loss, y),
                       [GRADCL_DX] = GRC_AT(loss, dx),
                       [GRADCL_DY] = GRC_AT(loss, dy)},
    .min_rank = 1,
    .switches = {[GRADCL_W] = "weighted"},
    .rank_of = rank_of,
    .reserved_offset = GRC_AT(loss, reserved),
    .make_problem = make_problem,
    .random_keys = random_keys,
    .extra_data = 1U << GRC_NOT_FINITE,
    .reference = grc_reference_loss,
    .workspace_budget = workspace_budget,
    .solvers = grc_elementwise_solvers,
};
