/* Running and resizing models. */
#include "faults.h"
#include "small_unet.h"

#include <stdio.h>

static void resizing_keeps_the_weights_and_the_optimiser(void) {
    gradcl_model *model = network(unet, "optimizer=adam"), *twin = network(unet, "optimizer=adam");
    train(model, 0, 2);
    REFUSED(gradcl_model_resize(model, "x=3x1x6x10"), "layer 'loss'");
    REFUSED(gradcl_model_resize(model, "x=2x3x8x8"), "layer 'a': its weight would change");
    OK(gradcl_model_resize(model, "x=3x1x6x10 t=3x1x6x10"));
    REFUSED(gradcl_model_apply(model, NULL), "'x' has no data");
    write_random(model, "x", GRADCL_Y, 1);
    OK(gradcl_model_apply(model, NULL));
    CHECK(read_values(model, "y", GRADCL_Y)->count == 180);
    OK(gradcl_model_resize(model, "x=2x1x8x8 t=2x1x8x8"));
    train(model, 2, 4);
    train(twin, 0, 4);
    CHECK(same_weights(model, twin));
    gradcl_model_release(model);
    gradcl_model_release(twin);
}

static void a_saved_unet_follows_any_size(void) {
    grc_path path = grc_path_of("%s/model.safetensors", scratch_folder());
    gradcl_model *model = network("x input - shape=1x1x8x8; a max_pool x; b conv a stride=2 dilation=2 padding=2;"
                                  "u conv_transpose b,a stride=2 dilation=2 padding=2; c concat a,u;"
                                  "v resample c,x mode=linear; y concat x,v",
                                  NULL),
                 *loaded;
    OK(gradcl_model_save(model, path.text));
    OK(gradcl_model_load(shared_context(), NULL, path.text, &loaded));
    for (int height = 2; height < 40; height++) {
        char shapes[64], shape[64];
        snprintf(shapes, sizeof shapes, "x=2x1x%dx%d", height, 2 + height * 7 % 23);
        snprintf(shape, sizeof shape, "2x3x%dx%d", height, 2 + height * 7 % 23);
        note("%s", shapes);
        OK(gradcl_model_resize(loaded, shapes));
        CHECK(has_value(loaded, "y", "shape", shape));
    }
    gradcl_model *fixed = network("x input - shape=1x1x13x7; a max_pool x; b conv a stride=2 dilation=2 padding=2;"
                                  "u conv_transpose b stride=2 dilation=2 padding=2 output_padding=1,0; c concat a,u;"
                                  "v resample c mode=linear size=13,7; y concat x,v",
                                  NULL);
    OK(gradcl_model_resize(loaded, "x=1x1x13x7"));
    write_values(fixed, "x", GRADCL_Y, write_random(loaded, "x", GRADCL_Y, 1));
    OK(gradcl_model_apply(loaded, NULL));
    OK(gradcl_model_apply(fixed, NULL));
    CHECK(same_bits(read_values(loaded, "y", GRADCL_Y), read_values(fixed, "y", GRADCL_Y)));
    gradcl_model_release(model);
    gradcl_model_release(loaded);
    gradcl_model_release(fixed);
}

static void a_step_is_lean(void) {
    gradcl_model *model = network(unet, "optimizer=adam");
    const char *summary;
    train(model, 0, 1);
    int64_t all_bytes = 0;
    const grc_schedule *schedule = model->schedules[true];
    for (int i = 1; i < schedule->plan->area_count; i++)
        all_bytes += schedule->plan->areas[i].is_outside ? 0 : schedule->plan->areas[i].bytes;
    CHECK(schedule->forward_steps == 6 &&
          schedule->plan->arena_bytes[0] < all_bytes); /* no ReLU, and no concatenation */
    faults.allocations = faults.transfers = 0;
    OK(gradcl_model_forward(model, NULL));
    OK(gradcl_model_backward(model, NULL));
    OK(gradcl_model_update(model, 0.01));
    CHECK(faults.allocations == 0 && faults.transfers == 0);
    OK(gradcl_model_summary(model, &summary));
    CHECK(faults.allocations > 0 && strstr(summary, "2x16x8x8") &&
          strstr(summary, "393 weights, of which 377 are trained"));

    int backward_steps = schedule->plan->step_count - schedule->forward_steps;
    OK(gradcl_model_set(model, "u", "learning_rate_multiplier=0"));
    train(model, 1, 2);
    CHECK(faults.transfers > 0 &&
          model->current->plan->step_count - model->current->forward_steps == backward_steps - 1);
    gradcl_model_release(model);
}

