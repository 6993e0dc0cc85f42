#include "core/philox.h"
#include "reference/reference.h"

#include <math.h>

/* The counter, `steps` on, and then the key. */
static void state_after(const grc_inputs *inputs, uint64_t steps, uint32_t state[6]) {
    uint64_t seed = (uint64_t)inputs->scalars.values[GRADCL_SEED];
    for (int i = 0; i < 6; i++) {
        uint64_t word = grc_has(inputs->problem, GRC_AUX)
                            ? grc_copied(inputs, GRC_AUX, (int64_t[GRADCL_MAX_RANK]){i}).whole
                        : i < 4 ? 0
                                : (uint32_t)(seed >> 32 * (i - 4));
        steps = i < 4 ? steps + word : word;
        state[i] = (uint32_t)steps;
        steps >>= 32;
    }
}

grc_expected grc_reference_random(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_generator *generator = &inputs->problem->generator;
    const gradcl_tensor *y = grc_tensor(inputs->problem, GRC_DST);
    uint32_t words[6];
    if (output != GRC_DST) {
        state_after(inputs, (uint64_t)grc_ceil_div(grc_tensor_elements(y), 4), words);
        return (grc_expected){.whole = words[at[0]]};
    }
    int64_t number = grc_logical_number(y, at), own = number % 4;
    state_after(inputs, (uint64_t)number / 4, words);
    grc_philox(words, (uint64_t)words[5] << 32 | words[4]);
    if (generator->distribution == GRADCL_BITS)
        return (grc_expected){.whole = words[own]};
    int digits = grc_types[y->type].digits;
    double value = ldexp(words[own] >> (32 - digits), -digits), size = value;
    if (generator->distribution == GRADCL_NORMAL) {
        double angle = 8 * atan(1) * ldexp(words[own | 1] >> 8, -24);
        size = sqrt(-2 * log(ldexp((words[own & 2] >> 8) + 1, -24)));
        value = size * (own % 2 ? sin(angle) : cos(angle));
    }
    return (grc_expected){generator->shift + generator->scale * value,
                          fabsf(generator->shift) + fabs(generator->scale * size),
                          generator->distribution == GRADCL_NORMAL ? GRC_FORMULA_TERMS : 1};
}
