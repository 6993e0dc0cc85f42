/* Packs weights as [group][set][outer phase][slab][entry][panel in the set][channel in the slab][output]. An entry is a
 * sum of taps: a step's weights, or one tap alone. A work-item takes one slab of one vector of outputs.
 *
 * It serves conv_winograd_cpu, whose `width` is VEC. That solver's `slab`, `set` and panel come as sizes. */
#include "common/vector.cl"

typedef struct {
    int start, slab_pitch; /* in entries */
    int end_term;
} entry;

typedef struct {
    int tap;
    float factor;
} term;

/* Those of one input channel, or of several that lie one after another. */
APART void load_taps(SIZES, vec *taps, int count, __global const weights_t *from, int outputs, idx room) {
    idx stride = sz->output_stride;
    if (sz->taps_are_adjacent && (VEC - 1) * stride + ROUND_UP(count, VEC) <= room && outputs == VEC) {
        NO_UNROLL
        for (int t = 0; t < count; t += VEC) {
            vec square[VEC];
            UNROLL
            for (int i = 0; i < VEC; i++) {
                square[i] = LOAD_VEC(weights, from + i * stride + t);
                PREFETCH(from + (i + VEC) * stride + t); /* the next work-item's */
            }
            transpose(square);
            UNROLL
            for (int i = 0; i < VEC; i++)
                taps[t + i] = square[i];
        }
        return;
    }
    for (int t = 0; t < count; t++) {
        idx offset = sz->taps_are_adjacent ? t : TABLE(idx, tap_offsets)[t];
        NO_UNROLL
        for (int i = 0; i < VEC; i++)
            ((float *)(taps + t))[i] = i < outputs ? LOAD(weights, from + i * stride + offset) : 0.0f;
    }
}

INLINE void write_entries(SIZES, __global float *packed, const vec *taps, int inputs, idx slab) {
    idx entry_floats = sz->slab * sz->set, panel = sz->panel;
    int tap_count = sz->tap_count;
    NO_UNROLL
    for (int i = 0, first = 0; i < sz->entry_count; i++) {
        entry now = TABLE(entry, entries)[i];
        __global float *to = packed + (now.start + slab * now.slab_pitch) * entry_floats;
        __global const term *terms = TABLE(term, terms);
        NO_UNROLL
        for (int input = 0; input < inputs; input++) {
            PREFETCH_TO_WRITE(to + (inputs + input) * panel);
            vec sum = 0.0f;
            NO_UNROLL
            for (int t = first; t < now.end_term; t++)
                sum = MAD((vec)(terms[t].factor), taps[input * tap_count + terms[t].tap], sum);
            store_vec_float(to + input * panel, sum);
        }
        first = now.end_term;
    }
}

APART void pack(SIZES, idx item, __global const weights_t *restrict weights, __global float *restrict packed) {
    vec taps[MAX_TAPS];
    idx output = take_digit(&item, sz->set / VEC) * VEC, slab = take_digit(&item, sz->slabs);
    idx entry_floats = sz->slab * sz->set;
    packed += item * sz->entry_count * sz->slabs * entry_floats + output / sz->panel * sz->slab * sz->panel +
              output % sz->panel;
    output += take_digit(&item, sz->sets) * sz->set;
    /* A short window fills the squares that are transposed only together with the next channels'. */
    int at_once = sz->taps_are_adjacent && sz->input_stride == sz->tap_count ? MIN(MAX_TAPS / sz->tap_count, 16) : 1;
    idx end = MIN((slab + 1) * sz->slab, sz->inputs);
    for (idx input = slab * sz->slab; input < end; input += at_once, packed += at_once * sz->panel) {
        idx first = item * sz->group_stride + input * sz->input_stride + output * sz->output_stride;
        int inputs = MIN(at_once, end - input);
        load_taps(sz, taps, inputs * sz->tap_count, weights + first, MIN(sz->outputs - output, VEC), sz->span - first);
        write_entries(sz, packed, taps, inputs, slab);
    }
}

KERNEL conv_winograd_pack(WORK, INPUT(weights), OUTPUT(packed)) {
    TAKE_WORK(item);
    pack(sz, item, weights + weights_offset, packed + packed_offset);
}
