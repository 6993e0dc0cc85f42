#ifndef GRC_CORE_JSON_H
#define GRC_CORE_JSON_H

#include "core/text.h"

#include <jansson.h>

static inline int grc_json_sink(const char *bytes, size_t count, void *text) {
    grc_text_append(text, bytes, count);
    return 0;
}

/* A NULL value is one whose building ran out of memory. */
static inline void grc_text_append_json(grc_text *text, const json_t *value, size_t flags) {
    text->failed |= !value || json_dump_callback(value, grc_json_sink, text, flags | JSON_REAL_PRECISION(6)) != 0;
}

/* For an object that serves as a hash table of addresses. No value is NULL. */
static inline json_t *grc_address_as_json(const void *address) {
    return json_integer((json_int_t)(intptr_t)address);
}

static inline void *grc_json_address(const json_t *value) {
    return (void *)(intptr_t)json_integer_value(value); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
