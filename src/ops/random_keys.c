#include "ops/random_keys.h"

#include <string.h>

int64_t grc_random_channels(grc_random *random) {
    static const int64_t counts[] = {1, 2, 3, 5, 8, 16, 17, 21, 32, 40, 70, 130};
    return GRC_RANDOM_PICK(random, counts);
}

gradcl_tensor grc_random_shape(grc_random *random) {
    static const uint32_t ranks[] = {1, 2, 3, 3, 4, 4, 4, 4, 5, 8};
    static const int64_t channels[] = {1, 2, 3, 4, 8, 12, 16, 21, 36, 72, 300},
                         longest[] = {5000, 9, 900, 60, 12, 4, 3, 3};
    gradcl_tensor x = {.rank = GRC_RANDOM_PICK(random, ranks)};
    for (uint32_t axis = 0; axis < x.rank; axis++)
        x.sizes[axis] = axis == 1 ? GRC_RANDOM_PICK(random, channels)
                                  : grc_random_int(random, 1, axis == 0 && x.rank > 2 ? 4 : longest[x.rank - 1]);
    return x;
}

gradcl_tensor grc_random_any_shape(grc_random *random) {
    gradcl_tensor shape = grc_random_shape(random);
    if (grc_one_in(random, 30))
        shape.sizes[grc_random_int(random, 0, shape.rank - 1)] = 0;
    return grc_one_in(random, 30) ? (gradcl_tensor){0} : shape;
}

gradcl_tensor grc_random_part_of(grc_random *random, gradcl_tensor whole) {
    uint32_t dropped = grc_one_in(random, 4) ? (uint32_t)grc_random_int(random, 0, whole.rank) : 0;
    gradcl_tensor part = {.rank = whole.rank - dropped};
    bool repeats = grc_one_in(random, 2);
    for (uint32_t axis = 0; axis < part.rank; axis++)
        part.sizes[axis] = repeats && grc_one_in(random, 2) ? 1 : whole.sizes[axis + dropped];
    return part;
}

gradcl_type grc_random_type(grc_random *random, unsigned classes) {
    for (;;) {
        gradcl_type type = (gradcl_type)grc_random_int(random, 1, grc_type_count - 1);
        if (grc_type_is(type, classes))
            return type;
    }
}

void grc_add_list(grc_text *line, const char *key, const int64_t *values, int count) {
    grc_text_printf(line, " %s=%s", key, grc_join(values, count, strlen(key) == 1 ? 'x' : ',').text);
}

void grc_add_shape(grc_text *line, const char *key, gradcl_tensor shape) {
    grc_text_printf(line, " %s=%s", key, grc_tensor_shape(&shape).text);
}

void grc_add_random_resizing(grc_random *random, int most, grc_text *line) {
    static const int64_t longest[] = {300, 30, 9, 4};
    int rank = (int)grc_random_int(random, 1, most);
    int64_t sizes[GRADCL_MAX_RANK] = {grc_random_int(random, 1, 3)};
    sizes[1] = grc_random_channels(random);
    for (int i = 0; i < 2; i++) {
        for (int axis = 2; axis < rank + 2; axis++)
            sizes[axis] = grc_random_int(random, 1, longest[rank - 1]);
        grc_add_list(line, i ? "y" : "x", sizes, rank + 2);
    }
}

void grc_add_random_axes(grc_random *random, uint32_t rank, grc_text *line) {
    int64_t axes[GRADCL_MAX_RANK];
    int count = 0;
    for (uint32_t axis = 0; axis < rank; axis++)
        if (grc_one_in(random, 2))
            axes[count++] = axis;
    if (count)
        grc_add_list(line, "axes", axes, count);
}

void grc_add_random_flag(grc_random *random, grc_text *line, const char *key) {
    grc_text_printf(line, " %s=%d", key, grc_one_in(random, 2));
}

void grc_add_random_arithmetic(grc_random *random, grc_text *line) {
    if (grc_one_in(random, 8))
        grc_text_printf(line, " arithmetic=tf32");
}

void grc_add_random_activation(grc_random *random, grc_text *line) {
    const grc_function *function = NULL;
    for (bool wanted = !grc_one_in(random, 3); wanted && !(function && function->activation);)
        function = &grc_functions[grc_random_int(random, 0, grc_function_count - 1)];
    if (function)
        grc_text_printf(line, " activation=%s%s", function->name, grc_one_in(random, 2) ? " alpha=0.25 beta=1.5" : "");
}

grc_random_windows grc_add_random_windows(grc_random *random, grc_text *line) {
    static const int ranks[] = {1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 6}, strides[] = {1, 1, 1, 2, 2, 2, 3, 4, 8},
                     dilations[] = {1, 1, 1, 1, 2, 3};
    static const int largest_size[] = {300, 40, 12, 5, 3, 3}, largest_window[] = {16, 5, 3, 3, 2, 2};
    grc_random_windows w = {.rank = GRC_RANDOM_PICK(random, ranks),
                            .x = {grc_random_int(random, 1, grc_one_in(random, 4) ? 9 : 2)}};
    int64_t dilation[GRADCL_MAX_RANK], begin[GRADCL_MAX_RANK], end[GRADCL_MAX_RANK];
    bool common = grc_one_in(random, 3); /* the square windows that real networks use */
    int64_t common_size = grc_min(grc_random_int(random, 1, 4), 3), common_stride = grc_random_int(random, 1, 2);
    for (int i = 0; i < w.rank; i++) {
        w.x[i + 2] = grc_random_int(random, 1, largest_size[w.rank - 1]);
        w.window[i + 2] = common ? common_size : grc_random_int(random, 1, largest_window[w.rank - 1]);
        w.stride[i] = common ? common_stride : GRC_RANDOM_PICK(random, strides);
        dilation[i] = common ? 1 : GRC_RANDOM_PICK(random, dilations);
        begin[i] = grc_random_int(random, 0, w.window[i + 2] - !grc_one_in(random, 8));
        end[i] = grc_random_int(random, 0, w.window[i + 2] - !grc_one_in(random, 8));
    }
    grc_add_list(line, "stride", w.stride, w.rank);
    grc_add_list(line, "dilation", dilation, w.rank);
    grc_add_list(line, "pad_begin", begin, w.rank);
    grc_add_list(line, "pad_end", end, w.rank);
    return w;
}
