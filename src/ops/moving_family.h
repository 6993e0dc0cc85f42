/* What the families that move and index elements of any type share. */
#ifndef GRC_OPS_MOVING_FAMILY_H
#define GRC_OPS_MOVING_FAMILY_H

#include "core/number.h"
#include "ops/random_keys.h"

#define GRC_MOVING_FAMILY(name)                                                                                        \
    .takes_any_tensor = true, .make_problem = make_problem, .random_keys = random_keys,                                \
    .reference = grc_reference_##name, .extra_data = 1U << GRC_NOT_FINITE,                                             \
    .workspace_budget = grc_unlimited_workspace_budget
#define GRC_SIGNED_FIELD(family, name, traits)                                                                         \
    { #name, GRC_AT(family, name), .type = GRC_FIELD_COUNT, .is_signed = true, .needs = (traits) }

/* Uses every slot as grc_spec_use_all does, and checks that their types agree. */
gradcl_status grc_spec_use_alike(grc_spec *spec);
/* Refuses a tensor without sizes. */
gradcl_status grc_require_shape(const grc_spec *spec, gradcl_role role);
/* Refuses a y whose batch or channels are not x's. */
gradcl_status grc_check_same_planes(const grc_spec *spec);
/* For max pooling's indices into the problem's table. */
grc_indexing grc_flat_indexing(uint32_t rank, uint32_t scope);

/* Now and then, a type that is not a float for all of a forward operator's data. */
void grc_add_random_data_type(grc_random *random, const grc_operator *op, grc_text *line);
int64_t grc_random_table_index(const grc_problem *problem, const int64_t *at, bool may_stray, grc_random *random);

#endif
