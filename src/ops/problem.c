#include "ops/problem.h"

#include "core/arith.h"

int grc_slot_of_index(const grc_problem *problem, uint32_t role, uint32_t index) {
    for (int slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (role && problem->operands[slot].role == role && problem->operands[slot].index == index)
            return slot;
    return -1;
}

int grc_slot_of(const grc_problem *problem, uint32_t role) {
    return grc_slot_of_index(problem, role, 0);
}

grc_word grc_tensor_name(uint32_t role, uint32_t index) {
    const char *stem = gradcl_role_name((gradcl_role)role);
    return grc_concatenate(stem ? stem : "", index ? grc_join(&(int64_t){index}, 1, 0).text : "");
}

grc_word grc_slot_name(const grc_problem *problem, grc_slot slot) {
    return grc_tensor_name(problem->operands[slot].role, problem->operands[slot].index);
}

const gradcl_tensor *grc_tensor_in_role(const grc_problem *problem, gradcl_role role) {
    int slot = grc_slot_of(problem, role);
    return slot < 0 ? NULL : grc_tensor(problem, (grc_slot)slot);
}

int64_t grc_pad_source(const grc_problem *problem, int axis, int64_t size, int64_t at) {
    int64_t source = axis < 2 ? at : at - problem->windows[axis - 2].pad_begin, edge = grc_clamp(source, 0, size - 1);
    if (source == edge || problem->window.pad_mode == GRADCL_PAD_REPLICATE)
        return edge;
    return problem->window.pad_mode == GRADCL_PAD_REFLECT ? 2 * edge - source : -1;
}

int64_t grc_window_taps(const grc_problem *problem) {
    int64_t taps = 1;
    for (int axis = 0; axis < problem->spatial_rank; axis++)
        taps = grc_saturating_mul(taps, problem->windows[axis].size);
    return taps;
}

int64_t grc_problem_bytes(const grc_problem *problem) {
    int64_t bytes = 0;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++) {
        const gradcl_tensor *tensor = grc_tensor(problem, slot);
        if (grc_has(problem, slot))
            bytes += grc_min(grc_tensor_elements(tensor), grc_tensor_span(tensor)) * grc_element_bytes(tensor);
    }
    return bytes;
}

int64_t grc_unbroadcast_bytes(const grc_problem *problem) {
    int64_t bytes = 0;
    for (grc_slot slot = 0; slot < GRC_TENSOR_SLOTS; slot++)
        if (grc_has(problem, slot))
            bytes += grc_tensor_elements(grc_tensor(problem, slot)) * grc_element_bytes(grc_tensor(problem, slot));
    return bytes;
}
