/* What the families that are composed of other operators share. */
#ifndef GRC_OPS_COMPOSED_FAMILY_H
#define GRC_OPS_COMPOSED_FAMILY_H

#include "ops/random_keys.h"

GRC_SOLVERS_IN(composed);

#define GRC_COMPOSED_FAMILY(name)                                                                                      \
    .tensor_offsets = {GRC_X_AND_Y_OFFSETS(name)}, .make_problem = make_problem, .random_keys = random_keys,           \
    .reference = grc_reference_##name, .workspace_budget = grc_unlimited_workspace_budget,                             \
    .solvers = grc_composed_solvers
#define GRC_ROLES_WITH_X GRC_GRADIENT_ROLES, [GRC_AUX] = GRADCL_X
#define GRC_POWER_FIELD(family, traits)                                                                                \
    {                                                                                                                  \
        "power", GRC_AT(family, power), .type = GRC_FIELD_FLOAT, .line_default = 2, .zero_is_default = true,           \
                                        .needs = (traits)                                                              \
    }

static inline gradcl_status grc_check_power(float power) {
    return power >= 1 ? GRADCL_OK : GRC_INVALID("power is %s; it must be at least 1", grc_float_word(power).text);
}

static inline void grc_add_random_power(grc_random *random, grc_text *line) {
    static const char *const powers[] = {"1", "2", "2", "3", "1.5"};
    grc_text_printf(line, " power=%s", GRC_RANDOM_PICK(random, powers));
}

#endif
