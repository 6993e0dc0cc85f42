/* Matrix products, beyond what the sweeps over every solver check. */
#include "support.h"

static const grc_solver *const *solvers(void) {
    return grc_matmul_family.solvers;
}

static void a_worked_example_on_every_solver(void) {
    static const double x[] = {1, 2, 3, 4, 5, 6}, w[] = {1, 0, -1, 2, 3, 1}, bias[] = {10, -20}, dy[] = {1, 2, 3, 4};
    static const struct {
        const char *line;
        gradcl_role role;
        double wanted[6];
    } cases[] = {{"matmul x=2x3 w=3x2 bias=1 scale=2 activation=relu", GRADCL_Y, {26, 0, 44, 12}},
                 {"matmul_grad_input x=2x3 w=3x2 scale=2 w.strides=1,3", GRADCL_DX, {2, 6, 10, 6, 10, 26}},
                 {"matmul_grad_weight x=2x1x3 w=3x2 bias=1", GRADCL_DW, {13, 18, 17, 24, 21, 30}}};
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        int served = 0;
        for (const grc_solver *const *solver = solvers(); *solver; solver++) {
            double result[6] = {0}, dbias[2] = {0};
            double *values[GRC_ROLES] = {[GRADCL_X] = (double *)x,
                                         [GRADCL_W] = (double *)w,
                                         [GRADCL_BIAS] = (double *)bias,
                                         [GRADCL_DY] = (double *)dy,
                                         [GRADCL_DBIAS] = dbias};
            values[cases[i].role] = result;
            note("--solver %s %s", (*solver)->name, cases[i].line);
            if (!run_on_values(cases[i].line, (*solver)->name, values))
                continue;
            served++;
            for (int j = 0; j < 6; j++)
                CHECK(result[j] == cases[i].wanted[j]);
            CHECK(cases[i].role != GRADCL_DW || (dbias[0] == 4 && dbias[1] == 6));
        }
        CHECK(served >= 3);
    }
}

static void bad_shapes_are_refused_with_both(void) {
    static const char *const cases[][2] = {{"matmul x=2x3 w=4x5", "x is 2x3 and w is 4x5"},
                                           {"matmul x=2x4x3 w=3x3x5", "x is 2x4x3 and w is 3x3x5"},
                                           {"matmul x=2x3 w=3", "w is 3"},
                                           {"matmul x=3 w=3x2", "at least 2 axes"},
                                           {"matmul x=2x3", "w is missing"},
                                           {"matmul x=2x3 w=3x2 type=i32", "f32, f16 or bf16"},
                                           {"matmul x=2x3 w=3x2 accumulate=1 activation=relu", "accumulate"}};
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        grc_spec spec;
        note("%s", cases[i][0]);
        REFUSED(grc_spec_from_line(cases[i][0], &spec), cases[i][1]);
    }
    gradcl_tensor y;
    OK(gradcl_matmul_infer(
        &GRADCL_MATMUL_DESC(.x = GRADCL_TENSOR(GRADCL_BF16, 5, 1, 2, 3), .w = GRADCL_TENSOR(0, 4, 3, 7)), &y));
    CHECK(strcmp(grc_tensor_shape(&y).text, "5x4x2x7") == 0 && y.type == GRADCL_BF16);
}

/* Several blocks, steps and parts, sums over a batch, and empty ones. */
static void large_and_odd_products_match_the_reference(void) {
    static const char *const lines[] = {"matmul x=200x2500 w=2500x333 bias=1 activation=gelu weights=packed",
                                        "matmul x=300x700 w=700x301 x.strides=1,300 w.strides=1,700 type=f16",
                                        "matmul x=3x5000 w=5000x2100 bias=1",
                                        "matmul x=5x2100 w=2100x700 w.strides=1,2100",
                                        "matmul x=20x300000 w=300000x9 bias=1",
                                        "matmul x=3000x4x5 w=3000x5x3",
                                        "matmul_grad_input x=40x50 w=7x50x60 weights=packed accumulate=1",
                                        "matmul_grad_weight x=0x5 w=5x4 bias=1"};
    for (int i = 0; i < GRC_COUNT(lines); i++) {
        grc_spec spec;
        note("%s", lines[i]);
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_verify_sample(shared_context(), &spec, NULL, (uint64_t)i, 3000000));
    }
}

/* The last register tiles are a row short, whether A is staged or read in place. */
static void every_number_of_rows_is_covered(void) {
    static const char *const lines[] = {"matmul x=%dx1030 w=1030x37 bias=1 weights=packed",
                                        "matmul x=%dx7 w=7x37 type=f16"};
    for (int i = 0; i < 56 * GRC_COUNT(lines) && shared_context()->link.device.private_bytes; i++) {
        char line[128];
        grc_spec spec;
        snprintf(line, sizeof line, lines[i % 2], 2 + i / 2);
        note("%s", line);
        OK(grc_spec_from_line(line, &spec));
        OK(grc_verify_sample(shared_context(), &spec, "matmul_tiles_cpu:rows=6", (uint64_t)i, 3000000));
    }
}

/* A decoder's rows and terms grow by one on each step. */
static void a_growing_sequence_needs_few_programs(void) {
    static const char *const layers[] = {"matmul x=%dx768 w=768x3072 weights=packed", "matmul x=12x1x64 w=12x64x%d",
                                         "matmul x=12x1x%d w=12x%dx64"};
    for (int i = 0; i < GRC_COUNT(layers); i++) {
        grc_text programs = {0};
        int count = 0;
        for (int length = 1; length <= 1000; length++) {
            char line[128];
            grc_spec spec;
            grc_choice choice;
            grc_digest id;
            snprintf(line, sizeof line, layers[i], length, length);
            OK(grc_spec_from_line(line, &spec));
            OK(grc_context_choose(shared_context(), &spec, NULL, &choice));
            for (int j = 0; j < choice.plan.launch_count; j++) {
                OK(grc_launch_id(&choice.plan.launches[j], &shared_context()->link.device, &id));
                if (!strstr(grc_text_string(&programs), id.text) && ++count)
                    grc_text_printf(&programs, "%s ", id.text);
            }
            grc_plan_free(&choice.plan);
        }
        note("%s: %d programs", layers[i], count);
        CHECK(count <= (shared_context()->link.device.private_bytes ? 5 : 40));
        grc_text_free(&programs);
    }
}

SUITE(matmul, TEST(a_worked_example_on_every_solver), TEST(bad_shapes_are_refused_with_both),
      TEST(large_and_odd_products_match_the_reference), TEST(every_number_of_rows_is_covered),
      TEST(a_growing_sequence_needs_few_programs));
