/* The part of a problem that the families of movement.h share. An unfold has the problem's windows. */
#ifndef GRC_OPS_MOVEMENT_H
#define GRC_OPS_MOVEMENT_H

#include "ops/operator.h"

typedef struct grc_movement {
    int64_t start[GRADCL_MAX_RANK], step[GRADCL_MAX_RANK]; /* of a remap, whichever its operator */
    gradcl_edge edge;
    gradcl_number value, increment;
    int axis;       /* of a join, or of the classes of a one-hot */
    int64_t factor; /* of blocks */
    bool is_channel_major;
    int64_t lowest, highest; /* the diagonals of a band or an eye, or the one that is taken */
    bool inverts;
} grc_movement;

/* Each sets one operator of its family apart. */
enum {
    GRC_SPLITS = GRC_OWN_TRAIT(0),
    GRC_TO_DEPTH = GRC_OWN_TRAIT(0),
    GRC_FOLDS = GRC_OWN_TRAIT(0),
    GRC_OF_BAND = GRC_OWN_TRAIT(0),
    GRC_OF_DIAGONAL = GRC_OWN_TRAIT(1),
    GRC_OF_CONSTANT = GRC_OWN_TRAIT(2),
    GRC_OF_RANGE = GRC_OWN_TRAIT(3)
};

/* Of a join's inputs or a split's outputs. */
static inline grc_slot grc_part_slot(bool splits, int part) {
    return part ? (grc_slot)(GRC_STATE + part) : splits ? GRC_DST : GRC_SRC;
}

grc_reference_fn grc_reference_remap, grc_reference_join, grc_reference_blocks, grc_reference_unfold,
    grc_reference_band, grc_reference_fill, grc_reference_one_hot;

#endif
