/* The part of a problem that gathers, scatters and sorts have.
 *
 * A gather or a scatter relates a table, which is indexed, to a list, which has an element for each one that is picked.
 *
 *   operator                         SRC     AUX     DST
 *   a gather                         table           list
 *   its gradient, or an unpooling    list            table
 *   scatter                          table   list    table
 *   scatter_grad                     table   list    table    AUX is written */
#ifndef GRC_OPS_INDEXING_H
#define GRC_OPS_INDEXING_H

#include "ops/operator.h"

typedef struct grc_indexing {
    gradcl_index_form form;
    int axis, tuple; /* the table's first indexed axis, and how many there are */
    /* One index counts through all of those, and does not count from the end. The list has the indices' shape. */
    bool is_flat;
    bool clamps, skips;
    int64_t skipped; /* with `skips`, the row that gets no gradient */
    gradcl_combine combine;
    bool descending; /* of a sort along `axis` */
} grc_indexing;

/* Keys hold a position in 32 bits. */
#define GRC_LONGEST_SORT INT32_MAX

grc_reference_fn grc_reference_gather, grc_reference_sort, grc_reference_nonzero;

#endif
