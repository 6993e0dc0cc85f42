#define idx int
#define offset_t ulong
#define GROUP_SIZE 64
#define FAST_FMA 1
#define SIZE_FIELDS idx rank; idx dst_order[8]; idx dst_size[8]; idx dst_stride[8]; idx accumulate; idx window[8]; idx stride[8]; idx dilation[8]; idx pad[8]; idx src_size[8]; idx src_stride[8]; idx weight_stride[8]; idx backward; idx groups; idx has_bias; idx bias_stride; idx activation; idx alpha;
#define src_t float
#define weights_t float
#define bias_t float
#define dst_t float
/* Forward and backward-data convolution: each work-item gathers one output. */
/* For scalars and vectors alike; `kind` is a gradcl_activation. The comparisons are false for a NaN, so it passes. */
#define ACTIVATE(kind, alpha, x)                                                                                       \
    ((kind) == 0   ? (x)                                                                                               \
     : (kind) == 1 ? ((x) < 0.0f ? 0.0f : (x))                                                                         \
     : (kind) == 2 ? ((x) < 0.0f ? (alpha) * (x) : (x))                                                                \
     : (kind) == 3 ? 1.0f / (1.0f + exp(-(x)))                                                                         \
     : (kind) == 4 ? tanh(x)                                                                                           \
                   : (x) / (1.0f + exp(-(x))))

/* The dot product of two strided boxes: the inner loop of the generic convolution kernels. */
/* For kernels with one work-item per output and every size read at run time. */
/* What every kernel starts from. The host's preamble (src/core/plan.c) defines idx, offset_t, GROUP_SIZE, SIZE_FIELDS,
 * each buffer's NAME_t and the solver's constants. */

#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define UNROLL _Pragma("unroll")
#ifdef __clang__
#define NO_UNROLL _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#define NO_UNROLL _Pragma("unroll 1")
#endif
#ifdef NO_INLINING
#define INLINE static __attribute__((noinline, unused))
#else
#define INLINE static inline __attribute__((always_inline))
#endif
/* For a loop that needs every register: inlined, it shares them with the constants of the code around it. */
#define APART static __attribute__((noinline))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))

#if FAST_FMA
#define MAD(a, b, c) fma(a, b, c)
#else
#define MAD(a, b, c) ((a) * (b) + (c))
#endif

typedef struct {
    SIZE_FIELDS
} sizes_t;

#define SIZES __global const sizes_t *restrict sz
#define TABLE(type, name) ((__global const type *)((__global const char *)sz + sz->name))
#define SIZE_AS_FLOAT(name) as_float((int)sz->name)

#define INPUT(name) __global const name##_t *restrict name, offset_t name##_offset
#define OUTPUT(name) __global name##_t *restrict name, offset_t name##_offset
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define WORK idx work_begin, idx work_end, SIZES

/* Declares this work-item's number, or returns. With no work, no tensor is read: priming launches rely on it. */
#define TAKE_WORK(item)                                                                                                \
    idx item = work_begin + (idx)get_global_id(0);                                                                     \
    if (item >= work_end)                                                                                              \
    return

/* The same for a work-group that shares its work, and has to reach its barriers whole. */
#define TAKE_GROUP_WORK(group)                                                                                         \
    idx group = work_begin / GROUP_SIZE + (idx)get_group_id(0);                                                        \
    if (group >= work_end / GROUP_SIZE)                                                                                \
    return

/* Ends a kernel that has barriers. Without a last one, PoCL sends every work-item down the first one's final branch. */
#define END_GROUP_WORK(has_barriers)                                                                                   \
    if (has_barriers)                                                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE)

/* Splits the fastest digit off a mixed-radix number. */
INLINE idx take_digit(idx *number, idx radix) {
    idx rest = *number / radix, digit = *number - rest * radix;
    *number = rest;
    return digit;
}

/* LOAD(src, pointer) reads a float from a buffer of src's type. */
#define LOAD(name, pointer) PASTE(load_, name##_t)(pointer)
#define STORE(name, pointer, value) PASTE(store_, name##_t)(pointer, value)
#define ELEMENT_BYTES(name) PASTE(bytes_, name##_t)
#define bytes_float 4
#define bytes_half 2
#define load_float(pointer) (*(pointer))
#define load_half(pointer) vload_half(0, pointer)
#define store_float(pointer, value) (*(pointer) = (value))
#define store_half(pointer, value) vstore_half_rte(value, 0, pointer)


#define MAX_RANK 8

/* Fills in the output's coordinates and returns its offset. Neighbouring work-items get neighbouring addresses. */
INLINE idx locate_output(SIZES, idx item, idx *at) {
    idx offset = 0;
    for (int i = 0; i < sz->rank; i++) {
        int axis = sz->dst_order[i];
        at[axis] = take_digit(&item, sz->dst_size[axis]);
        offset += at[axis] * sz->dst_stride[axis];
    }
    return offset;
}

INLINE void write_output(SIZES, __global dst_t *output, float value) {
    STORE(dst, output, sz->accumulate ? value + LOAD(dst, output) : value);
}

