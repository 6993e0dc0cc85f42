/* Properties of every solver in the registry. */
#include "support.h"
#include "verify/sample.h"

#include <stdio.h>

/* Hardly any problem as small as those of `gradcl verify --quick` suits Winograd's method. */
static void every_seed_finds_small_cases_for_every_solver(void) {
    const grc_device *device = &shared_context()->link.device;
    for (const grc_solver *const *solver = grc_solvers; *solver && device->private_bytes; solver++) {
        for (int seed = 1; seed <= 2; seed++) {
            for (int number = 0; number < 4; number++) {
                grc_case sample;
                note("%s, seed %d, case %d", (*solver)->name, seed, number);
                OK(grc_case_create(device, *solver, (uint64_t)seed, number, 100000, &sample));
                grc_case_free(&sample);
            }
        }
    }
}

static void vectors_of_halves_need_no_alignment(void) {
    static const char *const solvers[] = {"separable_lanes_cpu:width=8", "separable_lanes_cpu:width=16"};
    grc_spec spec;
    OK(grc_spec_from_line("avg_pool x=2x70x32x13 window=1 stride=2 pad_begin=0,1 type=f16 layout=last", &spec));
    for (int i = 0; i < GRC_COUNT(solvers) && shared_context()->link.device.private_bytes; i++)
        OK(grc_verify(shared_context(), &spec, solvers[i], 1));
}

/* Some of these integer sums are just under -88, where exp(-x) overflows but SiLU is still a normal number. */
static void silu_may_underflow(void) {
    grc_spec spec;
    OK(grc_spec_from_line("conv x=1x300x2000 w=8x300x1 activation=silu", &spec));
    OK(grc_verify(shared_context(), &spec, NULL, 1));
}

static void direct_arithmetic_switches_winograd_off(void) {
    static const char *const lines[] = {"conv x=8x64x56x56 w=64x64x3x3 pad=1",
                                        "conv x=8x64x56x56 w=64x64x3x3 pad=1 arithmetic=direct"};
    for (int i = 0; i < 2 && shared_context()->link.device.private_bytes; i++) {
        grc_spec spec;
        grc_choice choice;
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_choose_by_guess(&shared_context()->link.device, &spec.problem, NULL, &choice));
        CHECK(choice.solver->is_winograd == (i == 0));
        grc_plan_free(&choice.plan);
    }
}

/* A check that cannot fail proves nothing: an operator with other padding has the same shapes and other values. */
static void the_checker_notices_wrong_values_and_stray_writes(void) {
    static const char *const wrong[][2] = {
        {"conv x=1x2x9 w=2x2x3 pad_end=2", "should be"},
        {"conv x=1x3x9 w=3x3x3 pad_begin=2 x.strides=18,0,1 w.strides=0,0,1", "should be"},
        {"conv x=1x2x9 w=3x2x3 pad_begin=2 w.strides=6,3,1", "outside y"}};
    grc_spec spec, other;
    OK(grc_spec_from_line("conv x=1x2x9 w=2x2x3 pad_begin=2", &spec));
    for (int i = 0; i < GRC_COUNT(wrong); i++) {
        grc_trial trial;
        grc_entrant entrant;
        OK(grc_spec_from_line(wrong[i][0], &other));
        OK(grc_trial_create(shared_context(), &spec.problem, (grc_trial_options){.seed = 1, .term_limit = 1000},
                            &trial));
        if (i == 2) /* real weights for the extra channel, so that it writes numbers over the guard */
            OK(gradcl_buffer_upload(trial.tensors[GRC_WEIGHTS].buffer, NULL, GRC_GUARD_BYTES + 48, (float[6]){1}, 24));
        OK(grc_entrant_create(&trial, &other, "conv_generic", &entrant));
        FAILS(grc_trial_check(&trial, &entrant), GRADCL_ERROR_DRIVER, wrong[i][1]);
        grc_entrant_destroy(&entrant);
        grc_trial_destroy(&trial);
    }
}

/* The device gets a NaN that the reference does not know of, as if a kernel had read it from somewhere else. */
static gradcl_status check_with_stray_nan(const char *line, const char *solver, int64_t element) {
    grc_spec spec;
    grc_trial trial;
    grc_entrant entrant;
    note("--solver %s %s", solver, line);
    OK(grc_spec_from_line(line, &spec));
    OK(grc_trial_create(shared_context(), &spec.problem, (grc_trial_options){3, GRC_NOT_FINITE, false, 100000000},
                        &trial));
    OK(grc_entrant_create(&trial, &spec, solver, &entrant));
    OK(grc_trial_check(&trial, &entrant));
    const float *result = (const float *)(trial.tensors[GRC_DST].accepted + GRC_GUARD_BYTES);
    int64_t count = grc_tensor_elements(grc_tensor(&spec.problem, GRC_DST)), finite = 0;
    for (int64_t i = 0; i < count; i++)
        finite += isfinite(result[i]) != 0;
    CHECK(finite > count / 3 && finite < count);
    OK(gradcl_buffer_upload(trial.tensors[GRC_SRC].buffer, NULL, GRC_GUARD_BYTES + 4 * (uint64_t)element, &(float){NAN},
                            4));
    gradcl_status status = grc_trial_check(&trial, &entrant);
    grc_entrant_destroy(&entrant);
    grc_trial_destroy(&trial);
    return status;
}

