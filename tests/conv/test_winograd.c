/* Winograd's matrices, and the accuracy of the variants that are made of them. */
#include "solvers/conv/winograd.h"
#include "support.h"
#include "verify/sample.h"

static void every_set_of_matrices_gives_the_correlation(void) {
    for (int points = 3; points <= GRC_MAX_POINTS; points++) {
        for (int taps = 2; taps < points; taps++) {
            grc_winograd_matrices m = grc_winograd_matrices_of(points, taps);
            int64_t sizes[] = {points - taps + 1, taps, points}, at[3] = {0}; /* an output, a tap and an input */
            note("%d points, %d taps", points, taps);
            do {
                double share = 0;
                for (int k = 0; k < points; k++)
                    share += m.results.at[k][at[0]] * m.weights.at[k][at[1]] * m.inputs.at[k][at[2]];
                CHECK(fabs(share - (at[2] == at[0] + at[1])) < 1e-12);
            } while (grc_next_index(3, sizes, at));
        }
    }
}

static void errors_grow_by_at_most_the_factors_in_the_manual(void) {
    static const double factors[] = {[3] = 3, 4, 9.5, 13.3, 30, 40};
    for (int points = 3; points <= GRC_MAX_POINTS; points++) {
        for (int taps = 2; taps < points; taps++) {
            grc_winograd_matrices m = grc_winograd_matrices_of(points, taps);
            note("%d points, %d taps: %g", points, taps, grc_winograd_amplification(&m));
            CHECK(grc_winograd_amplification(&m) <= factors[points] && grc_winograd_amplification(&m) > 1);
        }
    }
}

static void no_variant_is_less_accurate_than_the_first_release(void) {
    grc_random random = {15};
    grc_device device = shared_context()->link.device;
    device.private_bytes = 1 << 20;
    double most = 0;
    for (int found = 0; found < 200;) {
        grc_spec spec;
        OK(grc_sample_problem(&random, GRC_CONV_DATA_KINDS | GRC_KIND_BIT(GRC_CONV_BACKWARD_WEIGHTS), GRC_HUGE, &spec));
        if (grc_winograd_applies(&device, &spec.problem) == GRADCL_OK)
            most = fmax(most, grc_winograd_of(&spec.problem, 3 + found++ % 6).amplification);
    }
    CHECK(most > 100 && most <= 205);
}

static void strided_windows_multiply_less(void) {
    static const struct {
        const char *line;
        int points;
        int64_t products, outputs; /* of a tile of positions, over all phases */
    } cases[] = {{"conv_transpose x=1x16x16x16 w=16x16x4x4 stride=2 pad=1", 6, 100, 16},
                 {"conv x=1x16x33x33 w=16x16x3x3 stride=2", 5, 81, 16},
                 {"conv_transpose x=1x16x64 w=16x16x16 stride=8", 5, 40, 4}};
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        grc_spec spec;
        OK(grc_spec_from_line(cases[i].line, &spec));
        grc_winograd w = grc_winograd_of(&spec.problem, cases[i].points);
        note("%s: %d for %d", cases[i].line, (int)w.products, (int)w.outputs);
        CHECK(w.products == cases[i].products && w.outputs == cases[i].outputs);
    }
}

static void a_small_image_keeps_fewer_packed_weights(void) {
    static const char *const lines[] = {"conv x=1x320x14x14 w=320x320x3x3 pad=1 layout=last weights=packed",
                                        "conv x=1x320x96x96 w=320x320x3x3 pad=1 layout=last weights=packed"};
    grc_device device = shared_context()->link.device;
    device.vector_width = 8;
    device.info.compute_units = 2;
    int64_t bytes[2];
    for (int i = 0; i < 2 && device.private_bytes; i++) {
        grc_spec spec;
        grc_choice choice = {0};
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_choose_named(&device, &spec.problem, "conv_winograd_cpu", &choice));
        bytes[i] = choice.plan.packed_bytes;
        grc_plan_free(&choice.plan);
        CHECK(!i || bytes[0] < bytes[1]);
    }
}

static void a_nan_spreads_no_further_than_its_tiles(void) {
    enum { SIZE = 40, AT = 19 };
    const char *line = "conv x=1x16x40x40 w=16x16x3x3 pad=1";
    double *values[GRC_ROLES];
    int64_t counts[GRC_ROLES];
    allocate_values(line, values, counts);
    values[GRADCL_X][AT * SIZE + AT] = NAN;
    bool has_run = run_on_values(line, "conv_winograd_cpu", values);
    CHECK(has_run == (shared_context()->link.device.private_bytes > 0));
    for (int i = 0; has_run && i < SIZE * SIZE; i++) {
        int distance = (int)grc_max(abs(i / SIZE - AT), abs(i % SIZE - AT));
        CHECK(distance <= 1 ? isnan(values[GRADCL_Y][i]) : distance <= 7 || values[GRADCL_Y][i] == 0);
    }
    free_values(values);
}

SUITE(winograd, TEST(a_nan_spreads_no_further_than_its_tiles), TEST(every_set_of_matrices_gives_the_correlation),
      TEST(errors_grow_by_at_most_the_factors_in_the_manual), TEST(no_variant_is_less_accurate_than_the_first_release),
      TEST(strided_windows_multiply_less), TEST(a_small_image_keeps_fewer_packed_weights));
