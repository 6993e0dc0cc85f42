/* MULTIHEAD_ATTENTION and MULTIHEAD_ATTENTION1. Views are batch x heads x length x depth. */
#include "compat/translation.h"

#include <inttypes.h>
#include <math.h>

/* Positions of the inputs. The outputs' are those of the first three: the result, and the present key and value. */
enum {
    QUERY,
    KEY,
    VALUE,
    QUERY_KEY,
    KEY_VALUE,
    QUERY_KEY_VALUE,
    BIAS,
    MASK,
    POSITION_BIAS,
    PAST_KEY,
    PAST_VALUE,
    PAST_LENGTHS
};
enum { BATCH, HEADS, LENGTH, DEPTH, AXES };

typedef struct attention {
    float scale, filter;
    uint32_t heads, key_heads, mask_type;
    grc_dml_view parts[3], mask;
} attention;

/* From batch x length x features. */
static gradcl_status split_heads(grc_dml_view *view, int64_t heads) {
    GRC_TRY(grc_dml_set_rank(view, 3));
    const int64_t *sizes = view->tensor.sizes, *strides = view->tensor.strides, depth = sizes[2] / heads;
    if (sizes[2] % heads)
        return GRC_INVALID("%s's last size is %" PRId64 ", which its %" PRId64 " heads do not divide", view->name,
                           sizes[2], heads);
    view->tensor = (gradcl_tensor){view->tensor.type, GRADCL_STRIDED, AXES, .sizes = {sizes[0], heads, sizes[1], depth},
                                   .strides = {strides[0], depth * strides[2], strides[1], strides[2]}};
    return GRADCL_OK;
}

/* From batch x length x heads x `count` x depth. */
static gradcl_status unstack(grc_dml_view *view, int64_t heads, int count, int which) {
    const int64_t *sizes = view->tensor.sizes, *strides = view->tensor.strides;
    GRC_TRY(grc_dml_check_sizes(view, &GRADCL_TENSOR(0, sizes[0], sizes[1], heads, count, sizes[4])));
    *view = grc_dml_narrowed(*view, 3, which, 1);
    view->tensor =
        (gradcl_tensor){view->tensor.type, GRADCL_STRIDED, AXES, .sizes = {sizes[0], heads, sizes[1], sizes[4]},
                        .strides = {strides[0], strides[2], strides[1], strides[4]}};
    return GRADCL_OK;
}

static gradcl_status read_part(const grc_dml_translation *t, attention *a, int part) {
    static const struct {
        int first, count;
    } holds[] = {{QUERY, 1}, {KEY, 1}, {VALUE, 1}, {QUERY, 2}, {KEY, 2}, {QUERY, 3}};
    static const char *const names[] = {"Query", "Key", "Value"};
    grc_dml_view *view = &a->parts[part];
    int64_t heads = part == QUERY ? a->heads : a->key_heads;
    for (int i = 0; i < GRC_COUNT(holds); i++) {
        int which = part - holds[i].first;
        if (!t->in[i].name || which < 0 || which >= holds[i].count)
            continue;
        if (view->name)
            return GRC_INVALID("%s and %s are both given; only one may be", view->name, t->in[i].name);
        *view = t->in[i];
        GRC_TRY(holds[i].count == 1 ? split_heads(view, heads) : unstack(view, heads, holds[i].count, which));
    }
    if (view->name || (part != QUERY && t->in[PAST_KEY + part - KEY].name))
        return GRADCL_OK;
    return GRC_INVALID("%sTensor is NULL, and no stacked tensor stands for it", names[part]);
}

static gradcl_status add_bias(grc_dml_translation *t, attention *a) {
    grc_dml_view bias = t->in[BIAS];
    int64_t starts[4] = {0};
    for (int part = QUERY; part <= VALUE; part++) {
        grc_dml_view sized = a->parts[part].name ? a->parts[part] : t->in[PAST_KEY + part - KEY];
        GRC_TRY(grc_dml_set_rank(&sized, AXES));
        starts[part + 1] = starts[part] + sized.tensor.sizes[HEADS] * sized.tensor.sizes[DEPTH];
    }
    GRC_TRY(grc_dml_fit(&bias, 3, (int64_t[]){1, 1, starts[3]}));
    for (int part = QUERY; part <= VALUE; part++) {
        grc_dml_view x = a->parts[part], own = grc_dml_narrowed(bias, 2, starts[part], starts[part + 1] - starts[part]);
        if (!x.name)
            continue;
        GRC_TRY(split_heads(&own, x.tensor.sizes[HEADS]));
        a->parts[part] = grc_dml_temporary(t, x.tensor.type, &x.tensor);
        grc_dml_add_formula(t, GRC_DML_FORMULA("add", {x, own}, {a->parts[part]}));
    }
    return GRADCL_OK;
}

