/* Exported bundles, used while programs cannot be made from source. */
#include "faults.h"
#include "support.h"

/* The operators of solvers in tiers share their kinds of launches, so a few stand for all: rounds, steps, a seed. */
static grc_path tiered_line_for(const grc_operator *op) {
    static const char *const lines[] = {"sort x=9000", "embedding_grad w=5x19 indices=2x8", "dropout x=50",
                                        "lp_normalize x=3x9 axes=1"};
    for (int i = 0; i < GRC_COUNT(lines); i++)
        if (grc_is_word(op->name, lines[i], strcspn(lines[i], " ")))
            return grc_path_of("%s", lines[i]);
    return grc_path_of("fill y=7");
}

static grc_path line_for(const grc_operator *op, int size) {
    if (op->family == &grc_conv_family)
        return grc_path_of("%s x=2x4x%dx9 w=4x4x3x2 stride=2 bias=1 weights=packed", op->name, size);
    if (op->family == &grc_matmul_family)
        return grc_path_of("%s x=2x4x%dx9 w=9x5 bias=1", op->name, size);
    if (op->family == &grc_attention_family)
        return grc_path_of("%s query=2x4x%dx9 key=2x2x5x9 value=2x2x5x3 dropout=0.5", op->name, size);
    if (op->kind >= GRC_MOVES || op->family == &grc_adaptive_pool_family ||
        op->family->solvers == grc_random_family.solvers || op->family->solvers == grc_normalize_family.solvers)
        return tiered_line_for(op);
    if (op->family == &grc_pool_family)
        return grc_path_of("%s x=2x4x%dx9 window=3 stride=2", op->name, size);
    if (op->family == &grc_pixel_shuffle_family || op->family == &grc_pad_family)
        return grc_path_of("%s x=2x4x%dx9 %s=2", op->name, size, op->family == &grc_pad_family ? "pad" : "factor");
    if (op->family == &grc_elementwise_family)
        return grc_path_of("%s x=2x4x%dx9 function=x7*s0+x*s1", op->name, size);
    if (op->family != &grc_resample_family)
        return grc_path_of("%s x=2x4x%dx9%s", op->name, size,
                           op->family == &grc_activation_family ? " activation=relu" : "");
    return grc_path_of("%s x=2x4x%dx9 y=2x4x11x20 mode=linear", op->name, size);
}

static void export_all(const char *folder, gradcl_effort effort, int count, bool with_binaries) {
    gradcl_context *context;
    grc_text lines = {0};
    for (int i = 0; i < count && grc_operator_at(i); i++)
        grc_text_append(&lines, line_for(grc_operator_at(i), 8).text, strlen(line_for(grc_operator_at(i), 8).text) + 1);
    faults.no_compiler = false;
    OK(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.effort = effort), &context));
    OK(grc_bundle_export(context, &lines, NULL, folder, with_binaries));
    gradcl_context_release(context);
    grc_text_free(&lines);
    faults.no_compiler = true;
}

static gradcl_status verify_from(const char *folder, const char *line) {
    gradcl_context *context;
    grc_spec spec;
    note("%s", line);
    OK(grc_spec_from_line(line, &spec));
    GRC_TRY(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.bundle = folder, .cache_folder = ""), &context));
    gradcl_status status = grc_verify(context, &spec, NULL, 1);
    gradcl_context_release(context);
    return status;
}

static void every_operator_runs_without_a_compiler(void) {
    for (gradcl_effort effort = GRADCL_EFFORT_DEFAULT; effort <= GRADCL_EFFORT_GENERIC; effort++) {
        const char *folder = scratch_folder();
        export_all(folder, effort, GRC_MAX_OPERATORS, true);
        for (int i = 0; grc_operator_at(i); i++) {
            OK(verify_from(folder, line_for(grc_operator_at(i), 8).text));
            if (GRC_KIND_BIT(grc_operator_at(i)->kind) & GRC_WINDOW_KINDS)
                OK(verify_from(folder, line_for(grc_operator_at(i), 13).text));
        }
        FAILS(verify_from(folder, "max_pool x=1x1x4 window=2 type=f16"), GRADCL_ERROR_UNSUPPORTED,
              "`gradcl export`: max_pool x=1x1x4 window=2 type=f16");
        FAILS(verify_from("", line_for(grc_operator_at(0), 8).text), GRADCL_ERROR_DRIVER, "clCreateProgramWithSource");
    }
}

static grc_path only_file(const char *folder, const char *suffix, grc_text *contents) {
    grc_listing listing;
    OK(grc_list_folder(folder, suffix, &listing));
    CHECK(listing.count == 1);
    grc_path path = grc_path_of("%s/%s", folder, listing.files[0].name);
    free(listing.files);
    OK(grc_read_file(path.text, 1 << 28, contents));
    return path;
}

static void exported_sources_compile_on_their_own(void) {
    const char *folder = scratch_folder();
    grc_text source = {0};
    export_all(folder, GRADCL_EFFORT_GENERIC, 1, false);
    FAILS(verify_from(folder, line_for(grc_operator_at(0), 8).text), GRADCL_ERROR_UNSUPPORTED, "--binaries");
    grc_path path = only_file(folder, ".cl", &source);
    CHECK(strstr(source.data, "#define idx int"));
    faults.no_compiler = false;
    compile_offline(path.text);
    faults.no_compiler = true;
    OK(verify_from(folder, line_for(grc_operator_at(0), 8).text));
    grc_text_free(&source);
}

static void a_damaged_or_foreign_bundle_is_refused_by_file(void) {
    static const char *const suffixes[] = {GRC_CHECKED_BINARY, ".constants", GRC_MANIFEST_NAME};
    const char *folder = scratch_folder();
    grc_path line = line_for(grc_operator_at(0), 8);
    export_all(folder, GRADCL_EFFORT_GENERIC, 1, true);
    for (int i = 0; i < GRC_COUNT(suffixes); i++) {
        grc_text contents = {0};
        grc_path path = only_file(folder, suffixes[i], &contents);
        char *place = i == 2 ? strstr(contents.data, "\"work_items\": ") + 15 : contents.data + contents.length / 2;
        *place ^= 1;
        OK(grc_write_file(path.text, &contents));
        FAILS(verify_from(folder, line.text), GRADCL_ERROR_FILE, suffixes[i]);
        *place ^= 1;
        OK(grc_write_file(path.text, &contents));
        grc_text_free(&contents);
    }
    gradcl_context *context;
    gradcl_op *op;
    OK(gradcl_context_create(&GRADCL_CONTEXT_OPTIONS(.bundle = folder), &context));
    context->link.device.info.driver[0] ^= 1;
    FAILS(gradcl_op_create(context, line.text, &op), GRADCL_ERROR_FILE, "another device, driver");
    gradcl_context_release(context);
    OK(verify_from(folder, line.text));
}

SUITE(bundles, TEST(every_operator_runs_without_a_compiler), TEST(exported_sources_compile_on_their_own),
      TEST(a_damaged_or_foreign_bundle_is_refused_by_file));
