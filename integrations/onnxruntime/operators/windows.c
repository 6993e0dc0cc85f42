/* Convolution and pooling. */
#include "table.h"

#include <inttypes.h>
#include <stdio.h>

/* Each list has a number for each spatial axis. */
typedef struct window {
    list size, stride, dilation, before, after;
} window;

static list checked_list(tracer *t, const char *name, list numbers, int count, int64_t lowest) {
    bool is_valid = numbers.count == count;
    for (int i = 0; i < numbers.count; i++)
        is_valid &= numbers.at[i] >= lowest && numbers.at[i] <= INT32_MAX;
    require(t, is_valid, "%s is %s; it must be %d numbers from %" PRId64 " to 2^31 - 1", name, commas(t, numbers),
            count, lowest);
    return is_valid ? numbers : repeated(count, 1);
}

static list axis_list(tracer *t, const char *name, int count, int64_t lowest) {
    return checked_list(t, name, list_attribute(t, name, repeated(count, lowest)), count, lowest);
}

static window read_window(tracer *t, value x, list size) {
    int count = require(t, x.rank > 2, "its input has no spatial axis") ? x.rank - 2 : 0;
    list pads = axis_list(t, "pads", 2 * count, 0);
    window w = {checked_list(t, "the window", size, count, 1), axis_list(t, "strides", count, 1),
                axis_list(t, "dilations", count, 1), repeated(count, 0), repeated(count, 0)};
    for (int i = 0; i < count && !attribute_is(t, "auto_pad", "VALID"); i++) {
        w.before.at[i] = pads.at[i];
        w.after.at[i] = pads.at[count + i];
    }
    return w;
}

static int64_t reach(const window *w, int i) {
    return (w->size.at[i] - 1) * w->dilation.at[i] + 1;
}

static bool pads_to_same(tracer *t) {
    return *choice_attribute(t, "auto_pad", CHOICES("NOTSET", "", "VALID", "", "SAME_UPPER", "1", "SAME_LOWER", "1"));
}

static void share_padding(const tracer *t, window *w, int i, int64_t total) {
    total = larger(total, 0);
    w->before.at[i] = attribute_is(t, "auto_pad", "SAME_UPPER") ? total / 2 : total - total / 2;
    w->after.at[i] = total - w->before.at[i];
}

static window sliding_window(tracer *t, value x, list size) {
    bool same = pads_to_same(t);
    window w = read_window(t, x, size);
    for (int i = 0; same && i < w.size.count; i++) {
        int64_t in = x.sizes[i + 2], stride = w.stride.at[i], out = (in + stride - 1) / stride;
        share_padding(t, &w, i, (out - 1) * stride + reach(&w, i) - in);
    }
    return w;
}

static const char *window_keys(tracer *t, const window *w) {
    enum { BYTES_ENOUGH = 1024 };
    char *text = take(t, 1, BYTES_ENOUGH);
    if (text)
        snprintf(text, BYTES_ENOUGH, "stride=%s dilation=%s pad_begin=%s pad_end=%s", commas(t, w->stride),
                 commas(t, w->dilation), commas(t, w->before), commas(t, w->after));
    return text ? text : "";
}

static void convolve(tracer *t) {
    value x = input(t, 0), w = input(t, 1);
    window taps = sliding_window(t, x, sizes_between(w, 2, w.rank));
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, x}, {GRADCL_W, w}, {GRADCL_BIAS, input(t, 2)}), "conv %s groups=%" PRId64,
                     window_keys(t, &taps), whole_attribute(t, "group", 1)));
}

static void convolve_transposed(tracer *t) {
    value x = input(t, 0), w = input(t, 1);
    bool same = pads_to_same(t);
    window taps = read_window(t, x, sizes_between(w, 2, w.rank));
    int count = taps.size.count;
    list added = axis_list(t, "output_padding", count, 0), wanted = list_attribute(t, "output_shape", (list){0});
    wanted = checked_list(t, "output_shape", wanted, wanted.count == x.rank ? x.rank : wanted.count ? count : 0, 0);
    for (int i = 0; (same || wanted.count) && i < count; i++) {
        int64_t in = x.sizes[i + 2], stride = taps.stride.at[i], spread = product_of(LIST(in, stride));
        int64_t out = wanted.count ? wanted.at[wanted.count - count + i] : spread;
        int64_t excess = spread - stride + reach(&taps, i) + added.at[i] - out;
        share_padding(t, &taps, i, excess);
        if (wanted.count)
            added.at[i] += larger(-excess, 0);
    }
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, x}, {GRADCL_W, w}, {GRADCL_BIAS, input(t, 2)}),
                     "conv_transpose %s output_pad=%s groups=%" PRId64, window_keys(t, &taps), commas(t, added),
                     whole_attribute(t, "group", 1)));
}

