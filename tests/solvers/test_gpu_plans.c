/* What GPUs would be given, and the parts of it that small random problems do not reach. */
#include "core/embedded.h"
#include "support.h"
#include "verify/sample.h"

#include <stdio.h>

static void plan_for(const char *profile, const char *line, grc_device *device, grc_choice *choice) {
    grc_spec spec;
    note("--profile %s %s", profile, line);
    OK(grc_device_profile(profile, device));
    OK(grc_spec_from_line(line, &spec));
    OK(grc_choose_by_guess(device, &spec.problem, NULL, choice));
}

static void every_profile_gets_gpu_solvers_that_fit_it_for_the_suite(void) {
    grc_text suite = {0};
    int planned = 0;
    OK(grc_read_file(SOURCE_FOLDER "/bench/suite.txt", 1 << 20, &suite));
    for (grc_line_reader reader = {suite.data, suite.length}; grc_next_line(&reader);) {
        for (int i = 0; *reader.line != '#' && grc_profile_name(i / 2); i++, planned++) {
            char line[GRADCL_MAX_PROBLEM_BYTES];
            grc_device device;
            grc_choice choice;
            snprintf(line, sizeof line, "%.*s layout=%s", (int)reader.length, reader.line, i % 2 ? "last" : "first");
            plan_for(grc_profile_name(i / 2), line, &device, &choice);
            CHECK(strstr(choice.solver->name, "_gpu"));
            for (const grc_launch *l = choice.plan.launches; l < choice.plan.launches + choice.plan.launch_count; l++)
                CHECK(l->group_size >= 64 && l->group_size <= 256 && l->local_bytes <= device.local_bytes &&
                      !l->wide_indices);
            grc_plan_free(&choice.plan);
        }
    }
    CHECK(planned >= 16 * 47);
    grc_text_free(&suite);
}

static void check_gpu_choice(const grc_device *device, const grc_spec *spec, int64_t *workspace_bytes) {
    const grc_problem *problem = &spec->problem;
    grc_choice choice;
    grc_text line = {0};
    grc_spec_print(spec, &line);
    note("%s, at most %lld bytes: %s", device->info.name, (long long)device->workspace_limit, grc_text_string(&line));
    grc_text_free(&line);
    OK(grc_choose_by_guess(device, problem, NULL, &choice));
    uint32_t rank = grc_tensor(problem, GRC_DST)->rank;
    bool has_empty = false;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        has_empty |= grc_has(problem, slot) && !grc_tensor_elements(grc_tensor(problem, slot));
    CHECK(!choice.solver->is_generic || has_empty || (problem->spatial_rank ? problem->spatial_rank > 3 : rank > 3));
    *workspace_bytes = choice.plan.workspace_bytes;
    grc_plan_free(&choice.plan);
}

/* The limit is below what the problem would take without one. Operators that run in passes cannot do with less. */
static void random_problems_get_gpu_solvers_within_a_workspace_limit(void) {
    grc_random random = {3};
    int limited = 0;
    for (int i = 0; i < 2000; i++) {
        grc_spec spec;
        grc_device device;
        int64_t wanted, granted;
        OK(grc_device_profile(grc_profile_name(i % 8), &device));
        device.has_float64 = true;
        OK(grc_sample_problem(&random, i % 3 ? GRC_WINDOW_KINDS : ~0U, GRC_HUGE, &spec));
        check_gpu_choice(&device, &spec, &wanted);
        if (!wanted || !(GRC_KIND_BIT(spec.problem.kind) & GRC_WINDOW_KINDS))
            continue;
        device.workspace_limit = grc_random_int(&random, 0, wanted - 1);
        check_gpu_choice(&device, &spec, &granted);
        CHECK(granted <= device.workspace_limit);
        limited++;
    }
    note("%d problems were limited", limited);
    CHECK(limited >= 50);
}

static void a_hundred_image_sizes_need_four_programs_at_most(void) {
    static const char *const layers[] = {"conv_transpose x=%dx64x%dx%d w=64x32x4x4 stride=2 pad=1",
                                         "conv_transpose x=%dx64x%dx%d w=64x3x4x4 stride=2 pad=1",
                                         "conv_transpose x=%dx32x%dx%d w=32x1x4x4 stride=2 pad=1 groups=32",
                                         "conv x=%dx128x%dx%d w=128x128x3x3 pad=1 bias=1",
                                         "conv x=%dx3x%dx%d w=64x3x7x7 stride=2 pad=3",
                                         "conv x=%dx256x%dx%d w=64x256x1x1",
                                         "conv_grad_input x=%dx96x%dx%d w=160x96x3x3 stride=2 pad=1",
                                         "conv_grad_weight x=%dx64x%dx%d w=64x64x3x3 pad=1"};
    static const char *const profiles[] = {"nvidia", "amd", "intel"};
    static const char *const keys[] = {"", "layout=last", "type=f16", "type=f16 layout=last"};
    for (int i = 0; i < GRC_COUNT(layers) * GRC_COUNT(profiles) * GRC_COUNT(keys); i++) {
        const char *layer = layers[i % GRC_COUNT(layers)], *key = keys[i / GRC_COUNT(layers) % GRC_COUNT(keys)];
        const char *profile = profiles[i / GRC_COUNT(layers) / GRC_COUNT(keys)];
        json_t *programs = json_object();
        for (int size = 2; size <= 101; size++) {
            char line[256];
            grc_device device;
            grc_choice choice;
            grc_digest id;
            snprintf(line, sizeof line, layer, 1 + size % 3, size, 3 * size + size % 5);
            plan_for(profile, grc_path_of("%s %s", line, key).text, &device, &choice);
            for (int l = 0; l < choice.plan.launch_count; l++) {
                OK(grc_launch_id(&choice.plan.launches[l], &device, &id));
                json_object_set_new(programs, id.text, json_true());
            }
            grc_plan_free(&choice.plan);
        }
        note("--profile %s %s %s: %zu programs", profile, layer, key, json_object_size(programs));
        CHECK(json_object_size(programs) <= 4);
        json_decref(programs);
    }
}

