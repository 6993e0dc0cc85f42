#include "core/files.h"

#include "core/folders.h"
#include "core/random.h"
#include "core/system.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>
#define realpath(path, resolved) _fullpath(resolved, path, PATH_MAX)
#endif

gradcl_status grc_file_failure(const char *verb, const char *path) {
    if (errno == ENOMEM)
        return GRC_NO_MEMORY();
    return GRC_FAIL(GRADCL_ERROR_FILE, "cannot %s %s: %s", verb, path, strerror(errno));
}

gradcl_status grc_read_file(const char *path, size_t limit, grc_text *contents) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return grc_file_failure("read", path);
    char chunk[1 << 14];
    size_t count = 1;
    while (count && contents->length <= limit && !contents->failed) {
        count = fread(chunk, 1, sizeof chunk, file);
        grc_text_append(contents, chunk, count);
    }
    gradcl_status status = ferror(file) ? grc_file_failure("read", path) : grc_text_status(contents);
    fclose(file);
    if (status == GRADCL_OK && contents->length > limit)
        return GRC_FAIL(GRADCL_ERROR_FILE, "%s is larger than the limit of %zu bytes", path, limit);
    return status;
}

grc_word grc_unique_word(void) {
    static atomic_uint calls;
    struct timespec now = grc_calendar_time();
    grc_random random = {(uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec};
    random.state = grc_random_bits(&random) + ((uint64_t)getpid() << 32) + atomic_fetch_add(&calls, 1);
    grc_word word;
    snprintf(word.text, sizeof word.text, "%016" PRIx64, grc_random_bits(&random));
    return word;
}

gradcl_status grc_draft_open(grc_draft *draft, const char *path) {
    *draft = (grc_draft){0};
    struct stat existing;
    bool exists = stat(path, &existing) == 0, direct = exists && !S_ISREG(existing.st_mode);
    char target[PATH_MAX]; /* replace what a link points at, not the link */
    grc_text_printf(&draft->path, "%s", exists && !direct && realpath(path, target) ? target : path);
    if (!direct)
        grc_text_printf(&draft->temporary, "%s.%s.part", grc_text_string(&draft->path), grc_unique_word().text);
    GRC_TRY(grc_text_status(&draft->path));
    GRC_TRY(grc_text_status(&draft->temporary));
    draft->file = fopen(direct ? path : grc_text_string(&draft->temporary), "wb");
    if (!draft->file)
        return grc_file_failure("write", path);
    if (exists && !direct)
        chmod(grc_text_string(&draft->temporary), existing.st_mode & 0777);
    return GRADCL_OK;
}

gradcl_status grc_draft_close(grc_draft *draft) {
    if (!draft->file)
        return GRADCL_OK;
    bool failed = ferror(draft->file) != 0;
    failed |= fclose(draft->file) != 0;
    draft->file = NULL;
    return failed ? grc_file_failure("write", grc_text_string(&draft->path)) : GRADCL_OK;
}

gradcl_status grc_draft_publish(grc_draft *draft) {
    GRC_TRY(grc_draft_close(draft));
    if (!draft->temporary.length)
        return GRADCL_OK;
#ifdef _WIN32
    errno = EACCES;
    bool moved = MoveFileExA(draft->temporary.data, draft->path.data, MOVEFILE_REPLACE_EXISTING);
#else
    bool moved = rename(draft->temporary.data, draft->path.data) == 0;
#endif
    if (!moved)
        return grc_file_failure("write", draft->path.data);
    grc_text_free(&draft->temporary);
    return GRADCL_OK;
}

void grc_draft_discard(grc_draft *draft) {
    if (draft->file)
        fclose(draft->file);
    if (draft->temporary.length)
        remove(draft->temporary.data);
    grc_text_free(&draft->path);
    grc_text_free(&draft->temporary);
    draft->file = NULL;
}

bool grc_drafts_collide(const grc_draft *a, const grc_draft *b) {
    return a->temporary.length && b->temporary.length &&
           grc_file_exists(grc_path_of("%s%s", a->path.data, b->temporary.data + b->path.length).text);
}

gradcl_status grc_write_file(const char *path, const grc_text *contents) {
    GRC_TRY(grc_text_status(contents));
    grc_draft draft;
    gradcl_status status = grc_draft_open(&draft, path);
    if (status == GRADCL_OK) {
        fwrite(grc_text_string(contents), 1, contents->length, draft.file);
        status = grc_draft_publish(&draft);
    }
    grc_draft_discard(&draft);
    return status;
}
