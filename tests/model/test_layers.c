/* Layers' shapes, parameters and fillers. */
#include "networks.h"

#include <stdio.h>

#define IMAGE "x input - shape=1x4x2x2; "
#define WIDE "x input - shape=1x48x8x8; y conv_transpose x kernel_size=5 kernel_depth=24 groups=2 "

static void halcons_defaults_and_shapes_hold(void) {
    static const char *const defaults[][2] = {{"bias_term", "true"},
                                              {"is_inference_output", "false"},
                                              {"learning_rate_multiplier", "1"},
                                              {"output_padding", "0"},
                                              {"weight_filler", "xavier"},
                                              {"weight_filler_const_val", "0.5"},
                                              {"weight_filler_variance_norm", "norm_in"},
                                              {"kernel_size", "3"},
                                              {"stride", "2"},
                                              {"kernel_depth", "6"},
                                              {"groups", "1"},
                                              {"padding", "half_kernel_size"},
                                              {"name", "up"},
                                              {"input_depth", "4"},
                                              {"input_layer", "x"},
                                              {"output_layer", "up"},
                                              {"padding_type", "half_kernel_size"},
                                              {"num_trainable_params", "222"},
                                              {"shape", "1x6x3x3"}};
    gradcl_layer *x, *up, *down;
    const char *value;
    OK(gradcl_layer_create("input", "x", NULL, 0, "shape=1x4x2x2", &x));
    OK(gradcl_layer_create_conv_transpose(x, "up", 3, 2, 6, 1, "half_kernel_size", NULL, &up));
    for (int i = 0; i < GRC_COUNT(defaults); i++) {
        OK(gradcl_layer_get(up, defaults[i][0], &value));
        CHECK(strcmp(value, defaults[i][1]) == 0);
    }
    REFUSED(gradcl_layer_get(up, "colour", &value), "layer 'up': there is no parameter 'colour'");
    REFUSED(gradcl_layer_get(x, "input_layer", &value), "layer 'x': there is no parameter 'input_layer'");
    OK(gradcl_layer_create_conv(up, "down", 3, 2, 4, 1, NULL, "shared_weight=other", &down));
    OK(gradcl_layer_get(down, "num_trainable_params", &value));
    CHECK(strcmp(value, "4") == 0);
    gradcl_layer_release(down);
    OK(gradcl_layer_create_conv(up, "down", 3, 2, 4, 1, "half_kernel_size", NULL, &down));
    gradcl_layer_release(x);
    gradcl_layer_release(up);
    OK(gradcl_layer_get(down, "shape", &value));
    CHECK(strcmp(value, "1x4x2x2") == 0);
    gradcl_layer_release(down);

    static const char *const shapes[][2] = {{"padding=1", "1x1x3x3"},
                                            {"output_padding=1", "1x1x4x4"},
                                            {"padding=none output_padding=0", "1x1x5x5"},
                                            {"padding=2,0", "1x1x5x1"},
                                            {"padding=1,0,2,1", "1x1x2x4"},
                                            {"kernel_size=4 padding=half_kernel_size", "1x1x2x2"},
                                            {"kernel_depth=6 groups=2", "1x6x2x2"}};
    gradcl_model *model = network(IMAGE "y conv_transpose x stride=2", NULL);
    for (int i = 0; i < GRC_COUNT(shapes); i++) {
        note("%s", shapes[i][0]);
        OK(gradcl_model_set(model, "y", shapes[i][0]));
        CHECK(has_value(model, "y", "shape", shapes[i][1]));
    }
    gradcl_model_release(model);
}

static void four_paddings_are_left_right_top_bottom(void) {
    gradcl_model *model = network("x input - shape=1x1x1x1; y conv_transpose x padding=2,0,0,1", NULL);
    write_values(model, "y", GRADCL_W, &(values){9, {1, 2, 3, 4, 5, 6, 7, 8, 9}});
    write_values(model, "x", GRADCL_Y, &(values){1, {1}});
    OK(gradcl_model_apply(model, NULL));
    CHECK(same_bits(read_values(model, "y", GRADCL_Y), &(values){2, {3, 6}}));
    gradcl_model_release(model);
}

/* z is never written, and the layer behind it is never run. */
static void a_second_input_gives_only_its_size(void) {
    gradcl_model *model = network("x input - shape=1x1x2; z input - shape=3x2x6; s conv z kernel_size=2;"
                                  "out resample x,s mode=linear coords=align_corners;"
                                  "y conv_transpose x,s kernel_size=2 stride=2 weight_filler=const",
                                  NULL);
    write_values(model, "x", GRADCL_Y, &(values){2, {4, 8}});
    OK(gradcl_model_apply(model, NULL));
    CHECK(same_bits(read_values(model, "out", GRADCL_Y), &(values){5, {4, 5, 6, 7, 8}}));
    CHECK(same_bits(read_values(model, "y", GRADCL_Y), &(values){5, {2, 2, 4, 4, 0}}));
    OK(gradcl_model_forward(model, NULL));
    write_random(model, "y", GRADCL_DY, 1);
    OK(gradcl_model_backward(model, NULL));
    REFUSED(gradcl_model_find(model, "s", GRADCL_DW, &(gradcl_model_tensor){0}), "no gradients");
    gradcl_model_release(model);
}