static void a_deep_narrow_sum_is_split_to_fill_a_large_gpu(void) {
    grc_device device;
    grc_choice choice;
    plan_for("nvidia", "conv_grad_weight x=8x64x56x56 w=64x64x3x3 pad=1", &device, &choice);
    const grc_launch *product = &choice.plan.launches[1];
    CHECK(choice.plan.launch_count == 3 && product->work_items / product->group_size >= device.info.compute_units);
    grc_plan_free(&choice.plan);
}

static void a_long_launch_is_cut_up_for_a_small_gpu(void) {
    grc_device device;
    grc_choice choice;
    plan_for("mobile", "conv x=32x256x128x128 w=256x256x3x3 pad=1", &device, &choice);
    const grc_launch *launch = &choice.plan.launches[choice.plan.launch_count - 1];
    CHECK(launch->items_per_enqueue > 0 && launch->items_per_enqueue % launch->group_size == 0);
    CHECK(launch->work_items / launch->items_per_enqueue >= 64);
    grc_plan_free(&choice.plan);
}

/* The device at hand runs what a described one would be given. */
static void check_as(grc_device described, const char *const *lines, int count) {
    gradcl_context *context;
    OK(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.cache_folder = ""), &context));
    grc_device *device = &context->link.device;
    device->private_bytes = 0;
    device->resident_items = described.resident_items;
    device->enqueue_limit = described.enqueue_limit;
    device->build_options = described.build_options ? described.build_options : device->build_options;
    device->has_fast_local_memory = described.has_fast_local_memory;
    for (int i = 0; i < count; i++) {
        grc_spec spec;
        note("%s", lines[i]);
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_verify(context, &spec, NULL, (uint64_t)i));
    }
    gradcl_context_release(context);
}

static void a_large_gpus_plans_are_right(void) {
    static const char *const lines[] = {
        "conv_transpose x=2x300x4x4 w=300x70x4x4 stride=2 pad=1 bias=1 activation=relu",
        "conv_transpose_grad_weight x=2x20x30x31 w=20x40x3x3 stride=2 bias=1 accumulate=1 type=f16 layout=last",
        "conv_grad_weight x=2x20x60x61 w=20x1x3x3 pad=1 groups=20 layout=last",
        "avg_pool x=2x70x56x56 window=56",
        "max_pool x=2x70x56x56 window=56 indices=1 layout=last",
        "batch_norm x=4x20x41x50 affine=1 running=1 layout=last",
        "loss x=2x5x100x101 function=cross_entropy",
        "max_pool_grad x=1x2x200x300 window=200,300",
        "max_pool_grad x=1x6x70x150 window=13 pad=6 layout=last",
    };
    grc_device nvidia;
    OK(grc_device_profile("nvidia", &nvidia));
    check_as(nvidia, lines, GRC_COUNT(lines));
}

static void launches_in_many_pieces_are_right(void) {
    static const char *const lines[] = {"conv x=2x600x20x20 w=40x600x3x3 pad=1", "conv x=2x8x30x31 w=8x1x3x3 groups=8",
                                        "max_pool_grad x=2x20x70x90 window=3 stride=2"};
    check_as((grc_device){.resident_items = 100, .enqueue_limit = 1}, lines, GRC_COUNT(lines));
}

static void a_driver_that_ends_long_loops_gets_short_ones_or_a_refusal(void) {
    grc_device device;
    grc_spec spec;
    grc_choice choice;
    OK(grc_device_profile("mobile", &device));
    device.iteration_limit = 65535;
    OK(grc_spec_from_line("conv_grad_weight x=16x256x256x256 w=256x256x3x3", &spec));
    OK(grc_choose_by_guess(&device, &spec.problem, NULL, &choice));
    CHECK(choice.plan.launch_count == 2 && choice.plan.launches[0].item_iterations <= 65535);
    grc_plan_free(&choice.plan);
    OK(grc_spec_from_line("conv_grad_weight x=1x1x20x20x20x20 w=1x1x1x1x1x1", &spec));
    FAILS(grc_choose_by_guess(&device, &spec.problem, NULL, &choice), GRADCL_ERROR_UNSUPPORTED, "ends loops");
}

/* OpenCL C 1.2 forbids them. NVIDIA's compiler says so, and those built on a recent Clang do not. */
static void no_kernel_has_a_variadic_macro(void) {
    int count = 0;
    for (const grc_embedded_file *file = grc_kernel_files; file->name; file++, count++) {
        note("%s", file->name);
        CHECK(!strstr((const char *)file->data, "...)"));
    }
    CHECK(count > 20);
}

SUITE(gpu_plans, TEST(no_kernel_has_a_variadic_macro), TEST(every_profile_gets_gpu_solvers_that_fit_it_for_the_suite),
      TEST(random_problems_get_gpu_solvers_within_a_workspace_limit),
      TEST(a_hundred_image_sizes_need_four_programs_at_most), TEST(a_deep_narrow_sum_is_split_to_fill_a_large_gpu),
      TEST(a_long_launch_is_cut_up_for_a_small_gpu), TEST(a_large_gpus_plans_are_right),
      TEST(launches_in_many_pieces_are_right), TEST(a_driver_that_ends_long_loops_gets_short_ones_or_a_refusal));
