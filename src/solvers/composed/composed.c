/* Operators that are a few steps of others, with float32 between the steps. */
#include "solvers/common/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Sets `y` to the formula of the inputs, which end with an absent one. Returns `y`. */
GRC_PRINTF(4) static grc_held compute(grc_job *job, grc_held y, const grc_held *inputs, const char *format, ...) {
    gradcl_elementwise_desc desc = GRADCL_ELEMENTWISE_DESC();
    grc_given given[GRADCL_MAX_ELEMENTWISE_TENSORS + 2] = {{GRADCL_Y, y}};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(desc.function, sizeof desc.function, format, arguments);
    va_end(arguments);
    for (int i = 0; inputs[i].tensor.type; i++)
        given[i + 1] = (grc_given){GRADCL_X, inputs[i]};
    grc_step(job, "elementwise", &desc, given);
    return y;
}

#define OF(...) ((const grc_held[]){__VA_ARGS__, {0}})
#define NUMBER(value) grc_float_word((float)(value)).text

/* Of a one-letter name whose value is not negative. A driver's pow is several times slower than any of these. */
static grc_word power_of(const char *name, float power) {
    static const struct {
        float power;
        const char *formula;
    } known[] = {{0, "1"},          {1, "@"},
                 {2, "@*@"},        {3, "@*@*@"},
                 {0.5F, "sqrt(@)"}, {-0.5F, "rsqrt(@)"},
                 {-1, "(1/@)"},     {-0.75F, "rsqrt(@)*sqrt(rsqrt(@))"}};
    grc_word word;
    snprintf(word.text, sizeof word.text, "exp(%.40s*log(@))", NUMBER(power));
    for (int i = 0; i < GRC_COUNT(known); i++)
        if (known[i].power == power)
            snprintf(word.text, sizeof word.text, "%s", known[i].formula);
    for (char *place = word.text; (place = strchr(place, '@'));)
        *place = *name;
    return word;
}

static grc_held x_of(const grc_job *job) {
    return grc_held_in(job, grc_has(job->problem, GRC_AUX) ? GRC_AUX : GRC_SRC);
}

static grc_held floats_like(grc_job *job, grc_held model) {
    return grc_scratch(job, GRADCL_F32, &model.tensor);
}

/* For the norms along the problem's axes. */
static grc_held floats_for_rows(grc_job *job) {
    grc_held model = x_of(job);
    for (uint32_t axis = 0; axis < model.tensor.rank; axis++)
        model.tensor.sizes[axis] = job->problem->composed.axes >> axis & 1 ? 1 : model.tensor.sizes[axis];
    return floats_like(job, model);
}

static grc_held powers_of_x(grc_job *job, float power) {
    return compute(job, floats_like(job, x_of(job)), OF(x_of(job)), "a=abs(x); y=%s", power_of("a", power).text);
}

static void plan_lp_pool(grc_job *job) {
    const grc_problem *problem = job->problem;
    bool forward = grc_has_trait(problem, GRC_FORWARD);
    float power = problem->composed.power;
    grc_held x = x_of(job), y = grc_held_in(job, forward ? GRC_DST : GRC_SRC), powers = powers_of_x(job, power),
             means = floats_like(job, y);
    gradcl_pool_desc pool = GRADCL_POOL_DESC(.include_pad = 1);
    for (int axis = 0; axis < problem->spatial_rank; axis++) { /* every window is whole, so all have one divisor */
        grc_window w = problem->windows[axis];
        w.pad_end = grc_max((y.tensor.sizes[axis + 2] - 1) * w.stride + grc_window_reach(&w) - w.pad_begin -
                                x.tensor.sizes[axis + 2],
                            0);
        grc_set_pool_window(&pool, axis, w);
    }
    GRC_STEP(job, avg_pool, pool, {GRADCL_X, powers}, {GRADCL_Y, means});
    grc_word taps = grc_float_word((float)grc_window_taps(problem));
    if (forward) {
        compute(job, y, OF(means), "t=x*%s; y=%s", taps.text, power_of("t", 1 / power).text);
        return;
    }
    compute(job, means, OF(means, y), "t=x*%s; y=where(equal(t,0), 0, x1*%s*%s)", taps.text, taps.text,
            power_of("t", 1 / power - 1).text);
    GRC_STEP(job, avg_pool_grad, pool, {GRADCL_DY, means}, {GRADCL_DX, powers});
    compute(job, grc_held_in(job, GRC_DST), OF(x, powers), "a=abs(x); y=sign(x)*%s*x1", power_of("a", power - 1).text);
}

