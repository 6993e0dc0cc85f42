/* Attention, and its rotary embeddings. Tensors are batch x heads x length x depth. */
#include "table.h"

#include <math.h>

#define NO_LIMIT MAX_ELEMENTS

/* One with three axes has its heads side by side. */
static value split_heads(tracer *t, value x, const char *heads_attribute) {
    int64_t heads = whole_attribute(t, heads_attribute, 0);
    if (x.rank == 4 || !require(t, x.rank == 3 && heads > 0, "an input needs 4 axes, or 3 and %s", heads_attribute))
        return x;
    return swap_axes(t, reshape(t, x, LIST(x.sizes[0], x.sizes[1], heads, x.sizes[2] / heads)), 1, 2);
}

static value merge_heads(tracer *t, value y, int rank) {
    if (rank == 4)
        return y;
    return reshape(t, swap_axes(t, y, 1, 2), LIST(y.sizes[0], y.sizes[2], product_of(LIST(y.sizes[1], y.sizes[3]))));
}

static value repeat_heads(tracer *t, value x, int64_t heads) {
    const int64_t *s = x.sizes;
    value apart = reshape(t, x, LIST(s[0], s[1], 1, s[2], s[3]));
    return reshape(t, broadcast(t, apart, LIST(heads / larger(s[1], 1), s[2], s[3])), LIST(s[0], heads, s[2], s[3]));
}

static value after_past(tracer *t, value past, value x) {
    return past.type ? join(t, (value[]){past, x}, 2, 2) : x;
}

/* ---- Attention ---- */

/* The mask as float32 numbers to add, for every key. */
static value additive_mask(tracer *t, value mask, int64_t keys) {
    if (!mask.type)
        return mask;
    value hidden = scalar(t, GRADCL_F32, -INFINITY);
    mask =
        mask.type == GRADCL_BOOL ? MAP(t, "where", mask, scalar(t, GRADCL_F32, 0), hidden) : cast(t, mask, GRADCL_F32);
    int last = checked_axis(t, -1, mask.rank);
    list missing = chained(sizes_between(mask, 0, last), LIST(keys - mask.sizes[last]));
    return join(t, (value[]){mask, broadcast(t, hidden, missing)}, 2, last);
}

/* Hides the keys past a sample's length, and those whose distance behind a query is not from `nearest` to `furthest`.
 */
static value hide_by_position(tracer *t, value mask, int64_t queries, int64_t keys, int64_t nearest, int64_t furthest) {
    value lengths = whole_scalar(t, keys), first = whole_scalar(t, input(t, 4).sizes[2]);
    if (has_input(t, 6)) {
        lengths = reshape(t, input(t, 6), LIST(-1, 1, 1, 1));
        first = MAP(t, "subtract", lengths, whole_scalar(t, queries));
    }
    return MAP(t, "d=x1+x3-x2;where(logical_and(logical_and(less_equal(x4,d),less_equal(d,x5)),less(x2,x6)),x,-inf)",
               mask.type ? mask : scalar(t, GRADCL_F32, 0), positions(t, queries, 2, 4), positions(t, keys, 3, 4),
               first, whole_scalar(t, nearest), whole_scalar(t, furthest), lengths);
}

/* For what the fused operator lacks: a cap on the scores, and the scores as an output. */
static value attend_in_steps(tracer *t, value query, value key, value values, value mask, double scale) {
    value stages[4], cap = scalar(t, GRADCL_F32, real_attribute(t, "softcap", 0));
    key = swap_axes(t, repeat_heads(t, cast(t, key, GRADCL_F32), query.sizes[1]), 2, 3);
    stages[0] = MAP(t, "multiply", matmul(t, cast(t, query, GRADCL_F32), key), scalar(t, GRADCL_F32, scale));
    stages[1] = real_at(cap, 0) > 0 ? MAP(t, "x1*tanh(x/x1)", stages[0], cap) : stages[0];
    stages[2] = mask.type ? MAP(t, "add", stages[1], mask) : stages[1];
    stages[3] = apply(t, ON(stages[2]), "softmax axis=3");
    if (mask.type) /* a query that sees no key gets zeros */
        stages[3] = MAP(t, "where(is_negative_inf(x1),0,x)", stages[3], reduce(t, "max", mask, LIST(mask.rank - 1)));
    int64_t shown = whole_attribute(t, "qk_matmul_output_mode", 0);
    if (require(t, shown >= 0 && shown < COUNT(stages), "qk_matmul_output_mode is not from 0 to 3"))
        set_output(t, 3, stages[shown]);
    return matmul(t, stages[3], repeat_heads(t, cast(t, values, GRADCL_F32), query.sizes[1]));
}

