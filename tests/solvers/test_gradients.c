/* Each gradient is the adjoint of its forward operator, and resampling's coordinates are exact. */
#include "support.h"
#include "verify/sample.h"

#include <stdio.h>

enum { CASES = 2 };

/* The same layer as another operator, in float32 and without views, so that only the arithmetic differs. */
static void line_as(const grc_spec *spec, const char *name, char *line) {
    static const char *const dropped[] = {
        ".", "type=", "accumulate=", "bias=", "activation=", "alpha=", "beta=", "residual="};
    grc_text printed = {0};
    grc_spec_print(spec, &printed);
    size_t length = (size_t)sprintf(line, "%s", name);
    for (const char *word = strchr(printed.data, ' '); word; word = strchr(word + 1, ' ')) {
        char key[32];
        bool keep = true;
        snprintf(key, sizeof key, "%.*s", (int)strcspn(word, "=") + 1, word);
        for (int i = 0; i < GRC_COUNT(dropped); i++)
            keep &= !strstr(key, dropped[i]);
        if (keep)
            length += (size_t)sprintf(line + length, "%.*s", (int)strcspn(word + 1, " ") + 1, word);
    }
    grc_text_free(&printed);
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += b[i] == 0 || isinf(a[i]) ? 0 : a[i] * b[i]; /* an empty max window is -inf and has no gradient */
    return sum;
}

/* <forward(x), dy> = <x, gradient(dy)>. Max pooling is linear too, once its winners are fixed. */
static bool check_adjoint(const grc_spec *spec, const grc_operator *gradient, const char *solver, grc_random *random) {
    char forward_name[64], forward[GRADCL_MAX_PROBLEM_BYTES], backward[GRADCL_MAX_PROBLEM_BYTES];
    snprintf(forward_name, sizeof forward_name, "%.*s", (int)(strstr(gradient->name, "_grad") - gradient->name),
             gradient->name);
    line_as(spec, forward_name, forward);
    line_as(spec, gradient->name, backward);
    note("--solver %s %s", solver, backward);
    gradcl_role result = gradient->roles[GRC_DST], argument = grc_forward_role(result);
    double *values[GRC_ROLES];
    int64_t counts[GRC_ROLES];
    allocate_values(forward, values, counts);
    for (gradcl_role role = GRADCL_DX; role <= GRADCL_DW; role++) {
        counts[role] = counts[grc_forward_role(role)];
        free(values[role]);
        values[role] = calloc((size_t)counts[role] + 1, sizeof(double));
        CHECK(values[role]);
    }
    for (int role = 0; role < GRC_ROLES; role++)
        for (int64_t i = 0; i < counts[role]; i++)
            values[role][i] = (double)grc_random_int(random, 1, 64) / 64;
    bool forward_is_tested = spec->op->traits & GRC_FORWARD;
    bool ran = run_on_values(forward, forward_is_tested ? solver : NULL, values) &&
               run_on_values(backward, forward_is_tested ? NULL : solver, values);
    if (ran) {
        double left = dot(values[GRADCL_Y], values[GRADCL_DY], counts[GRADCL_Y]),
               right = dot(values[argument], values[result], counts[result]);
        CHECK(fabs(left - right) <= 2e-6 * left);
    }
    free_values(values);
    return ran;
}

static const grc_operator *gradient_of(const grc_operator *op, int number) {
    char name[64];
    if (op->traits & GRC_GRADIENT)
        return op;
    snprintf(name, sizeof name, "%s_grad%s", op->name,
             op->family != &grc_conv_family ? ""
             : number % 2                   ? "_weight"
                                            : "_input");
    return grc_find_operator(name);
}

static void gradients_are_adjoints_on_every_solver(void) {
    grc_random random = {21};
    for (const grc_solver *const *solver = grc_solvers; *solver; solver++) {
        int checked = 0;
        if (!((*solver)->kinds & GRC_WINDOW_KINDS))
            continue; /* not linear: see test_derivatives.c */
        for (int attempt = 0; checked < CASES && attempt < 200; attempt++) {
            grc_spec spec;
            grc_text request = {0};
            if (grc_sample_for_solver(&random, &shared_context()->link.device, *solver, 2 * attempt, 1000000, &spec,
                                      &request) != GRADCL_OK)
                break;
            checked += check_adjoint(&spec, gradient_of(spec.op, checked), (*solver)->name, &random);
            grc_text_free(&request);
        }
        CHECK(checked == CASES || (checked == 0 && !shared_context()->link.device.private_bytes));
    }
}

