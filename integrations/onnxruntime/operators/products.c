/* Matrix products, and Einsum as a chain of them. */
#include "table.h"

#include <ctype.h>
#include <string.h>

static void multiply_matrices(tracer *t) {
    value a = input(t, 0), b = input(t, 1);
    value y = matmul(t, a.rank == 1 ? reshape(t, a, LIST(1, a.sizes[0])) : a,
                     b.rank == 1 ? reshape(t, b, LIST(b.sizes[0], 1)) : b);
    list sizes = sizes_between(y, 0, y.rank - 1 - (a.rank == 1));
    set_output(t, 0, reshape(t, y, b.rank == 1 ? sizes : chained(sizes, sizes_between(y, y.rank - 1, y.rank))));
}

static value scaled(tracer *t, value x, const char *attribute_name) {
    double factor = real_attribute(t, attribute_name, 1);
    return factor == 1 ? x : MAP(t, "multiply", x, scalar(t, GRADCL_F32, factor));
}

static value matrix_input(tracer *t, int i, const char *is_transposed) {
    return transpose(t, input(t, i), whole_attribute(t, is_transposed, 0) ? LIST(1, 0) : LIST(0, 1));
}

static void gemm(tracer *t) {
    value y = scaled(t, matmul(t, matrix_input(t, 0, "transA"), matrix_input(t, 1, "transB")), "alpha");
    list sizes = sizes_of(y);
    if (has_input(t, 2) && real_attribute(t, "beta", 1) != 0)
        y = MAP(t, "add", y, scaled(t, input(t, 2), "beta"));
    require(t, lists_equal(sizes_of(y), sizes), "C does not broadcast to %s", shape_text(t, sizes));
    set_output(t, 0, y);
}

/* ---- Einsum. A label is a letter, or for an ellipsis's axis its distance from the ellipsis's end. ---- */

#define LABELS 128

typedef struct term {
    value x;
    list labels;
} term;

/* Moves `text` past the term. */
static list read_labels(tracer *t, const char **text, int rank, int ellipsis_rank) {
    list labels = {0};
    size_t length = strcspn(*text, ",-");
    int letters = 0;
    for (size_t i = 0; i < length; i++)
        letters += (*text)[i] != '.' && (*text)[i] != ' ';
    for (const char *c = *text; c < *text + length; c++)
        if (!strncmp(c, "...", 3)) {
            for (int left = rank < 0 ? ellipsis_rank : rank - letters; left > 0; left--)
                labels = chained(labels, LIST(left));
            c += 2;
        } else if (*c != ' ' && require(t, *c > 0 && isalpha(*c), "its equation is malformed")) {
            labels = chained(labels, LIST(*c));
        }
    *text += length;
    require(t, rank < 0 || labels.count == rank, "its equation does not fit an input with %d axes", rank);
    return labels;
}

static int place_of(list labels, int64_t label) {
    int i = 0;
    while (i < labels.count && labels.at[i] != label)
        i++;
    return i;
}

/* Those of `labels` that are in `others`, or with `wanted` false are not. */
static list among(list labels, list others, bool wanted) {
    list found = {0};
    for (int i = 0; i < labels.count; i++)
        if (contains(others, labels.at[i]) == wanted)
            found.at[found.count++] = labels.at[i];
    return found;
}

static value arranged(tracer *t, term a, list order) {
    for (int i = 0; i < order.count; i++)
        order.at[i] = place_of(a.labels, order.at[i]);
    return transpose(t, a.x, order);
}

static list sizes_for(list labels, const int64_t *sizes) {
    for (int i = 0; i < labels.count; i++)
        labels.at[i] = sizes[labels.at[i]];
    return labels;
}

