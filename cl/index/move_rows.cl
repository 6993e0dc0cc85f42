/* A move on a CPU. Digit 0 is the columns of a row, each a cell of a few elements. Rows are put together in private
 * memory, a stretch of cells at a time, and leave it in whole cache lines however short they are. */
#include "common/vector.cl"
#include "index/points.cl"

#define MAX_DIGITS 17
#define CHUNK (4096 / ELEMENT_BYTES(dst))
#define BATCH (1024 / ELEMENT_BYTES(dst))
#define LINE (64 / ELEMENT_BYTES(dst))

typedef VECTOR(UNSIGNED_OF(dst), VEC) lanes;

#ifdef __clang__
typedef lanes __attribute__((aligned(ELEMENT_BYTES(dst)), may_alias)) loose_lanes;
#define GET_LANES(space, pointer) (*(space const loose_lanes *)(pointer))
#define PUT_LANES(space, pointer, value) (*(space loose_lanes *)(pointer) = (value))
#define PICKS_LANES (READS && !CONVERTS)
#else
#define GET_LANES(space, pointer) PASTE(vload, VEC)(0, pointer)
#define PUT_LANES(space, pointer, value) PASTE(vstore, VEC)(value, 0, pointer)
#define PICKS_LANES 0
#endif

/* A last vector that would be short overlaps the one before. */
#define EACH_VECTOR(i, count)                                                                                          \
    NO_UNROLL                                                                                                          \
    for (idx next = 0, i = 0; next < (count); next += VEC, i = MIN(next, (count)-VEC))

/* Short rows that are cut into the same stretches are written together. */
typedef struct {
    idx count, held_pitch, src_pitch;
} row_block;

#define EACH_ROW(rows)                                                                                                 \
    NO_UNROLL                                                                                                          \
    for (idx left = (rows).count; left > 0; left--, to += (rows).held_pitch, from += (rows).src_pitch)

INLINE void fill(element *to, idx count, element value, row_block rows) {
    idx from = 0;
    EACH_ROW(rows) {
        EACH_VECTOR(i, count >= VEC ? count : 0)
        PUT_LANES(__private, to + i, (lanes)value);
        NO_UNROLL
        for (idx i = 0; i < count && count < VEC; i++)
            to[i] = value;
    }
}

#if PICKS_LANES
INLINE lanes every_step(__global const element *from) {
#if STEP < 0
    lanes forward = GET_LANES(__global, from - (VEC - 1));
#define PICK(i) forward[VEC - 1 - (i)]
#else
    lanes parts[STEP]; /* the last starts early, so as not to read past the last that is picked */
    UNROLL
    for (int j = 0; j < STEP; j++)
        parts[j] = GET_LANES(__global, from + j * VEC - (j == STEP - 1) * (STEP - 1));
#define PICK(i) parts[(i)*STEP / VEC][(i)*STEP % VEC + ((i)*STEP / VEC == STEP - 1) * (STEP - 1)]
#endif
    return (lanes)(EACH_LANE(PICK));
#undef PICK
}

INLINE void interleave_cells(element *to, __global const element *from, idx pitch) {
    lanes ways[WAYS];
    UNROLL
    for (int j = 0; j < WAYS; j++)
        ways[j] = GET_LANES(__global, from + j * pitch);
#define PICK(i) ways[(j * VEC + (i)) % WAYS][(j * VEC + (i)) / WAYS]
    UNROLL
    for (int j = 0; j < WAYS; j++)
        PUT_LANES(__private, to + j * VEC, (lanes)(EACH_LANE(PICK)));
#undef PICK
}
#endif

/* `count` cells of src, which are `step` apart. */
INLINE void copy_cells(SIZES, tensors t, element *to, idx from, idx step, idx count, row_block rows) {
    idx cell = sz->cell, pitch = sz->cell_src_stride, ahead = sz->ahead;
    bool is_dense = pitch == 1 && (step == cell || count == 1) && count * cell >= VEC;
    if (!READS && !COUNTS) {
        fill(to, count * cell, read_at(sz, t, 0), rows);
    } else if (cell == 1 && step == 0) {
        EACH_ROW(rows)
        fill(to, count, read_at(sz, t, from), (row_block){1});
#if COUNTS
    } else if (is_dense) {
        EACH_ROW(rows) {
            EACH_VECTOR(i, count * cell)
            PUT_LANES(__private, to + i, COUNTED(VEC, (counter_t)(from + i) + CONVERT(counter_t, VEC, LANE_NUMBERS)));
        }
#elif PICKS_LANES
    } else if (is_dense) {
        EACH_ROW(rows) {
            EACH_VECTOR(i, count * cell) {
                PREFETCH(t.src + from + i + ahead);
                PUT_LANES(__private, to + i, GET_LANES(__global, t.src + from + i));
            }
        }
    } else if (STEP != 1 && step == STEP && count >= VEC) {
        EACH_ROW(rows) {
            EACH_VECTOR(i, count) {
                PREFETCH(t.src + from + i * STEP + ahead);
                PUT_LANES(__private, to + i, every_step(t.src + from + i * STEP));
            }
        }
    } else if (WAYS > 1 && step == 1 && count >= VEC) {
        EACH_ROW(rows) {
            EACH_VECTOR(i, count)
            interleave_cells(to + i * WAYS, t.src + from + i, pitch);
        }
#endif
    } else {
        EACH_ROW(rows) {
            NO_UNROLL
            for (idx j = 0; j < cell; j++) {
                NO_UNROLL
                for (idx i = 0; i < count; i++)
                    to[i * cell + j] = read_at(sz, t, from + i * step + j * pitch);
            }
        }
    }
}

