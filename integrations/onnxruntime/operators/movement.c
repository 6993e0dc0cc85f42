#include "table.h"

#include <inttypes.h>

static int64_t clamp(int64_t number, int64_t lowest, int64_t highest) {
    return smaller(larger(number, lowest), highest);
}

static void concatenate(tracer *t) {
    int count = t->node->input_count, rank = 0;
    value *parts = take(t, count, sizeof *parts);
    for (int i = 0; parts && i < count; i++) {
        parts[i] = input(t, i);
        rank = (int)larger(rank, parts[i].rank);
    }
    set_output(t, 0, join(t, parts, count, axis_attribute(t, 0, rank)));
}

static void split(tracer *t) {
    value x = input(t, 0), sizes = attribute_or_input(t, "split", 1);
    int axis = axis_attribute(t, 0, x.rank), count = t->node->output_count;
    bool is_given = sizes.type && count_of(sizes);
    int64_t whole = x.sizes[axis], even = (whole + count - 1) / larger(count, 1), start = 0;
    require(t, !is_given || count_of(sizes) == count, "it needs a size for each output");
    require(t, is_given || has_attribute(t, "num_outputs") || even * count == whole, "the axis does not split evenly");
    for (int i = 0; i < count; i++) {
        int64_t size = is_given ? whole_at(sizes, i) : smaller(even, whole - start);
        if (!require(t, size >= 0 && size <= whole - start, "its parts do not fit in %" PRId64, whole))
            return;
        set_output(t, i, narrow(t, x, axis, start, size));
        start += size;
    }
    require(t, start == whole, "its parts add up to %" PRId64 " and not %" PRId64, start, whole);
}

static void slice_axes(tracer *t) {
    value x = input(t, 0);
    list from = list_from(t, attribute_or_input(t, "starts", 1)), to = list_from(t, attribute_or_input(t, "ends", 2));
    list axes = list_from(t, attribute_or_input(t, "axes", 3));
    list by = has_input(t, 4) ? list_input(t, 4) : repeated(from.count, 1);
    axes = checked_axes(t, axes.count ? axes : counting(0, from.count), x.rank);
    require(t, to.count == from.count && axes.count == from.count && by.count == from.count,
            "its lists differ in size");

    list starts = repeated(x.rank, 0), steps = repeated(x.rank, 1), sizes = sizes_of(x);
    for (int i = 0; i < axes.count && require(t, by.at[i], "a step is 0"); i++) {
        int64_t axis = axes.at[i], size = x.sizes[axis], step = clamp(by.at[i], -MAX_ELEMENTS, MAX_ELEMENTS);
        int64_t start = from.at[i] < 0 ? from.at[i] + size : from.at[i],
                end = to.at[i] < 0 ? to.at[i] + size : to.at[i];
        /* ONNX Runtime takes the highest number to mean as far as it goes, backward too. */
        if (step < 0 && (end == INT64_MAX || end == INT32_MAX))
            end = -1;
        start = clamp(start, 0, step > 0 ? size : size - 1);
        end = step > 0 ? clamp(end, 0, size) : clamp(end, -1, size - 1);
        int64_t stride = larger(step > 0 ? step : -step, 1);
        starts.at[axis] = start;
        steps.at[axis] = step;
        sizes.at[axis] = larger(((step > 0 ? end - start : start - end) + stride - 1) / stride, 0);
    }
    set_output(t, 0, slice(t, x, starts, steps, sizes));
}

/* Crops first, as ONNX Runtime does, so that a reflection reads only what is left. */
static value pad_or_crop(tracer *t, value x, list before, list after, const char *mode, value filler) {
    list starts = repeated(x.rank, 0), kept = sizes_of(x), sizes = kept;
    for (int axis = 0; axis < x.rank; axis++) {
        starts.at[axis] = larger(-before.at[axis], 0);
        kept.at[axis] = larger(kept.at[axis] - starts.at[axis] + smaller(after.at[axis], 0), 0);
        sizes.at[axis] += before.at[axis] + after.at[axis];
        before.at[axis] = larger(before.at[axis], 0);
        after.at[axis] = larger(after.at[axis], 0);
    }
    value y = shaped(t, x.type, sizes);
    x = slice(t, x, starts, repeated(x.rank, 1), kept);
    if (!count_of(y) || lists_equal(kept, sizes))
        return count_of(y) ? x : y;
    if (!filler.type)
        return apply(t, ON(x), "pad_axes before=%s after=%s mode=%s", commas(t, before), commas(t, after), mode);
    if (!count_of(x))
        return broadcast(t, filler, sizes);
    return apply(t, ON(x), "pad_axes before=%s after=%s value=%s", commas(t, before), commas(t, after),
                 element_text(t, filler));
}

