/* The register tile of the many-channel kernels: ROWS broadcast scalars times VECTORS vectors. */
#include "common/vector.cl"

#ifndef SCALAR_SPACE
#define SCALAR_SPACE __private
#endif

#define PANEL (VECTORS * VEC)

#define EACH_ROW(r)                                                                                                    \
    UNROLL                                                                                                             \
    for (int r = 0; r < ROWS; r++)
#define EACH_VECTOR(v)                                                                                                 \
    UNROLL                                                                                                             \
    for (int v = 0; v < VECTORS; v++)

INLINE void clear_tile(vec tile[ROWS][VECTORS]) {
    EACH_ROW(r) {
        EACH_VECTOR(v) {
            tile[r][v] = 0.0f;
        }
    }
}

INLINE void multiply_into_tile(vec tile[ROWS][VECTORS], SCALAR_SPACE const float *const *scalars, long position,
                               const vec *vectors) {
    EACH_ROW(r) {
        vec scalar = (vec)(scalars[r][position]);
        EACH_VECTOR(v) {
            tile[r][v] = MAD(scalar, vectors[v], tile[r][v]);
        }
    }
}

/* Of the tiles for that many rows, how many are whole. The others are one row short, so that 49 rows or 16 need no
 * padding. The compiler drops the work of a row that is never stored. */
INLINE int whole_tiles(int rows) {
    return MAX(rows - CEIL_DIV(rows, ROWS) * (ROWS - 1), 0);
}

/* Adds the first `height` rows of the tile to rows that are `pitch` floats apart, or replaces them. */
INLINE void accumulate_tile(float *to, int pitch, vec tile[ROWS][VECTORS], int height, bool replaces) {
    if (!replaces) {
        EACH_ROW(r) {
            if (r < height)
                EACH_VECTOR(v) tile[r][v] += load_private(to + r * pitch + v * VEC);
        }
    }
    EACH_ROW(r) {
        if (r < height)
            EACH_VECTOR(v) store_private(to + r * pitch + v * VEC, tile[r][v]);
    }
}