static void the_callers_buffers_serve_in_any_layout(void) {
    static const float x[] = {1, 2, 3, 10, 20, 30}, x_last[] = {0, 1, 10, 2, 20, 3, 30}, y[] = {1, 4, 9, 100, 400, 900},
                       dx[] = {2, 8, 18, 200, 800, 1800};
    gradcl_model *model = network("x input - shape=1x2x3 needs_gradient=true; y multiply x,x", NULL);
    gradcl_buffer *first = buffer_of(shared_context(), x, sizeof x),
                  *last = buffer_of(shared_context(), x_last, sizeof x_last),
                  *result = buffer_of(shared_context(), x, sizeof x);
    gradcl_model_tensor bindings[] = {{"x", GRADCL_Y, .buffer = first}, {"y", GRADCL_Y, .buffer = result}};
    gradcl_model_args args = GRADCL_MODEL_ARGS(.bindings = bindings, .binding_count = 2);
    OK(gradcl_model_apply(model, &args));
    CHECK(buffer_holds(result, 0, y, sizeof y));
    REFUSED(gradcl_model_read(model, "y", GRADCL_Y, (float[6]){0}, 6), "the caller's buffer");
    REFUSED(gradcl_model_read(model, "x", GRADCL_Y, (float[6]){0}, 6), "nothing has been written");
    bindings[1].buffer = first;
    REFUSED(gradcl_model_apply(model, &args), "'y' overlaps 'x'");
    bindings[1].buffer = result;
    OK(gradcl_buffer_upload(result, NULL, 0, x, sizeof x));
    bindings[0] = (gradcl_model_tensor){"x", GRADCL_Y, .buffer = last, 4, {.layout = GRADCL_CHANNELS_LAST}};
    OK(gradcl_model_forward(model, &args));
    CHECK(buffer_holds(result, 0, y, sizeof y));
    REFUSED(gradcl_model_backward(model, NULL), "'y' needs a GRADCL_DY");
    bindings[0] = (gradcl_model_tensor){"y", GRADCL_DY, .buffer = first};
    bindings[1] = (gradcl_model_tensor){"x", GRADCL_DY, .buffer = result};
    OK(gradcl_model_backward(model, &args));
    CHECK(buffer_holds(result, 0, dx, sizeof dx) && buffer_holds(first, 0, x, sizeof x));
    REFUSED(gradcl_model_backward(model, &args), "its own gradcl_model_forward");
    REFUSED(gradcl_model_update(model, 0.1), "no weight has a gradient");
    bindings[0] = (gradcl_model_tensor){"x", GRADCL_Y, .buffer = first, 4};
    REFUSED(gradcl_model_apply(model, &args), "has 24 bytes but needs 24 from offset 4");
    gradcl_buffer_release(first);
    gradcl_buffer_release(last);
    gradcl_buffer_release(result);
    gradcl_model_release(model);
}

static void a_buffer_that_is_used_as_it_is_gets_an_operators_checks(void) {
    gradcl_model *model = network("x input - shape=1x1x1; y conv x kernel_size=1", NULL);
    gradcl_context *other;
    OK(gradcl_context_create(NULL, &other));
    gradcl_buffer *own = buffer_of(shared_context(), (float[2]){0}, 8), *foreign = buffer_of(other, (float[1]){0}, 4);
    gradcl_model_tensor bound = {"x", GRADCL_Y, .buffer = own, 2}, weight;
    gradcl_model_args args = GRADCL_MODEL_ARGS(.bindings = &bound, .binding_count = 1);
    REFUSED(gradcl_model_apply(model, &args), "multiple of its element size");
    bound = (gradcl_model_tensor){"x", GRADCL_Y, .buffer = foreign};
    REFUSED(gradcl_model_apply(model, &args), "another context");
    write_random(model, "x", GRADCL_Y, 1);
    OK(gradcl_model_find(model, "y", GRADCL_W, &weight));
    bound = (gradcl_model_tensor){"y", GRADCL_Y, .buffer = weight.buffer};
    REFUSED(gradcl_model_apply(model, &args), "overlaps");
    bound.buffer = own;
    OK(gradcl_model_apply(model, &args));
    gradcl_buffer_release(own);
    gradcl_buffer_release(foreign);
    gradcl_context_release(other);
    gradcl_model_release(model);
}