/* Steps a multi-index, last axis fastest; false when it wraps. */
INLINE bool next_index(int rank, const idx *count, idx *index) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < count[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

/* Sums in blocks, so that rounding errors grow with the block and not with the whole length. */
typedef struct {
    float total, block;
    int terms;
} long_sum;

INLINE void add_term(long_sum *sum, float term) {
    sum->block += term;
    if (++sum->terms == 4096) {
        sum->total += sum->block;
        sum->block = 0.0f;
        sum->terms = 0;
    }
}

INLINE float sum_of(const long_sum *sum) {
    return sum->total + sum->block;
}


typedef struct {
    int rank;
    idx count[MAX_RANK], src_step[MAX_RANK], weight_step[MAX_RANK];
    idx src_start, weight_start;
    bool empty;
} box;

INLINE void add_axis(box *b, idx count, idx src_first, idx src_step, idx src_stride, idx weight_first, idx weight_step,
                     idx weight_stride) {
    b->empty |= count == 0;
    if (count == 0)
        return;
    b->src_start += src_first * src_stride;
    b->weight_start += weight_first * weight_stride;
    b->count[b->rank] = count;
    b->src_step[b->rank] = count > 1 ? src_step * src_stride : 0;
    b->weight_step[b->rank++] = count > 1 ? weight_step * weight_stride : 0;
}

INLINE float box_dot(const box *b, __global const src_t *src, __global const weights_t *weights, bool weighted) {
    if (b->empty)
        return 0.0f;
    int inner = b->rank - 1;
    idx index[MAX_RANK] = {0};
    long_sum sum = {0.0f, 0.0f, 0};
    do {
        idx s = b->src_start, w = b->weight_start;
        for (int axis = 0; axis < inner; axis++) {
            s += index[axis] * b->src_step[axis];
            w += index[axis] * b->weight_step[axis];
        }
        for (idx i = 0; i < b->count[inner]; i++)
            add_term(&sum, LOAD(src, src + (s + i * b->src_step[inner])) *
                               (weighted ? LOAD(weights, weights + (w + i * b->weight_step[inner])) : 1.0f));
    } while (next_index(inner, b->count, index));
    return sum_of(&sum);
}

/* Which taps and windows meet, along one axis. Tap j of window o lies at o * stride - pad + j * dilation. */


/* Arithmetic sequences of taps and of positions in the other tensor. */
typedef struct {
    idx count, tap, tap_step, position, position_step;
} meeting;

/* The i in [0, count) for which start + i * step is in [0, size), as their first and their number. */
INLINE idx steps_inside(idx start, idx step, idx count, idx size, idx *first) {
    *first = start < 0 ? CEIL_DIV(-start, step) : 0;
    return start < size ? MAX(MIN(count, (size - 1 - start) / step + 1) - *first, 0) : 0;
}

/* The taps of window `at` that fall inside a dense axis of `size`. */
INLINE meeting taps_of_window(SIZES, int axis, idx at, idx size) {
    idx start = at * sz->stride[axis] - sz->pad[axis], dilation = sz->dilation[axis], first;
    idx count = steps_inside(start, dilation, sz->window[axis], size, &first);
    meeting found = {count, first, 1, start + first * dilation, dilation};
    return found;
}

/* The windows, out of `windows`, that hold dense position `at`. */
INLINE meeting windows_over(SIZES, int axis, idx at, idx windows) {
    idx stride = sz->stride[axis], dilation = sz->dilation[axis], reach = at + sz->pad[axis];
    idx common = stride;
    for (idx rest = dilation; rest;) {
        idx next = common % rest;
        common = rest;
        rest = next;
    }
    idx beyond = reach - (windows - 1) * stride;
    idx tap = beyond > 0 ? CEIL_DIV(beyond, dilation) : 0, last = MIN(sz->window[axis] - 1, reach / dilation);
    meeting found = {0, 0, stride / common, 0, -(dilation / common)};
    if (reach % common)
        return found;
    while (tap <= last && (reach - tap * dilation) % stride)
        tap++;
    if (tap <= last) {
        found.count = (last - tap) / found.tap_step + 1;
        found.tap = tap;
        found.position = (reach - tap * dilation) / stride;
    }
    return found;
}


KERNEL conv_generic(WORK, INPUT(src), INPUT(weights), INPUT(bias), OUTPUT(dst)) {
    TAKE_WORK(item);
    idx at[MAX_RANK];
    idx offset = locate_output(sz, item, at);
    idx inputs = sz->src_size[1] / sz->groups, outputs = sz->dst_size[1] / sz->groups, group = at[1] / outputs;

    box b = {0};
    b.src_start = at[0] * sz->src_stride[0];
    b.weight_start = sz->backward ? at[1] % outputs * sz->weight_stride[1] : at[1] * sz->weight_stride[0];
    for (int axis = 2; axis < sz->rank; axis++) {
        meeting m = sz->backward ? windows_over(sz, axis, at[axis], sz->src_size[axis])
                                 : taps_of_window(sz, axis, at[axis], sz->src_size[axis]);
        add_axis(&b, m.count, m.position, m.position_step, sz->src_stride[axis], m.tap, m.tap_step,
                 sz->weight_stride[axis]);
    }
    add_axis(&b, inputs, group * inputs, 1, sz->src_stride[1], sz->backward ? group * inputs : 0, 1,
             sz->weight_stride[sz->backward ? 0 : 1]);

    float value = box_dot(&b, src + src_offset, weights + weights_offset, true);
    if (sz->has_bias)
        value += LOAD(bias, bias + bias_offset + at[1] * sz->bias_stride);
    write_output(sz, dst + dst_offset + offset, ACTIVATE(sz->activation, SIZE_AS_FLOAT(alpha), value));
}
