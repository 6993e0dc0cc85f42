/* Recognising normalisation and attention where an exporter spelled them out. */
#include "graph/rewriting.h"

#include <math.h>

typedef const struct grc_call_argument *arguments;

static arguments call_behind(const grc_net *net, gradcl_value value, const char *function) {
    return grc_arguments_of(net->values[value].producer, function);
}

/* ---- Layer and RMS normalisation ---- */

/* What `value` is the mean of, or 0. The first such mean sets `axes`, and later ones must have the same. */
static gradcl_value averaged(const grc_net *net, gradcl_value value, uint32_t *axes) {
    const grc_net_node *node = net->values[value].producer;
    if (!grc_node_is(node, "reduce") || node->facts.rows.function != GRADCL_REDUCE_FUNCTION_MEAN ||
        (*axes && *axes != node->facts.rows.axes))
        return 0;
    *axes = node->facts.rows.axes;
    return node->ports->value;
}

static gradcl_value squared(const grc_net *net, gradcl_value value) {
    arguments square = call_behind(net, value, "square"), product = call_behind(net, value, "multiply");
    return square ? square->value : product && product[0].value == product[1].value ? product->value : 0;
}

/* The argument of a square root, or with `is_inverse` of its reciprocal; or 0. */
static gradcl_value under_root(const grc_net *net, gradcl_value value, bool is_inverse) {
    arguments root = call_behind(net, value, is_inverse ? "rsqrt" : "sqrt");
    arguments reciprocal = call_behind(net, value, "reciprocal"), quotient = call_behind(net, value, "divide");
    if (!root && is_inverse && (reciprocal || (quotient && quotient->number == 1)))
        root = call_behind(net, reciprocal ? reciprocal->value : quotient[1].value, "sqrt");
    return root ? root->value : 0;
}

static gradcl_value swapped_with_last(grc_net *net, gradcl_value value, uint32_t axis) {
    int64_t axes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    uint32_t rank = grc_net_tensor(net, value)->rank;
    if (!value)
        return 0;
    axes[axis] = rank - 1;
    axes[rank - 1] = axis;
    return grc_apply_view(net, GRC_NET_TRANSPOSE, value, rank, axes);
}

/* As `top` / sqrt(`radicand`). */
static gradcl_value normalized(grc_net *net, gradcl_value top, gradcl_value radicand) {
    arguments terms = call_behind(net, radicand, "add"), difference = call_behind(net, top, "subtract");
    uint32_t axes = 0, rank = grc_net_tensor(net, top)->rank;
    int epsilon = terms && terms[1].number > 0;
    if (!top || !terms || !(terms[epsilon].number > 0 && terms[epsilon].number < 1) ||
        squared(net, averaged(net, terms[!epsilon].value, &axes)) != top)
        return 0;
    uint32_t axis = 0;
    while (axis < rank && !(axes >> axis & 1))
        axis++;
    bool is_trailing = axes == (1U << rank) - (1U << axis);
    if (!is_trailing && axes != 1U << axis)
        return 0;
    bool is_centred = difference && difference->value && averaged(net, difference[1].value, &axes) == difference->value;
    grc_word keys;
    snprintf(keys.text, sizeof keys.text, " axis=%u epsilon=%.40s", is_trailing ? axis : rank - 1,
             grc_float_word((float)terms[epsilon].number).text);
    gradcl_value x = is_centred ? difference->value : top;
    x = is_trailing ? x : swapped_with_last(net, x, axis);
    gradcl_value y =
        grc_apply(net, is_centred ? "layer_norm" : "rms_norm", keys.text, GRC_PORTS({GRADCL_X, .value = x}));
    return is_trailing ? y : swapped_with_last(net, y, axis);
}

gradcl_value grc_recognize_norm(grc_net *net, const grc_net_node *node) {
    arguments quotient = grc_arguments_of(node, "divide"), factors = grc_arguments_of(node, "multiply");
    gradcl_value y = quotient ? normalized(net, quotient->value, under_root(net, quotient[1].value, false)) : 0;
    for (int i = 0; factors && !y && i < 2; i++)
        y = normalized(net, factors[i].value, under_root(net, factors[!i].value, true));
    return y;
}