/* Puts the past before a key or value, and writes the present one. */
static gradcl_status add_history(grc_dml_translation *t, grc_dml_view *now, grc_dml_view past, grc_dml_view present) {
    if (past.name)
        GRC_TRY(grc_dml_set_rank(&past, AXES));
    if (present.name)
        GRC_TRY(grc_dml_set_rank(&present, AXES));
    if (past.name && now->name) {
        gradcl_tensor both = now->tensor;
        both.sizes[LENGTH] += past.tensor.sizes[LENGTH];
        grc_dml_view joined = present.name ? present : grc_dml_temporary(t, both.type, &both);
        GRC_DML_STEP(t, gradcl_join_create,
                     &GRADCL_JOIN_DESC(.x = {past.tensor, now->tensor}, .y = {joined.tensor}, .axis = LENGTH),
                     {GRADCL_X, &past}, {GRADCL_X, now, 1}, {GRADCL_Y, &joined});
        *now = joined;
        return GRADCL_OK;
    }
    *now = now->name ? *now : past;
    if (present.name)
        grc_dml_add_copy(t, now, &present);
    return GRADCL_OK;
}

/* Adds a formula's value to the mask, which grows only along the axes that it has to. */
static void add_to_mask(grc_dml_translation *t, attention *a, grc_dml_formula *term) {
    gradcl_tensor shape = GRADCL_TENSOR(0, 1, 1, 1, 1);
    int count = 0;
    while (term->x[count].name)
        count++;
    grc_word text = a->mask.name ? grc_dml_text("%s+x%d", term->text, count) : grc_dml_text("%s", term->text);
    term->x[count] = a->mask;
    for (const grc_dml_view *x = term->x; x->name; x++)
        for (int axis = 0; axis < AXES; axis++)
            shape.sizes[axis] = x->tensor.sizes[axis] == 1 ? shape.sizes[axis] : x->tensor.sizes[axis];
    grc_dml_formula sum = *term;
    sum.text = text.text;
    sum.y[0] = a->mask = grc_dml_temporary(t, GRADCL_F32, &shape);
    grc_dml_add_formula(t, &sum);
}

/* Each sample's number from a list that has `count` in all, starting at `first`. */
static gradcl_status read_per_sample(grc_dml_view list, int64_t count, int64_t first, int64_t batch,
                                     grc_dml_view *numbers) {
    GRC_TRY(grc_dml_fit(&list, AXES, (int64_t[]){count, 1, 1, 1}));
    *numbers = grc_dml_narrowed(list, BATCH, first, batch);
    return GRADCL_OK;
}

static gradcl_status read_like_scores(grc_dml_view *view, const gradcl_tensor *scores) {
    GRC_TRY(grc_dml_set_rank(view, AXES));
    GRC_TRY(grc_dml_check_broadcast(view, scores));
    *view = grc_dml_unbroadcast(*view);
    return GRADCL_OK;
}

static gradcl_status add_mask(grc_dml_translation *t, attention *a, const gradcl_tensor *scores) {
    grc_dml_view given = t->in[MASK], ends, starts;
    int64_t batch = scores->sizes[BATCH];
    if (a->mask_type == GRADCL_DML_MASK_TYPE_BOOLEAN) {
        GRC_TRY(read_like_scores(&given, scores));
        add_to_mask(t, a, GRC_DML_FORMULA("where(x,0,f32(s0))", {given}, .s = {a->filter}));
        return GRADCL_OK;
    }
    grc_dml_view keys = grc_dml_counter(t, GRADCL_I32, scores, 1U << DEPTH);
    if (a->mask_type == GRADCL_DML_MASK_TYPE_KEY_SEQUENCE_END_START) {
        GRC_TRY(grc_dml_fit(&given, 2, (int64_t[]){2, batch}));
        GRC_TRY(read_per_sample(grc_dml_narrowed(given, 0, 0, 1), batch, 0, batch, &ends));
        GRC_TRY(read_per_sample(grc_dml_narrowed(given, 0, 1, 1), batch, 0, batch, &starts));
        add_to_mask(t, a,
                    GRC_DML_FORMULA("where(logical_and(less(x,x1),greater_equal(x,x2)),0,f32(s0))",
                                    {keys, ends, starts}, .s = {a->filter}));
        return GRADCL_OK;
    }
    bool has_only_lengths = a->mask_type == GRADCL_DML_MASK_TYPE_KEY_SEQUENCE_LENGTH;
    GRC_TRY(read_per_sample(given, has_only_lengths ? batch : 3 * batch + 2, 0, batch, &ends));
    add_to_mask(t, a, GRC_DML_FORMULA("where(less(x,x1),0,f32(s0))", {keys, ends}, .s = {a->filter}));
    return GRADCL_OK;
}

