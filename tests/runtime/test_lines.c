/* Problem lines, and the numbers and tensors under them. No device is needed. */
#include "support.h"
#include "verify/sample.h"

#include <locale.h>

static const char *const refusals[][2] = {
    {"activation x=3", "activation is missing"},
    {"activation_grad x=3 activation=silu from_output=1", "silu"},
    {"prelu x=2x3 w=2", "w is 2"},
    {"add x=2x3 other=2", "equal or 1"},
    {"pad x=1x1x3 pad=3 mode=reflect", "shorter"},
    {"pad x=1x1x3 pad_begin=-2 pad_end=-1", "crops away"},
    {"pixel_shuffle x=1x6x2x2 factor=2", "multiple of factor^2"},
    {"batch_norm x=1x3", "more than one value"},
    {"batch_norm x=2x3 mean.type=f16", "must be f32"},
    {"group_norm x=2x6 groups=4", "does not divide"},
    {"loss x=2x3 ignore_label=1", "cross_entropy only"},
    {"batch_norm x=2x3 epsilon=0", "above 0"},
    {"sgd x=3 nesterov=1", "momentum is 0"},
    {"adam x=3 momentum=0.9", "does not apply"},
    {"conv_transpose x=1x4x5x5 w=3x2x3x3", "channel"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 groups=0", "groups"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 groups=3", "groups"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride=0", "stride"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride=2,2,2", "stride"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride=2 output_pad=2", "output_pad"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 output_pad=-1250999896764", "output_pad"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 dilation=9223372036854775807", "dilation"},
    {"conv_transpose x=1x1x2x2 w=1x1x2x2 stride=2 pad=2", "pad"},
    {"conv_transpose x=10x3x5x10x15 w=3x1x10x10x10 stride=2,4,6 pad=5 y=10x1x10x38x87", "10"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 strides=2", "strides"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 type=f8", "f8"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 y.strides=0,0,0,0", "strides"},
    {"conv_transpose x=4294967296x4294967296x4x4 w=4294967296x1x1x1", "large"},
    {"conv_transpose x=1x1x1x1x1x1x1x1x1 w=1x1x1x1x1x1x1x1x1", "8"},
    {"conv x=1x4x2x2 w=2x4x5x5", "5"},
    {"conv_grad_input x=1x4x5x5 w=2x4x3x3 activation=relu", "activation"},
    {"max_pool x=1x1x4x4 window=0", "window"},
    {"max_pool_grad x=1x1x4x4 window=2 stride=0", "stride"},
    {"avg_pool_grad x=1x1x4x4 window=2 stride=2 y=1x1x4x4", "4"},
    {"avg_pool x=1x1x4x4 window=2 pad=-1", "pad"},
    {"resample x=1x1x4x4 y=1x1x8x8 scale=1,1,0,2", "scale"},
    {"resample x=1x1x4x4 y=1x1x8x8 scale=1,1,nan,2", "scale"},
    {"resample_grad x=1x1x4x4 y=1x1x8x8 mode=blurry", "blurry"},
    {"deconvolve x=1x1x4x4", "deconvolve"},
    {"", "empty"},
    {"conv_transpose w=4x2x3x3", "x is missing"},
    {"conv_transpose x=1x4x5x5", "w is missing"},
    {"conv_transpose x=1x4 w=4x2", "3 axes"},
    {"conv_transpose x=1x4x0x5 w=4x2x3x3", "at least 1"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 pad=1 pad=2", "twice"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride", "key=value"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride=2,0", "stride"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 accumulate=1", "accumulate"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 alpha=1e99", "alpha"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 x.type=i32", "x.type"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 x.strides=1,1,-1,1", "x.strides"},
    {"conv_transpose x=2x4x5x5 w=4x2x3x3 x.strides=9223372036854775807", "large"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 y=1x3x7x7", "must be 1x2x7x7"},
    {"conv_transpose x=1x4x5x5 w=4x2x3x3 stride=2 output_pad=1 y=1x2x11x11", "must be 1x2x12x12"},
    {"conv_transpose x=1x1x99999999999 w=1x1x3 stride=2000000000", "large"},
    {"conv x=1x4x5x5 w=2x4x3x3 output_pad=1", "output_pad"},
    {"max_pool x=1x1x4x4", "window is missing"},
    {"max_pool x=1x1x4x4 window=5", "spans 5"},
    {"max_pool x=1x1x4x4 window=2 include_pad=1", "include_pad"},
    {"max_pool x=2x1x50000x50000 window=2 indices=1 indices.type=u32", "too large"},
    {"max_pool x=1x1x4x4 window=2 indices=1 indices.type=f32", "indices.type"},
    {"resample x=4x4", "y is missing"},
    {"resample x=4x4 y=8", "axes"},
    {"resample x=0x4 y=1x4", "both"},
    {"resample x=4x4x4 y=8x8x8 scale=2,2", "scale"},
    {"resample x=8 y=4 antialias=1", "nearest"},
    {"resample x=9 y=99999999999 mode=cubic", "too large"},
    {"slice x=4x5 step=0", "step"},
    {"slice x=4x5 step=1,0", "step is 0 on axis 1"},
    {"slice x=4x5 start=0,6", "start is 6"},
    {"slice x=4x5 y=3x5 step=2,1", "at most 2"},
    {"slice x=4 type=i32 y.type=f32", "that of x"},
    {"tile x=99999999 repeats=99999999999", "too large"},
    {"pad_axes x=3 before=-2 after=-2", "crop"},
    {"pad_axes x=0 after=1 mode=wrap", "empty"},
    {"fill y=3 type=u8 value=256", "does not hold"},
    {"fill y=3 type=i32 value=0.5", "does not hold"},
    {"fill y=3 type=i64 value=9223372036854775808", "does not hold"},
    {"fill y=3 value=one", "must be a number"},
    {"join x=2x3 x1=3x3 axis=1", "x1 is 3x3 but must be 2x3"},
    {"join x=2 x2=2", "x1 is not"},
    {"split x=5 y=2 y1=2", "must be 4"},
    {"space_to_depth x=1x1x4x5 factor=2", "multiples"},
    {"unfold x=1x1x2 window=3", "spans 3"},
    {"fold y=1x1x4 window=2 type=i32", "x.type"},
    {"gather x=3x4 indices=2x5 form=elements", "no larger"},
    {"gather x=3x4 indices=2x3 form=nd", "last size"},
    {"gather x=3x4 indices=2 axis=2", "axis is 2"},
    {"scatter_grad x=3 indices=2 combine=max", "gradient"},
    {"top_k x=3x4 k=5", "k is 5"},
    {"sort x=3000000000", "2^31"},
    {"grid_sample x=1x1x4x4 grid=1x2x2x3", "coordinates"},
    {"roi_align x=1x2x4x4 y=3x1x2x2", "same channels"},
    {"lp_pool x=1x1x4 window=2 power=0.5", "at least 1"},
    {"random y=4 distribution=bits scale=2", "bits"},
    {"loss x=2x3 function=cross_entropy label_smoothing=2", "from 0 to 1"},
    {"loss x=2x3 weighted=1", "cross_entropy only"},
};

static const char *const canonical_forms[][2] = {
    {"fill y=2 type=u64 value=18446744073709551615", "fill y=2 value=18446744073709551615 type=u64"},
    {"fill y=2 type=i64 value=-9223372036854775808", "fill y=2 value=-9223372036854775808 type=i64"},
    {"fill y=2 value=-0", "fill y=2 value=-0"},
    {"range y=2 type=f64 start=1e-1 step=1.0", "range y=2 start=0.1 type=f64"},
    {"slice x=4x6 y=4x1 start=0,-1 step=1", "slice x=4x6 start=0,5"},
    {"loss x=2x3x4 function=cross_entropy ignore_label=-100 layout=last",
     "loss x=2x3x4 function=cross_entropy layout=last"},
    {"adam x=3 beta1=0 beta2=0.999", "adam x=3 beta1=0"},
    {"loss x=2x3 ignore_label=0 function=cross_entropy", "loss x=2x3 function=cross_entropy ignore_label=0"},
    {"batch_norm x=2x3x4 momentum=0.5 epsilon=0.00001 type=f16", "batch_norm x=2x3x4 type=f16"},
    {" conv_transpose\tlayout=last pad_end=1 pad_begin=1,1 w=4x2x3x3 x=1x4x5x5 stride=2,2 groups=1 type=f32\n",
     "conv_transpose x=1x4x5x5 w=4x2x3x3 stride=2 pad=1 layout=last"},
    {"conv_transpose x=10x3x5x10x15 w=3x1x10x10x10 stride=2,4,6 pad=5 y=10x1x9x38x87",
     "conv_transpose x=10x3x5x10x15 w=3x1x10x10x10 stride=2,4,6 pad=5 output_pad=1,2,3"},
    {"conv_transpose x=1x1x4 w=1x1x3 stride=2 y=1x1x8", "conv_transpose x=1x1x4 w=1x1x3 y=1x1x8 stride=2"},
    {"conv x=2x3x4 w=1x3x1 x.strides=12,1,3 alpha=0.5", "conv x=2x3x4 w=1x3x1 layout=last y.layout=first"},
    {"conv x=1x1x4 w=1x1x1 activation=leaky_relu alpha=0", "conv x=1x1x4 w=1x1x1 activation=leaky_relu alpha=0"},
    {"conv x=1x1x4 w=1x1x1 activation=leaky_relu alpha=.10", "conv x=1x1x4 w=1x1x1 activation=leaky_relu alpha=0.1"},
    {"conv_grad_weight x=2x2x4 w=2x2x1 type=f16 w.type=f32 dy.strides=0",
     "conv_grad_weight x=2x2x4 w=2x2x1 type=f16 dy.strides=0,0,0 dw.type=f32"},
    {"max_pool_grad x=1x2x4 window=2 indices=1 x.layout=last",
     "max_pool_grad x=1x2x4 window=2 indices=1 dx.layout=last"},
};

static void bad_lines_are_refused_by_cause(void) {
    char line[GRADCL_MAX_PROBLEM_BYTES];
    for (int i = 0; i < GRC_COUNT(refusals); i++) {
        note("%s", refusals[i][0]);
        REFUSED(gradcl_problem_canonicalize(refusals[i][0], line, sizeof line), refusals[i][1]);
    }
    REFUSED(gradcl_problem_canonicalize("conv x=1x1x1 w=1x1x1", line, 20), "21 bytes");
}

static void lines_have_one_canonical_form(void) {
    char line[GRADCL_MAX_PROBLEM_BYTES];
    for (int i = 0; i < GRC_COUNT(canonical_forms); i++) {
        OK(gradcl_problem_canonicalize(canonical_forms[i][0], line, sizeof line));
        note("%s", line);
        CHECK(strcmp(line, canonical_forms[i][1]) == 0);
    }
}

static void printed_lines_read_back_as_the_same_problem(void) {
    grc_random random = {11};
    for (int i = 0; i < 2000; i++) {
        grc_spec spec, back;
        grc_text line = {0}, again = {0};
        OK(grc_sample_problem(&random, ~0U, GRC_HUGE, &spec));
        grc_spec_print(&spec, &line);
        note("%s", line.data);
        OK(grc_spec_from_line(line.data, &back));
        grc_spec_print(&back, &again);
        CHECK(strcmp(line.data, again.data) == 0);
        CHECK(memcmp(spec.problem.operands, back.problem.operands, sizeof back.problem.operands) == 0);
        CHECK(memcmp(spec.problem.windows, back.problem.windows, sizeof back.problem.windows) == 0);
        grc_text_free(&line);
        grc_text_free(&again);
    }
}

static void floats_read_back_exactly_in_any_locale(void) {
    grc_random random = {5};
    setlocale(LC_NUMERIC, "de_DE.UTF-8"); /* a decimal comma, where it is installed */
    CHECK(strcmp(grc_float_word(1.5F).text, "1.5") == 0 && strcmp(grc_float_word(100).text, "100") == 0);
    for (int i = 0; i < 20000; i++) {
        uint32_t bits = (uint32_t)grc_random_bits(&random);
        float value, back;
        memcpy(&value, &bits, sizeof value);
        grc_word word = grc_float_word(value);
        CHECK(grc_parse_float(word.text, strlen(word.text), &back) == (bool)isfinite(value));
        CHECK(!isfinite(value) || back == value);
    }
    setlocale(LC_NUMERIC, "C");
}

static void halves_round_to_nearest_even(void) {
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        uint16_t pair[] = {bits, (uint16_t)(bits + 1)}, stored[2];
        double low = grc_load_element(GRADCL_F16, pair, 0), high = grc_load_element(GRADCL_F16, pair, 1);
        grc_store_element(GRADCL_F16, stored, 0, -low);
        grc_store_element(GRADCL_F16, stored, 1, (low + high) / 2);
        CHECK(low < high && stored[0] == (bits | 0x8000) && stored[1] == bits + (bits & 1));
    }
    CHECK(grc_load_element(GRADCL_F16, (uint16_t[]){0x3c00}, 0) == 1);
}

static gradcl_tensor random_view(grc_random *random, int64_t offset, unsigned char *marks) {
    gradcl_tensor view = {.type = GRADCL_F32, .rank = 3};
    int64_t at[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        view.sizes[axis] = grc_random_int(random, 1, 3);
        view.strides[axis] = grc_random_int(random, 0, 12);
    }
    do
        marks[offset + grc_tensor_offset(&view, at)]++;
    while (grc_next_index(3, view.sizes, at));
    return view;
}

static void no_overlap_is_missed(void) {
    grc_random random = {3};
    int interleaved = 0;
    for (int i = 0; i < 20000; i++) {
        unsigned char in_a[128] = {0}, in_b[128] = {0};
        int64_t offset = grc_random_int(&random, 0, 12);
        gradcl_tensor a = random_view(&random, 0, in_a), b = random_view(&random, offset, in_b);
        bool shared = false, repeated = false, reported = grc_tensors_overlap(&a, 0, &b, 4 * offset);
        for (int j = 0; j < 128; j++) {
            shared |= in_a[j] && in_b[j];
            repeated |= in_a[j] > 1;
        }
        CHECK((reported || !shared) && (grc_tensor_overlaps_itself(&a) || !repeated));
        interleaved += !reported && offset < grc_tensor_span(&a);
    }
    CHECK(interleaved > 100);
}

SUITE(lines, TEST(bad_lines_are_refused_by_cause), TEST(lines_have_one_canonical_form),
      TEST(printed_lines_read_back_as_the_same_problem), TEST(floats_read_back_exactly_in_any_locale),
      TEST(halves_round_to_nearest_even), TEST(no_overlap_is_missed));
