#include "core/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(grc_text *text, size_t extra) {
    if (text->failed)
        return false;
    if (text->data && extra < text->capacity - text->length)
        return true;
    size_t capacity = 2 * (text->length + extra) + 256;
    char *data = extra < SIZE_MAX / 4 ? realloc(text->data, capacity) : NULL;
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void grc_text_append(grc_text *text, const void *bytes, size_t count) {
    if (!reserve(text, count))
        return;
    if (count)
        memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

/* Most pieces are short, and are formatted only once. */
void grc_text_printf(grc_text *text, const char *format, ...) {
    char piece[256];
    va_list arguments;
    va_start(arguments, format);
    int count = vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    if (count >= 0 && (size_t)count < sizeof piece)
        grc_text_append(text, piece, (size_t)count);
    if (count < (int)sizeof piece || !reserve(text, (size_t)count))
        return;
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)count + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)count;
}

void grc_text_free(grc_text *text) {
    free(text->data);
    *text = (grc_text){0};
}

grc_word grc_join(const int64_t *values, int count, char separator) {
    grc_word word = {{0}};
    size_t used = 0;
    for (int i = 0; i < count && used + 22 < sizeof word.text; i++) {
        if (i)
            word.text[used++] = separator;
        if (values[i] < 0)
            word.text[used++] = '-';
        uint64_t size = values[i] < 0 ? 0 - (uint64_t)values[i] : (uint64_t)values[i], place = 1;
        while (size / place >= 10)
            place *= 10;
        for (; place; place /= 10)
            word.text[used++] = (char)('0' + size / place % 10);
    }
    return word;
}

grc_word grc_concatenate(const char *first, const char *second) {
    grc_word word;
    size_t used = 0;
    while (*first && used + 1 < sizeof word.text)
        word.text[used++] = *first++;
    while (*second && used + 1 < sizeof word.text)
        word.text[used++] = *second++;
    word.text[used] = '\0';
    return word;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool reads_back(const char *text, double value, bool is_float) {
    float narrow;
    double wide;
    return is_float ? grc_parse_float(text, strlen(text), &narrow) && narrow == value
                    : grc_parse_double(text, strlen(text), &wide) && wide == value;
}

static grc_word shortest_word(double value, bool is_float) {
    grc_word word = {{0}};
    /* Starting from the number of whole digits keeps 100 from becoming 1e+02. */
    int whole_digits = fabs(value) >= 1 && fabs(value) < 1e9 ? (int)log10f(fabsf((float)value)) + 1 : 1;
    for (int digits = whole_digits; digits <= (is_float ? 10 : 17); digits++) {
        char local[48];
        snprintf(local, sizeof local, "%.*g", digits, value);
        size_t length = 0;
        for (const char *c = local; *c; c++) {
            if (!isfinite(value) || is_digit(*c) || strchr("+-e", *c))
                word.text[length++] = *c;
            else if (length && word.text[length - 1] != '.') /* the locale's decimal point, of any length */
                word.text[length++] = '.';
        }
        word.text[length] = '\0';
        if (reads_back(word.text, value, is_float))
            break;
    }
    return word;
}

grc_word grc_float_word(float value) {
    return shortest_word(value, true);
}

grc_word grc_double_word(double value) {
    return shortest_word(value, false);
}

bool grc_parse_int(const char *text, size_t length, int64_t *value) {
    size_t start = length && (text[0] == '-' || text[0] == '+');
    int64_t magnitude = 0;
    for (size_t i = start; i < length; i++) {
        if (!is_digit(text[i]) || magnitude > (INT64_MAX - (text[i] - '0')) / 10)
            return false;
        magnitude = magnitude * 10 + (text[i] - '0');
    }
    *value = start && text[0] == '-' ? -magnitude : magnitude;
    return length > start;
}

enum { PLAIN_BYTES = 96 };

/* strtof wants the locale's decimal point, so it is given none: 1.25e3 goes in as 125e1. */
static bool without_point(const char *text, size_t length, char plain[PLAIN_BYTES]) {
    if (length > 64)
        return false;
    size_t used = 0, i = 0;
    int digits = 0, decimals = 0;
    bool after_point = false;
    if (length && (text[0] == '-' || text[0] == '+'))
        plain[used++] = text[i++];
    for (; i < length && text[i] != 'e' && text[i] != 'E'; i++) {
        if (text[i] == '.' && !after_point) {
            after_point = true;
        } else if (is_digit(text[i])) {
            plain[used++] = text[i];
            digits++;
            decimals += after_point;
        } else {
            return false;
        }
    }
    int64_t exponent = 0;
    if (!digits || (i < length && !grc_parse_int(text + i + 1, length - i - 1, &exponent)) || llabs(exponent) > 9999)
        return false;
    snprintf(plain + used, PLAIN_BYTES - used, "e%d", (int)exponent - decimals);
    return true;
}

bool grc_parse_float(const char *text, size_t length, float *value) {
    char plain[PLAIN_BYTES];
    return without_point(text, length, plain) && isfinite(*value = strtof(plain, NULL));
}

bool grc_parse_double(const char *text, size_t length, double *value) {
    char plain[PLAIN_BYTES];
    return without_point(text, length, plain) && isfinite(*value = strtod(plain, NULL));
}

bool grc_next_line(grc_line_reader *reader) {
    while (reader->rest_length) {
        const char *start = reader->rest, *end = start, *limit = start + reader->rest_length;
        while (end < limit && *end != '\n' && *end != '\r')
            end++;
        reader->rest = end + (end < limit) + (limit - end > 1 && end[0] == '\r' && end[1] == '\n');
        reader->rest_length = (size_t)(limit - reader->rest);
        reader->number++;
        while (end - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0) /* files that were joined have one each */
            start += 3;
        while (start < end && (*start == ' ' || *start == '\t'))
            start++;
        reader->line = start;
        reader->length = (size_t)(end - start);
        if (reader->length)
            return true;
    }
    return false;
}

bool grc_is_word(const char *word, const char *text, size_t length) {
    return strlen(word) == length && memcmp(word, text, length) == 0;
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool grc_contains_ignoring_case(const char *text, const char *part) {
    for (;; text++) {
        size_t i = 0;
        while (part[i] && lower(text[i]) == lower(part[i]))
            i++;
        if (!part[i])
            return true;
        if (!*text)
            return false;
    }
}
