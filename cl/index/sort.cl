/* Sorts each tile of a row into a run of at most `kept` keys: by digits on a CPU, by a bitonic network in local memory
 * on a GPU, and elsewhere by counting what comes before each. */
#include "index/keys.cl"

#if SHARES_TILES

#define KEYS 4
#define SPAN (KEYS * GROUP_SIZE)

KERNEL sort(WORK, SORT_PARAMETERS) {
    __local key shared[SPAN];
    TAKE_GROUP_WORK(group);
    int tile = sz->tile, shift = 31 - clz(tile);
    for (int i = get_local_id(0); i < SPAN; i += GROUP_SIZE) {
        idx unit = (group * SPAN + i) >> shift, position = take_digit(&unit, sz->tiles) * tile + (i & (tile - 1));
        bool is_real = unit < sz->rows && position < sz->length;
        key own = key_at(sz, row_at(sz, TENSORS, is_real ? unit : 0), is_real ? position : 0);
        shared[i] = is_real ? own : LAST_KEY;
    }
    /* One loop, as PoCL mistranslates barriers in nested ones. Each merge starts by pairing mirror images. */
    for (int run = 1, apart = 1; run < tile; run *= apart == 1 ? 2 : 1, apart = apart == 1 ? run : apart / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (int pair = 0; pair < KEYS / 2; pair++) {
            int number = pair * GROUP_SIZE + get_local_id(0), low = 2 * number - (number & (apart - 1));
            int high = low ^ (apart == run ? 2 * run - 1 : apart);
            key a = shared[low], b = shared[high];
            shared[low] = IS_BEFORE(b, a) ? b : a;
            shared[high] = IS_BEFORE(b, a) ? a : b;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < SPAN; i += GROUP_SIZE) {
        idx unit = (group * SPAN + i) >> shift, own_tile = take_digit(&unit, sz->tiles), rank = i & (tile - 1);
        if (unit < sz->rows && rank < MIN(sz->kept, sz->length - own_tile * tile))
            write_key(sz, row_at(sz, TENSORS, unit), own_tile, rank, shared[i]);
    }
    END_GROUP_WORK(true);
}

#else

#define CAPACITY (ON_CPU ? 4096 : 8)
#define MOST_COUNTED 96
#define SKIPPED 32

INLINE int rank_among(const key *keys, int count, key own) {
    int rank = 0;
    for (int j = 0; j < count; j++)
        rank += IS_BEFORE(keys[j], own);
    return rank;
}

#if ON_CPU
/* Equal orders have to come in by position. Returns whichever of the two arrays has the result. */
APART key *sorted(key *keys, key *spare, int count) {
    if (count <= MOST_COUNTED) {
        for (int i = 0; i < count; i++)
            spare[rank_among(keys, count, keys[i])] = keys[i];
        return spare;
    }
    int starts[ELEMENT_BYTES(src)][256] = {{0}};
#define BYTE_OF(k, byte) (ORDER_OF(k) >> 8 * (byte)&255)
    NO_UNROLL
    for (int i = 0; i < count; i++) {
        UNROLL
        for (int byte = 0; byte < ELEMENT_BYTES(src); byte++)
            starts[byte][BYTE_OF(keys[i], byte)]++;
    }
    NO_UNROLL
    for (int byte = 0; byte < ELEMENT_BYTES(src); byte++) {
        int *own = starts[byte];
        if (own[BYTE_OF(keys[0], byte)] == count)
            continue;
        for (int digit = 0, total = 0; digit < 256; digit++) {
            total += own[digit];
            own[digit] = total - own[digit];
        }
        for (int i = 0; i < count; i++)
            spare[own[BYTE_OF(keys[i], byte)]++] = keys[i];
        key *filled = spare;
        spare = keys;
        keys = filled;
    }
    return keys;
}

INLINE bool any_before(__global const stored *elements, word flip, word bound) {
    word least = bound;
    _Pragma("nounroll") for (int i = 0; i < SKIPPED; i++) least = min(least, order_of(elements[i], flip));
    return least < bound;
}

/* Once `kept` are known, only an element that beats the last of them is taken in. */
APART void sort_tile(SIZES, row r, idx tile, idx first, idx end) {
    key storage[2][CAPACITY], *keys = storage[0];
#define SPARE (storage[keys == storage[0]])
    int kept = MIN(sz->kept, end - first), room = MIN(2 * kept + 16, CAPACITY), count = 0;
    for (; first < end && count < room; first++)
        keys[count++] = key_at(sz, r, first);
    for (keys = sorted(keys, SPARE, count); first < end; keys = sorted(keys, SPARE, count)) {
        word bound = ORDER_OF(keys[kept - 1]);
        for (count = kept; first < end && count < room;) {
            idx stop = MIN(first + SKIPPED, end);
            if (sz->src_step == 1 && stop - first == SKIPPED && !any_before(r.src + first, flip_of(sz), bound))
                first = stop;
            for (; first < stop && count < CAPACITY; first++) {
                keys[count] = key_at(sz, r, first);
                count += ORDER_OF(keys[count]) < bound;
            }
        }
    }
    for (int rank = 0; rank < kept; rank++)
        write_key(sz, r, tile, rank, keys[rank]);
}
#else
INLINE void sort_tile(SIZES, row r, idx tile, idx first, idx end) {
    key keys[CAPACITY];
    for (int i = 0; i < end - first; i++)
        keys[i] = key_at(sz, r, first + i);
    for (int i = 0; i < end - first; i++) {
        int rank = rank_among(keys, end - first, keys[i]);
        if (rank < sz->kept)
            write_key(sz, r, tile, rank, keys[i]);
    }
}
#endif

KERNEL sort(WORK, SORT_PARAMETERS) {
    TAKE_WORK(item);
    for (idx unit = item * sz->turns; unit < MIN((item + 1) * sz->turns, sz->rows * sz->tiles); unit++) {
        idx number = unit, tile = take_digit(&number, sz->tiles);
        sort_tile(sz, row_at(sz, TENSORS, number), tile, tile * sz->tile, MIN((tile + 1) * sz->tile, sz->length));
    }
}

#endif
