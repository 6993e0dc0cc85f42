/* A matrix product on any device: each work-item sums one output, or one part of it. The solver's `group` is
 * GROUP_SIZE. */
#include "matmul/products.cl"

#define T_LANES
#include "common/functions.cl"

#define BLOCK_TERMS 4096

KERNEL matmul_generic(WORK, PRODUCT_BUFFERS) {
    TAKE_WORK(item);
    idx column = take_digit(&item, sz->columns), row = take_digit(&item, sz->rows);
    offsets product = product_at(sz, take_digit(&item, sz->products));
    idx part = item, first = part * sz->part_steps, end = MIN(first + sz->part_steps, sz->steps);
    if (part >= sz->parts)
        return;
    float total = 0.0f, block = 0.0f;
    for (idx step = first; step < end; step++) {
        idx term = step;
        offsets at = at_step(sz, product, &term);
        block += LOAD(a, a + a_offset + (at.a + row * sz->a_row + term * sz->a_term)) *
                 LOAD(b, b + b_offset + (at.b + term * sz->b_term + column * sz->b_column));
        if ((step - first) % BLOCK_TERMS == BLOCK_TERMS - 1) {
            total += block;
            block = 0.0f;
        }
    }
    float value = (total + block) * SIZE_AS_FLOAT(scale);
    if (sz->has_bias)
        value += LOAD(bias, bias + bias_offset + column * sz->bias_stride);
    dst += dst_offset + (part * sz->part_stride + product.c + row * sz->c_row + column * sz->c_column);
    STORE(dst, dst, activate(sz, ACCUMULATE ? value + LOAD(dst, dst) : value));
}