/* `vector`, which is applied to `y` along `axes`, in the shape of a norm's weights; or 0. */
static gradcl_value as_weights(grc_net *net, gradcl_value vector, gradcl_value y, uint32_t axes) {
    const gradcl_tensor *whole = grc_net_tensor(net, y);
    int64_t sizes[GRADCL_MAX_RANK];
    uint32_t rank = 0;
    for (uint32_t axis = 0; axis < whole->rank; axis++)
        if (axes >> axis & 1)
            sizes[rank++] = whole->sizes[axis];
    return grc_spans_axes(grc_net_tensor(net, vector), whole, axes)
               ? grc_apply_view(net, GRC_NET_RESHAPE, vector, rank, sizes)
               : 0;
}

/* As the norm that `product` scales, with `bias` if it is not 0. A norm of one axis may have been transposed since. */
static gradcl_value scaled_norm(grc_net *net, const grc_net_node *product, gradcl_value bias) {
    arguments factors = grc_arguments_of(product, "multiply");
    for (int i = 0; factors && i < 2; i++) {
        const grc_net_node *source = grc_sole_source(net, factors[i].value);
        bool is_moved = source && source->action == GRC_NET_TRANSPOSE;
        const grc_net_node *norm = is_moved ? grc_sole_source(net, source->ports->value) : source;
        if (!norm || !grc_node_is(norm, bias ? "layer_norm" : "rms_norm") || norm->input_count > 1)
            continue;
        uint32_t axes = is_moved ? 0 : norm->facts.rows.axes;
        for (uint32_t axis = 0; is_moved && axis < source->number_count; axis++)
            axes |= (uint32_t)(norm->facts.rows.axes == 1U << source->numbers[axis]) << axis;
        gradcl_port ports[2] = {{GRADCL_W, .value = as_weights(net, factors[!i].value, factors[i].value, axes)},
                                {GRADCL_BIAS}};
        ports[1].value = as_weights(net, bias, factors[i].value, axes);
        gradcl_value y = grc_apply_with(net, norm, "", ports, bias ? 2 : 1);
        return is_moved ? grc_apply_view(net, GRC_NET_TRANSPOSE, y, source->number_count, source->numbers) : y;
    }
    return 0;
}

gradcl_value grc_fuse_affine(grc_net *net, const grc_net_node *node) {
    arguments terms = grc_arguments_of(node, "add");
    gradcl_value y = scaled_norm(net, node, 0);
    for (int i = 0; terms && !y && i < 2; i++)
        y = terms[!i].value ? scaled_norm(net, grc_sole_source(net, terms[i].value), terms[!i].value) : 0;
    return y;
}

/* ---- Attention ---- */

enum { MAX_MASKS = 3, MAX_FACTORS = 3 };
/* Deeper heads would get the generic solver on some devices, which is far slower than two products. */
enum { MAX_DEPTH = 256 };

/* It absorbs any score that it is added to, so adding it is the same as putting it in the score's place. */
#define HIDING_NUMBER (-1e30)

typedef struct scores {
    const grc_net_node *product;
    double scale;
    int mask_count;
    struct mask {
        gradcl_value value;
        int kept_argument; /* of `where`; 0 for a mask that is added */
        double fill;
    } masks[MAX_MASKS]; /* the last to be applied is first */
} scores;

static bool is_bare_product(const grc_net_node *node) {
    return grc_node_is(node, "matmul") && node->input_count == 2 && !node->facts.has_activation;
}

