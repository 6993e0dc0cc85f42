/* Every operator in plain double precision, one output element at a time: the oracle, never a compute path. */
#ifndef GRC_REFERENCE_REFERENCE_H
#define GRC_REFERENCE_REFERENCE_H

#include "ops/spec.h"

/* Host memory laid out as the problem's tensors say. */
typedef struct grc_inputs {
    const grc_problem *problem;
    const void *data[GRC_TENSOR_SLOTS];
    grc_scalars scalars;
} grc_inputs;

/* The problem's fused activation of a sum. Its magnitude is that of the activation's own formula. */
grc_expected grc_reference_activate(const grc_problem *problem, double value);

/* Whether a convolution's NaN or infinity may be multiplied by a 0 of padding on its way to this output. */
bool grc_conv_may_meet_padding(const grc_inputs *inputs, grc_slot output, const int64_t *at);
/* Whether there is one in this output's weights, or in its group and sample within `reach` of its window. */
bool grc_conv_is_near_not_finite(const grc_inputs *inputs, const int64_t *at, int64_t reach);

/* A formula of a few steps counts as this many terms, which allows for OpenCL's exp, log and division. */
enum { GRC_FORMULA_TERMS = 32 };

/* Part of a tensor. Start `at` as `first`. */
typedef struct grc_box {
    int rank;
    int64_t first[GRADCL_MAX_RANK], count[GRADCL_MAX_RANK], at[GRADCL_MAX_RANK];
} grc_box;

grc_box grc_whole_box(const gradcl_tensor *tensor);
void grc_narrow_box(grc_box *box, int axis, int64_t first, int64_t count);
bool grc_box_is_empty(const grc_box *box);
/* False when it wraps to the first element. */
bool grc_next_in_box(grc_box *box);
#define GRC_EACH_IN_BOX(box) for (bool more = !grc_box_is_empty(&(box)); more; more = grc_next_in_box(&(box)))

/* What max pooling calls the element `at` of an x of these sizes. */
int64_t grc_logical_index(const grc_problem *problem, const int64_t *sizes, const int64_t *at);

static inline double grc_input(const grc_inputs *inputs, grc_slot slot, const int64_t *at) {
    const gradcl_tensor *tensor = grc_tensor(inputs->problem, slot);
    return grc_load_element(tensor->type, inputs->data[slot], grc_tensor_offset(tensor, at));
}

static inline void grc_add_term(grc_expected *sum, double term) {
    sum->value += term;
    sum->magnitude += term < 0 ? -term : term;
    sum->terms++;
}

/* An input of any type, as an output that is a copy of it. */
grc_expected grc_copied(const grc_inputs *inputs, grc_slot slot, const int64_t *at);
/* What an index picks of `size` elements, or -1. */
int64_t grc_picked(const grc_inputs *inputs, grc_slot slot, const int64_t *at, int64_t size);
/* The count of an element in logical order, and back. */
int64_t grc_logical_number(const gradcl_tensor *tensor, const int64_t *at);
void grc_locate_number(const gradcl_tensor *tensor, int64_t number, int64_t *at);

/* For an input that may be absent. */
static inline double grc_input_or(const grc_inputs *inputs, grc_slot slot, const int64_t *at, double absent) {
    return grc_has(inputs->problem, slot) ? grc_input(inputs, slot, at) : absent;
}

/* Sets the spatial coordinates in `dense` for a tap of the window at `strided`; false if it falls outside `sizes`. */
bool grc_tap_position(const grc_problem *problem, const int64_t *strided, const int64_t *tap, const int64_t *sizes,
                      int64_t *dense);
/* Its inverse: the window whose tap falls on `dense`; false if `sizes` has none. */
bool grc_tap_window(const grc_problem *problem, const int64_t *dense, const int64_t *tap, const int64_t *sizes,
                    int64_t *strided);
/* Steps through a window's taps; like the other coordinates, they start at axis 2. */
bool grc_next_tap(const grc_problem *problem, int64_t *tap);

#endif
