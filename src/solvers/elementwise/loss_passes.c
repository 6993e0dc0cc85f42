/* The passes of the losses. */
#include "solvers/elementwise/space.h"

static void read_labels(grc_pass *pass, const grc_space *space, grc_pass_operand labels) {
    grc_pass_reads(pass, "label", labels);
    grc_pass_number_is(pass, "ignored", (float)space->problem->loss.ignored_label);
    grc_pass_number_is(pass, "classes", (float)space->sizes[1]);
}

static grc_pass peak_pass(const grc_space *space, grc_pass_operand peak) {
    grc_pass pass = grc_pass_over(space, "peak", "peak = x;");
    pass.takes_maximum = true;
    grc_pass_reads(&pass, "x", grc_operand_in(space, GRC_SRC));
    grc_pass_writes(&pass, "peak", peak);
    return pass;
}

static grc_pass counting_pass(const grc_space *space, grc_pass_operand counted) {
    grc_pass pass = grc_pass_over(space, "count_labels", "counted = TO_VEC(label) == ignored ? (vec)0.0f : (vec)1.0f;");
    pass.sizes[1] = 1;
    read_labels(&pass, space, grc_operand_in(space, GRC_INDICES));
    grc_pass_writes(&pass, "counted", counted);
    return pass;
}

static int list_cross_entropy(const grc_problem *problem, grc_plan *plan, grc_pass *passes) {
    grc_space space = grc_space_of(problem, grc_tensor(problem, GRC_SRC));
    grc_pass_operand x = grc_operand_in(&space, GRC_SRC), counted = {""};
    grc_pass_operand peak = grc_temporary(&space, ~2U, plan), total = grc_temporary(&space, ~2U, plan);
    bool forward = grc_has_trait(problem, GRC_FORWARD);
    grc_pass *pass = passes;
    *pass = peak_pass(&space, peak);
    *++pass = grc_pass_over(&space, "shifted_exponential", "total = float_exp(x - peak);");
    grc_pass_reads(pass, "x", x);
    grc_pass_reads(pass, "peak", peak);
    grc_pass_writes(pass, "total", total);

    if (problem->loss.reduction == GRADCL_REDUCE_MEAN) {
        counted = grc_temporary(&space, 0, plan);
        *++pass = counting_pass(&space, counted);
    }

    *++pass = forward ? grc_pass_over(&space, "cross_entropy",
                                      "y = for_label(TO_VEC(label), ignored, classes, cross_entropy(x, TO_VEC(label), "
                                      "channel, peak, total)) / counted;")
                      : grc_pass_over(&space, "cross_entropy_gradient",
                                      "dx = for_label(TO_VEC(label), ignored, classes, cross_entropy_slope(x, "
                                      "TO_VEC(label), channel, peak, total) * (dy / counted));");
    grc_pass_reads(pass, "x", x);
    read_labels(pass, &space, grc_operand_in(&space, GRC_INDICES));
    grc_pass_reads(pass, "channel", (grc_pass_operand){"", .is_coordinate = true, .strides = {0, 1}});
    grc_pass_reads(pass, "peak", peak);
    grc_pass_reads(pass, "total", total);
    grc_pass_reads_or(pass, "counted", counted, "1.0f");
    grc_pass_reads(pass, "dy", grc_operand_in(&space, GRC_WEIGHTS));
    grc_pass_gives(pass, &space, forward ? "y" : "dx");
    return (int)(pass + 1 - passes);
}

/* ---- Cross-entropy in which every class may have a share of a pixel's target ---- */

#define LABEL_SHARE "class_share(TO_VEC(label) == channel ? (vec)1.0f : (vec)0.0f, w, kept, spread)"
#define TARGET_SHARE "class_share(target, w, kept, spread)"
#define FOR_LABEL(value) "for_label(TO_VEC(label), ignored, classes, " value ")"
#define SHARED_LOSS(share) "shared_entropy(" share ", x, peak, total)"
#define SHARED_SLOPE(share) "(float_exp(x - peak) * (mass / total) - " share ")"
#define TOTALS(share) "total = float_exp(x - peak); mass = " share ";"

static grc_pass pass_with_shares(const grc_space *space, grc_pass_operand labels, const char *name,
                                 const char *formula) {
    const grc_problem *problem = space->problem;
    grc_pass pass = grc_pass_over(space, name, formula);
    if (grc_has(problem, GRC_INDICES)) {
        read_labels(&pass, space, labels);
        grc_pass_reads(&pass, "channel", (grc_pass_operand){"", .is_coordinate = true, .strides = {0, 1}});
    }
    grc_pass_reads(&pass, "target", grc_operand_in(space, GRC_AUX));
    grc_pass_reads_or(&pass, "w", grc_operand_in(space, GRC_CLASS_WEIGHTS), "1.0f");
    grc_pass_number_is(&pass, "kept", 1 - problem->loss.smoothing);
    grc_pass_number_is(&pass, "spread", problem->loss.smoothing / (float)space->sizes[1]);
    return pass;
}

