/* A growing byte string, and numbers as text in any locale. */
#ifndef GRC_CORE_TEXT_H
#define GRC_CORE_TEXT_H

#include "core/error.h"

#include <stdbool.h>

/* Starts zeroed. A failed allocation sticks in `failed`, so a caller checks once, at the end. */
typedef struct grc_text {
    char *data; /* terminated, once anything has been added */
    size_t length, capacity;
    bool failed;
} grc_text;

void grc_text_append(grc_text *text, const void *bytes, size_t count);
GRC_PRINTF(2) void grc_text_printf(grc_text *text, const char *format, ...);
void grc_text_free(grc_text *text);

static inline const char *grc_text_string(const grc_text *text) {
    return text->data ? text->data : "";
}

static inline gradcl_status grc_text_status(const grc_text *text) {
    return text->failed ? GRC_NO_MEMORY() : GRADCL_OK;
}

/* Small strings that are returned by value, to be used within one expression. */
typedef struct grc_word {
    char text[200];
} grc_word;

grc_word grc_join(const int64_t *values, int count, char separator);
/* Cut short if it does not fit. Reading a line names every tensor, and printf would be most of its time. */
grc_word grc_concatenate(const char *first, const char *second);
/* The shortest decimal that reads back as the same float. */
grc_word grc_float_word(float value);
grc_word grc_double_word(double value);

/* All take exactly `length` characters and refuse anything but a finite decimal number. */
bool grc_parse_int(const char *text, size_t length, int64_t *value);
bool grc_parse_float(const char *text, size_t length, float *value);
bool grc_parse_double(const char *text, size_t length, double *value);

/* Steps through the lines that are not blank, with any line ending. Set the first two members. */
typedef struct grc_line_reader {
    const char *rest;
    size_t rest_length;
    const char *line; /* without its ending or a byte-order mark, and not terminated */
    size_t length;
    int number;
} grc_line_reader;

bool grc_next_line(grc_line_reader *reader);

/* Whether the `length` characters at `text` are all of `word`. */
bool grc_is_word(const char *word, const char *text, size_t length);
bool grc_contains_ignoring_case(const char *text, const char *part);

#endif