INLINE idx steps_within(idx distance, idx step) {
    return step == 1 ? distance : CEIL_DIV(distance, step);
}

/* The columns have rule 0, which cuts them into stretches that are inside it or outside. */
INLINE void write_stretches(SIZES, tensors t, point p, element *to, idx count, row_block rows) {
    idx size = sz->rule_size[0], step = sz->rule_step[0];
    for (idx length; count > 0; count -= length, to += length * sz->cell) {
        idx at = p.along[0], ahead = step > 0 ? at : size - 1 - at;
        bool is_inside = ahead >= 0 && ahead < size;
        stretch s = {at, step,
                     ahead >= size ? count : steps_within(is_inside ? size - ahead : -ahead, step > 0 ? step : -step)};
        if (EDGE != CONSTANT && !is_inside)
            s = beyond_edge(at, size);
        length = MIN(s.length, count);
        if (EDGE != CONSTANT || is_inside != INVERTS)
            copy_cells(sz, t, to, p.src + s.first * sz->rule_stride[0],
                       sz->src_stride[0] + s.direction * sz->rule_stride[0], length, rows);
        else
            fill(to, length * sz->cell, (element)BITS_IN(outer), rows);
        p.along[0] += length * step;
        p.src += length * sz->src_stride[0];
    }
}

#if COLUMNS_LOOK_UP && TUPLE == 1 && !IS_FLAT && !RULES && !INVERTS && PICKS_LANES
#define GATHERS_LANES 1

/* One element for each of `count` neighbouring indices, which are checked a vector at a time. */
INLINE void gather_lanes(SIZES, tensors t, point p, element *to, idx count) {
    typedef VECTOR(idx, VEC) offsets;
    typedef indices_t __attribute__((ext_vector_type(VEC), aligned(sizeof(indices_t)))) given_lanes;
    idx size = sz->table_size[0], stride = sz->table_stride[0], skipped = sz->skipped, step = sz->src_stride[0];
    element outer = (element)BITS_IN(outer);
    __global const element *from = t.src + p.src, *next_row = from + (sz->rank > 1 ? sz->src_stride[1] : 0);
    EACH_VECTOR(i, count) {
        given_lanes given = *(__global const given_lanes *)(t.indices + p.index + i);
        PREFETCH(t.indices + p.index + i + CHUNK / 4);
        PREFETCH(next_row + i);
        offsets at = PASTE(PASTE(convert_, VECTOR(idx, VEC)), _sat)(given);
        at += at < 0 ? size : 0;
        offsets safe = MIN(MAX(at, (offsets)0), (offsets)(size - 1)), offset = safe * stride;
        offsets is_inside = (CLAMPS ? (offsets)-1 : safe == at) & (offset != skipped);
        offset += (i + CONVERT(idx, VEC, LANE_NUMBERS)) * step;
#define PICK(lane) from[offset[lane]]
        lanes picked = (lanes)(EACH_LANE(PICK)), mask = __builtin_convertvector(is_inside, lanes);
#undef PICK
        PUT_LANES(__private, to + i, (picked & mask) | (outer & ~mask));
    }
}
#endif

INLINE void write_cells(SIZES, tensors t, point p, element *to, idx count, row_block rows) {
    idx cell = sz->cell;
#ifdef GATHERS_LANES
    if (cell == 1 && count >= VEC && sz->index_stride[0] == 1 && sz->table_size[0] > 0) {
        gather_lanes(sz, t, p, to, count);
        return;
    }
#endif
    if (COLUMNS_LOOK_UP && cell == 1) {
        NO_UNROLL
        for (idx i = 0; i < count; i++, advance(sz, &p, 0, 1))
            to[i] = element_at(sz, t, p);
        return;
    }
    idx together = COLUMNS_LOOK_UP ? 1 : count;
    for (; count > 0; count -= together, to += cell, advance(sz, &p, 0, 1)) {
        point settled = p;
        bool is_inside = settle(sz, t, &settled, COLUMNS_HAVE_RULE);
        if (COLUMNS_HAVE_RULE ? !is_inside : is_inside == INVERTS)
            fill(to, together * cell, (element)BITS_IN(outer), rows);
        else if (COLUMNS_HAVE_RULE)
            write_stretches(sz, t, settled, to, together, rows);
        else
            copy_cells(sz, t, to, settled.src, sz->src_stride[0], together, rows);
    }
}