/* Writes the new keys or values into their cache. `places` has each of its rows' number among the new ones. The rows
 * after those may hold anything, so attention gets a copy with zeros there. */
static gradcl_status add_to_cache(grc_dml_translation *t, grc_dml_view *now, grc_dml_view cache,
                                  const grc_dml_view *places) {
    gradcl_tensor shape = now->tensor;
    shape.sizes[LENGTH] = places->tensor.sizes[LENGTH];
    GRC_TRY(grc_dml_set_rank(&cache, AXES));
    GRC_TRY(grc_dml_check_sizes(&cache, &shape));
    grc_dml_view indices = grc_dml_stretched(*places, &shape), rows = grc_dml_temporary(t, shape.type, &shape);
    GRC_DML_STEP(t, gradcl_gather_create,
                 &GRADCL_GATHER_DESC(.form = GRADCL_FORM_ELEMENTS, .x = now->tensor, .indices = indices.tensor,
                                     .y = rows.tensor, .axis = LENGTH),
                 {GRADCL_X, now}, {GRADCL_INDICES, &indices}, {GRADCL_Y, &rows});
    grc_dml_add_formula(t, GRC_DML_FORMULA("y=where(less(x2,0),x1,x);y1=where(less(x2,s0),y,x1)",
                                           {rows, cache, *places}, {rows, cache}, {(double)now->tensor.sizes[LENGTH]}));
    grc_sequence_update_output(t->op, cache.at.port);
    *now = rows;
    return GRADCL_OK;
}

/* The present tensors are caches, as in ONNX Runtime's GroupQueryAttention, and a query sees no later key. */
static gradcl_status add_caches(grc_dml_translation *t, attention *a) {
    if (t->in[PAST_KEY].name || t->in[PAST_VALUE].name)
        return GRC_UNSUPPORTED(
            "PastSequenceLengthsTensor is not supported together with PastKeyTensor or PastValueTensor");
    if (!t->out[KEY].name || !t->out[VALUE].name)
        return GRC_INVALID(
            "OutputPresentKeyTensor and OutputPresentValueTensor are caches here, so neither may be NULL");
    const gradcl_tensor *query = &a->parts[QUERY].tensor;
    int64_t batch = query->sizes[BATCH], lag = a->parts[KEY].tensor.sizes[LENGTH] - query->sizes[LENGTH];
    grc_dml_view cache = t->out[KEY], lengths;
    GRC_TRY(grc_dml_set_rank(&cache, AXES));
    GRC_TRY(grc_dml_check_range("OutputPresentKeyTensor's batch", (uint32_t)cache.tensor.sizes[BATCH], batch, batch));
    grc_dml_view rows = grc_dml_counter(t, GRADCL_I32, &cache.tensor, 1U << LENGTH), places = rows;
    if (t->in[PAST_LENGTHS].name) {
        GRC_TRY(read_per_sample(t->in[PAST_LENGTHS], batch, 0, batch, &lengths));
        places = grc_dml_temporary(t, GRADCL_I32, &GRADCL_TENSOR(0, batch, 1, cache.tensor.sizes[LENGTH], 1));
        grc_dml_add_formula(t, GRC_DML_FORMULA("x-i32(x1)", {rows, lengths}, {places}));
    }
    for (int part = KEY; part <= VALUE; part++)
        GRC_TRY(add_to_cache(t, &a->parts[part], t->out[part], &places));
    GRC_TRY(grc_dml_fit(&places, AXES, (int64_t[]){places.tensor.sizes[BATCH], 1, 1, places.tensor.sizes[LENGTH]}));
    grc_dml_view queries = grc_dml_counter(t, GRADCL_I32, query, 1U << LENGTH);
    add_to_mask(t, a, GRC_DML_FORMULA("where(greater(x-s0,x1),f32(-inf),0)", {places, queries}, .s = {(double)lag}));
    return GRADCL_OK;
}

