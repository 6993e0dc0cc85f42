/* Windows to columns, and back. */
#include "ops/moving_family.h"

#include <inttypes.h>

static const grc_operator operators[] = {
    {"unfold", &grc_unfold_family, GRC_FORWARD, {GRC_FORWARD_ROLES}, GRC_MOVES},
    {"fold",
     &grc_unfold_family,
     GRC_FORWARD | GRC_FOLDS,
     {GRC_FORWARD_ROLES},
     GRC_MOVES,
     .leader = GRADCL_Y,
     .needs_reals = true},
};

static const grc_field fields[] = {GRC_WINDOW_FIELDS(unfold)};

static uint32_t rank_of(const grc_spec *spec, gradcl_role role, uint32_t index) {
    (void)index;
    return role == grc_leading_role(spec) ? grc_spec_tensor(spec, role)->rank : 3;
}

static gradcl_status make_problem(grc_spec *spec) {
    gradcl_unfold_desc *desc = &spec->desc.unfold;
    bool folds = spec->op->traits & GRC_FOLDS;
    gradcl_tensor *image = folds ? &desc->y : &desc->x;
    int64_t columns[] = {image->sizes[0], image->sizes[1], 1};
    spec->problem.spatial_rank = (int)image->rank - 2;
    for (int axis = 0; axis < spec->problem.spatial_rank; axis++) {
        grc_window w = spec->problem.windows[axis] = GRC_WINDOW_OF(desc, axis);
        int64_t padded = image->sizes[axis + 2] + w.pad_begin + w.pad_end;
        if (padded < grc_window_reach(&w))
            return GRC_INVALID("on spatial axis %d the window spans %" PRId64 " but the image has only %" PRId64
                               " with its pad",
                               axis, grc_window_reach(&w), padded);
        columns[1] = grc_saturating_mul(columns[1], w.size);
        columns[2] = grc_saturating_mul(columns[2], grc_window_count(&w, image->sizes[axis + 2]));
    }
    GRC_TRY(grc_spec_set_sizes(spec, folds ? GRADCL_X : GRADCL_Y, 3, columns));
    image->type = image->type || !folds ? image->type : desc->x.type;
    return grc_spec_use_alike(spec);
}

static void random_keys(grc_random *random, const grc_operator *op, int variant, grc_text *line) {
    grc_random_windows w = grc_add_random_windows(random, line);
    (void)variant;
    w.x[1] = grc_random_int(random, 1, grc_one_in(random, 3) ? 20 : 3);
    grc_add_list(line, op->traits & GRC_FOLDS ? "y" : "x", w.x, w.rank + 2);
    grc_add_list(line, "window", w.window + 2, w.rank);
    grc_add_random_data_type(random, op, line);
}

const grc_family grc_unfold_family = {
    GRC_FAMILY_TABLES(operators, fields),
    GRC_FAMILY_DESC(unfold, pad_end),
    GRC_MOVING_FAMILY(unfold),
    .tensor_offsets = {GRC_TENSOR_AT(unfold, X, x), GRC_TENSOR_AT(unfold, Y, y)},
    .min_rank = 3,
    .reserved_offset = GRC_AT(unfold, reserved),
    .rank_of = rank_of,
};