static gradcl_value without_factors(const grc_net *net, gradcl_value value, double *scale) {
    for (int i = 0; i < MAX_FACTORS; i++) {
        const grc_net_node *node = grc_sole_source(net, value);
        arguments factors = grc_arguments_of(node, "multiply"), quotient = grc_arguments_of(node, "divide");
        arguments pair = factors ? factors : quotient;
        int number = !factors || !isfinite(factors->number);
        if (!pair || !(pair[number].number > 0) || !pair[!number].value)
            break;
        *scale *= factors ? pair[number].number : 1 / pair[number].number;
        value = pair[!number].value;
    }
    return value;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_MASKS deep */
static bool match_scores(const grc_net *net, gradcl_value value, int depth, scores *found) {
    const grc_net_node *node = grc_sole_source(net, value);
    arguments terms = grc_arguments_of(node, "add"), choice = grc_arguments_of(node, "where");
    for (int i = 0; depth < MAX_MASKS && i < 2; i++) {
        if (terms && terms[!i].value && match_scores(net, terms[i].value, depth + 1, found)) {
            found->masks[depth] = (struct mask){terms[!i].value};
            return true;
        }
        if (choice && choice[2 - i].number <= HIDING_NUMBER &&
            match_scores(net, choice[1 + i].value, depth + 1, found)) {
            found->masks[depth] = (struct mask){choice->value, 1 + i, choice[2 - i].number};
            return true;
        }
    }
    *found = (scores){.scale = 1, .mask_count = depth};
    found->product = grc_sole_source(net, without_factors(net, value, &found->scale));
    return is_bare_product(found->product);
}

static gradcl_value combined_mask(grc_net *net, const scores *found) {
    gradcl_value sum = 0;
    for (const struct mask *mask = found->masks + found->mask_count; mask-- > found->masks;) {
        grc_word function = {"x+x1"}, fill = isinf(mask->fill) ? (grc_word){"-inf"} : grc_double_word(mask->fill);
        const char *kept = sum ? "f32(x1)" : "f32(0)";
        if (mask->kept_argument)
            snprintf(function.text, sizeof function.text, "where(x,%.40s,%.40s)",
                     mask->kept_argument == 1 ? kept : fill.text, mask->kept_argument == 1 ? fill.text : kept);
        sum = !sum && !mask->kept_argument
                  ? mask->value
                  : grc_apply_formula(net, function.text, 0, (gradcl_value[]){mask->value, sum}, sum ? 2 : 1);
        if (!sum)
            break;
    }
    return sum;
}

static gradcl_value with_four_axes(grc_net *net, gradcl_value value) {
    gradcl_tensor tensor = *grc_net_tensor(net, value);
    int64_t sizes[4] = {1, 1, 1, 1};
    for (uint32_t axis = 0; tensor.rank < 4 && axis < tensor.rank; axis++)
        sizes[4 - tensor.rank + axis] = tensor.sizes[axis];
    return tensor.rank < 4 ? grc_apply_view(net, GRC_NET_RESHAPE, value, 4, sizes) : value;
}

/* Some exporters turn the NaNs of a wholly hidden row into zeros, which is what attention gives. */
static const grc_net_node *softmax_behind(const grc_net *net, gradcl_value weights) {
    const grc_net_node *node = grc_sole_source(net, weights);
    arguments choice = grc_arguments_of(node, "where");
    arguments test = choice ? call_behind(net, choice->value, "is_nan") : NULL;
    if (test && choice[1].number == 0 && test->value == choice[2].value && net->values[test->value].uses == 2)
        node = net->values[test->value].producer;
    uint32_t rank = grc_net_tensor(net, weights)->rank;
    return grc_node_is(node, "softmax") && node->facts.rows.axes == 1U << (rank - 1) ? node : NULL;
}

gradcl_value grc_recognize_attention(grc_net *net, const grc_net_node *node) {
    const grc_net_node *softmax =
        is_bare_product(node) && node->facts.scale == 1 ? softmax_behind(net, grc_node_input(node, GRADCL_X)) : NULL;
    scores found;
    if (!softmax || !match_scores(net, softmax->ports->value, 0, &found))
        return 0;
    double scale = found.scale * found.product->facts.scale;
    gradcl_value query = without_factors(net, grc_node_input(found.product, GRADCL_X), &scale);
    gradcl_value columns = without_factors(net, grc_node_input(found.product, GRADCL_W), &scale);
    gradcl_tensor rows = *grc_net_tensor(net, grc_node_input(found.product, GRADCL_X));
    gradcl_tensor wanted = *grc_net_tensor(net, grc_result(node));
    if (!(scale > 1e-30 && scale < 1e30) ||
        grc_max(rows.sizes[rows.rank - 1], wanted.sizes[wanted.rank - 1]) > MAX_DEPTH)
        return 0;
    gradcl_port ports[] = {{GRADCL_QUERY}, {GRADCL_KEY}, {GRADCL_VALUE}, {GRADCL_MASK}};
    ports[0].value = with_four_axes(net, query);
    ports[1].value = grc_apply_view(net, GRC_NET_TRANSPOSE, with_four_axes(net, columns), 4, (int64_t[]){0, 1, 3, 2});
    ports[2].value = with_four_axes(net, grc_node_input(node, GRADCL_W));
    ports[3].value = with_four_axes(net, combined_mask(net, &found));
    grc_word keys;
    snprintf(keys.text, sizeof keys.text, " scale=%.40s", grc_float_word((float)scale).text);
    gradcl_value y = grc_apply(net, "attention", keys.text, ports, found.mask_count ? 4 : 3);
    return wanted.rank == 4 ? y : grc_apply_view(net, GRC_NET_RESHAPE, y, wanted.rank, wanted.sizes);
}
