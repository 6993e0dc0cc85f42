/* Files that a release wrote still open whole. */
#include "networks.h"

#include <stdio.h>

#define RELEASED SOURCE_FOLDER "/tests/released"

static void problem_lines_keep_their_meaning(void) {
    grc_text lines = {0};
    bool seen[GRC_MAX_OPERATORS] = {false};
    OK(grc_read_file(RELEASED "/problems.txt", 1 << 20, &lines));
    for (grc_line_reader reader = {lines.data, lines.length}; grc_next_line(&reader);) {
        char line[GRADCL_MAX_PROBLEM_BYTES], canonical[GRADCL_MAX_PROBLEM_BYTES];
        grc_spec spec;
        snprintf(line, sizeof line, "%.*s", (int)reader.length, reader.line);
        note("%s", line);
        OK(gradcl_problem_canonicalize(line, canonical, sizeof canonical));
        OK(grc_spec_from_line(line, &spec));
        CHECK(strcmp(line, canonical) == 0);
        seen[spec.op - grc_operators] = true;
    }
    for (int i = 0; i < grc_operator_count; i++) {
        note("add a line for %s", grc_operators[i].name);
        CHECK(seen[i]);
    }
    grc_text_free(&lines);
}

static void a_format_1_table_chooses_its_solvers(void) {
    static const char *const records[][3] = {
        {"amd", "conv x=8x64x56x56 w=64x64x3x3 pad=1",
         "conv_gemm_gpu:a_tile=32,b_tile=32,a_part=4,b_part=4,depth=8,stages=2,fill=1"},
        {"amd", "max_pool x=1x8x9x9 window=3", "max_pool_gpu:group=64,run=1,team=2"}};
    for (int i = 0; i < GRC_COUNT(records); i++) {
        grc_device device;
        gradcl_context *context;
        grc_spec spec;
        grc_choice choice;
        grc_text solver = {0};
        OK(grc_device_profile(records[i][0], &device));
        OK(grc_context_create_for_planning(
            &GRADCL_CONTEXT_OPTIONS(.cache_folder = "", .search_folders = (const char *[]){RELEASED, NULL}), &device,
            &context));
        OK(grc_spec_from_line(records[i][1], &spec));
        OK(grc_context_choose(context, &spec, NULL, &choice));
        grc_config_print(choice.solver, &choice.config, &solver);
        CHECK(strcmp(choice.source, "tuned") == 0 && strcmp(solver.data, records[i][2]) == 0);
        grc_text_free(&solver);
        grc_plan_free(&choice.plan);
        gradcl_context_release(context);
    }
}

/* Binaries are for one driver, so the stored sources are compiled here. */
static void a_format_1_bundle_runs(void) {
    const char *folder = scratch_folder();
    grc_listing listing;
    OK(grc_list_folder(RELEASED "/bundle-1", "", &listing));
    for (size_t i = 0; i < listing.count; i++) {
        grc_text contents = {0};
        grc_path copy = grc_path_of("%s/%s", folder, listing.files[i].name);
        OK(grc_read_file(grc_path_of(RELEASED "/bundle-1/%s", listing.files[i].name).text, 1 << 20, &contents));
        OK(grc_write_file(copy.text, &contents));
        if (strcmp(strrchr(copy.text, '.'), ".cl") == 0)
            compile_offline(copy.text);
        grc_text_free(&contents);
    }
    free(listing.files);
    gradcl_context *context;
    OK(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.bundle = folder, .cache_folder = ""), &context));
    static const char *const lines[] = {"conv_transpose x=1x2x3x3 w=2x2x2x2 stride=2 bias=1", "adam x=5"};
    for (int i = 0; i < GRC_COUNT(lines); i++) {
        grc_spec spec;
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_verify(context, &spec, NULL, 1));
    }
    gradcl_context_release(context);
}

/* The figures are from the release that wrote the file. The second needs its optimiser state. */
static void a_format_1_model_trains_on(void) {
    static const float losses[] = {0.1604938F, 0.1198066F};
    gradcl_model *model;
    OK(gradcl_model_load(shared_context(), NULL, RELEASED "/model-1.safetensors", &model));
    write_values(model, "t", GRADCL_Y, write_random(model, "x", GRADCL_Y, 1));
    for (int step = 0; step < 2; step++) {
        OK(gradcl_model_forward(model, NULL));
        note("%.7f", read_values(model, "loss", GRADCL_Y)->at[0]);
        CHECK(fabsf(read_values(model, "loss", GRADCL_Y)->at[0] / losses[step] - 1) < 1e-4F);
        OK(gradcl_model_backward(model, NULL));
        OK(gradcl_model_update(model, 0.02));
    }
    gradcl_model_release(model);
}

SUITE(released, TEST(problem_lines_keep_their_meaning), TEST(a_format_1_table_chooses_its_solvers),
      TEST(a_format_1_bundle_runs), TEST(a_format_1_model_trains_on));