static void a_frozen_output_takes_its_dy_and_stale_passes_are_refused(void) {
    gradcl_model *model = network(
        "x input - shape=1x1x1; out conv x kernel_size=1 learning_rate_multiplier=0; y conv x kernel_size=1", NULL);
    gradcl_buffer *dy = buffer_of(shared_context(), (float[]){3}, 4);
    gradcl_model_tensor bindings[] = {{"out", GRADCL_DY, .buffer = dy}, {"y", GRADCL_DY, .buffer = dy}}, own;
    gradcl_model_args args = GRADCL_MODEL_ARGS(.bindings = bindings, .binding_count = 2);
    write_values(model, "x", GRADCL_Y, &(values){1, {2}});
    OK(gradcl_model_forward(model, NULL));
    REFUSED(gradcl_model_read(model, "y", GRADCL_DY, (float[1]){0}, 1), "nothing has been written");
    OK(gradcl_model_backward(model, &args));
    CHECK(read_values(model, "y", GRADCL_DW)->at[0] == 6);
    OK(gradcl_model_forward(model, NULL));
    write_values(model, "y", GRADCL_W, &(values){1, {2}});
    REFUSED(gradcl_model_backward(model, &args), "nothing applied or changed");
    OK(gradcl_model_find(model, "y", GRADCL_Y, &own));
    own.layer = "x";
    REFUSED(gradcl_model_apply(model, &GRADCL_MODEL_ARGS(.bindings = &own, .binding_count = 1)), "own memory");
    gradcl_buffer_release(dy);
    gradcl_model_release(model);
}

/* With x = 2 and weights of 0.5, h is 1, y and out are 0.5, and the loss's gradient at y is -1. */
static void a_dy_joins_the_loss_for_one_pass(void) {
    gradcl_model *model = network("x input - shape=1x1x1; h conv x kernel_size=1 weight_filler=const;"
                                  "y conv h kernel_size=1 weight_filler=const; outloss l1 y,x;"
                                  "z input - shape=1x1x1 needs_gradient=true; sum add h,z;"
                                  "out conv sum kernel_size=1 weight_filler=const",
                                  "weight_decay=0.5");
    gradcl_buffer *dy = buffer_of(shared_context(), (float[]){8}, 4),
                  *dz = buffer_of(shared_context(), (float[]){0}, 4);
    gradcl_model_tensor given[] = {
        {"out", GRADCL_DY, .buffer = dy}, {"z", GRADCL_DY, .buffer = dz}, {"y", GRADCL_DY, .buffer = dy}};
    write_values(model, "x", GRADCL_Y, &(values){1, {2}});
    write_values(model, "z", GRADCL_Y, &(values){1, {0}});
    OK(gradcl_model_forward(model, NULL));
    OK(gradcl_model_backward(model, &GRADCL_MODEL_ARGS(.bindings = given, .binding_count = 2)));
    CHECK(read_values(model, "h", GRADCL_DW)->at[0] == 7 && read_values(model, "out", GRADCL_DW)->at[0] == 8 &&
          buffer_holds(dz, 0, (float[]){4}, 4));

    OK(gradcl_model_forward(model, NULL));
    REFUSED(gradcl_model_backward(model, &GRADCL_MODEL_ARGS(.bindings = given, .binding_count = 3)), "layer 'y'");
    REFUSED(gradcl_model_backward(model, &GRADCL_MODEL_ARGS(.bindings = given + 1, .binding_count = 1)), "layer 'z'");
    REFUSED(gradcl_model_write(model, "outloss", GRADCL_DY, (float[]){1}, 1), "no GRADCL_DY");
    OK(gradcl_model_backward(model, NULL));
    CHECK(read_values(model, "h", GRADCL_DW)->at[0] == -1);
    REFUSED(gradcl_model_read(model, "z", GRADCL_DY, (float[1]){0}, 1), "no GRADCL_DY");

    OK(gradcl_model_forward(model, &GRADCL_MODEL_ARGS(.outputs = (const char *[]){"y", NULL})));
    OK(gradcl_model_backward(model, &GRADCL_MODEL_ARGS(.bindings = given + 2, .binding_count = 1)));
    OK(gradcl_model_update(model, 1));
    CHECK(read_values(model, "y", GRADCL_W)->at[0] == -6.75F && read_values(model, "out", GRADCL_W)->at[0] == 0.5F);
    gradcl_buffer_release(dy);
    gradcl_buffer_release(dz);
    gradcl_model_release(model);
}

