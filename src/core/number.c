#include "core/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gradcl_number unsigned_number(uint64_t bits) {
    return (gradcl_number){bits >> 63 ? 0x1p64 : 0, (int64_t)bits};
}

bool grc_parse_number(const char *text, gradcl_number *number) {
    bool is_negative = *text == '-';
    const char *digits = text + (is_negative || *text == '+');
    *number = (gradcl_number){strcmp(digits, "nan") == 0 ? NAN : is_negative ? -INFINITY : INFINITY};
    if (strcmp(digits, "nan") == 0 || strcmp(digits, "inf") == 0)
        return true;
    errno = 0;
    uint64_t magnitude = strtoull(digits, NULL, 10);
    if (digits[strspn(digits, "0123456789")] || !magnitude || errno || (is_negative && magnitude > UINT64_C(1) << 63))
        return grc_parse_double(text, strlen(text), &number->real);
    *number = is_negative ? (gradcl_number){0, (int64_t)(0 - magnitude)} : unsigned_number(magnitude);
    return true;
}

grc_word grc_number_word(gradcl_number number) {
    grc_word word = number.whole ? grc_join(&number.whole, 1, ',') : grc_double_word(number.real);
    if (number.whole && number.real != 0)
        snprintf(word.text, sizeof word.text, "%" PRIu64, (uint64_t)number.whole);
    return word;
}

gradcl_status grc_settle_number(const char *key, uint32_t type, gradcl_number *number) {
    double sum = number->whole ? number->real + (double)number->whole : number->real;
    if (grc_type_is(type, GRC_REALS)) {
        *number = (gradcl_number){isnan(sum) ? NAN : sum};
        return GRADCL_OK;
    }
    bool is_whole = number->real == floor(number->real) && number->real >= -0x1p63 && number->real <= 0x1p64;
    uint64_t bits = (uint64_t)number->whole + (is_whole && number->real < 0x1p64 ? grc_bits_of_whole(number->real) : 0);
    /* The rounded sum tells whether the bits have wrapped. */
    double meant = type == GRADCL_U64 && number->real != 0 ? (double)bits : (double)(int64_t)bits;
    if (!is_whole || grc_wrap_to(type, bits) != bits || fabs(meant - sum) > 0x1p62)
        return GRC_INVALID("%s is %s, which the type %s does not hold", key, grc_double_word(sum).text,
                           grc_types[type].name);
    *number = type == GRADCL_U64 ? unsigned_number(bits) : (gradcl_number){0, (int64_t)bits};
    return GRADCL_OK;
}

uint64_t grc_number_bits(uint32_t type, gradcl_number number) {
    uint64_t bits = 0;
    if (grc_type_is(type, GRC_REALS))
        grc_store_element(type, &bits, 0, number.real);
    else
        grc_store_integer(type, &bits, 0, (uint64_t)number.whole);
    return bits;
}
