/* Finding operators in their families, and the roles that tensors and scalars take. */
#include "ops/spec.h"

#include <string.h>

#define ADDRESS(name) &grc_##name##_family,
static const grc_family *const families[] = {GRC_EACH_FAMILY(ADDRESS)};

const grc_operator *grc_operator_at(int index) {
    for (int i = 0; i < GRC_COUNT(families); index -= families[i++]->operator_count)
        if (index < families[i]->operator_count)
            return &families[i]->operators[index];
    return NULL;
}

const grc_operator *grc_find_operator(const char *name) {
    for (int i = 0; i < GRC_COUNT(families); i++)
        for (int j = 0; j < families[i]->operator_count; j++)
            if (strcmp(families[i]->operators[j].name, name) == 0)
                return &families[i]->operators[j];
    return NULL;
}

bool grc_has_shape_key(const grc_family *family, gradcl_role role) {
    bool is_given = role == GRADCL_X || role == GRADCL_Y || role == family->second_shape;
    for (int i = 0; i < GRC_OWN_SHAPES; i++)
        is_given |= role == family->own_shapes[i];
    return is_given && family->tensor_offsets[role];
}

bool grc_has_key(const grc_operator *op, const char *key) {
    for (int i = 0; key && i < op->family->field_count; i++)
        if (strcmp(op->family->fields[i].key, key) == 0)
            return !(op->family->fields[i].needs & ~op->traits);
    return false;
}

double grc_problem_flops(const grc_problem *problem) {
    return problem->op->family->flops ? problem->op->family->flops(problem) : 0;
}

const grc_role grc_roles[GRC_ROLES] = {
    [GRADCL_X] = {"x", .has_x_layout = true},
    [GRADCL_Y] = {"y", .has_x_layout = true},
    [GRADCL_W] = {"w", .is_per_channel = true},
    [GRADCL_BIAS] = {"bias", .is_per_channel = true},
    [GRADCL_INDICES] = {"indices", GRADCL_I64, true},
    [GRADCL_DX] = {"dx", .has_x_layout = true, .forward = GRADCL_X},
    [GRADCL_DY] = {"dy", .has_x_layout = true, .forward = GRADCL_Y},
    [GRADCL_DW] = {"dw", .is_per_channel = true, .forward = GRADCL_W},
    [GRADCL_DBIAS] = {"dbias", .is_per_channel = true, .forward = GRADCL_BIAS},
    [GRADCL_OTHER] = {"other", .has_x_layout = true},
    [GRADCL_TARGET] = {"target", .has_x_layout = true},
    [GRADCL_LABELS] = {"labels", GRADCL_I64, true},
    [GRADCL_MEAN] = {"mean", GRADCL_F32, .is_per_channel = true},
    [GRADCL_VARIANCE] = {"variance", GRADCL_F32, .is_per_channel = true},
    [GRADCL_RUNNING_MEAN] = {"running_mean", GRADCL_F32, .is_per_channel = true},
    [GRADCL_RUNNING_VARIANCE] = {"running_variance", GRADCL_F32, .is_per_channel = true},
    [GRADCL_FIRST_MOMENT] = {"first_moment", GRADCL_F32, true},
    [GRADCL_SECOND_MOMENT] = {"second_moment", GRADCL_F32, true},
    [GRADCL_QUERY] = {"query", .has_x_layout = true},
    [GRADCL_KEY] = {"key", .has_x_layout = true},
    [GRADCL_VALUE] = {"value", .has_x_layout = true},
    [GRADCL_MASK] = {"mask", .may_be_boolean = true},
    [GRADCL_LOG_SUM] = {"log_sum", GRADCL_F32},
    [GRADCL_DQUERY] = {"dquery", .has_x_layout = true, .forward = GRADCL_QUERY},
    [GRADCL_DKEY] = {"dkey", .has_x_layout = true, .forward = GRADCL_KEY},
    [GRADCL_DVALUE] = {"dvalue", .has_x_layout = true, .forward = GRADCL_VALUE},
    [GRADCL_UPDATES] = {"updates", .has_x_layout = true},
    [GRADCL_DUPDATES] = {"dupdates", .has_x_layout = true, .forward = GRADCL_UPDATES},
    [GRADCL_GRID] = {"grid", .is_coordinate = true},
    [GRADCL_DGRID] = {"dgrid", .forward = GRADCL_GRID},
    [GRADCL_REGIONS] = {"regions", .is_coordinate = true},
    [GRADCL_DREGIONS] = {"dregions", .forward = GRADCL_REGIONS},
    [GRADCL_BATCH_INDICES] = {"batch_indices", GRADCL_I64, .is_coordinate = true},
    [GRADCL_COUNT] = {"count", GRADCL_I64},
    [GRADCL_STATE] = {"state", GRADCL_U32},
    [GRADCL_NEXT_STATE] = {"next_state", GRADCL_U32},
    [GRADCL_INPUT] = {"input"},
    [GRADCL_OUTPUT] = {"output"},
};

const char *gradcl_scalar_name(gradcl_scalar_role role) {
    static const char *const names[GRC_SCALAR_ROLES] = {[GRADCL_LEARNING_RATE] = "learning_rate",
                                                        [GRADCL_STEP] = "step",
                                                        [GRADCL_S0] = "s0",
                                                        "s1",
                                                        "s2",
                                                        "s3",
                                                        "s4",
                                                        "s5",
                                                        "s6",
                                                        "s7",
                                                        [GRADCL_SEED] = "seed"};
    return (unsigned)role < GRC_SCALAR_ROLES ? names[role] : NULL;
}

const char *gradcl_role_name(gradcl_role role) {
    return (unsigned)role < GRC_ROLES ? grc_roles[role].name : NULL;
}

gradcl_role grc_forward_role(gradcl_role role) {
    return grc_roles[role].forward ? grc_roles[role].forward : role;
}