static void plan_lp_normalize(grc_job *job) {
    const grc_composed *settings = &job->problem->composed;
    float power = settings->power;
    grc_held x = x_of(job), norms = floats_for_rows(job), dst = grc_held_in(job, GRC_DST);
    gradcl_reduce_desc reduce =
        GRADCL_REDUCE_DESC(.axes = settings->axes,
                           .function = power == 2 ? GRADCL_REDUCE_FUNCTION_L2 : GRADCL_REDUCE_FUNCTION_L1);
    grc_held terms = power == 1 || power == 2 ? x : powers_of_x(job, power);
    GRC_STEP(job, reduce, reduce, {GRADCL_X, terms}, {GRADCL_Y, norms});
    if (terms.slot == GRC_WORKSPACE)
        compute(job, norms, OF(norms), "t=x; y=%s", power_of("t", 1 / power).text);
    if (grc_has_trait(job->problem, GRC_FORWARD)) {
        compute(job, dst, OF(x, norms), "x/maximum(x1, %s)", NUMBER(settings->epsilon));
        return;
    }
    grc_held dy = grc_held_in(job, GRC_SRC), dots = floats_for_rows(job);
    GRC_STEP(job, multiply_grad, GRADCL_BINARY_DESC(), {GRADCL_DY, dy}, {GRADCL_OTHER, x}, {GRADCL_DX, dots});
    compute(job, dst, OF(x, norms, dy, dots),
            "e=%s; r=1/maximum(x1, e); a=abs(x)*r; y=(x2 - where(greater(x1, e), sign(x)*%s*x3*r, 0))*r",
            NUMBER(settings->epsilon), power_of("a", power - 1).text);
}

/* A view with the problem's axes last. */
static grc_held as_rows(const grc_job *job, grc_held held, int64_t *first) {
    grc_held view = held;
    int count = 0;
    for (uint32_t is_summed = 0; is_summed < 2; is_summed++) {
        *first = count;
        for (uint32_t axis = 0; axis < held.tensor.rank; axis++) {
            if ((job->problem->composed.axes >> axis & 1) == is_summed) {
                view.tensor.sizes[count] = held.tensor.sizes[axis];
                view.tensor.strides[count++] = held.tensor.strides[axis];
            }
        }
    }
    view.tensor.layout = GRADCL_STRIDED;
    return view;
}

static void plan_mean_variance(grc_job *job) {
    const grc_composed *settings = &job->problem->composed;
    grc_held src = grc_held_in(job, GRC_SRC), dst = grc_held_in(job, GRC_DST);
    if (settings->moments == GRADCL_MOMENTS_MEAN) { /* which is its own gradient */
        grc_held means = floats_for_rows(job);
        GRC_STEP(job, reduce, GRADCL_REDUCE_DESC(.axes = settings->axes, .function = GRADCL_REDUCE_FUNCTION_MEAN),
                 {GRADCL_X, src}, {GRADCL_Y, means});
        compute(job, dst, OF(src, means), "x-x1");
        return;
    }
    bool centres = settings->moments == GRADCL_MOMENTS_BOTH;
    gradcl_layer_norm_desc norm = GRADCL_LAYER_NORM_DESC(.has_axis = 1, .epsilon = settings->epsilon);
    grc_given x = {GRADCL_X, as_rows(job, x_of(job), &norm.axis)};
    dst = as_rows(job, dst, &norm.axis);
    if (grc_has_trait(job->problem, GRC_FORWARD)) {
        grc_step(job, centres ? "layer_norm" : "rms_norm", &norm, (grc_given[]){x, {GRADCL_Y, dst}, {0}});
        return;
    }
    grc_given variance = {GRADCL_VARIANCE, as_rows(job, floats_for_rows(job), &norm.axis)};
    grc_given mean = {centres ? GRADCL_MEAN : 0, as_rows(job, floats_for_rows(job), &norm.axis)};
    gradcl_layer_norm_desc forward = norm;
    forward.statistics = 1;
    grc_step(job, centres ? "layer_norm" : "rms_norm", &forward,
             (grc_given[]){x, {GRADCL_Y, floats_like(job, x.held)}, variance, mean, {0}});
    grc_step(job, centres ? "layer_norm_grad_input" : "rms_norm_grad_input", &norm,
             (grc_given[]){x, {GRADCL_DY, as_rows(job, src, &norm.axis)}, {GRADCL_DX, dst}, variance, mean, {0}});
}