static void pad(tracer *t) {
    const char *mode =
        choice_attribute(t, "mode", CHOICES("constant", "", "reflect", "reflect", "edge", "replicate", "wrap", "wrap"));
    value x = input(t, 0), filler = *mode ? (value){0} : scalar(t, x.type, real_attribute(t, "value", 0));
    if (!*mode && has_input(t, 2) && count_of(input(t, 2)))
        filler = reshape(t, host_input(t, 2), (list){0});
    list pads = list_from(t, attribute_or_input(t, "pads", 1)), before = repeated(x.rank, 0), after = before;
    list axes = has_input(t, 3) ? checked_axes(t, list_input(t, 3), x.rank) : counting(0, x.rank);
    if (!require(t, pads.count == 2 * axes.count, "it has %d pads for %d axes", pads.count, axes.count))
        return;
    for (int i = 0; i < axes.count; i++) {
        before.at[axes.at[i]] = clamp(pads.at[i], -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
        after.at[axes.at[i]] = clamp(pads.at[axes.count + i], -2 * MAX_ELEMENTS, 2 * MAX_ELEMENTS);
    }
    set_output(t, 0, pad_or_crop(t, x, before, after, mode, filler));
}

static void center_crop_pad(tracer *t) {
    value x = input(t, 0);
    list sizes = sizes_of(shaped(t, x.type, list_input(t, 1))), before = repeated(x.rank, 0), after = before;
    list axes = checked_axes(t, list_attribute(t, "axes", counting(0, x.rank)), x.rank);
    require(t, sizes.count == axes.count, "it has %d sizes for %d axes", sizes.count, axes.count);
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.at[i], added = sizes.at[i] - x.sizes[axis];
        before.at[axis] = added / 2;
        after.at[axis] = added - added / 2;
    }
    set_output(t, 0, pad_or_crop(t, x, before, after, "", scalar(t, x.type, 0)));
}

static void tile(tracer *t) {
    value x = input(t, 0);
    list repeats = sizes_of(shaped(t, x.type, list_input(t, 1))), sizes = sizes_of(x);
    require(t, repeats.count == x.rank, "it has %d repeats for %d axes", repeats.count, x.rank);
    bool is_broadcast = true;
    for (int axis = 0; axis < x.rank; axis++) {
        sizes.at[axis] = product_of(LIST(x.sizes[axis], repeats.at[axis]));
        is_broadcast &= x.sizes[axis] == 1 || repeats.at[axis] == 1;
    }
    set_output(t, 0,
               !product_of(sizes) ? shaped(t, x.type, sizes)
               : is_broadcast     ? broadcast(t, x, sizes)
                                  : apply(t, ON(x), "tile repeats=%s", commas(t, repeats)));
}

static void blocks(tracer *t) {
    const char *order = choice_attribute(t, "mode", CHOICES("DCR", "pixel_major", "CRD", "channel_major"));
    set_output(t, 0,
               apply(t, ON(input(t, 0)), "%s factor=%" PRId64 " order=%s", function_of(t),
                     whole_attribute(t, "blocksize", 0), order));
}

static void triangle(tracer *t) {
    value x = input(t, 0);
    int64_t rows = x.sizes[checked_axis(t, -2, x.rank)], columns = x.sizes[checked_axis(t, -1, x.rank)];
    set_output(t, 0,
               apply(t, ON(x), "band %s=%" PRId64, whole_attribute(t, "upper", 1) ? "lowest" : "highest",
                     clamp(whole_input(t, 1, 0), -rows, columns)));
}

const translation movement_operators[] = {
    {"CenterCropPad", center_crop_pad, ANY_TYPE},
    {"Concat", concatenate, ANY_TYPE},
    {"DepthToSpace", blocks, ANY_TYPE, "depth_to_space"},
    {"Pad", pad, ANY_TYPE},
    {"Slice", slice_axes, ANY_TYPE},
    {"SpaceToDepth", blocks, ANY_TYPE, "space_to_depth"},
    {"Split", split, ANY_TYPE},
    {"Tile", tile, ANY_TYPE},
    {"Trilu", triangle, ANY_TYPE},
    {0},
};
