#include "reference/reference.h"

#include <math.h>
#include <string.h>

/* The list's axes from `axis` up to this one say which index it is. */
static int end_of_lookups(const grc_indexing *indexing, const gradcl_tensor *table, const gradcl_tensor *list) {
    return indexing->is_flat ? (int)list->rank
                             : (int)list->rank - ((int)table->rank - indexing->axis - indexing->tuple);
}

static int64_t picked(const grc_inputs *inputs, const int64_t *at, int64_t size) {
    int64_t place = grc_picked(inputs, GRC_INDICES, at, size);
    if (place < 0 && inputs->problem->indexing.clamps)
        return grc_input(inputs, GRC_INDICES, at) < 0 ? grc_min(size - 1, 0) : size - 1;
    return place;
}

/* The table's element that the list's stands for; false if there is none. */
static bool find_in_table(const grc_inputs *inputs, const gradcl_tensor *table, const gradcl_tensor *list,
                          const int64_t *at, int64_t *place) {
    const grc_indexing *indexing = &inputs->problem->indexing;
    int first = indexing->axis, end = end_of_lookups(indexing, table, list);
    int64_t lookup[GRADCL_MAX_RANK] = {0};
    memcpy(place, at, sizeof lookup);
    if (indexing->is_flat) {
        double rest = grc_input(inputs, GRC_INDICES, at);
        for (int axis = (int)table->rank - 1; axis >= first && rest >= 0; axis--) {
            if (!table->sizes[axis])
                return false;
            place[axis] = (int64_t)fmod(rest, (double)table->sizes[axis]);
            rest = floor(rest / (double)table->sizes[axis]);
        }
        return rest == 0;
    }
    for (int axis = end; axis < (int)list->rank; axis++)
        place[first + indexing->tuple + axis - end] = at[axis];
    int skipped = indexing->form == GRADCL_FORM_AXIS ? first : 0;
    memcpy(lookup, at + skipped, (size_t)((int)list->rank - skipped) * sizeof *at);
    for (int i = 0; i < indexing->tuple; i++) {
        if (indexing->form == GRADCL_FORM_ND)
            lookup[end] = i;
        place[first + i] = picked(inputs, lookup, table->sizes[first + i]);
        if (place[first + i] < 0)
            return false;
    }
    return !indexing->skips || place[first] != indexing->skipped;
}

static void combine(gradcl_combine how, uint32_t type, grc_expected update, grc_expected *sum) {
    bool is_real = grc_type_is(type, GRC_REALS);
    bool is_less = is_real                         ? update.value < sum->value
                   : grc_type_is(type, GRC_SIGNED) ? (int64_t)update.whole < (int64_t)sum->whole
                                                   : update.whole < sum->whole;
    if (how == GRADCL_COMBINE_ADD) {
        sum->magnitude = fmax(sum->magnitude, fabs(sum->value));
        grc_add_term(sum, update.value);
        sum->whole += update.whole;
    } else if (how == GRADCL_COMBINE_MULTIPLY) {
        sum->value *= update.value;
        sum->whole *= update.whole;
        sum->magnitude = fabs(sum->value);
        sum->terms++;
        sum->is_open |= is_real && isfinite(sum->value) && sum->value != 0 && fabs(log2(fabs(sum->value))) > 120;
    } else if (how == GRADCL_COMBINE_REPLACE ||
               (!isnan(sum->value) && (isnan(update.value) || is_less == (how == GRADCL_COMBINE_MIN)))) {
        sum->value = update.value;
        sum->whole = update.whole;
    }
}

static grc_expected scattered(const grc_inputs *inputs, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    const grc_indexing *indexing = &problem->indexing;
    grc_slot list_slot = grc_has(problem, GRC_AUX) ? GRC_AUX : GRC_SRC;
    const gradcl_tensor *table = grc_tensor(problem, GRC_DST), *list = grc_tensor(problem, list_slot);
    grc_expected sum = list_slot == GRC_AUX ? grc_copied(inputs, GRC_SRC, at) : (grc_expected){0};
    grc_box box = grc_whole_box(list);
    int end = end_of_lookups(indexing, table, list);
    for (int axis = 0; axis < box.rank; axis++) {
        if (axis >= indexing->axis && axis < end)
            continue;
        int64_t own = at[axis < end ? axis : axis - end + indexing->axis + indexing->tuple];
        grc_narrow_box(&box, axis, own, own < list->sizes[axis]);
    }
    GRC_EACH_IN_BOX(box) {
        int64_t place[GRADCL_MAX_RANK];
        sum.searched += 4;
        if (find_in_table(inputs, table, list, box.at, place) && memcmp(place, at, table->rank * sizeof *at) == 0)
            combine(indexing->combine, table->type,
                    grc_writes(problem, list_slot) ? (grc_expected){0} : grc_copied(inputs, list_slot, box.at), &sum);
    }
    return sum;
}

grc_expected grc_reference_gather(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    int64_t place[GRADCL_MAX_RANK];
    if (problem->kind == GRC_SCATTERS && output == GRC_DST)
        return scattered(inputs, at);
    return find_in_table(inputs, grc_tensor(problem, GRC_SRC), grc_tensor(problem, output), at, place)
               ? grc_copied(inputs, GRC_SRC, place)
               : (grc_expected){0};
}
