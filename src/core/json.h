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

#endif
