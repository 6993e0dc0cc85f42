/* Losses: their fields and shape rules. */
#include "core/arith.h"
#include "ops/spec.h"

#include <inttypes.h>

#include <string.h>

/* Kernels compare labels as floats. */
#define MAX_LABEL (INT64_C(1) << 23)
#define DEFAULT_IGNORED_LABEL (-100)

static const char *const functions[] = {"squared_error", "l1", "cross_entropy", "binary_cross_entropy", NULL};
static const char *const reductions[] = {"mean", "sum", "none", NULL};

static const grc_field fields[] = {
    {"function", GRC_AT(loss, function), .choices = functions},
    {"reduction", GRC_AT(loss, reduction), .choices = reductions},
    {"ignore_label", GRC_AT(loss, ignore_label), .type = GRC_FIELD_OPTIONAL,
     .given_offset = GRC_AT(loss, has_ignore_label)},
    GRC_ACCUMULATE_FIELD(loss),
};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role) {
    return role == GRADCL_Y && spec->desc.loss.reduction != GRADCL_REDUCE_NONE ? 1 : spec->desc.loss.x.rank;
}

static gradcl_status check_labels(const gradcl_loss_desc *desc) {
    if (desc->function != GRADCL_LOSS_CROSS_ENTROPY)
        return desc->has_ignore_label || desc->labels.rank
                   ? GRC_INVALID("labels and ignore_label are for cross_entropy only")
                   : GRADCL_OK;
    if (desc->target.rank)
        return GRC_INVALID("cross_entropy takes labels, not a target");
    if (desc->x.rank < 2 || desc->x.sizes[1] > MAX_LABEL)
        return GRC_INVALID("x is %s; cross_entropy needs a batch axis, and then at most 2^23 classes",
                           grc_tensor_shape(&desc->x).text);
    if (desc->ignore_label < -MAX_LABEL || desc->ignore_label > MAX_LABEL)
        return GRC_INVALID("ignore_label is %" PRId64 "; it must be from -2^23 to 2^23", desc->ignore_label);
    return GRADCL_OK;
}

static gradcl_status reduce(grc_spec *spec) {
    gradcl_loss_desc *desc = &spec->desc.loss;
    grc_pointwise *pointwise = &spec->problem.pointwise;
    grc_slot truth = desc->function == GRADCL_LOSS_CROSS_ENTROPY ? GRC_INDICES : GRC_AUX;
    GRC_TRY(check_labels(desc));
    int64_t sizes[GRADCL_MAX_RANK];
    memcpy(sizes, desc->x.sizes, sizeof sizes);
    if (truth == GRC_INDICES)
        sizes[1] = 1;
    GRC_TRY(grc_spec_set_sizes(spec, spec->op->roles[truth], desc->x.rank, sizes));
    GRC_TRY(grc_spec_set_sizes(spec, GRADCL_Y, rank_of(spec, GRADCL_Y),
                               desc->reduction == GRADCL_REDUCE_NONE ? sizes : (int64_t[]){1}));
    pointwise->loss = (gradcl_loss)desc->function;
    pointwise->reduction = (gradcl_reduction)desc->reduction;
    pointwise->ignored_label = desc->has_ignore_label ? desc->ignore_label : DEFAULT_IGNORED_LABEL;
    desc->has_ignore_label = pointwise->ignored_label != DEFAULT_IGNORED_LABEL;
    spec->problem.accumulate = desc->accumulate;
    GRC_TRY(grc_spec_use(spec, GRC_SRC, GRADCL_READ));
    GRC_TRY(grc_spec_use(spec, truth, GRADCL_READ));
    if (spec->op->traits & GRC_GRADIENT)
        GRC_TRY(grc_spec_use(spec, GRC_WEIGHTS, GRADCL_READ));
    return grc_spec_use(spec, GRC_DST, GRADCL_WRITE);
}

const grc_family grc_loss_family = {
    .desc_name = "gradcl_loss_desc",
    .first_desc_size = GRC_SIZE_THROUGH(gradcl_loss_desc, reserved),
    .desc_size = sizeof(gradcl_loss_desc),
    .tensor_offsets = {[GRADCL_X] = GRC_AT(loss, x),
                       [GRADCL_TARGET] = GRC_AT(loss, target),
                       [GRADCL_LABELS] = GRC_AT(loss, labels),
                       [GRADCL_Y] = GRC_AT(loss, y),
                       [GRADCL_DX] = GRC_AT(loss, dx),
                       [GRADCL_DY] = GRC_AT(loss, dy)},
    .fields = fields,
    .field_count = GRC_COUNT(fields),
    .min_rank = 1,
    .rank_of = rank_of,
    .reserved_offset = GRC_AT(loss, reserved),
    .reduce = reduce,
};
