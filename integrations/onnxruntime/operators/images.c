/* Resizing, and sampling at given coordinates. */
#include "table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* y's sizes, and for each axis the scale that its coordinates use. */
typedef struct resizing {
    list sizes;
    double scales[GRADCL_MAX_RANK];
} resizing;

static void fit_sizes(tracer *t, value x, list axes, list wanted, resizing *r) {
    const char *policy = text_attribute(t, "keep_aspect_ratio_policy", "stretch");
    bool shrinks = !strcmp(policy, "not_larger"), grows = !strcmp(policy, "not_smaller");
    float common = shrinks ? INFINITY : 0;
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.at[i];
        r->sizes.at[axis] = wanted.at[i];
        r->scales[axis] = x.sizes[axis] ? (float)wanted.at[i] / (float)x.sizes[axis] : 1;
        common = (shrinks ? fminf : fmaxf)(common, (float)r->scales[axis]);
    }
    for (int i = 0; (shrinks || grows) && i < axes.count; i++) {
        r->scales[axes.at[i]] = common;
        r->sizes.at[axes.at[i]] = (int64_t)fmax(fmin(roundf(common * (float)x.sizes[axes.at[i]]), 0x1p60), -1);
    }
}

static resizing read_resizing(tracer *t, value x, value scales, list wanted) {
    resizing r = {sizes_of(x), {1, 1, 1, 1, 1, 1, 1, 1}};
    list axes = checked_axes(t, list_attribute(t, "axes", counting(0, x.rank)), x.rank);
    if (!require(t,
                 (wanted.count  ? wanted.count
                  : scales.type ? count_of(scales)
                                : -1) == axes.count,
                 "it needs a scale or a size for each axis"))
        return r;
    if (wanted.count)
        fit_sizes(t, x, axes, wanted, &r);
    for (int i = 0; !wanted.count && i < axes.count && require(t, real_at(scales, i) > 0, "a scale is not above 0");
         i++) {
        r.scales[axes.at[i]] = real_at(scales, i);
        /* In float32, as ONNX Runtime works it out. */
        r.sizes.at[axes.at[i]] = (int64_t)fmin((float)real_at(scales, i) * (float)x.sizes[axes.at[i]], 0x1p60);
    }
    return r;
}

static const char *real_list(tracer *t, const double *numbers, int count) {
    enum { EACH = 32 };
    char *text = take(t, count + 1, EACH), *end = text;
    for (int i = 0; text && i < count; i++)
        end += snprintf(end, EACH, "%s%s", i ? "," : "", real_text(t, (float)numbers[i]));
    return text ? text : "";
}

/* Output o reads at (o - output_offset) / scale - input_offset. */
static value resample(tracer *t, value x, const resizing *r, const char *coordinates, const char *filter) {
    value y = shaped(t, x.type, r->sizes);
    if (!count_of(y) || lists_equal(r->sizes, sizes_of(x)))
        return count_of(y) ? x : y;
    if (!strcmp(coordinates, "align_corners"))
        return apply(t, ON(x), "resample y=%s coords=align_corners %s", shape_text(t, r->sizes), filter);
    double input_offsets[GRADCL_MAX_RANK] = {0}, output_offsets[GRADCL_MAX_RANK] = {0};
    for (int axis = 0; axis < y.rank; axis++) {
        if (r->scales[axis] == 1 || !strcmp(coordinates, "asymmetric") ||
            (!strcmp(coordinates, "pytorch") && y.sizes[axis] == 1))
            continue;
        output_offsets[axis] = -0.5;
        input_offsets[axis] = !strcmp(coordinates, "tf") ? 0 : 0.5;
        if (!strcmp(coordinates, "symmetric"))
            input_offsets[axis] -= ((double)x.sizes[axis] - (double)y.sizes[axis] / r->scales[axis]) / 2;
    }
    return apply(t, ON(x), "resample y=%s scale=%s input_offset=%s output_offset=%s %s", shape_text(t, r->sizes),
                 real_list(t, r->scales, y.rank), real_list(t, input_offsets, y.rank),
                 real_list(t, output_offsets, y.rank), filter);
}

/* Upsample, and Resize before opset 11, whose nearest pixel rounds up along the axes that shrink. */
static void upsample(tracer *t) {
    const char *filter = choice_attribute(
        t, "mode", CHOICES("nearest", "round=floor", "linear", "mode=linear", "bilinear", "mode=linear"));
    value x = input(t, 0);
    resizing r = read_resizing(t, x, attribute_or_input(t, "scales", 1), (list){0}), shrunk = r;
    for (int axis = 0; axis < x.rank; axis++)
        if (r.scales[axis] < 1 && !strcmp(filter, "round=floor")) {
            r.scales[axis] = 1;
        } else {
            shrunk.scales[axis] = 1;
            shrunk.sizes.at[axis] = x.sizes[axis];
        }
    set_output(t, 0, resample(t, resample(t, x, &shrunk, "asymmetric", "round=ceil"), &r, "asymmetric", filter));
}

