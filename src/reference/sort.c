#include "reference/reference.h"

#include <math.h>
#include <string.h>

typedef struct entry {
    grc_expected element;
    int64_t position;
} entry;

static entry entry_at(const grc_inputs *inputs, const int64_t *at, int64_t position) {
    int64_t place[GRADCL_MAX_RANK];
    memcpy(place, at, sizeof place);
    place[inputs->problem->indexing.axis] = position;
    return (entry){grc_copied(inputs, GRC_SRC, place), position};
}

static bool is_less(grc_expected a, grc_expected b) {
    /* Whole numbers that round to one double have one sign, so their bits are in order. */
    return !isnan(a.value) && (isnan(b.value) || a.value < b.value || (a.value == b.value && a.whole < b.whole));
}

static bool precedes(const grc_problem *problem, entry a, entry b) {
    bool less = is_less(a.element, b.element), greater = is_less(b.element, a.element);
    return less || greater ? less != problem->indexing.descending : a.position < b.position;
}

/* Tries elements between the closest that were too early and too late, until one has the wanted rank. */
grc_expected grc_reference_sort(const grc_inputs *inputs, grc_slot output, const int64_t *at) {
    const grc_problem *problem = inputs->problem;
    int64_t length = grc_tensor(problem, GRC_SRC)->sizes[problem->indexing.axis], wanted = at[problem->indexing.axis],
            searched = 0;
    entry early = {.position = -1}, late = early, tried;
    grc_random random = {1};
    for (;; searched += 8 * length) {
        int64_t rank = 0, position = grc_random_int(&random, 0, length - 1);
        do
            tried = entry_at(inputs, at, position++ % length);
        while ((early.position >= 0 && !precedes(problem, early, tried)) ||
               (late.position >= 0 && !precedes(problem, tried, late)));
        for (int64_t i = 0; i < length; i++)
            rank += precedes(problem, entry_at(inputs, at, i), tried);
        if (rank == wanted)
            break;
        *(rank < wanted ? &early : &late) = tried;
    }
    tried.element.whole = output == GRC_INDICES ? (uint64_t)tried.position : tried.element.whole;
    tried.element.searched = searched + length;
    return tried.element;
}
