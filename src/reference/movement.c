#include "reference/reference.h"

#include <math.h>
#include <string.h>

static grc_expected constant(gradcl_number number) {
    return (grc_expected){number.real, fabs(number.real) / 8, .whole = (uint64_t)number.whole};
}

static grc_expected one_if(bool condition) {
    return (grc_expected){condition, .whole = condition};
}

/* Where output `at` of an axis reads, or -1. */
static int64_t source_of(const grc_movement *movement, int axis, int64_t size, int64_t at) {
    int64_t place = movement->start[axis] + at * movement->step[axis];
    if (place >= 0 && place < size)
        return place;
    switch (movement->edge) {
    case GRADCL_EDGE_REPLICATE:
        return place < 0 ? 0 : size - 1;
    case GRADCL_EDGE_REFLECT:
        place = size > 1 ? grc_modulo(place, 2 * size - 2) : 0;
        return grc_min(place, 2 * size - 2 - place);
    case GRADCL_EDGE_SYMMETRIC:
        place = grc_modulo(place, 2 * size);
        return grc_min(place, 2 * size - 1 - place);
    case GRADCL_EDGE_WRAP:
        return grc_modulo(place, size);
    default:
        return -1;
    }
}

/* Adds every dy that was read from dx[at], given its place on the earlier axes. */
static void add_readers(const grc_inputs *inputs, const int64_t *at, int axis, int64_t *place, grc_expected *sum) {
    const gradcl_tensor *dy = grc_tensor(inputs->problem, GRC_SRC), *dx = grc_tensor(inputs->problem, GRC_DST);
    if (axis == (int)dy->rank) {
        grc_add_term(sum, grc_input(inputs, GRC_SRC, place));
        return;
    }
    sum->searched += dy->sizes[axis];
    for (place[axis] = 0; place[axis] < dy->sizes[axis]; place[axis]++)
        if (source_of(&inputs->problem->movement, axis, dx->sizes[axis], place[axis]) == at[axis])
            add_readers(inputs, at, axis + 1, place, sum);
}

grc_expected grc_reference_remap(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    const gradcl_tensor *src = grc_tensor(problem, GRC_SRC);
    int64_t place[GRADCL_MAX_RANK] = {0};
    grc_expected sum = {0};
    (void)output;
    if (grc_has_trait(problem, GRC_GRADIENT)) {
        add_readers(inputs, at, 0, place, &sum);
        return sum;
    }
    for (int axis = 0; axis < (int)src->rank; axis++) {
        place[axis] = source_of(&problem->movement, axis, src->sizes[axis], at[axis]);
        if (place[axis] < 0)
            return constant(problem->movement.value);
    }
    return grc_copied(inputs, GRC_SRC, place);
}

grc_expected grc_reference_join(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    bool splits = grc_has_trait(problem, GRC_SPLITS);
    int axis = problem->movement.axis;
    int64_t place[GRADCL_MAX_RANK];
    memcpy(place, at, sizeof place);
    for (int part = 0;; part++) {
        grc_slot slot = grc_part_slot(splits, part);
        int64_t size = grc_tensor(problem, slot)->sizes[axis];
        if (splits ? slot == output : place[axis] < size)
            return grc_copied(inputs, splits ? GRC_SRC : slot, place);
        place[axis] += splits ? size : -size;
    }
}

grc_expected grc_reference_blocks(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    bool to_depth = grc_has_trait(problem, GRC_TO_DEPTH), channel_major = problem->movement.is_channel_major;
    const gradcl_tensor *wide = grc_tensor(problem, to_depth ? GRC_SRC : output),
                        *deep = grc_tensor(problem, to_depth ? output : GRC_SRC);
    int64_t factor = problem->movement.factor, channels = wide->sizes[1], pixels = deep->sizes[1] / channels;
    int64_t place[GRADCL_MAX_RANK] = {at[0]}, pixel = 0;
    if (to_depth) {
        pixel = channel_major ? at[1] % pixels : at[1] / channels;
        place[1] = channel_major ? at[1] / pixels : at[1] % channels;
        for (uint32_t axis = wide->rank - 1; axis >= 2; axis--, pixel /= factor)
            place[axis] = at[axis] * factor + pixel % factor;
    } else {
        for (uint32_t axis = 2; axis < wide->rank; axis++) {
            place[axis] = at[axis] / factor;
            pixel = pixel * factor + at[axis] % factor;
        }
        place[1] = channel_major ? at[1] * pixels + pixel : pixel * channels + at[1];
    }
    return grc_copied(inputs, GRC_SRC, place);
}