static void attention(tracer *t) {
    for (int i = 0; i < t->node->input_count; i++)
        refuse_if(t, input(t, i).type == GRADCL_F64, "an input is f64");
    refuse_if(t, type_from_onnx(whole_attribute(t, "softmax_precision", 0)) == GRADCL_F64,
              "it asks for an f64 softmax");
    value query = split_heads(t, input(t, 0), "q_num_heads");
    value key = after_past(t, input(t, 4), split_heads(t, input(t, 1), "kv_num_heads"));
    value values = after_past(t, input(t, 5), split_heads(t, input(t, 2), "kv_num_heads"));
    set_output(t, 1, key);
    set_output(t, 2, values);

    int64_t queries = query.sizes[2], keys = key.sizes[2], past = input(t, 4).sizes[2];
    int64_t behind = whole_attribute(t, "left_window_size", -1), ahead = whole_attribute(t, "right_window_size", -1);
    double scale = real_attribute(t, "scale", 1 / sqrt((double)query.sizes[3]));
    bool is_causal = whole_attribute(t, "is_causal", 0), has_limits = behind >= 0 || ahead >= 0 || has_input(t, 6);
    bool is_fused = !has_output(t, 3) && !(real_attribute(t, "softcap", 0) > 0) && scale > 0 && count_of(query) &&
                    count_of(key) && count_of(values);
    bool skips_hidden = is_fused && is_causal && !has_limits && (!past || past == keys - queries);
    value mask = additive_mask(t, input(t, 3), keys), y;
    if (has_limits || (is_causal && !skips_hidden))
        mask = hide_by_position(t, mask, queries, keys,
                                is_causal    ? 0
                                : ahead >= 0 ? -ahead
                                             : -NO_LIMIT,
                                behind >= 0 ? behind : NO_LIMIT);
    if (is_fused)
        y = apply(t, PORTS({GRADCL_QUERY, query}, {GRADCL_KEY, key}, {GRADCL_VALUE, values}, {GRADCL_MASK, mask}),
                  "attention scale=%s causal=%s", real_text(t, scale),
                  !skips_hidden ? "0"
                  : past        ? "end"
                                : "1");
    else
        y = attend_in_steps(t, query, key, values, mask, scale);
    set_output(t, 0, merge_heads(t, y, input(t, 0).rank));
}

/* ---- RotaryEmbedding ---- */

/* As batch x 1 x length x ..., where `pair_sizes` has the sizes of a head's pairs. */
static value angles_input(tracer *t, int i, list pair_sizes) {
    value table = has_input(t, 3) ? gather(t, input(t, i), input(t, 3), 0) : input(t, i);
    return reshape(t, table, chained(LIST(table.sizes[0], 1, table.sizes[1]), pair_sizes));
}

static void rotary_embedding(tracer *t) {
    value x = split_heads(t, input(t, 0), "num_heads");
    int64_t depth = x.sizes[3], turned = whole_attribute(t, "rotary_embedding_dim", 0);
    turned = turned > 0 ? turned : depth;
    bool interleaved = whole_attribute(t, "interleaved", 0);
    int axis = interleaved ? 4 : 3;
    list rows = sizes_between(x, 0, 3), one = interleaved ? LIST(turned / 2, 1) : LIST(1, turned / 2);
    value pairs =
        reshape(t, narrow(t, x, 3, 0, turned), chained(rows, interleaved ? LIST(turned / 2, 2) : LIST(2, turned / 2)));
    value a = narrow(t, pairs, axis, 0, 1), b = narrow(t, pairs, axis, 1, 1);
    value cosine = angles_input(t, 1, one), sine = angles_input(t, 2, one);
    value halves[] = {MAP(t, "x*x2-x1*x3", a, b, cosine, sine), MAP(t, "x*x3+x1*x2", a, b, cosine, sine)};
    value parts[] = {reshape(t, join(t, halves, 2, axis), chained(rows, LIST(turned))),
                     narrow(t, x, 3, turned, depth - turned)};
    set_output(t, 0, merge_heads(t, join(t, parts, 2, 3), input(t, 0).rank));
}

const translation attention_operators[] = {
    {"Attention", attention, FLOATS},
    {"RotaryEmbedding", rotary_embedding, REALS},
    {0},
};