static void the_checker_notices_a_stray_nan(void) {
    static const char *const cases[][2] = {
        {"conv x=2x4x20x20 w=16x4x3x3 pad=1", "conv_generic"},
        {"conv_transpose x=2x4x20x20 w=4x16x3x3 stride=2 pad=1", "conv_generic"},
        {"conv_grad_weight x=1x16x20x20 w=16x16x3x3 pad=1", "conv_weights_generic"},
        {"conv x=2x16x20x20 w=16x16x3x3 pad=1", "conv_winograd_cpu"},
    };
    for (int i = 0; i < GRC_COUNT(cases) - !shared_context()->link.device.private_bytes; i++)
        FAILS(check_with_stray_nan(cases[i][0], cases[i][1], 1410), GRADCL_ERROR_DRIVER, "nan but should be");
}

/* These are the cases that gradcl verify and gradcl report run, so no function is left out of them. */
static void the_first_cases_of_each_pointwise_solver_call_every_function(void) {
    static const char *const names[] = {"pointwise_cpu", "pointwise_gpu", "pointwise_generic"};
    for (int i = !shared_context()->link.device.private_bytes; i < GRC_COUNT(names); i++) {
        const grc_solver *solver = grc_find_solver(names[i], strlen(names[i]));
        grc_text lines = {0};
        for (int number = 0; number < grc_solver_operator_count(solver) + grc_solver_variant_count(solver); number++) {
            grc_case sample;
            OK(grc_case_create(&shared_context()->link.device, solver, 1, number, 100000, &sample));
            grc_text_printf(&lines, "%s\n", sample.problem.data);
            grc_case_free(&sample);
        }
        for (uint32_t function = 0; gradcl_function_name(function); function++) {
            char call[64];
            snprintf(call, sizeof call, "=%s(", gradcl_function_name(function));
            note("%s: %s", names[i], call);
            CHECK(strstr(grc_text_string(&lines), call));
        }
        grc_text_free(&lines);
    }
}

static void a_nan_stays_in_its_group_and_sample(void) {
    static const char *const lines[] = {
        "conv_transpose x=2x20x5x5 w=20x1x3x3 stride=2 groups=20 layout=last activation=relu",
        "conv_transpose x=2x6x5x5 w=6x5x3x3 stride=2 groups=2 activation=relu"};
    for (int i = 0; i < GRC_COUNT(lines); i++) {
        int solvers_run = 0;
        for (const grc_solver *const *solver = grc_solvers; *solver; solver++) {
            double *values[GRC_ROLES];
            int64_t counts[GRC_ROLES];
            note("--solver %s %s", (*solver)->name, lines[i]);
            allocate_values(lines[i], values, counts);
            values[GRADCL_X][0] = NAN;
            if (run_on_values(lines[i], (*solver)->name, values)) {
                solvers_run++;
                CHECK(isnan(values[GRADCL_Y][0]));
                for (int64_t j = counts[GRADCL_Y] / (i ? 4 : 40); j < counts[GRADCL_Y]; j++)
                    CHECK(values[GRADCL_Y][j] == 0);
            }
            free_values(values);
        }
        CHECK(solvers_run >= 2); /* the generic one, and one that pads */
    }
}

static void guesses_stay_within_the_workspace_limits(void) {
    grc_random random = {9};
    grc_device device = shared_context()->link.device;
    for (int i = 0; i < 3000; i++) {
        grc_spec spec;
        grc_choice choice;
        device.workspace_limit = i % 2 ? GRC_HUGE : 1000;
        device.vector_width = 4 << i % 3;
        OK(grc_sample_problem(&random, GRC_WINDOW_KINDS, GRC_HUGE, &spec));
        OK(grc_choose_by_guess(&device, &spec.problem, NULL, &choice));
        CHECK(choice.plan.workspace_bytes <=
              grc_min(device.workspace_limit,
                      (strcmp(spec.op->name, "conv_transpose") ? 2 : 1) * grc_problem_bytes(&spec.problem)));
        grc_plan_free(&choice.plan);
    }
}

static void a_hundred_image_sizes_compile_few_programs(void) {
    static const char *const layers[] = {"64x%dx%d w=64x32x4x4 stride=2 pad=1",
                                         "64x%dx%d w=64x3x4x4 stride=2 pad=1 layout=last",
                                         "32x%dx%d w=32x1x4x4 stride=2 pad=1 groups=32 layout=last"};
    for (int layer = 0; layer < GRC_COUNT(layers); layer++) {
        int compilations = 0;
        gradcl_context *context;
        OK(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.log = count_compilations, .log_user = &compilations),
                                 &context));
        for (int size = 1; size <= 100; size++) {
            char shape[128], line[256];
            gradcl_op *op;
            snprintf(shape, sizeof shape, layers[layer], size, 3 * size + size % 5);
            snprintf(line, sizeof line, "conv_transpose x=%dx%s", 1 + size % 3, shape);
            OK(gradcl_op_create(context, line, &op));
            gradcl_op_release(op);
        }
        note("%s: %d programs", layers[layer], compilations);
        CHECK(compilations <= (context->link.device.private_bytes ? 4 : 12)); /* a GPU's tiles follow the size */
        gradcl_context_release(context);
    }
}

SUITE(solvers, TEST(every_seed_finds_small_cases_for_every_solver), TEST(vectors_of_halves_need_no_alignment),
      TEST(silu_may_underflow), TEST(direct_arithmetic_switches_winograd_off),
      TEST(the_checker_notices_wrong_values_and_stray_writes), TEST(the_checker_notices_a_stray_nan),
      TEST(the_first_cases_of_each_pointwise_solver_call_every_function), TEST(a_nan_stays_in_its_group_and_sample),
      TEST(guesses_stay_within_the_workspace_limits), TEST(a_hundred_image_sizes_compile_few_programs));