grc_expected grc_reference_unfold(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    bool folds = grc_has_trait(problem, GRC_FOLDS);
    const gradcl_tensor *image = grc_tensor(problem, folds ? output : GRC_SRC);
    gradcl_tensor taps = {.rank = image->rank, .sizes = {1, image->sizes[1]}},
                  windows = {.rank = image->rank, .sizes = {1, 1}};
    for (int axis = 0; axis < problem->spatial_rank; axis++) {
        const grc_window *w = &problem->windows[axis];
        taps.sizes[axis + 2] = w->size;
        windows.sizes[axis + 2] = grc_window_count(w, image->sizes[axis + 2]);
    }
    int64_t tap[GRADCL_MAX_RANK] = {0, at[1]}, window[GRADCL_MAX_RANK] = {0}, pixel[GRADCL_MAX_RANK] = {at[0]};
    grc_expected sum = {0};
    if (!folds) {
        grc_locate_number(&taps, at[1], tap);
        grc_locate_number(&windows, at[2], window);
        pixel[1] = tap[1];
        return grc_tap_position(problem, window, tap, image->sizes, pixel) ? grc_copied(inputs, GRC_SRC, pixel) : sum;
    }
    do {
        if (grc_tap_window(problem, at, tap, windows.sizes, window))
            grc_add_term(&sum, grc_input(inputs, GRC_SRC,
                                         (int64_t[GRADCL_MAX_RANK]){at[0], grc_logical_number(&taps, tap),
                                                                    grc_logical_number(&windows, window)}));
    } while (grc_next_tap(problem, tap));
    return sum;
}

grc_expected grc_reference_band(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_movement *movement = &inputs->problem->movement;
    uint32_t last = grc_tensor(inputs->problem, output)->rank - 1;
    int64_t place[GRADCL_MAX_RANK];
    memcpy(place, at, sizeof place);
    if (grc_has_trait(inputs->problem, GRC_OF_DIAGONAL) && grc_has_trait(inputs->problem, GRC_FORWARD)) {
        place[last] = at[last] - grc_min(movement->lowest, 0);
        place[last + 1] = place[last] + movement->lowest;
        return grc_copied(inputs, GRC_SRC, place);
    }
    int64_t diagonal = at[last] - at[last - 1];
    if ((diagonal >= movement->lowest && diagonal <= movement->highest) == movement->inverts)
        return constant(movement->value);
    if (grc_has_trait(inputs->problem, GRC_GRADIENT))
        place[last - 1] = grc_min(at[last], at[last - 1]);
    return grc_copied(inputs, GRC_SRC, place);
}

grc_expected grc_reference_fill(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_movement *movement = &inputs->problem->movement;
    const gradcl_tensor *y = grc_tensor(inputs->problem, output);
    if (grc_has_trait(inputs->problem, GRC_OF_DIAGONAL))
        return one_if(at[y->rank - 1] - at[y->rank - 2] == movement->lowest);
    grc_expected sum = constant(movement->value);
    if (grc_has_trait(inputs->problem, GRC_OF_RANGE)) {
        sum.magnitude = fabs(sum.value);
        grc_add_term(&sum, (double)grc_logical_number(y, at) * movement->increment.real);
        sum.whole += (uint64_t)grc_logical_number(y, at) * (uint64_t)movement->increment.whole;
    }
    return sum;
}

grc_expected grc_reference_one_hot(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const gradcl_tensor *y = grc_tensor(inputs->problem, output);
    int classes = inputs->problem->movement.axis;
    int64_t place[GRADCL_MAX_RANK] = {0};
    for (int axis = 0; axis + 1 < (int)y->rank; axis++)
        place[axis] = at[axis + (axis >= classes)];
    return one_if(grc_picked(inputs, GRC_INDICES, place, y->sizes[classes]) == at[classes]);
}
