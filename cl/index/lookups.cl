/* The offset in a table that a tuple of indices stands for: see grc_lookup. */
#include "common/prelude.cl"

#if WIDE_INDICES
typedef long signed_index;
typedef ulong unsigned_index;
#else
typedef int signed_index;
typedef uint unsigned_index;
#endif

/* Negative if it is out of range. */
INLINE idx looked_up(SIZES, __global const indices_t *tuple) {
    idx offset = 0;
    if (IS_FLAT) {
        unsigned_index index = (unsigned_index)*tuple;
        idx rest = (idx)index;
        UNROLL
        for (int i = TUPLE - 1; i >= 0; i--)
            offset += (i ? take_digit(&rest, sz->table_size[i]) : rest) * sz->table_stride[i];
        return index < (unsigned_index)sz->table_places ? offset : -1;
    }
    bool is_inside = true;
    UNROLL
    for (int i = 0; i < TUPLE; i++) {
        unsigned_index index = (unsigned_index)tuple[i * sz->tuple_pitch], size = (unsigned_index)sz->table_size[i];
        bool is_negative = SIGNED_INDICES && (signed_index)index < 0;
        index += is_negative ? size : 0;
        is_inside &= CLAMPS || index < size;
        offset += (idx)(index < size ? index : is_negative ? 0 : size - 1) * sz->table_stride[i];
    }
    return is_inside && offset != sz->skipped ? offset : -1;
}
