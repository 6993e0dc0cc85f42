/* Where the kernels that take their split at run time put a sum: see grc_split_describe_both. */
#include "common/prelude.cl"

#define T_LANES
#include "common/functions.cl"

#define RESULTS OUTPUT(dst), OUTPUT(partials)

INLINE void put_finished(SIZES, __global dst_t *to, float value) {
    STORE(dst, to, activate(sz, ACCUMULATE ? value + LOAD(dst, to) : value));
}