static int list_shared_cross_entropy(const grc_problem *problem, grc_plan *plan, grc_pass *passes) {
    grc_space space = grc_space_of(problem, grc_tensor(problem, GRC_SRC));
    bool forward = grc_has_trait(problem, GRC_FORWARD), is_soft = grc_has(problem, GRC_AUX);
    bool takes_mean = problem->loss.reduction == GRADCL_REDUCE_MEAN;
    grc_pass_operand x = grc_operand_in(&space, GRC_SRC), counted = {""}, mass = {""};
    grc_pass_operand peak = grc_temporary(&space, ~2U, plan), total = grc_temporary(&space, ~2U, plan);
    grc_pass *pass = passes;
    *pass = peak_pass(&space, peak);
    grc_pass_operand labels = grc_operand_in(&space, GRC_INDICES);
    if (!is_soft && space.rank > 2) { /* vectors of wide integers are slow to convert, once for each class */
        *++pass = grc_pass_over(&space, "labels", "converted = TO_VEC(label);");
        pass->sizes[1] = 1;
        grc_pass_reads(pass, "label", labels);
        grc_pass_writes(pass, "converted", labels = grc_temporary(&space, ~2U, plan));
    }

    mass = forward ? mass : grc_temporary(&space, ~2U, plan);
    *++pass = forward
                  ? grc_pass_over(&space, "shifted_exponential", "total = float_exp(x - peak);")
                  : pass_with_shares(&space, labels, "totals", is_soft ? TOTALS(TARGET_SHARE) : TOTALS(LABEL_SHARE));
    grc_pass_reads(pass, "x", x);
    grc_pass_reads(pass, "peak", peak);
    grc_pass_writes(pass, "mass", mass);
    grc_pass_writes(pass, "total", total);
    if (forward) {
        *++pass = grc_pass_over(&space, "logarithm", "total = log(total);");
        pass->sizes[1] = 1;
        grc_pass_updates(pass, "total", total);
    }

    counted = takes_mean && !is_soft ? grc_temporary(&space, 0, plan) : counted;
    if (counted.access && grc_has(problem, GRC_CLASS_WEIGHTS)) {
        *++pass = pass_with_shares(&space, labels, "weigh_labels",
                                   "counted = TO_VEC(label) == channel && channel != ignored ? w : (vec)0.0f;");
        grc_pass_writes(pass, "counted", counted);
    } else if (counted.access) {
        *++pass = counting_pass(&space, counted);
    }

    *++pass = forward
                  ? pass_with_shares(&space, labels, "shared_entropy",
                                     is_soft ? "y = " SHARED_LOSS(TARGET_SHARE) ";"
                                             : "y = " FOR_LABEL(SHARED_LOSS(LABEL_SHARE)) " / counted;")
                  : pass_with_shares(&space, labels, "shared_entropy_gradient",
                                     is_soft ? "dx = " SHARED_SLOPE(TARGET_SHARE) " * dy;"
                                             : "dx = " FOR_LABEL(SHARED_SLOPE(LABEL_SHARE) " * (dy / counted)") ";");
    grc_pass_reads(pass, "x", x);
    grc_pass_reads(pass, "peak", peak);
    grc_pass_reads(pass, "total", total);
    grc_pass_reads(pass, "mass", mass);
    grc_pass_reads_or(pass, "counted", counted, "1.0f");
    grc_pass_reads(pass, "dy", grc_operand_in(&space, GRC_WEIGHTS));
    grc_pass_gives(pass, &space, forward ? "y" : "dx");
    if (takes_mean && is_soft)
        pass->scale = (float)((double)space.sizes[1] / (double)grc_tensor_elements(grc_tensor(problem, GRC_SRC)));
    return (int)(pass + 1 - passes);
}

#define LOSS(name)                                                                                                     \
    {                                                                                                                  \
        {#name, "y = " #name "(x, target);"}, {                                                                        \
#name "_gradient", "dx = " #name "_slope(x, target) * dy;"                                                 \
        }                                                                                                              \
    }

int grc_list_loss_passes(const grc_device *device, const grc_problem *problem, grc_plan *plan, grc_pass *passes) {
    static const struct {
        const char *name, *formula;
    } losses[][2] = {[GRADCL_LOSS_SQUARED_ERROR] = LOSS(squared_error),
                     [GRADCL_LOSS_L1] = LOSS(absolute_error),
                     [GRADCL_LOSS_BINARY_CROSS_ENTROPY] = LOSS(logistic_loss)};
    (void)device;
    if (problem->loss.function == GRADCL_LOSS_CROSS_ENTROPY)
        return (grc_classes_have_shares(problem) ? list_shared_cross_entropy : list_cross_entropy)(problem, plan,
                                                                                                   passes);
    grc_space space = grc_space_of(problem, grc_tensor(problem, GRC_SRC));
    bool gradient = grc_has_trait(problem, GRC_GRADIENT);
    *passes = grc_pass_over(&space, losses[problem->loss.function][gradient].name,
                            losses[problem->loss.function][gradient].formula);
    grc_pass_reads(passes, "x", grc_operand_in(&space, GRC_SRC));
    grc_pass_reads(passes, "target", grc_operand_in(&space, GRC_AUX));
    grc_pass_reads(passes, "dy", grc_operand_in(&space, GRC_WEIGHTS));
    grc_pass_gives(passes, &space, gradient ? "dx" : "y");
    if (problem->loss.reduction == GRADCL_REDUCE_MEAN)
        passes->scale = (float)(1 / (double)grc_tensor_elements(grc_tensor(problem, GRC_SRC)));
    return 1;
}