/* Takes the diagonals of repeated labels, and sums over those with no `uses` left. */
static term simplified(tracer *t, term a, const int *uses, const int64_t *sizes) {
    a.x = broadcast(t, a.x, sizes_for(a.labels, sizes));
    for (int second = 1; second < a.labels.count && t->state == TRACING; second++) {
        int first = place_of(a.labels, a.labels.at[second]);
        if (first == second)
            continue;
        list order = chained(among(counting(0, a.labels.count), LIST(first, second), false), LIST(first, second));
        a.x = apply(t, ON(transpose(t, a.x, order)), "diagonal");
        order.count--;
        a.labels = sizes_for(order, a.labels.at);
        second = 0;
    }
    list kept = {0}, summed = {0};
    for (int axis = 0; axis < a.labels.count; axis++)
        if (uses[a.labels.at[axis]])
            kept.at[kept.count++] = a.labels.at[axis];
        else
            summed.at[summed.count++] = axis;
    return summed.count ? (term){reshape(t, reduce(t, "sum", a.x, summed), sizes_for(kept, sizes)), kept} : a;
}

static term contracted(tracer *t, term a, term b, const int *uses, const int64_t *sizes) {
    list shared = among(a.labels, b.labels, true), batch = {0};
    for (int i = 0; i < shared.count; i++)
        if (uses[shared.at[i]])
            batch.at[batch.count++] = shared.at[i];
    list rows = among(a.labels, shared, false), columns = among(b.labels, shared, false);
    list depth = among(shared, batch, false), labels = chained(chained(batch, rows), columns);
    int64_t count = product_of(sizes_for(batch, sizes)), k = product_of(sizes_for(depth, sizes));
    value x = reshape(t, arranged(t, a, chained(chained(batch, rows), depth)),
                      LIST(count, product_of(sizes_for(rows, sizes)), k));
    value w = reshape(t, arranged(t, b, chained(chained(batch, depth), columns)),
                      LIST(count, k, product_of(sizes_for(columns, sizes))));
    return (term){reshape(t, matmul(t, x, w), sizes_for(labels, sizes)), labels};
}

static void count_uses(int *uses, list labels, int change) {
    for (int i = 0; i < labels.count; i++)
        uses[labels.at[i]] += change;
}

static void einsum(tracer *t) {
    const char *text = text_attribute(t, "equation", "");
    int count = t->node->input_count, uses[LABELS] = {0}, ellipsis_rank = 0;
    int64_t sizes[LABELS] = {0};
    term *terms = take(t, count, sizeof *terms);
    for (int i = 0; terms && i < count; i++) {
        require(t, !i || *text == ',', "its equation has too few terms");
        text += i && *text;
        terms[i] = (term){input(t, i), read_labels(t, &text, input(t, i).rank, 0)};
        for (int axis = 0; t->state == TRACING && axis < terms[i].x.rank; axis++) {
            int64_t label = terms[i].labels.at[axis];
            if (!uses[label]++ || sizes[label] == 1)
                sizes[label] = terms[i].x.sizes[axis];
            ellipsis_rank = label < 'A' ? (int)larger(ellipsis_rank, label) : ellipsis_rank;
        }
    }
    bool is_explicit = !strncmp(text, "->", 2);
    const char *output_text = is_explicit ? text + 2 : "...";
    list result = read_labels(t, &output_text, -1, ellipsis_rank);
    for (int label = 'A'; !is_explicit && label < LABELS; label++)
        if (uses[label] == 1)
            result = chained(result, LIST(label));
    if (!require(t, !*output_text && (is_explicit || !*text), "its equation is malformed") || !terms)
        return;

    count_uses(uses, result, 1);
    term total = {0};
    for (int i = 0; i < count; i++) {
        count_uses(uses, terms[i].labels, -1);
        count_uses(uses, total.labels, 1);
        term next = simplified(t, terms[i], uses, sizes);
        count_uses(uses, total.labels, -1);
        total = i ? contracted(t, total, next, uses, sizes) : next;
    }
    set_output(t, 0, arranged(t, total, result));
}

const translation product_operators[] = {
    {"Einsum", einsum, FLOATS},
    {"Gemm", gemm, FLOATS},
    {"MatMul", multiply_matrices, FLOATS},
    {0},
};
