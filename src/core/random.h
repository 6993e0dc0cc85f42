/* A seeded generator (SplitMix64) that gives the same numbers on every platform. */
#ifndef GRC_CORE_RANDOM_H
#define GRC_CORE_RANDOM_H

#include <stdint.h>

typedef struct grc_random {
    uint64_t state;
} grc_random;

static inline uint64_t grc_random_bits(grc_random *random) {
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* Both ends included. */
static inline int64_t grc_random_int(grc_random *random, int64_t low, int64_t high) {
    return high <= low ? low : low + (int64_t)(grc_random_bits(random) % (uint64_t)(high - low + 1));
}

/* In [0, 1). */
static inline double grc_random_unit(grc_random *random) {
    return (double)(grc_random_bits(random) >> 11) * 0x1p-53;
}

#define GRC_RANDOM_PICK(random, array)                                                                                 \
    (array)[grc_random_int(random, 0, (int64_t)(sizeof(array) / sizeof((array)[0])) - 1)]

#endif
