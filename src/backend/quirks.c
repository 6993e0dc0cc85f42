/* What drivers do that they do not report. This is the only place that knows one by name. */
#include "backend/backend.h"

#include "core/arith.h"

#include <stdio.h>

typedef struct quirk {
    const char *platform;    /* part of its name */
    const char *unsupported; /* the reason, or NULL */
    const char *gpu_options; /* where a buffer may be over 4 GB */
    bool slow_fma;
    bool slow_private_arrays;
} quirk;

static const quirk quirks[] = {
    {"Clover", .unsupported = "Mesa's Clover aborts on vector loads; use Rusticl"},
    /* fma() is emulated there, 30 times slower than a*b+c, and its CPU device runs kernels as a GPU would. */
    {"rusticl", .slow_fma = true, .slow_private_arrays = true},
    {"Intel", .gpu_options = "-cl-std=CL1.2 -cl-intel-greater-than-4GB-buffer-required"},
};

void grc_apply_quirks(grc_device *device) {
    gradcl_device_info *info = &device->info;
    for (int i = 0; i < GRC_COUNT(quirks); i++) {
        const quirk *q = &quirks[i];
        if (!grc_contains_ignoring_case(info->platform, q->platform))
            continue;
        if (q->unsupported)
            snprintf(info->unsupported, sizeof info->unsupported, "%s", q->unsupported);
        if (q->gpu_options && info->kind == GRADCL_DEVICE_GPU && info->max_buffer_bytes > UINT32_MAX)
            device->build_options = q->gpu_options;
        if (q->slow_fma)
            device->has_fast_fma = false;
        if (q->slow_private_arrays)
            device->private_bytes = 0;
    }
}