/* Writes what is held, but with `keeps_rest` only up to the last whole line. Returns how many it wrote. */
APART idx drain(SIZES, __global element *to, element *held, idx count, bool keeps_rest) {
    idx stride = sz->element_dst_stride, done = 0;
    if (stride == 1) {
        idx head = MIN((idx)(-(size_t)to % 64) / ELEMENT_BYTES(dst), count), end = head + (count - head) / LINE * LINE;
        NO_UNROLL
        for (; done < head; done++)
            to[done] = held[done];
        if (sz->stream) {
            NO_UNROLL
            for (; done < end; done += VEC)
                STREAM(lanes, to + done, GET_LANES(__private, held + done));
        }
        NO_UNROLL
        for (; done + VEC <= (keeps_rest ? end : count); done += VEC)
            PUT_LANES(__global, to + done, GET_LANES(__private, held + done));
        if (keeps_rest) {
            UNROLL
            for (int i = 0; i < LINE; i += VEC)
                PUT_LANES(__private, held + i, GET_LANES(__private, held + done + i));
            return done;
        }
    }
    NO_UNROLL
    for (; done < count; done++)
        to[done * stride] = held[done];
    return done;
}

/* A row that is whole lines, and lies as it does in src, has no need of private memory. */
INLINE bool copy_lines(SIZES, tensors t, point p, idx count) {
#if PICKS_LANES && !COLUMNS_HAVE_RULE && !COLUMNS_LOOK_UP && !INVERTS
    __global element *to = t.dst + p.dst;
    if (!sz->is_dense || ((size_t)to | count * ELEMENT_BYTES(dst)) % 64 || !settle(sz, t, &p, 0))
        return false;
    __global const element *from = t.src + p.src, *later = from + sz->ahead;
    bool stream = sz->stream;
    NO_UNROLL
    for (idx i = 0; i < count; i += LINE) {
        PREFETCH(later + i);
        UNROLL
        for (int j = 0; j < LINE; j += VEC) {
            if (stream)
                STREAM(lanes, to + i + j, GET_LANES(__global, from + i + j));
            else
                PUT_LANES(__global, to + i + j, GET_LANES(__global, from + i + j));
        }
    }
    return true;
#else
    return false;
#endif
}

/* How many rows from this one on along digit 1 stay inside its rule, and how far apart they are in src. */
INLINE row_block block_at(SIZES, point p, idx most, idx columns) {
    row_block rows = {MIN(most, sz->block_rows), columns * sz->cell, sz->src_stride[1]};
    idx step = sz->rule_step[1];
    UNROLL
    for (int r = 0; r < RULES; r++) {
        if (rows.count > 1 && step && sz->rule[1] == r) {
            idx room = p.along[r] < 0 ? 0 : sz->rule_size[r] - p.along[r];
            rows.count = room > 0 ? MIN(rows.count, steps_within(room, step)) : 1;
            rows.src_pitch += step * sz->rule_stride[r];
        }
    }
    return rows;
}

APART void move_rows(SIZES, tensors t, idx item) {
    element held[BATCH + CHUNK + 2 * LINE] ALIGNED;
    idx first_column = take_digit(&item, sz->pieces) * sz->own_columns,
        columns = MIN(sz->own_columns, sz->size[0] - first_column);
    idx first_row = item * sz->own_rows, rows = MIN(sz->own_rows, sz->rows - first_row), at[MAX_DIGITS];
    point row = origin(sz);
    advance(sz, &row, 0, first_column);
    NO_UNROLL
    for (int digit = 1; digit < sz->rank; digit++)
        advance(sz, &row, digit, at[digit] = take_digit(&first_row, sz->size[digit]));
    idx start = row.dst, count = 0, stride = sz->element_dst_stride;
    while (rows > 0) {
        idx left = copy_lines(sz, t, row, columns * sz->cell) ? 0 : columns;
        row_block block = block_at(sz, row, left && sz->rank > 1 ? MIN(rows, sz->size[1] - at[1]) : 1, columns);
        if (left && row.dst != start + count * stride) {
            drain(sz, t.dst + start, held, count, false);
            start = row.dst;
            count = 0;
        }
        for (point p = row; left > 0; left -= sz->chunk, advance(sz, &p, 0, sz->chunk)) {
            write_cells(sz, t, p, held + count, MIN(left, sz->chunk), block);
            count += MIN(left, sz->chunk) * sz->cell * block.count;
            idx written = count >= BATCH ? drain(sz, t.dst + start, held, count, true) : 0;
            start += written * stride;
            count -= written;
        }
        rows -= block.count;
        NO_UNROLL
        for (int digit = 1; digit < sz->rank; digit++) {
            idx steps = digit == 1 ? block.count : 1;
            advance(sz, &row, digit, steps);
            if ((at[digit] += steps) < sz->size[digit])
                break;
            advance(sz, &row, digit, -at[digit]);
            at[digit] = 0;
        }
    }
    drain(sz, t.dst + start, held, count, false);
}
