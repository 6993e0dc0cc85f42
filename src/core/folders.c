#include "core/folders.h"

#include "core/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utime.h>

#ifdef _WIN32
#include <direct.h>
#define mkdir(path, mode) _mkdir(path)
#endif

grc_path grc_path_of(const char *format, ...) {
    grc_path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path.text)
        path.text[0] = '\0';
    return path;
}

grc_path grc_default_cache_folder(void) {
    static const char *const places[][2] = {
#if defined(_WIN32)
        {"LOCALAPPDATA", "gradcl"},
#elif defined(__APPLE__)
        {"HOME", "Library/Caches/gradcl"},
#else
        {"XDG_CACHE_HOME", "gradcl"},
        {"HOME", ".cache/gradcl"},
#endif
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *base = getenv(places[i][0]);
        if (base && *base)
            return grc_path_of("%s/%s", base, places[i][1]);
    }
    return (grc_path){""};
}

gradcl_status grc_make_folder(const char *path) {
    grc_path partial = grc_path_of("%s/", path);
    int cause = ENOENT;
    for (char *end = partial.text + (*partial.text != '\0'); *end; end++) {
        if (*end != '/' && *end != '\\')
            continue;
        *end = '\0';
        if (mkdir(partial.text, 0777) != 0)
            cause = errno;
        *end = '/';
    }
    struct stat made;
    if (stat(path, &made) == 0 && S_ISDIR(made.st_mode))
        return GRADCL_OK;
    errno = cause;
    return grc_file_failure("make the folder", path);
}

static int by_age(const void *a, const void *b) {
    const grc_file_info *first = a, *second = b;
    return first->modified == second->modified  ? strcmp(first->name, second->name)
           : first->modified < second->modified ? -1
                                                : 1;
}

gradcl_status grc_list_folder(const char *folder, const char *suffix, grc_listing *listing) {
    *listing = (grc_listing){0};
    DIR *stream = opendir(folder);
    if (!stream)
        return GRADCL_OK;
    grc_text found = {0};
    for (const struct dirent *entry; (entry = readdir(stream));) {
        size_t length = strlen(entry->d_name);
        struct stat status;
        if (length < strlen(suffix) || strcmp(entry->d_name + length - strlen(suffix), suffix) != 0 ||
            stat(grc_path_of("%s/%s", folder, entry->d_name).text, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        grc_file_info info = {.bytes = status.st_size, .modified = status.st_mtime};
        snprintf(info.name, sizeof info.name, "%s", entry->d_name);
        grc_text_append(&found, &info, sizeof info);
    }
    closedir(stream);
    *listing = (grc_listing){(grc_file_info *)found.data, found.length / sizeof(grc_file_info)};
    if (listing->count)
        qsort(listing->files, listing->count, sizeof *listing->files, by_age);
    return grc_text_status(&found);
}

bool grc_file_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0;
}

void grc_touch_file(const char *path) {
    utime(path, NULL);
}
