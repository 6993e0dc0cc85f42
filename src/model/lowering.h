/* What lowering.c shares with the layers that are lowered in their own ways. */
#ifndef GRC_MODEL_LOWERING_H
#define GRC_MODEL_LOWERING_H

#include "model/schedule.h"

typedef struct grc_lowering {
    const grc_graph *graph;
    grc_schedule *schedule;
} grc_lowering;

/* `views` are by role. It frees the line. */
gradcl_status grc_add_step(const grc_lowering *l, grc_text *line, const grc_spot *views);
gradcl_status grc_add_copy(const grc_lowering *l, const grc_spot *from, const grc_spot *to, bool accumulates);
/* With the zero in layer i's state. */
gradcl_status grc_add_clearing(const grc_lowering *l, int i, const grc_spot *view);
/* Of the weight that a layer uses, or of its gradient. */
grc_spot grc_weight_view(const grc_lowering *l, int i, int kind, bool of_gradient);

/* ---- lowering_sequences.c ---- */

typedef gradcl_status grc_lower_fn(const grc_lowering *l, int i, bool backward);
grc_lower_fn grc_lower_view, grc_lower_parameter, grc_lower_attention;

#endif