#define TRUNK "x input - shape=2x1x8x8; a conv x kernel_depth=4 padding=1; n batch_norm a; r tanh n;"
#define SIDE_HEAD "s conv r kernel_depth=3; g silu s; m batch_norm g; out conv m kernel_depth=2 kernel_size=1;"
#define MAIN_HEAD "y conv r kernel_size=1; loss l1 y,x"

static int backward_steps(gradcl_model *model, const char *kept) {
    write_random(model, "x", GRADCL_Y, 1);
    OK(gradcl_model_forward(model, &GRADCL_MODEL_ARGS(.outputs = (const char *[]){kept, NULL})));
    OK(gradcl_model_backward(model, NULL));
    return model->current->plan->step_count - model->current->forward_steps;
}

/* A bundle serves only the operators that its program made when it was traced. */
static void gradients_that_are_never_given_cost_nothing(void) {
    gradcl_model *plain = network(TRUNK MAIN_HEAD, NULL), *headed = network(TRUNK SIDE_HEAD MAIN_HEAD, NULL);
    int steps = backward_steps(plain, NULL);
    CHECK(backward_steps(plain, "y") == steps && backward_steps(headed, "y") == steps);
    for (int i = 0; i < steps; i++)
        CHECK(strcmp(gradcl_op_problem(plain->current->plan->steps[plain->current->forward_steps + i].op),
                     gradcl_op_problem(headed->current->plan->steps[headed->current->forward_steps + i].op)) == 0);
    for (int i = 0; i < headed->graph.count; i++) {
        bool is_aside = strstr(" s g m out", headed->graph.nodes[i].name);
        CHECK(!headed->current->layers[i].dy.area);
        CHECK(!is_aside || (!headed->current->layers[i].gradient.area && !headed->states[i].weights[0].gradient));
    }
    gradcl_model_release(plain);
    gradcl_model_release(headed);
}

/* One model meets its first optional dy in the pass that is compared, and the other met it in the pass before. With no
 * loss, the last layer's dy is found before that and filled after. */
