#include "core/philox.h"
#include "reference/reference.h"

grc_expected grc_reference_dropout(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_dropout *dropout = &inputs->problem->dropout;
    int64_t number = grc_logical_number(grc_tensor(inputs->problem, output), at);
    uint32_t words[4] = {(uint32_t)(number / 4), (uint32_t)(number / 4 >> 32)};
    grc_philox(words, (uint64_t)inputs->scalars.values[GRADCL_SEED]);
    grc_expected sum = {0};
    grc_add_term(&sum,
                 grc_input(inputs, GRC_SRC, at) * (words[number % 4] < dropout->threshold ? 0 : dropout->kept_factor));
    return sum;
}
