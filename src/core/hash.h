#ifndef GRC_CORE_HASH_H
#define GRC_CORE_HASH_H

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* XXH3-128 in hexadecimal. Stored files are named and checked by it, so it never changes. */
typedef struct grc_digest {
    char text[33];
} grc_digest;

static inline grc_digest grc_digest_of(const void *data, size_t bytes) {
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    grc_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64, (uint64_t)hash.low64);
    return digest;
}

#endif
