#include "reference/sampling.h"

static grc_tap cubic_tap(int64_t source, double distance) {
    const double a = -0.75, t = fabs(distance), sign = distance < 0 ? -1 : 1;
    if (t < 1)
        return (grc_tap){source, (a + 2) * t * t * t - (a + 3) * t * t + 1,
                         sign * (3 * (a + 2) * t * t - 2 * (a + 3) * t)};
    return t < 2 ? (grc_tap){source, a * (t * t * t - 5 * t * t + 8 * t - 4), sign * a * (3 * t * t - 10 * t + 8)}
                 : (grc_tap){source};
}

grc_axis_sample grc_sample_axis(gradcl_interpolation mode, double coordinate, double slip) {
    double radius = (mode == GRADCL_INTERPOLATE_CUBIC    ? 2
                     : mode == GRADCL_INTERPOLATE_LINEAR ? 1
                                                         : 0.5) +
                    fmin(slip, 0.4);
    double from_whole = fabs(coordinate - nearbyint(coordinate));
    grc_axis_sample sample = {.may_jump = mode == GRADCL_INTERPOLATE_NEAREST && 0.5 - from_whole < slip,
                              .slope_may_jump = mode == GRADCL_INTERPOLATE_LINEAR && from_whole < slip};
    for (int64_t i = (int64_t)ceil(coordinate - radius); (double)i <= coordinate + radius; i++) {
        double distance = coordinate - (double)i, lower = floor(coordinate);
        sample.taps[sample.count++] =
            mode == GRADCL_INTERPOLATE_CUBIC ? cubic_tap(i, distance)
            : mode == GRADCL_INTERPOLATE_LINEAR
                ? (grc_tap){i, fmax(1 - fabs(distance), 0), ((double)i == lower + 1) - ((double)i == lower)}
                : (grc_tap){i, (double)i == nearbyint(coordinate)};
    }
    return sample;
}

grc_expected grc_largest_in(const grc_inputs *inputs, grc_box box, grc_slot output) {
    const gradcl_tensor *x = grc_tensor(inputs->problem, GRC_SRC);
    int64_t plane = grc_tensor_elements(x) / (x->sizes[0] * x->sizes[1]), searched = 0, index = -1;
    double best = 0;
    GRC_EACH_IN_BOX(box) {
        double value = grc_input(inputs, GRC_SRC, box.at);
        if (!searched++ || value > best || (isnan(value) && !isnan(best))) {
            best = value;
            index = inputs->problem->sampling.plane_indices ? grc_logical_number(x, box.at) % plane
                                                            : grc_logical_number(x, box.at);
        }
    }
    return (grc_expected){best, .whole = output == GRC_INDICES ? (uint64_t)index : 0, .searched = searched};
}
