/* The facts about a device from which solvers decide. */
#ifndef GRC_CORE_DEVICE_H
#define GRC_CORE_DEVICE_H

#include <gradcl/context.h>

#include <stdbool.h>

typedef struct grc_device {
    gradcl_device_info info;
    char platform_version[256];
    int64_t max_group_size;
    int64_t local_bytes;
    int64_t cache_bytes;     /* the last level */
    int64_t private_bytes;   /* that one work-group may safely use; 0 where large private arrays are slow */
    int64_t workspace_limit; /* for one operator; the user may lower it */
    int vector_width;        /* floats in a native vector */
    bool has_int64;
    bool has_fast_fma;
    bool has_compiler;
    const char *build_options;
} grc_device;

#endif
