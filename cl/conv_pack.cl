/* Rearranges weights into panels of output channels, padded with zeros. The host's table says where each tap goes.
 * A work-item moves one input channel of one panel. */
#include "common/prelude.cl"

typedef struct {
    idx from, to;
    idx slab_pitch;
} tap;

KERNEL conv_pack(WORK, INPUT(weights), OUTPUT(packed)) {
    TAKE_WORK(item);
    idx input = take_digit(&item, sz->inputs), panel_start = item * sz->panel_floats;
    idx first = take_digit(&item, sz->panels) * sz->panel, outputs = MIN(sz->panel, sz->outputs - first);
    idx panel = sz->panel, stride = sz->output_stride, slab = input / sz->slab;
    weights += weights_offset + item * sz->group_stride + first * stride + input * sz->input_stride;
    packed += packed_offset + panel_start + input % sz->slab * panel;
    for (idx t = 0; t < sz->tap_count; t++) {
        tap place = TABLE(tap, taps)[t];
        __global packed_t *to = packed + place.to + slab * place.slab_pitch;
        for (idx i = 0; i < outputs; i++)
            STORE(packed, to + i, LOAD(weights, weights + place.from + i * stride));
        for (idx i = outputs; i < panel; i++)
            STORE(packed, to + i, 0.0f);
    }
}
