/* One operator made of others, which run in turn on its ports and on temporaries in its workspace. */
#ifndef GRC_RUNTIME_SEQUENCE_H
#define GRC_RUNTIME_SEQUENCE_H

#include <gradcl/op.h>
#include <stdbool.h>

enum { GRC_IN_WORKSPACE = -1, GRC_STEP_SCALARS = GRADCL_S7 - GRADCL_S0 + 1 };

/* A tensor that a run binds by position, as GRADCL_INPUT or GRADCL_OUTPUT. */
typedef struct grc_port {
    gradcl_operand operand; /* with no axes, it only holds a position */
    uint32_t alias;         /* another gradcl_role that binds it, or 0 */
    char name[48];
} grc_port;

typedef struct grc_location {
    int port; /* or GRC_IN_WORKSPACE */
    int64_t offset;
} grc_location;

/* Inputs come first in `ports`. `name` must outlive the operator. With `works_in_place`, an output may be the very same
 * tensor as an input, and the steps have to allow for that: nothing checks them for overlaps. */
gradcl_status grc_sequence_create(gradcl_context *context, const char *name, const grc_port *ports, int port_count,
                                  bool works_in_place, gradcl_op **op);

/* The rest are for the time before the operator's first run. */

/* Gives the offset of a new temporary. */
int64_t grc_sequence_reserve(gradcl_op *op, const gradcl_tensor *tensor);
/* Takes over `step`, even if it fails. `locations` are in the order of its operands, and `scalars` are s0 to s7. */
gradcl_status grc_sequence_add(gradcl_op *op, gradcl_op *step, const grc_location *locations,
                               const double scalars[GRC_STEP_SCALARS]);
/* Lets an output be this input, though the steps cannot work in place: such a run gives them a copy of it. */
void grc_sequence_protect_input(gradcl_op *op, int port);
/* Says that an output's old values count. */
void grc_sequence_update_output(gradcl_op *op, int port);

#endif
