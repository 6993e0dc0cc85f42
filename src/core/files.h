/* Files that are read whole, and written whole or not at all. */
#ifndef GRC_CORE_FILES_H
#define GRC_CORE_FILES_H

#include "core/text.h"

#include <stdio.h>

/* "cannot VERB PATH: what errno says" */
gradcl_status grc_file_failure(const char *verb, const char *path);

/* Refuses a file of more than `limit` bytes. */
gradcl_status grc_read_file(const char *path, size_t limit, grc_text *contents);

/* A file under a temporary name beside its destination, until it is published by rename. */
typedef struct grc_draft {
    FILE *file;
    grc_text path, temporary; /* no temporary name for a device or pipe, which is written directly */
} grc_draft;

/* A draft needs grc_draft_discard in every case; once published, that removes nothing. */
gradcl_status grc_draft_open(grc_draft *draft, const char *path);
/* Fails if any write did. */
gradcl_status grc_draft_close(grc_draft *draft);
gradcl_status grc_draft_publish(grc_draft *draft);
void grc_draft_discard(grc_draft *draft);
/* Whether two open drafts have one destination, however its path is spelled. */
bool grc_drafts_collide(const grc_draft *a, const grc_draft *b);

gradcl_status grc_write_file(const char *path, const grc_text *contents);

/* Hexadecimal digits that no other call, in any process or on any machine, is likely to give. */
grc_word grc_unique_word(void);

#endif
