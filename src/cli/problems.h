/* Lists of problems, from the command line and from files. */
#ifndef GRC_CLI_PROBLEMS_H
#define GRC_CLI_PROBLEMS_H

#include "core/text.h"

enum { CLI_MAX_PROBLEM_FILE_BYTES = 16 << 20 };

/* Checked, canonical lines. Starts zeroed. */
typedef struct cli_problems {
    grc_text lines; /* each ends with a NUL */
    int count;
} cli_problems;

/* A word that does not start with key=value starts a new problem. */
gradcl_status cli_problems_add_words(cli_problems *problems, char **words, int count);
/* A problem file's contents; `name` is for messages. */
gradcl_status cli_problems_add_text(cli_problems *problems, const char *name, const char *text, size_t length);

/* The line after `previous`, or with NULL the first; NULL at the end. */
const char *cli_problems_next(const cli_problems *problems, const char *previous);
gradcl_status cli_problems_require(const cli_problems *problems);
void cli_problems_free(cli_problems *problems);

#endif
