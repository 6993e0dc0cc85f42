#include "cli/problems.h"

#include <gradcl/op.h>

#include <string.h>

static gradcl_status add(cli_problems *problems, const char *line) {
    char canonical[GRADCL_MAX_PROBLEM_BYTES];
    GRC_TRY(gradcl_problem_canonicalize(line, canonical, sizeof canonical));
    grc_text_append(&problems->lines, canonical, strlen(canonical) + 1);
    problems->count++;
    return grc_text_status(&problems->lines);
}

static bool starts_with_pair(const char *word) {
    word += strspn(word, " \t");
    return word[strcspn(word, "= \t")] == '=';
}

gradcl_status cli_problems_add_words(cli_problems *problems, char **words, int count) {
    for (int i = 0; i < count;) {
        grc_text line = {0};
        do
            grc_text_printf(&line, "%s ", words[i]);
        while (++i < count && starts_with_pair(words[i]));
        gradcl_status status = line.failed ? GRC_NO_MEMORY() : add(problems, grc_text_string(&line));
        grc_text_free(&line);
        GRC_TRY(status);
    }
    return GRADCL_OK;
}

static gradcl_status add_file_line(cli_problems *problems, const char *start, size_t length) {
    char line[GRADCL_MAX_PROBLEM_BYTES];
    if (memchr(start, '\0', length))
        return GRC_INVALID("it holds a NUL byte; save the file as UTF-8 text");
    const char *comment = memchr(start, '#', length);
    if (comment)
        length = (size_t)(comment - start);
    if (length >= sizeof line)
        return GRC_INVALID("it is longer than %zu bytes", sizeof line - 1);
    memcpy(line, start, length);
    line[length] = '\0';
    return length ? add(problems, line) : GRADCL_OK;
}

gradcl_status cli_problems_add_text(cli_problems *problems, const char *name, const char *text, size_t length) {
    for (grc_line_reader lines = {text, length}; grc_next_line(&lines);) {
        gradcl_status status = add_file_line(problems, lines.line, lines.length);
        if (status != GRADCL_OK)
            return GRC_FAIL(status, "%s: line %d: %s", name, lines.number, gradcl_last_error());
    }
    return GRADCL_OK;
}

const char *cli_problems_next(const cli_problems *problems, const char *previous) {
    if (!problems->count)
        return NULL;
    const char *next = previous ? previous + strlen(previous) + 1 : problems->lines.data;
    return next < problems->lines.data + problems->lines.length ? next : NULL;
}

gradcl_status cli_problems_require(const cli_problems *problems) {
    return problems->count
               ? GRADCL_OK
               : GRC_INVALID("no problem was given; one looks like: conv_transpose x=1x8x16x16 w=8x4x2x2 stride=2");
}

void cli_problems_free(cli_problems *problems) {
    grc_text_free(&problems->lines);
    problems->count = 0;
}
