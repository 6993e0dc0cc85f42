/* Constants, ranges and random numbers. */
#include "table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void constant_of_shape(tracer *t) {
    value filler = has_attribute(t, "value") ? tensor_attribute(t, "value") : scalar(t, GRADCL_F32, 0);
    set_output(t, 0, broadcast(t, reshape(t, filler, (list){0}), list_input(t, 0)));
}

static void range(tracer *t) {
    value start = host_input(t, 0), limit = host_input(t, 1), step = host_input(t, 2);
    if (!require(t, real_at(step, 0) != 0, "delta is 0"))
        return;
    double span = real_at(limit, 0) - real_at(start, 0);
    if (start.type == GRADCL_F32)
        span = (float)span; /* as ONNX Runtime has it */
    else if (!is_real(start.type) && fabs(span) < 0x1p62)
        span = (double)(whole_at(limit, 0) - whole_at(start, 0));
    set_output(t, 0, sequence(t, (int64_t)fmin(fmax(ceil(span / real_at(step, 0)), 0), 0x1p60), start, step));
}

static void eye(tracer *t) {
    value x = input(t, 0);
    int64_t offset = smaller(larger(whole_attribute(t, "k", 0), -x.sizes[0]), x.sizes[1]);
    set_output(t, 0,
               apply(t, PORTS({0}), "eye y=%s offset=%" PRId64 " type=%s", shape_text(t, sizes_of(x)), offset,
                     gradcl_type_name(output_type(t, 0))));
}

/* a0 - a1 cos(2 pi n / N) + a2 cos(4 pi n / N), whose coefficients add up to 1. */
static void cosine_window(tracer *t) {
    double a0 = !strcmp(function_of(t), "hann") ? 0.5 : 0.42, a1 = 0.5, a2 = 1 - a0 - a1;
    int64_t size = larger(whole_input(t, 0, 0), -1), period = size - !whole_attribute(t, "periodic", 1);
    refuse_if(t, !(TYPE(output_type(t, 0)) & FLOATS), "its output is not a float");
    value turn = scalar(t, GRADCL_F32, 2 * M_PI / (double)period);
    set_output(t, 0,
               MAP(t, "x2-x3*cos(x*x1)+x4*cos(2*x*x1)", positions(t, size, 0, 1), turn, scalar(t, GRADCL_F32, a0),
                   scalar(t, GRADCL_F32, a1), scalar(t, GRADCL_F32, a2)));
}

/* The run's state has its number in the counter's third word and the partition's key. A node puts its own number in
 * the fourth word, and its seed, if it has one, in place of the key. */
static value draw(tracer *t, gradcl_type type, list sizes, const char *keys) {
    bool is_seeded = has_attribute(t, "seed");
    double seed = real_attribute(t, "seed", 0);
    uint32_t *kept = take(t, RANDOM_WORDS, sizeof *kept), *added = take(t, RANDOM_WORDS, sizeof *added);
    refuse_if(t, !(TYPE(type) & FLOATS), "gradcl draws no numbers of that type");
    if (!kept || !added)
        return (value){0};
    for (int i = 0; i < RANDOM_WORDS; i++)
        kept[i] = i < 4 || !is_seeded;
    added[3] = is_seeded ? 0 : (uint32_t)(t->node - t->model->nodes);
    memcpy(&added[4], &seed, sizeof seed);
    value state = MAP(t, "x*x1+x2", t->values[RANDOM_SLOT], {GRADCL_U32, 1, {RANDOM_WORDS}, kept},
                      {GRADCL_U32, 1, {RANDOM_WORDS}, added});
    value y = shaped(t, type, sizes);
    if (!count_of(y))
        return y;
    return reshape(t,
                   apply(t, PORTS({GRADCL_STATE, state}), "random y=%" PRId64 " type=%s %s", count_of(y),
                         gradcl_type_name(type), keys),
                   sizes);
}

static void random_numbers(tracer *t) {
    bool is_normal = !strcmp(function_of(t), "normal");
    double shift = real_attribute(t, is_normal ? "mean" : "low", 0);
    double scale = is_normal ? real_attribute(t, "scale", 1) : real_attribute(t, "high", 1) - shift;
    list sizes = has_input(t, 0) ? sizes_of(input(t, 0)) : list_attribute(t, "shape", (list){0});
    char keys[128];
    refuse_if(t, !isfinite((float)scale), "its range is too wide for float32");
    snprintf(keys, sizeof keys, "distribution=%s scale=%s shift=%s", function_of(t), real_text(t, scale),
             real_text(t, shift));
    set_output(
        t, 0, scale == 0 ? broadcast(t, scalar(t, GRADCL_F32, shift), sizes) : draw(t, output_type(t, 0), sizes, keys));
}

static void bernoulli(tracer *t) {
    value chance = input(t, 0);
    set_output(t, 0, MAP(t, "less", draw(t, GRADCL_F32, sizes_of(chance), "distribution=uniform"), chance));
}

static void dropout(tracer *t) {
    value x = input(t, 0), kept = broadcast(t, scalar(t, GRADCL_BOOL, 1), sizes_of(x));
    refuse_if(t, has_output(t, 1) && t->node->version < 12, "its mask is undefined before opset 12");
    if (whole_input(t, 2, 0)) {
        value ratio =
            has_input(t, 1) ? cast(t, reshape(t, input(t, 1), (list){0}), GRADCL_F32) : scalar(t, GRADCL_F32, 0.5);
        kept = MAP(t, "greater_equal", draw(t, GRADCL_F32, sizes_of(x), "distribution=uniform"), ratio);
        x = MAP(t, "where(x1,x/(1-x2),0)", x, kept, ratio);
    }
    set_output(t, 0, x);
    set_output(t, 1, kept);
}

const translation creation_operators[] = {
    {"Bernoulli", bernoulli, REALS},
    {"BlackmanWindow", cosine_window, INTEGERS, "blackman"},
    {"ConstantOfShape", constant_of_shape, INTEGERS},
    {"Dropout", dropout, REALS},
    {"EyeLike", eye, ANY_TYPE},
    {"HannWindow", cosine_window, INTEGERS, "hann"},
    {"RandomNormal", random_numbers, ANY_TYPE, "normal"},
    {"RandomNormalLike", random_numbers, ANY_TYPE, "normal"},
    {"RandomUniform", random_numbers, ANY_TYPE, "uniform"},
    {"RandomUniformLike", random_numbers, ANY_TYPE, "uniform"},
    {"Range", range, NUMBERS},
    {0},
};
