/* Moves, scatters, sorts and samplers where random problems seldom go: large ones, empty ones and wild coordinates. */
#include "support.h"

#include <stdio.h>

static void large_problems_match_the_reference(void) {
    static const char *const cases[][2] = {
        {"move", "pad_axes x=6x64x112x111 before=0,0,1,2 after=0,0,1,2 mode=symmetric"},
        {"move", "split x=3x400x1536 y=3x400x512 y1=3x400x1024 axis=2"},
        {"move", "reverse x=3x70001 type=u8"},
        {"move", "unfold x=1x3x40x50 window=3 pad=2 stride=1,2"},
        {"move", "depth_to_space x=2x18x9x300 factor=3"},
        {"move", "tile_grad x=2x3 repeats=70,90"},
        {"move", "fold y=1x1x9000 window=400 stride=160"},
        {"scatter", "embedding_grad w=7x70 indices=9000 padding_index=2"},
        {"scatter", "scatter x=9x400 indices=9x400 form=elements combine=add y.type=bf16"},
        {"composed", "lp_pool x=1x2x6 window=2 stride=2 pad_end=2 ceil=1"},
        {"sort", "sort x=2x30011 descending=1"},
        {"sort", "top_k x=300007 k=40"},
        {"sort", "top_k x=20011 k=5000 type=i64"},
        {"nonzero", "nonzero x=301x503"},
    };
    for (int i = 0; i < GRC_COUNT(cases); i++) {
        for (int on_gpu = !shared_context()->link.device.private_bytes; on_gpu < 2; on_gpu++) {
            char solver[64];
            grc_spec spec;
            snprintf(solver, sizeof solver, "%s_%s", cases[i][0], on_gpu ? "gpu" : "cpu");
            note("--solver %s %s", solver, cases[i][1]);
            OK(grc_spec_from_line(cases[i][1], &spec));
            OK(grc_verify_sample(shared_context(), &spec, solver, (uint64_t)i, 3000000));
        }
    }
}

static void empty_inputs_give_outputs_all_the_same(void) {
    static const char *const lines[] = {
        "pad_axes x=0x3 before=2,0 value=5",
        "gather x=0x3 indices=4 clamp=1",
        "slice_grad x=5x3 y=0x3",
        "join x=2x0 x1=2x3 axis=1",
        "scatter x=4x3 indices=0",
        "gather_grad x=4x3 indices=0",
        "nonzero x=0x3",
        "roi_align_grad_input x=1x2x4x4 y=0x2x2x2",
    };
    for (int i = 0; i < GRC_COUNT(lines); i++) {
        grc_spec spec;
        note("%s", lines[i]);
        OK(grc_spec_from_line(lines[i], &spec));
        OK(grc_verify(shared_context(), &spec, NULL, 1));
    }
}

/* x is all ones, so an output from 0 to 1 has read nothing else. */
static void wild_coordinates_stay_inside_the_image(void) {
    static const double wild[] = {NAN, INFINITY, -INFINITY, 3e38, -1e20, 5e9, 0.5};
    static const char *const lines[] = {"grid_sample x=1x3x5x6 grid=1x7x7x2",
                                        "grid_sample x=1x3x5x6 grid=1x7x7x2 outside=reflect",
                                        "grid_sample x=1x3x5x6 grid=1x7x7x2 outside=border mode=cubic",
                                        "roi_align x=1x3x5x6 y=49x3x2x2", "roi_pool x=1x3x5x6 y=49x3x2x2"};
    for (int i = 0; i < GRC_COUNT(lines); i++) {
        double *values[GRC_ROLES];
        int64_t counts[GRC_ROLES];
        gradcl_role role = lines[i][0] == 'g' ? GRADCL_GRID : GRADCL_REGIONS;
        int64_t each = role == GRADCL_GRID ? 2 : 4;
        note("%s", lines[i]);
        allocate_values(lines[i], values, counts);
        for (int64_t j = 0; j < counts[GRADCL_X]; j++)
            values[GRADCL_X][j] = 1;
        for (int64_t j = 0; j < counts[role]; j++)
            values[role][j] = wild[j % each < each / 2 ? j / each / 7 : j / each % 7];
        CHECK(run_on_values(lines[i], NULL, values));
        for (int64_t j = 0; j < counts[GRADCL_Y]; j++)
            CHECK(values[GRADCL_Y][j] >= 0 && values[GRADCL_Y][j] <= 1.0001);
        CHECK(values[GRADCL_Y][counts[GRADCL_Y] - 1] > 0.9999);
        free_values(values);
    }
}

static void sorting_refuses_a_workspace_that_splits_its_keys(void) {
    gradcl_op *op;
    gradcl_buffer *all;
    OK(gradcl_op_create(shared_context(), "sort x=9000", &op));
    OK(gradcl_buffer_create(shared_context(), 1 << 20, &all));
    gradcl_binding bindings[] = {{GRADCL_X, .buffer = all},
                                 {GRADCL_Y, .buffer = all, .offset = 1 << 16},
                                 {GRADCL_INDICES, .buffer = all, .offset = 1 << 17}};
    REFUSED(gradcl_op_run(op, NULL,
                          &GRADCL_RUN_ARGS(.bindings = bindings, .binding_count = 3, .workspace = all,
                                           .workspace_offset = (1 << 18) + 4)),
            "multiple");
    gradcl_buffer_release(all);
    gradcl_op_release(op);
}

SUITE(index, TEST(large_problems_match_the_reference), TEST(empty_inputs_give_outputs_all_the_same),
      TEST(wild_coordinates_stay_inside_the_image), TEST(sorting_refuses_a_workspace_that_splits_its_keys));
