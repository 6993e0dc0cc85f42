/* A gradcl_number: as text, and as an element of a tensor. */
#ifndef GRC_CORE_NUMBER_H
#define GRC_CORE_NUMBER_H

#include "core/types.h"

/* A decimal, "inf", "-inf" or "nan". Whole numbers of 64 bits are exact. */
bool grc_parse_number(const char *text, gradcl_number *number);
/* For one that is settled. */
grc_word grc_number_word(gradcl_number number);

/* Refuses a number that the type does not hold, unless it is real. Leaves only `real` for a real type. Another type
 * gets its bits in `whole`, and 2^64 in `real` if they only look negative. */
gradcl_status grc_settle_number(const char *key, uint32_t type, gradcl_number *number);
/* The element that a settled one is, in the low bytes. */
uint64_t grc_number_bits(uint32_t type, gradcl_number number);

#endif
