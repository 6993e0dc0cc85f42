#include "reference/reference.h"

grc_expected grc_reference_nonzero(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    grc_box box = grc_whole_box(grc_tensor(inputs->problem, GRC_SRC));
    int64_t count = 0, searched = 0;
    GRC_EACH_IN_BOX(box) {
        searched++;
        if (grc_input(inputs, GRC_SRC, box.at) != 0 && count++ == at[0] && output == GRC_DST)
            return (grc_expected){.whole = (uint64_t)box.at[at[1]], .searched = searched};
    }
    return (grc_expected){.whole = (uint64_t)count, .is_open = output == GRC_DST, .searched = searched};
}
