#include "core/device.h"

#include "core/arith.h"
#include "core/error.h"

#include <stdio.h>
#include <string.h>

/* A million operations for each resident work-item are a few milliseconds on a large GPU, and a few tenths of a second
 * on a small one. Watchdogs allow about two seconds. */
void grc_device_set_capacity(grc_device *device, bool has_narrow_units) {
    device->item_registers = has_narrow_units ? 128 : 256;
    device->resident_items = device->info.compute_units * (has_narrow_units ? INT64_C(128) : 1024);
    device->enqueue_limit = device->info.kind == GRADCL_DEVICE_GPU ? device->resident_items << 20 : 0;
}

static const struct profile {
    const char *name, *description;
    uint32_t compute_units;
    int max_group_size, local_kib, max_buffer_mib;
    bool has_fast_local_memory, has_narrow_units, obeys_load_guards;
} profiles[] = {
    {"nvidia", "a large NVIDIA GPU", 132, 1024, 48, 20 << 10, true, false, true},
    {"amd", "a large AMD GPU", 80, 256, 64, 13 << 10, true},
    {"intel", "an Intel Arc GPU", 512, 1024, 64, 4095, true, true},
    {"mobile", "a small mobile GPU", 4, 128, 16, 512, false},
};

const char *grc_profile_name(int index) {
    return index < GRC_COUNT(profiles) ? profiles[index].name : NULL;
}

gradcl_status grc_device_profile(const char *name, grc_device *device) {
    char known[128] = "";
    for (const struct profile *p = profiles; p < profiles + GRC_COUNT(profiles); p++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", p->name);
        if (strcmp(p->name, name) != 0)
            continue;
        *device = (grc_device){.info = {.struct_size = sizeof device->info,
                                        .kind = GRADCL_DEVICE_GPU,
                                        .compute_units = p->compute_units,
                                        .max_buffer_bytes = (uint64_t)p->max_buffer_mib << 20},
                               .max_group_size = p->max_group_size,
                               .local_bytes = (int64_t)p->local_kib << 10,
                               .workspace_limit = GRC_HUGE,
                               .vector_width = 1,
                               .has_fast_local_memory = p->has_fast_local_memory,
                               .has_int64 = true,
                               .has_fast_fma = true,
                               .build_options = p->obeys_load_guards ? GRC_GUARDED_LOAD_OPTIONS : "-cl-std=CL1.2"};
        snprintf(device->info.name, sizeof device->info.name, "%s (profile)", p->description);
        grc_device_set_capacity(device, p->has_narrow_units);
        return GRADCL_OK;
    }
    return GRC_INVALID("unknown profile '%.80s'; the profiles are:%s", name, known);
}