static void convolve_causally(tracer *t) {
    const char *activation =
        choice_attribute(t, "activation", CHOICES("none", "none", "silu", "silu", "swish", "silu"));
    value x = input(t, 0), w = input(t, 1);
    int64_t dilation = whole_attribute(t, "dilation", 1), history = product_of(LIST(w.sizes[2] - 1, dilation));
    list state_sizes = LIST(x.sizes[0], x.sizes[1], history);
    value past = has_input(t, 3) ? input(t, 3) : broadcast(t, scalar(t, x.type, 0), state_sizes);
    require(t, x.rank == 3 && lists_equal(sizes_of(past), state_sizes), "past_state must be %s",
            shape_text(t, state_sizes));
    value whole = join(t, (value[]){past, x}, 2, 2);
    set_output(t, 1, narrow(t, whole, 2, x.sizes[2], history));
    set_output(t, 0,
               !count_of(x) ? x
                            : apply(t, PORTS({GRADCL_X, whole}, {GRADCL_W, w}, {GRADCL_BIAS, input(t, 2)}),
                                    "conv dilation=%" PRId64 " groups=%" PRId64 " activation=%s", dilation, x.sizes[1],
                                    activation));
}

static void pool(tracer *t, const char *key, int64_t setting, port *outputs) {
    value x = input(t, 0);
    window w = sliding_window(t, x, list_attribute(t, "kernel_shape", (list){0}));
    refuse_if(t, pads_to_same(t) && product_of(list_attribute(t, "dilations", LIST(1))) > 1,
              "ONNX and the CPU provider differ on auto_pad with dilations");
    if (TYPE(x.type) & BYTES)
        x = cast(t, x, GRADCL_F32); /* which holds them exactly */
    apply_many(t, ON(x), outputs, "%s window=%s %s ceil=%d %s=%" PRId64, function_of(t), commas(t, w.size),
               window_keys(t, &w), whole_attribute(t, "ceil_mode", 0) && !pads_to_same(t), key, setting);
    set_output(t, 0, outputs[0].value);
}

static void max_pool(tracer *t) {
    bool indexed = has_output(t, 1);
    port outputs[] = {{GRADCL_Y}, {indexed ? GRADCL_INDICES : 0}, {0}};
    refuse_if(t, indexed && whole_attribute(t, "storage_order", 0), "gradcl has no column-major indices");
    pool(t, "indices", indexed, outputs);
    set_output(t, 1, outputs[1].value);
}

static void average_pool(tracer *t) {
    pool(t, "include_pad", whole_attribute(t, "count_include_pad", 0) != 0, PORTS({GRADCL_Y}));
}

static void lp_pool(tracer *t) {
    refuse_if(t, whole_attribute(t, "p", 2) < 1, "p is below 1");
    pool(t, "power", whole_attribute(t, "p", 2), PORTS({GRADCL_Y}));
}

static void global_pool(tracer *t) {
    set_output(t, 0, reduce(t, function_of(t), input(t, 0), counting(2, input(t, 0).rank)));
}

static void global_lp_pool(tracer *t) {
    value x = input(t, 0);
    refuse_if(t, whole_attribute(t, "p", 2) < 1, "p is below 1");
    set_output(t, 0,
               apply(t, ON(x), "lp_pool window=%s power=%" PRId64, commas(t, sizes_between(x, 2, x.rank)),
                     whole_attribute(t, "p", 2)));
}

static void max_unpool(tracer *t) {
    value x = input(t, 0);
    window w = read_window(t, x, list_attribute(t, "kernel_shape", (list){0}));
    list sizes = sizes_of(x);
    for (int i = 0; i < w.size.count; i++)
        sizes.at[i + 2] =
            product_of(LIST(x.sizes[i + 2] - 1, w.stride.at[i])) + w.size.at[i] - w.before.at[i] - w.after.at[i];
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, x}, {GRADCL_INDICES, input(t, 1)}), "max_unpool y=%s",
                     shape_text(t, has_input(t, 2) ? list_input(t, 2) : sizes)));
}

static void columns_to_image(tracer *t) {
    value x = input(t, 0);
    list image = list_input(t, 1), block = list_input(t, 2);
    value y = shaped(t, x.type, chained(LIST(x.sizes[0], x.sizes[1] / larger(product_of(block), 1)), image));
    window w = read_window(t, y, block);
    set_output(
        t, 0,
        apply(t, ON(x), "fold y=%s window=%s %s", shape_text(t, sizes_of(y)), commas(t, block), window_keys(t, &w)));
}

const translation window_operators[] = {
    {"AveragePool", average_pool, FLOATS, "avg_pool"},
    {"CausalConvWithState", convolve_causally, FLOATS},
    {"Col2Im", columns_to_image, REALS},
    {"Conv", convolve, FLOATS},
    {"ConvTranspose", convolve_transposed, FLOATS},
    {"GlobalAveragePool", global_pool, FLOATS, "mean"},
    {"GlobalLpPool", global_lp_pool, FLOATS},
    {"GlobalMaxPool", global_pool, FLOATS, "max"},
    {"LpPool", lp_pool, FLOATS, "lp_pool"},
    {"MaxPool", max_pool, FLOATS | BYTES, "max_pool"},
    {"MaxUnpool", max_unpool, REALS},
    {0},
};