static void bad_layers_are_refused_by_name(void) {
    static const char *const cases[][2] = {
        {IMAGE "x relu x", "two layers are named 'x'"},
        {IMAGE "a relu x; b tanh a; a add a,b", "two layers are named 'a'"},
        {IMAGE "y lstm x", "layer 'y': there is no layer type"},
        {IMAGE "y relu x,x", "layer 'y': it has 2 inputs"},
        {IMAGE "y relu nothing", "layer 'y': input 0 is NULL"},
        {IMAGE "y conv x kernel=3", "no parameter 'kernel'; it takes: kernel_size"},
        {IMAGE "y conv x stride", "key=value"},
        {IMAGE "y conv x stride=1 stride=2", "twice"},
        {IMAGE "y conv x stride=0", "stride is '0'"},
        {IMAGE "y conv x", "layer 'y': conv: on spatial axis 0"},
        {IMAGE "y conv_transpose x padding=3", "below the kernel's size"},
        {IMAGE "y conv_transpose x padding=1,1,1", "needs 1, 2 or 4"},
        {IMAGE "y conv_transpose x stride=2 output_padding=2", "below the stride"},
        {IMAGE "y conv_transpose x groups=3 kernel_depth=3", "must divide"},
        {IMAGE "y conv_transpose x weight_filler=he", "one of: xavier msra"},
        {IMAGE "y conv_transpose x weight_filler_variance_norm=9", "only the msra"},
        {IMAGE "y conv_transpose x learning_rate_multiplier=-1", "at least 0"},
        {IMAGE "y batch_norm x momentum=2", "from 0 to 1"},
        {IMAGE "z input - shape=1x4x2x3; y concat x,z", "layer 'y': input 0 is 1x4x2x2 and input 1 is 1x4x2x3"},
        {IMAGE "z input - shape=1x3x2x2; y add x,z", "layer 'y': add: x is"},
        {IMAGE "z input - shape=1x1x2x2; y l1 x,z", "input 1 must be 1x4x2x2"},
        {IMAGE "y resample x,x,x", "it has 3 inputs"},
        {IMAGE "y conv x,x kernel_size=1", "it has 2 inputs"},
        {IMAGE "y resample x,x size=3", "size is 3, but input 1 gives the size"},
        {IMAGE "z input - shape=1x4x2; y resample x,z", "input 1, which gives the size, is 1x4x2"},
        {IMAGE "z input - shape=1x1x5x7; y conv_transpose x,z stride=2", "axis 1 the output can only be 5 to 6"},
        {IMAGE "z input - shape=1x1x4x5; y conv_transpose x,z stride=2", "axis 0 the output can only be 5 to 6"},
        {IMAGE "z input - shape=1x1x6x6; y conv_transpose x,z stride=2 output_padding=1", "input 1 gives the size"},
        {IMAGE "y cross_entropy x,x", "must be labels"},
        {IMAGE "y l1 x,x; z add y,y", "make each loss an output"},
        {"x input -", "shape is missing"},
        {"x input - shape=1x1x1x1x1x1x1x1x1", "9 axes"},
    };
    gradcl_model *model;
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        note("%s", cases[i][0]);
        REFUSED(try_network(shared_context(), cases[i][0], NULL, &model), cases[i][1]);
    }
    REFUSED(try_network(shared_context(), IMAGE "y relu x", "optimizer=adam beta1=1", &model), "settings: adam: beta1");
    REFUSED(gradcl_layer_create("input", "a b", NULL, 0, "shape=1", &(gradcl_layer *){NULL}), "no space");
    REFUSED(gradcl_layer_create("input", "\xff", NULL, 0, "shape=1", &(gradcl_layer *){NULL}), "UTF-8");
}

static void fillers_have_their_mean_and_variance(void) {
    static const struct {
        const char *layers;
        double variance;
    } cases[] = {
        {WIDE, 1.0 / 600},
        {WIDE "weight_filler_variance_norm=norm_out", 1.0 / 300},
        {WIDE "weight_filler_variance_norm=norm_average", 1.0 / 450},
        {WIDE "weight_filler=msra", 2.0 / 600},
        {WIDE "weight_filler=msra weight_filler_variance_norm=50", 2.0 / 50},
        {"x input - shape=1x48x8x8; y conv x kernel_size=5 kernel_depth=24 groups=2", 1.0 / 600},
    };
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        gradcl_model *model = network(cases[i].layers, NULL);
        const values *w = read_values(model, "y", GRADCL_W);
        double mean = 0, variance = 0, largest = 0, count = (double)w->count;
        for (int64_t j = 0; j < w->count; j++) {
            mean += w->at[j] / count;
            variance += w->at[j] * w->at[j] / count;
            largest = fmax(largest, fabsf(w->at[j]));
        }
        CHECK(fabs(mean) < 4 * sqrt(cases[i].variance / count) && fabs(variance / cases[i].variance - 1) < 0.05);
        CHECK((largest > 1.74 * sqrt(cases[i].variance)) == (strstr(cases[i].layers, "msra") != NULL));
        gradcl_model_release(model);
    }
}

