#include "table.h"

#include <inttypes.h>

static double epsilon_of(tracer *t) {
    double epsilon = real_attribute(t, "epsilon", 1e-5);
    refuse_if(t, !(epsilon > 0), "epsilon is not above 0");
    for (int i = 1; i < t->node->input_count; i++)
        refuse_if(t, input(t, i).type == GRADCL_F64, "a parameter is f64");
    return epsilon;
}

static void batch_norm(tracer *t) {
    const char *epsilon = real_text(t, epsilon_of(t));
    refuse_if(t, !whole_attribute(t, "spatial", 1), "its statistics are not for whole channels");
    refuse_if(t, t->node->version < 14 && t->node->output_count > 1, "it trains as before opset 14");
    value given = input(t, 0), x = given.rank == 1 ? reshape(t, given, LIST(given.sizes[0], 1)) : given;
    value w = input(t, 1), bias = input(t, 2);
    value mean = cast(t, input(t, 3), GRADCL_F32), variance = cast(t, input(t, 4), GRADCL_F32);
    port outputs[] = {{GRADCL_Y}, {GRADCL_MEAN}, {GRADCL_VARIANCE}, {0}};
    if (whole_attribute(t, "training_mode", 0)) {
        apply_many(t, PORTS({GRADCL_X, x}, {GRADCL_W, w}, {GRADCL_BIAS, bias}), outputs, "batch_norm epsilon=%s",
                   epsilon);
        value momentum = scalar(t, GRADCL_F32, real_attribute(t, "momentum", 0.9));
        set_output(t, 1, MAP(t, "x*x2+x1*(1-x2)", mean, outputs[1].value, momentum));
        set_output(t, 2, MAP(t, "x*x2+x1*(1-x2)", variance, outputs[2].value, momentum));
    } else {
        outputs[0].value = apply(
            t,
            PORTS({GRADCL_X, x}, {GRADCL_W, w}, {GRADCL_BIAS, bias}, {GRADCL_MEAN, mean}, {GRADCL_VARIANCE, variance}),
            "batch_norm inference=1 epsilon=%s", epsilon);
    }
    set_output(t, 0, reshape(t, outputs[0].value, sizes_of(given)));
}

/* With no num_groups, it is instance normalisation. */
static void group_norm(tracer *t) {
    const char *epsilon = real_text(t, epsilon_of(t));
    refuse_if(t, has_attribute(t, "num_groups") && t->node->version < 21, "its scale is for whole groups");
    value x = input(t, 0);
    set_output(t, 0,
               apply(t, PORTS({GRADCL_X, x}, {GRADCL_W, input(t, 1)}, {GRADCL_BIAS, input(t, 2)}),
                     "group_norm groups=%" PRId64 " epsilon=%s", whole_attribute(t, "num_groups", x.sizes[1]),
                     epsilon));
}

/* Layer and RMS normalisation. Parameters that broadcast, or a scale with no bias, are applied afterwards. */
static void row_norm(tracer *t) {
    double epsilon = epsilon_of(t);
    value x = input(t, 0), w = input(t, 1), bias = input(t, 2), none = {0};
    int axis = axis_attribute(t, -1, x.rank);
    list row = sizes_between(x, axis, x.rank);
    bool is_centred = *function_of(t) == 'l', has_statistics = has_output(t, 1) || has_output(t, 2);
    bool is_affine = lists_equal(sizes_of(w), row) && (!is_centred || lists_equal(sizes_of(bias), row));
    port outputs[] = {{GRADCL_Y}, {has_statistics ? GRADCL_MEAN : 0}, {GRADCL_VARIANCE}, {0}};
    apply_many(t, PORTS({GRADCL_X, x}, {GRADCL_W, is_affine ? w : none}, {GRADCL_BIAS, is_affine ? bias : none}),
               outputs, "%s axis=%d epsilon=%s statistics=%d", function_of(t), axis, real_text(t, epsilon),
               has_statistics);
    value y = outputs[0].value;
    if (!is_affine)
        y = bias.type ? MAP(t, "x*x1+x2", y, w, bias) : MAP(t, "multiply", y, w);
    set_output(t, 0, y);
    set_output(t, 1, outputs[1].value);
    if (has_output(t, 2))
        set_output(t, 2, MAP(t, "rsqrt(x+x1)", outputs[2].value, scalar(t, GRADCL_F32, epsilon)));
}

static void lp_norm(tracer *t) {
    value x = input(t, 0);
    int64_t power = whole_attribute(t, "p", 2);
    refuse_if(t, power != 1 && power != 2, "p is neither 1 nor 2");
    value norm = reduce(t, power == 1 ? "l1" : "l2", cast(t, x, GRADCL_F32), LIST(axis_attribute(t, -1, x.rank)));
    set_output(t, 0, MAP(t, "where(equal(x1,0),0,x/x1)", x, norm));
}

/* ONNX adds its epsilon to the deviation, and not to the variance. */
static void mean_variance_norm(tracer *t) {
    value x = cast(t, input(t, 0), GRADCL_F32);
    list axes = checked_axes(t, list_attribute(t, "axes", LIST(0, 2, 3)), x.rank);
    set_output(t, 0,
               MAP(t, "(x-x1)/(sqrt(x2)+x3)", x, reduce(t, "mean", x, axes), reduce(t, "variance", x, axes),
                   scalar(t, GRADCL_F32, real_attribute(t, "epsilon", 1e-9))));
}

static void local_response_norm(tracer *t) {
    set_output(t, 0,
               apply(t, ON(input(t, 0)), "local_response_norm size=%" PRId64 " alpha=%s beta=%s shift=%s",
                     whole_attribute(t, "size", 0), real_text(t, real_attribute(t, "alpha", 1e-4)),
                     real_text(t, real_attribute(t, "beta", 0.75)), real_text(t, real_attribute(t, "bias", 1))));
}

const translation norm_operators[] = {
    {"BatchNormalization", batch_norm, FLOATS},
    {"GroupNormalization", group_norm, FLOATS},
    {"InstanceNormalization", group_norm, FLOATS},
    {"LRN", local_response_norm, FLOATS},
    {"LayerNormalization", row_norm, FLOATS, "layer_norm"},
    {"LpNormalization", lp_norm, FLOATS},
    {"MeanVarianceNormalization", mean_variance_norm, FLOATS},
    {"RMSNormalization", row_norm, FLOATS, "rms_norm"},
    {0},
};
