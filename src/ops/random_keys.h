/* What the families' random problems share. */
#ifndef GRC_OPS_RANDOM_KEYS_H
#define GRC_OPS_RANDOM_KEYS_H

#include "ops/spec.h"

static inline bool grc_one_in(grc_random *random, int count) {
    return grc_random_int(random, 1, count) == 1;
}

int64_t grc_random_channels(grc_random *random);
gradcl_tensor grc_random_shape(grc_random *random);
/* The same, now and then of rank 0 or with an empty axis. */
gradcl_tensor grc_random_any_shape(grc_random *random);
/* A shape that broadcasts to `whole`. */
gradcl_tensor grc_random_part_of(grc_random *random, gradcl_tensor whole);
gradcl_type grc_random_type(grc_random *random, unsigned classes);

/* A key of one letter is a shape. */
void grc_add_list(grc_text *line, const char *key, const int64_t *values, int count);
void grc_add_shape(grc_text *line, const char *key, gradcl_tensor shape);
/* Adds x and y, which differ on 1 to `most` spatial axes. */
void grc_add_random_resizing(grc_random *random, int most, grc_text *line);
/* Some of them, and perhaps all. */
void grc_add_random_axes(grc_random *random, uint32_t rank, grc_text *line);
void grc_add_random_flag(grc_random *random, grc_text *line, const char *key);
void grc_add_random_arithmetic(grc_random *random, grc_text *line);
/* Perhaps none. */
void grc_add_random_activation(grc_random *random, grc_text *line);

typedef struct grc_random_windows {
    int rank;
    int64_t x[GRADCL_MAX_RANK], window[GRADCL_MAX_RANK], stride[GRADCL_MAX_RANK];
} grc_random_windows;

/* Adds strides, dilations and pads. The channels of x and the window are left to the caller. */
grc_random_windows grc_add_random_windows(grc_random *random, grc_text *line);

#endif