static bool has_caches(const grc_dml_translation *t, const attention *a) {
    const gradcl_tensor *present = &t->out[KEY].tensor;
    if (t->code != GRADCL_DML_MULTIHEAD_ATTENTION1)
        return false;
    return t->in[PAST_LENGTHS].name || (!t->in[PAST_KEY].name && present->rank >= AXES &&
                                        present->sizes[present->rank - 2] > a->parts[KEY].tensor.sizes[LENGTH]);
}

static gradcl_status read_attention(const grc_dml_translation *t, attention *a) {
    const gradcl_dml_multihead_attention_desc *d = t->desc;
    const gradcl_dml_multihead_attention1_desc *d1 = t->desc;
    bool is_grouped = t->code == GRADCL_DML_MULTIHEAD_ATTENTION1;
    *a = is_grouped
             ? (attention){d1->Scale, d1->MaskFilterValue, d1->QueryHeadCount, d1->KeyValueHeadCount, d1->MaskType}
             : (attention){d->Scale, d->MaskFilterValue, d->HeadCount, d->HeadCount, d->MaskType};
    GRC_TRY(grc_dml_check_range(is_grouped ? "QueryHeadCount" : "HeadCount", a->heads, 1, INT32_MAX));
    if (!a->key_heads || a->heads % a->key_heads)
        return GRC_INVALID("KeyValueHeadCount is %u; it must divide QueryHeadCount, %u", a->key_heads, a->heads);
    GRC_TRY(grc_dml_check_range("MaskType", a->mask_type, 0, GRADCL_DML_MASK_TYPE_BOOLEAN));
    if ((a->mask_type == GRADCL_DML_MASK_TYPE_NONE) != !t->in[MASK].name)
        return GRC_INVALID("MaskType is %u, but MaskTensor is %s", a->mask_type, t->in[MASK].name ? "given" : "NULL");
    for (int part = QUERY; part <= VALUE; part++)
        GRC_TRY(read_part(t, a, part));
    return GRADCL_OK;
}

gradcl_status grc_dml_attention(grc_dml_translation *t) {
    attention a;
    grc_dml_view *query = &a.parts[QUERY], *key = &a.parts[KEY], *value = &a.parts[VALUE], y = *t->out;
    GRC_TRY(read_attention(t, &a));
    GRC_TRY(split_heads(&y, a.heads));
    if (t->in[BIAS].name)
        GRC_TRY(add_bias(t, &a));
    if (!(a.scale > 0 && isfinite(a.scale))) { /* gradcl's operator takes no other */
        grc_dml_view scaled = grc_dml_temporary(t, query->tensor.type, &query->tensor);
        grc_dml_add_formula(t, GRC_DML_FORMULA("x*s0", {*query}, {scaled}, {a.scale}));
        *query = scaled;
        a.scale = 1;
    }
    if (has_caches(t, &a))
        GRC_TRY(add_caches(t, &a));
    else
        for (int part = KEY; part <= VALUE; part++)
            GRC_TRY(add_history(t, &a.parts[part], t->in[PAST_KEY + part - KEY], t->out[part]));
    gradcl_tensor scores = query->tensor;
    scores.sizes[DEPTH] = key->tensor.sizes[LENGTH];
    grc_dml_view position_bias = t->in[POSITION_BIAS];
    if (position_bias.name) {
        GRC_TRY(read_like_scores(&position_bias, &scores));
        if (a.mask.name)
            add_to_mask(t, &a, GRC_DML_FORMULA("x", {position_bias}));
        else
            a.mask = position_bias;
    }
    if (t->in[MASK].name)
        GRC_TRY(add_mask(t, &a, &scores));
    GRC_DML_STEP(t, gradcl_attention_create,
                 &GRADCL_ATTENTION_DESC(.query = query->tensor, .key = key->tensor, .value = value->tensor,
                                        .mask = a.mask.tensor, .y = y.tensor, .scale = a.scale),
                 {GRADCL_QUERY, query}, {GRADCL_KEY, key}, {GRADCL_VALUE, value}, {GRADCL_MASK, &a.mask},
                 {GRADCL_Y, &y});
    return GRADCL_OK;
}
