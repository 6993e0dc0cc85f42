/* Paths and folders. */
#ifndef GRC_CORE_FOLDERS_H
#define GRC_CORE_FOLDERS_H

#include "core/text.h"

#ifdef _WIN32
#define GRC_PATH_LIST_SEPARATOR ";"
#else
#define GRC_PATH_LIST_SEPARATOR ":"
#endif

/* Empty if it would be too long, which no file operation accepts. */
typedef struct grc_path {
    char text[4096];
} grc_path;

GRC_PRINTF(1) grc_path grc_path_of(const char *format, ...);

/* The platform's cache folder for gradcl; empty if the environment names no home. */
grc_path grc_default_cache_folder(void);

/* With its parents. */
gradcl_status grc_make_folder(const char *path);

typedef struct grc_file_info {
    char name[256];
    int64_t bytes, modified;
} grc_file_info;

/* The regular files whose names end with `suffix`, oldest first. A folder that cannot be read is empty. */
typedef struct grc_listing {
    grc_file_info *files; /* the caller frees them */
    size_t count;
} grc_listing;

gradcl_status grc_list_folder(const char *folder, const char *suffix, grc_listing *listing);

bool grc_file_exists(const char *path);
void grc_touch_file(const char *path);

/* Strings that are stored one after another, each with its terminator. */
#define GRC_EACH_STRING(string, list)                                                                                  \
    for (const char *(string) = (list)->data; (string) && (string) < (list)->data + (list)->length;                    \
         (string) += strlen(string) + 1)

#endif
