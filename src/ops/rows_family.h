/* What the families of row operators share. */
#ifndef GRC_OPS_ROWS_FAMILY_H
#define GRC_OPS_ROWS_FAMILY_H

#include "ops/random_keys.h"

GRC_SOLVERS_IN(rows);

#define GRC_ROWS_FAMILY(name)                                                                                          \
    .make_problem = make_problem, .random_keys = random_keys, .reference = grc_reference_##name,                       \
    .workspace_budget = grc_pass_workspace_budget, .solvers = grc_rows_solvers

/* Checks a descriptor's axis, and leaves it given and counted from the start. */
gradcl_status grc_settle_axis(const gradcl_tensor *x, int64_t *axis, uint32_t *has_axis);
/* Gives a tensor x's sizes, with 1 on the problem's axes. */
gradcl_status grc_shape_as_rows(grc_spec *spec, gradcl_role role);
/* Of a reduction or a scan: refuses float64, and an output whose type is not of the `classes`. */
gradcl_status grc_check_row_types(const grc_problem *problem, unsigned classes);

/* Adds x. Now and then it has few and long rows. */
gradcl_tensor grc_add_random_rows(grc_random *random, bool may_be_empty, grc_text *line);
void grc_add_random_axis(grc_random *random, gradcl_tensor x, grc_text *line);
/* Now and then, integer or bool types for x and y. */
void grc_add_random_whole_types(grc_random *random, const grc_operator *op, grc_text *line);

#endif