static void the_first_optional_dy_gives_what_later_ones_do(void) {
    static const char *const cases[][3] = {{TRUNK SIDE_HEAD MAIN_HEAD, "out"},
                                           {TRUNK "y conv r kernel_size=1", "r", "y"}};
    static values results[2][4];
    for (int c = 0; c < GRC_COUNT(cases); c++) {
        const char *optional = cases[c][1], *required = cases[c][2];
        for (int is_first = 0; is_first < 2; is_first++) {
            gradcl_model *model = network(cases[c][0], "layout=first");
            gradcl_model_args keep = GRADCL_MODEL_ARGS(.outputs = (const char *[]){"r", "y", NULL});
            gradcl_model_tensor y, y_again, dy = {0};
            write_random(model, "x", GRADCL_Y, 1);
            OK(gradcl_model_forward(model, &keep));
            if (!is_first)
                write_random(model, optional, GRADCL_DY, 2);
            write_random(model, "x", GRADCL_Y, 3);
            OK(gradcl_model_forward(model, &keep));
            OK(gradcl_model_find(model, "y", GRADCL_Y, &y));
            if (required)
                OK(gradcl_model_find(model, required, GRADCL_DY, &dy));
            write_random(model, optional, GRADCL_DY, 4);
            if (required)
                OK(gradcl_buffer_fill(dy.buffer, NULL, dy.offset, &(float){3}, 4, grc_tensor_bytes(&dy.tensor)));
            OK(gradcl_model_find(model, "y", GRADCL_Y, &y_again));
            CHECK(y.buffer == y_again.buffer && y.offset == y_again.offset);
            OK(gradcl_model_backward(model, NULL));
            results[is_first][0] = *read_values(model, "a", GRADCL_DW);
            results[is_first][1] = *read_values(model, "n", GRADCL_RUNNING_MEAN);
            results[is_first][2] = *read_values(model, "n", GRADCL_RUNNING_VARIANCE);
            results[is_first][3] = *read_values(model, "y", GRADCL_Y);
            OK(gradcl_model_forward(model, &keep));
            for (const grc_area *a = model->current->plan->areas;
                 a < model->current->plan->areas + model->current->plan->area_count; a++)
                CHECK(a->is_outside || !a->substitute); /* the old memory is let go */
            gradcl_model_release(model);
        }
        for (int k = 0; k < 4; k++)
            CHECK(same_bits(&results[0][k], &results[1][k]));
    }
}

static void gradients_can_be_changed_before_the_update(void) {
    gradcl_model *model =
        network("x input - shape=1x1x1; y conv x kernel_size=1 weight_filler=const; loss l1 y,x", NULL);
    write_values(model, "x", GRADCL_Y, &(values){1, {2}});
    OK(gradcl_model_forward(model, NULL));
    OK(gradcl_model_backward(model, NULL));
    CHECK(read_values(model, "y", GRADCL_DW)->at[0] == -2);
    write_values(model, "y", GRADCL_DW, &(values){1, {8}});
    OK(gradcl_model_update(model, 0.25));
    CHECK(read_values(model, "y", GRADCL_W)->at[0] == -1.5F);
    gradcl_model_release(model);
}

/* Of inference and training. `spoilt` counts the pixels that one NaN reaches. */
static int winograd_steps(const gradcl_context_options *options, int *spoilt) {
    static values x = {INT64_C(16) * 48 * 48};
    gradcl_context *context;
    gradcl_model *model;
    int count = 0;
    OK(gradcl_context_create(options, &context));
    OK(try_network(context, "x input - shape=1x16x48x48 needs_gradient=true; y conv x kernel_depth=16 padding=1", NULL,
                   &model));
    x.at[5 * 48 + 5] = NAN;
    write_values(model, "x", GRADCL_Y, &x);
    OK(gradcl_model_forward(model, NULL));
    OK(gradcl_model_apply(model, NULL));
    const values *y = read_values(model, "y", GRADCL_Y);
    *spoilt = 0;
    for (int i = 0; i < 48 * 48; i++)
        *spoilt += isnan(y->at[i]) != 0;
    for (int trains = 0; trains < 2; trains++)
        for (int i = 0; i < model->schedules[trains]->plan->step_count; i++)
            count += strstr(gradcl_op_solver(model->schedules[trains]->plan->steps[i].op), "winograd") != NULL;
    gradcl_model_release(model);
    gradcl_context_release(context);
    return count;
}

static void direct_arithmetic_keeps_winograd_out(void) {
    gradcl_device_info info = {sizeof info};
    int spoilt;
    OK(gradcl_context_get_device_info(shared_context(), &info));
    unsetenv("GRADCL_ARITHMETIC");
    CHECK(winograd_steps(NULL, &spoilt) > 0 || info.kind != GRADCL_DEVICE_CPU);
    CHECK(winograd_steps(&GRADCL_CONTEXT_OPTIONS(.arithmetic = GRADCL_ARITHMETIC_DIRECT), &spoilt) == 0 && spoilt == 9);
    setenv("GRADCL_ARITHMETIC", "direct", 1);
    int steps = winograd_steps(NULL, &spoilt);
    unsetenv("GRADCL_ARITHMETIC");
    CHECK(steps == 0 && spoilt == 9);
}