static void resize(tracer *t) {
    if (t->node->version < 11) {
        upsample(t);
        return;
    }
    const char *mode = choice_attribute(t, "mode", CHOICES("nearest", "nearest", "linear", "linear", "cubic", "cubic"));
    const char *coordinates = choice_attribute(
        t, "coordinate_transformation_mode",
        CHOICES("half_pixel", "half_pixel", "half_pixel_symmetric", "symmetric", "pytorch_half_pixel", "pytorch",
                "align_corners", "align_corners", "asymmetric", "asymmetric", "tf_half_pixel_for_nn", "tf"));
    const char *rounding = choice_attribute(
        t, "nearest_mode",
        CHOICES("round_prefer_floor", "half_down", "round_prefer_ceil", "half_up", "floor", "floor", "ceil", "ceil"));
    bool is_cubic = !strcmp(mode, "cubic");
    double slope = real_attribute(t, "cubic_coeff_a", -0.75);
    refuse_if(t, is_cubic && !(slope >= -3 && slope < 0), "cubic_coeff_a is not from -3 to below 0");
    char filter[128];
    if (!strcmp(mode, "nearest"))
        snprintf(filter, sizeof filter, "round=%s", rounding);
    else
        snprintf(filter, sizeof filter, "mode=%s antialias=%d exclude_outside=%d%s%s", mode,
                 whole_attribute(t, "antialias", 0) != 0, whole_attribute(t, "exclude_outside", 0) != 0,
                 is_cubic ? " cubic_slope=" : "", is_cubic ? real_text(t, slope) : "");
    value x = input(t, 0), scales = host_input(t, 2);
    resizing r = read_resizing(t, x, scales, list_input(t, 3));
    set_output(t, 0, resample(t, x, &r, coordinates, filter));
}

static void grid_sample(tracer *t) {
    const char *mode = choice_attribute(
        t, "mode",
        CHOICES("linear", "linear", "bilinear", "linear", "nearest", "nearest", "cubic", "cubic", "bicubic", "cubic"));
    const char *outside =
        choice_attribute(t, "padding_mode", CHOICES("zeros", "zero", "border", "border", "reflection", "reflect"));
    refuse_if(t, !strcmp(mode, "cubic") && !strcmp(outside, "border"), "gradcl's cubic filter has another border");
    refuse_if(t, input(t, 0).rank > 5, "it has more than 3 spatial axes");
    refuse_if(t, input(t, 1).type == GRADCL_F64, "its grid is f64");
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, input(t, 0)}, {GRADCL_GRID, input(t, 1)}),
                     "grid_sample mode=%s outside=%s align_corners=%d", mode, outside,
                     whole_attribute(t, "align_corners", 0) != 0));
}

static void affine_grid(tracer *t) {
    value theta = input(t, 0), columns[GRADCL_MAX_RANK];
    value image = shaped(t, theta.type, list_input(t, 1));
    list pixels = sizes_between(image, 2, image.rank);
    if (!require(t, pixels.count == 2 || pixels.count == 3, "size must have 4 or 5 numbers"))
        return;
    for (int i = 0; i < pixels.count; i++) {
        int axis = pixels.count - 1 - i;
        double count = (double)pixels.at[axis], aligned = whole_attribute(t, "align_corners", 0) != 0;
        double step = count > aligned ? 2 / (count - aligned) : 0;
        value line = sequence(t, pixels.at[axis], scalar(t, GRADCL_F32, aligned > 0 ? -1 : step / 2 - 1),
                              scalar(t, GRADCL_F32, step));
        list sizes = repeated(pixels.count + 1, 1);
        sizes.at[axis] = pixels.at[axis];
        columns[i] = broadcast(t, reshape(t, line, sizes), chained(pixels, LIST(1)));
    }
    columns[pixels.count] = broadcast(t, scalar(t, GRADCL_F32, 1), chained(pixels, LIST(1)));
    value points = reshape(t, join(t, columns, pixels.count + 1, pixels.count), LIST(-1, pixels.count + 1));
    value grid = matmul(t, points, swap_axes(t, cast(t, theta, GRADCL_F32), 1, 2));
    set_output(t, 0, reshape(t, grid, chained(chained(LIST(image.sizes[0]), pixels), LIST(pixels.count))));
}

static void roi_align(tracer *t) {
    choice_attribute(t, "mode", CHOICES("avg", ""));
    bool is_aligned = attribute_is(t, "coordinate_transformation_mode", "half_pixel");
    value x = input(t, 0), regions = input(t, 1);
    const char *scale = real_text(t, real_attribute(t, "spatial_scale", 1));
    int64_t samples = whole_attribute(t, "sampling_ratio", 0);
    char sampling[96] = "";
    if (samples > 0)
        snprintf(sampling, sizeof sampling, " min_samples=%" PRId64 " max_samples=%" PRId64, samples, samples);
    list sizes = LIST(regions.sizes[0], x.sizes[1], whole_attribute(t, "output_height", 1),
                      whole_attribute(t, "output_width", 1));
    value y = apply(t, PORTS({GRADCL_X, x}, {GRADCL_REGIONS, regions}, {GRADCL_BATCH_INDICES, input(t, 2)}),
                    "roi_align y=%s height_scale=%s width_scale=%s%s%s", shape_text(t, sizes), scale, scale, sampling,
                    is_aligned ? "" : " input_offset=0 min_size=1");
    if (is_aligned && samples <= 0) { /* a region with no area then has no samples, and gives 0 */
        value corners = reshape(t, regions, LIST(sizes.at[0], 4, 1, 1));
        y = MAP(t, "where(logical_and(less(x1,x3),less(x2,x4)),x,0)", y, narrow(t, corners, 1, 0, 1),
                narrow(t, corners, 1, 1, 1), narrow(t, corners, 1, 2, 1), narrow(t, corners, 1, 3, 1));
    }
    set_output(t, 0, y);
}

const translation image_operators[] = {
    {"AffineGrid", affine_grid, FLOATS}, {"GridSample", grid_sample, FLOATS}, {"Resize", resize, FLOATS},
    {"RoiAlign", roi_align, FLOATS},     {"Upsample", upsample, FLOATS},      {0},
};
