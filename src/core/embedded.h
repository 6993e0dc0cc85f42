/* Files that cl/embed.py builds into the library. Each list ends with a NULL name. */
#ifndef GRC_CORE_EMBEDDED_H
#define GRC_CORE_EMBEDDED_H

typedef struct grc_embedded_file {
    const char *name;          /* without folder or extension */
    const unsigned char *data; /* terminated */
} grc_embedded_file;

extern const grc_embedded_file grc_kernel_files[], grc_table_files[];

#endif
