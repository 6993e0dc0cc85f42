/* A move: for each point of a space, dst gets an element of src, or a value.
 *
 * A step along a digit of the space moves by a stride in each tensor. It may also move the coordinate of a rule, which
 * is an axis of src that can be left: a pad's, a window's, or the diagonals of a band. A lookup adds the offset that a
 * tuple of indices stands for. cl/index/points.cl is the other half. */
#ifndef GRC_SOLVERS_INDEX_MOVE_H
#define GRC_SOLVERS_INDEX_MOVE_H

#include "solvers/common/job.h"

/* A tile has two digits for each axis, and a CPU may want one more. */
enum { GRC_MOVE_DIGITS = 2 * GRADCL_MAX_RANK + 1 };

typedef struct grc_digit {
    int64_t size, dst, src, index;
    int64_t step; /* of its rule's coordinate; 0 if it has no rule */
    int rule;
} grc_digit;

typedef struct grc_rule {
    int64_t start, size, src;
} grc_rule;

typedef struct grc_lookup {
    grc_held indices;
    int tuple; /* 0 for no lookup */
    int64_t sizes[GRADCL_MAX_RANK], strides[GRADCL_MAX_RANK];
    int64_t pitch;   /* from one index of a tuple to the next */
    int64_t skipped; /* an offset that counts as out of range, or -1 */
    bool is_flat, clamps;
    bool moves_rule; /* its offset is taken off the first rule's coordinate instead */
} grc_lookup;

typedef struct grc_move {
    grc_held src, dst; /* without src, dst gets `inner` plus `increment` times the offset that src would have */
    int64_t src_start, dst_start;
    int rank, rule_count;
    grc_digit digits[GRC_MOVE_DIGITS];
    grc_rule rules[GRADCL_MAX_RANK];
    gradcl_edge edge;
    bool inverts, counts; /* the first exchanges inside and outside; the second has an increment */
    gradcl_number outer;  /* outside a constant edge, or for an index out of range */
    gradcl_number inner, increment;
    grc_lookup lookup;
} grc_move;

static inline void grc_add_digit(grc_move *move, grc_digit digit) {
    move->digits[move->rank++] = digit;
}

/* Joins a digit to the last of the `count` before it if it carries on from that, or else adds it. One of size 1 is left
 * out. */
void grc_append_digit(grc_digit *digits, int *count, grc_digit digit);
/* The sizes size, dst_stride, src_stride and index_stride. */
void grc_describe_digits(grc_launch *launch, const grc_digit *digits, int count);
/* For cl/index/lookups.cl, with the buffer indices. */
void grc_describe_lookup(grc_launch *launch, const grc_lookup *given);
void grc_plan_move(grc_job *job, grc_move move);

/* ---- move_recipes.c ---- */

/* From the table to the list, with its digits in logical order. */
grc_move grc_gather_move(const grc_indexing *indexing, grc_held table, grc_held indices, grc_held list);
void grc_plan_movement(grc_job *job);

/* ---- add_up.c: the gradients in which several elements may meet, and fold ---- */

void grc_plan_adding_up(grc_job *job);

/* ---- scatter.c ---- */

/* Runs a gather backward, into what its table holds already. Without a list, the updates are 0. `factors` may be
 * absent; it lies as the indices do, and multiplies the updates. */
void grc_plan_scatter(grc_job *job, const grc_move *gather, gradcl_combine combine, grc_held factors);

#endif