static void areas_that_live_together_never_overlap(void) {
    grc_random random = {4};
    for (int round = 0; round < 200; round++) {
        grc_area areas[24];
        int64_t arena_bytes[GRC_MAX_ARENAS] = {0};
        for (int i = 0; i < GRC_COUNT(areas); i++) {
            int first = (int)grc_random_int(&random, 0, 20);
            areas[i] = (grc_area){grc_random_int(&random, 1, 3000), .first_step = first,
                                  .last_step = first + (int)grc_random_int(&random, 0, 6)};
        }
        OK(grc_arrange_areas(areas, GRC_COUNT(areas), 6000, arena_bytes));
        for (const grc_area *a = areas + 1; a < areas + GRC_COUNT(areas); a++) {
            CHECK(a->offset + a->bytes <= arena_bytes[a->arena] && arena_bytes[a->arena] <= 6000);
            for (const grc_area *b = areas + 1; b < a; b++)
                CHECK(a->arena != b->arena || a->last_step < b->first_step || b->last_step < a->first_step ||
                      a->offset >= b->offset + b->bytes || b->offset >= a->offset + a->bytes);
        }
    }
}

static gradcl_status live_briefly(const char *path, gradcl_model **model, gradcl_model **loaded) {
    GRC_TRY(try_network(shared_context(),
                        "x input - shape=1x1x1; y conv x kernel_size=1 weight_filler=const; loss l1 y,x",
                        "momentum=0.5", model));
    GRC_TRY(gradcl_model_write(*model, "x", GRADCL_Y, (float[]){2}, 1));
    GRC_TRY(gradcl_model_forward(*model, NULL));
    GRC_TRY(gradcl_model_backward(*model, NULL));
    GRC_TRY(gradcl_model_set(*model, "y", "learning_rate_multiplier=2"));
    GRC_TRY(gradcl_model_update(*model, 0.25));
    GRC_TRY(gradcl_model_save(*model, path));
    GRC_TRY(gradcl_model_set(*model, "y", "bias_term=false"));
    GRC_TRY(gradcl_model_load_weights(*model, path, GRADCL_LOAD_PARTIAL));
    return gradcl_model_load(shared_context(), NULL, path, loaded);
}

static void any_one_failure_is_reported_and_leaks_nothing(void) {
    grc_path path = grc_path_of("%s/model.safetensors", scratch_folder());
    bool injected = true;
    for (long n = 0; injected; n += 1 + n / 100) { /* the first round fails nothing, and loads the kernels */
        gradcl_model *model = NULL, *loaded = NULL;
        note("call %ld", n);
        faults = (fault_state){.countdown = n ? n : -1};
        gradcl_status status = live_briefly(path.text, &model, &loaded);
        injected = !n || faults.countdown == 0;
        faults.countdown = -1;
        CHECK(status == GRADCL_OK ? read_values(loaded, "y", GRADCL_W)->at[0] == 1.5F
                                  : status == GRADCL_ERROR_OUT_OF_MEMORY && n && injected);
        gradcl_model_release(model);
        gradcl_model_release(loaded);
        OK(gradcl_stream_finish(
            gradcl_context_stream(shared_context()))); /* it holds events until it has seen them end */
        CHECK(!n || (faults.live_allocations == 0 && faults.live_objects == 0));
    }
}

SUITE(models, TEST(resizing_keeps_the_weights_and_the_optimiser), TEST(a_saved_unet_follows_any_size),
      TEST(a_step_is_lean), TEST(the_callers_buffers_serve_in_any_layout),
      TEST(a_buffer_that_is_used_as_it_is_gets_an_operators_checks),
      TEST(a_frozen_output_takes_its_dy_and_stale_passes_are_refused), TEST(a_dy_joins_the_loss_for_one_pass),
      TEST(gradients_that_are_never_given_cost_nothing), TEST(the_first_optional_dy_gives_what_later_ones_do),
      TEST(gradients_can_be_changed_before_the_update), TEST(direct_arithmetic_keeps_winograd_out),
      TEST(areas_that_live_together_never_overlap), TEST(any_one_failure_is_reported_and_leaks_nothing));
