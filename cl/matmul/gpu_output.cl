/* How the GPU kernels finish a run of four columns. */
#include "common/runs.cl"
#include "matmul/products.cl"

#define T_LANES 4
#include "common/functions.cl"

INLINE float4 biases_at(SIZES, __global const bias_t *bias, idx column) {
    return sz->has_bias
               ? LOAD_RUN(bias, bias, RUN_STRIDED, column * sz->bias_stride, sz->bias_stride, 0, sz->columns - column)
               : (float4)0.0f;
}

/* `dst` is the product's C. Rows and columns past the end are dropped. */
INLINE void write_run(SIZES, __global dst_t *dst, idx row, idx column, float4 sum, float4 biases) {
    FINISH_RUN(dst, row * sz->c_row + column * sz->c_column, sz->c_column, row < sz->rows ? sz->columns - column : 0,
               sum * SIZE_AS_FLOAT(scale) + biases, ACCUMULATE);
}