static void fillers_follow_the_seed_and_their_parameters(void) {
    gradcl_model *model = network(WIDE, "seed=1"), *twin = network(WIDE, "seed=1");
    CHECK(same_bits(read_values(model, "y", GRADCL_W), read_values(twin, "y", GRADCL_W)));
    OK(gradcl_model_set(twin, NULL, "seed=2"));
    CHECK(!same_bits(read_values(model, "y", GRADCL_W), read_values(twin, "y", GRADCL_W)));
    OK(gradcl_model_set(model, "y", "weight_filler=const"));
    CHECK(read_values(model, "y", GRADCL_W)->at[77] == 0.5F);
    OK(gradcl_model_set(model, "y", "weight_filler_const_val=-3"));
    CHECK(read_values(model, "y", GRADCL_W)->at[77] == -3 && read_values(model, "y", GRADCL_BIAS)->at[3] == 0);
    gradcl_model_release(model);
    gradcl_model_release(twin);

    model = network("x input - shape=1x2x3; y conv_transpose x kernel_size=4 stride=2 padding=2 kernel_depth=2 "
                    "weight_filler=bilinear",
                    NULL);
    write_values(model, "x", GRADCL_Y, &(values){6, {0, 4, 8, 40, 40, 0}});
    OK(gradcl_model_apply(model, NULL));
    CHECK(same_bits(read_values(model, "y", GRADCL_Y), &(values){8, {1, 3, 5, 7, 40, 40, 30, 10}}));
    gradcl_model_release(model);
}

static void bias_term_and_inference_outputs_take_effect(void) {
    gradcl_model *model = network(IMAGE "a conv_transpose x; y relu a", NULL);
    gradcl_model_tensor found;
    write_random(model, "x", GRADCL_Y, 1);
    write_values(model, "a", GRADCL_BIAS, &(values){1, {-100}});
    OK(gradcl_model_apply(model, NULL));
    REFUSED(gradcl_model_find(model, "a", GRADCL_Y, &found), "did not keep");
    OK(gradcl_model_set(model, "a", "is_inference_output=1"));
    CHECK(has_value(model, "a", "is_inference_output", "true"));
    OK(gradcl_model_apply(model, &GRADCL_MODEL_ARGS(.outputs = (const char *[]){"y", NULL})));
    float with_bias = read_values(model, "a", GRADCL_Y)->at[5];
    CHECK(with_bias < -90 && read_values(model, "y", GRADCL_Y)->at[5] == 0);
    OK(gradcl_model_set(model, "a", "bias_term=false"));
    REFUSED(gradcl_model_find(model, "a", GRADCL_BIAS, &found), "no tensor bias");
    OK(gradcl_model_apply(model, NULL));
    CHECK(fabsf(read_values(model, "a", GRADCL_Y)->at[5] - with_bias - 100) < 1e-4F);
    gradcl_model_release(model);
}

static void the_multiplier_scales_a_step_and_0_freezes(void) {
    gradcl_model *model =
        network(IMAGE "a conv_transpose x learning_rate_multiplier=0; b conv a learning_rate_multiplier=3;"
                      "t input - shape=1x1x2x2; loss squared_error b,t loss_weight=2",
                NULL);
    write_random(model, "x", GRADCL_Y, 1);
    const values *t = write_random(model, "t", GRADCL_Y, 2);
    OK(gradcl_model_forward(model, &GRADCL_MODEL_ARGS(.outputs = (const char *[]){"b", NULL})));
    OK(gradcl_model_backward(model, NULL));
    const values *y = read_values(model, "b", GRADCL_Y), *frozen = read_values(model, "a", GRADCL_W);
    double dbias = 0;
    for (int i = 0; i < 4; i++)
        dbias += y->at[i] - t->at[i];
    REFUSED(gradcl_model_find(model, "a", GRADCL_DW, &(gradcl_model_tensor){0}), "frozen");
    OK(gradcl_model_update(model, 0.1));
    CHECK(fabs(read_values(model, "b", GRADCL_BIAS)->at[0] + 0.3 * dbias) < 1e-6 && fabs(dbias) > 0.01);
    CHECK(same_bits(frozen, read_values(model, "a", GRADCL_W)));
    gradcl_model_release(model);
}

SUITE(layers, TEST(halcons_defaults_and_shapes_hold), TEST(four_paddings_are_left_right_top_bottom),
      TEST(a_second_input_gives_only_its_size), TEST(bad_layers_are_refused_by_name),
      TEST(fillers_have_their_mean_and_variance), TEST(fillers_follow_the_seed_and_their_parameters),
      TEST(bias_term_and_inference_outputs_take_effect), TEST(the_multiplier_scales_a_step_and_0_freezes));