/* A packed tensor as pooling sees it: for a window on the channels, they become the first spatial axis. */
static grc_held for_pooling(const grc_job *job, grc_held held) {
    const gradcl_tensor *tensor = &held.tensor;
    if (job->problem->composed.axes != 2)
        return held;
    int64_t channels = tensor->sizes[1], inner = tensor->strides[1],
            outer = grc_tensor_elements(tensor) / (channels * inner);
    held.tensor = (gradcl_tensor){
        GRADCL_F32, GRADCL_CHANNELS_FIRST, inner > 1 ? 4 : 3, 0, {outer, 1, channels, inner > 1 ? inner : 0}};
    return held;
}

static void plan_local_response(grc_job *job) {
    const grc_composed *settings = &job->problem->composed;
    grc_held x = x_of(job), squares = powers_of_x(job, 2), means = floats_like(job, x), dst = grc_held_in(job, GRC_DST);
    gradcl_pool_desc pool = GRADCL_POOL_DESC(.include_pad = 1);
    for (int axis = 0; axis + 2 < (int)for_pooling(job, means).tensor.rank; axis++) {
        int64_t size = settings->axes == 2 && axis ? 1 : settings->size;
        grc_set_pool_window(&pool, axis, (grc_window){size, 1, 1, (size - 1) / 2, size / 2});
    }
    GRC_STEP(job, avg_pool, pool, {GRADCL_X, for_pooling(job, squares)}, {GRADCL_Y, for_pooling(job, means)});
    char factor[512];
    snprintf(factor, sizeof factor, "t=%.40s+%.40s*x1; f=%s", NUMBER(settings->shift), NUMBER(settings->alpha),
             power_of("t", -settings->beta).text);
    if (grc_has_trait(job->problem, GRC_FORWARD)) {
        compute(job, dst, OF(x, means), "%s; y=x*f", factor);
        return;
    }
    grc_held dy = grc_held_in(job, GRC_SRC), spread = floats_like(job, x);
    compute(job, squares, OF(x, means, dy), "%s; y=x2*x*f/t", factor);
    GRC_STEP(job, avg_pool_grad, pool, {GRADCL_DY, for_pooling(job, squares)}, {GRADCL_DX, for_pooling(job, spread)});
    compute(job, dst, OF(x, means, dy, spread), "%s; y=x2*f - %s*x*x3", factor,
            NUMBER(2 * settings->alpha * settings->beta));
}

static void plan(grc_job *job) {
    const grc_family *family = job->problem->op->family;
    (family == &grc_lp_pool_family              ? plan_lp_pool
     : family == &grc_local_response_family     ? plan_local_response
     : grc_has_trait(job->problem, GRC_BY_NORM) ? plan_lp_normalize
                                                : plan_mean_variance)(job);
}

/* Each step has its own solver's guess, so these have no parameters. */
GRC_ONE_TIER(composed_cpu, GRC_CPU_TIER, plan, .applies = grc_cpu_tier_applies, .guess = grc_guess_cpu_tier,
             .error_bound = grc_bound_of_blocked_sums);
GRC_ONE_TIER(composed_gpu, GRC_GPU_TIER, plan, .guess = grc_guess_gpu_tier, .error_bound = grc_bound_of_blocked_sums);
GRC_ONE_TIER(composed_generic, GRC_GENERIC_TIER, plan, .is_generic = true, .guess = grc_guess_generic,
             .error_bound = grc_bound_of_blocked_sums);