/* u is numerator / denominator. */
static int64_t rounded(int64_t numerator, int64_t denominator, gradcl_rounding rounding) {
    const int64_t results[] = {[GRADCL_ROUND_HALF_DOWN] = grc_ceil_div(2 * numerator - denominator, 2 * denominator),
                               [GRADCL_ROUND_HALF_UP] = grc_floor_div(2 * numerator + denominator, 2 * denominator),
                               [GRADCL_ROUND_FLOOR] = grc_floor_div(numerator, denominator),
                               [GRADCL_ROUND_CEIL] = grc_ceil_div(numerator, denominator)};
    return results[rounding];
}

static int64_t nearest_input(const gradcl_resample_desc *desc, int64_t o) {
    int64_t inputs = desc->x.sizes[0], outputs = desc->y.sizes[0];
    const int64_t fractions[][2] = {[GRADCL_COORDS_HALF_PIXEL] = {(2 * o + 1) * inputs - outputs, 2 * outputs},
                                    [GRADCL_COORDS_ASYMMETRIC] = {o * inputs, outputs},
                                    [GRADCL_COORDS_ALIGN_CORNERS] = {o * (inputs - 1), grc_max(outputs - 1, 1)}};
    return grc_clamp(rounded(fractions[desc->coords][0], fractions[desc->coords][1], (gradcl_rounding)desc->rounding),
                     0, inputs - 1);
}

static void nearest_indices_equal_integer_arithmetic_up_to_128(void) {
    for (int pair = 0; pair < 128 * 128; pair++) {
        for (uint32_t variant = 0; variant < 20; variant++) {
            int inputs = 1 + pair / 128, outputs = 1 + pair % 128, wrong = 0;
            gradcl_resample_desc desc =
                GRADCL_RESAMPLE_DESC(.x = GRADCL_TENSOR(0, inputs), .y = GRADCL_TENSOR(0, outputs),
                                     .rounding = variant % 4, .coords = variant / 4 % 3);
            if (variant >= 12) /* the same scale, given as a float */
                desc.scale[0] = (float)outputs / (float)inputs;
            grc_spec spec;
            OK(grc_spec_from_desc("resample", &desc, &spec));
            for (int o = 0; o < outputs; o++)
                wrong += grc_blend_at(&spec.problem.window.scalings[0], o).first != nearest_input(&desc, o);
            if (wrong)
                note("%d to %d, variant %u", inputs, outputs, variant);
            CHECK(wrong == 0);
        }
    }
}

/* Float arithmetic gets these pairs wrong. */
static void kernels_use_the_exact_indices(void) {
    static const int pairs[][2] = {{14, 46}, {46, 14}, {20, 6}, {26, 22}, {127, 128}};
    for (int i = 0; i < GRC_COUNT(pairs); i++) {
        gradcl_resample_desc desc = {.x.sizes = {pairs[i][0]},
                                     .y.sizes = {pairs[i][1]},
                                     .rounding = GRADCL_ROUND_FLOOR,
                                     .coords = GRADCL_COORDS_ASYMMETRIC};
        double x[128], y[128];
        char line[128];
        snprintf(line, sizeof line, "resample x=%d y=%d coords=asymmetric round=floor", pairs[i][0], pairs[i][1]);
        for (int j = 0; j < 128; j++)
            x[j] = j;
        for (uint32_t s = 0; gradcl_solver_name(s); s++)
            if (run_on_values(line, gradcl_solver_name(s), (double *[GRC_ROLES]){[GRADCL_X] = x, [GRADCL_Y] = y}))
                for (int o = 0; o < pairs[i][1]; o++)
                    CHECK(y[o] == (double)nearest_input(&desc, o));
    }
}

SUITE(gradients, TEST(gradients_are_adjoints_on_every_solver), TEST(nearest_indices_equal_integer_arithmetic_up_to_128),
      TEST(kernels_use_the_exact_indices));
