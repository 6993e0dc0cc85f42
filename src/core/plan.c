#include "core/plan.h"

#include "core/arith.h"

#include <inttypes.h>
#include <string.h>

enum { TABLES_START = GRC_MAX_SIZES * sizeof(int64_t), ALIGNMENT = 64 };

grc_launch *grc_plan_add(grc_plan *plan, const char *kernel, int64_t work_items, int64_t group_size,
                         bool wide_indices) {
    grc_launch *launch = &plan->launches[plan->launch_count++];
    *launch = (grc_launch){
        .kernel = kernel, .work_items = work_items, .group_size = group_size, .wide_indices = wide_indices};
    return launch;
}

int64_t grc_plan_reserve(grc_plan *plan, int64_t bytes) {
    int64_t offset = grc_round_up(plan->workspace_bytes, ALIGNMENT);
    plan->workspace_bytes = offset + bytes;
    return offset;
}

gradcl_status grc_plan_status(const grc_plan *plan) {
    bool failed = plan->out_of_memory;
    for (int i = 0; i < plan->launch_count; i++) {
        const grc_launch *launch = &plan->launches[i];
        failed |= launch->defines.failed || launch->size_fields.failed || launch->tables.failed;
    }
    return failed ? GRC_NO_MEMORY() : GRADCL_OK;
}

void grc_plan_free(grc_plan *plan) {
    for (int i = 0; i < plan->launch_count; i++) {
        grc_text_free(&plan->launches[i].defines);
        grc_text_free(&plan->launches[i].size_fields);
        grc_text_free(&plan->launches[i].tables);
    }
    memset(plan, 0, sizeof *plan);
}

void grc_define(grc_launch *launch, const char *name, int64_t value) {
    grc_text_printf(&launch->defines, value < 0 ? "#define %s (%" PRId64 ")\n" : "#define %s %" PRId64 "\n", name,
                    value);
}

void grc_define_list(grc_launch *launch, const char *name, const int64_t *values, int count) {
    grc_text_printf(&launch->defines, "#define %s {", name);
    for (int i = 0; i < count; i++)
        grc_text_printf(&launch->defines, "%s%" PRId64, i ? ", " : "", values[i]);
    grc_text_printf(&launch->defines, "}\n");
}

void grc_size(grc_launch *launch, const char *name, int64_t value) {
    grc_text_printf(&launch->size_fields, " idx %s;", name);
    launch->sizes[launch->size_count++] = value;
}

void grc_sizes(grc_launch *launch, const char *name, const int64_t *values, int count) {
    grc_text_printf(&launch->size_fields, " idx %s[%d];", name, count);
    for (int i = 0; i < count; i++)
        launch->sizes[launch->size_count++] = values[i];
}

void grc_size_float(grc_launch *launch, const char *name, float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    grc_size(launch, name, bits);
}

static void append_zeros(grc_text *bytes, size_t multiple) {
    static const char zeros[TABLES_START];
    grc_text_append(bytes, zeros, (multiple - bytes->length % multiple) % multiple);
}

void grc_table(grc_launch *launch, const char *name) {
    append_zeros(&launch->tables, ALIGNMENT);
    grc_size(launch, name, TABLES_START + (int64_t)launch->tables.length);
}

static void append_index(grc_text *bytes, int64_t value, bool wide) {
    int32_t narrow = (int32_t)value;
    if (wide)
        grc_text_append(bytes, &value, sizeof value);
    else
        grc_text_append(bytes, &narrow, sizeof narrow);
}

void grc_table_index(grc_launch *launch, int64_t value) {
    append_index(&launch->tables, value, launch->wide_indices);
}

void grc_table_int(grc_launch *launch, int64_t value) {
    append_index(&launch->tables, value, false);
}

void grc_table_float(grc_launch *launch, float value) {
    grc_text_append(&launch->tables, &value, sizeof value);
}

void grc_buffer(grc_launch *launch, const char *name, grc_slot slot, uint32_t type, int64_t offset) {
    static const char *const type_names[] = {"float", "float", "half", "long", "int", "uint"};
    grc_text_printf(&launch->defines, "#define %s_t %s\n", name, type_names[type]);
    launch->buffers[launch->buffer_count++] = (grc_launch_buffer){slot, type, offset};
}

void grc_launch_preamble(const grc_launch *launch, const grc_device *device, grc_text *source) {
    grc_text_printf(source,
                    "#define idx %s\n#define offset_t %s\n#define GROUP_SIZE %" PRId64 "\n#define FAST_FMA %d\n",
                    launch->wide_indices ? "long" : "int", device->has_int64 ? "ulong" : "uint", launch->group_size,
                    device->has_fast_fma);
    grc_text_printf(source, "#define SIZE_FIELDS%s\n%s", grc_text_string(&launch->size_fields),
                    grc_text_string(&launch->defines));
}

void grc_launch_constants(const grc_launch *launch, grc_text *bytes) {
    for (int i = 0; i < launch->size_count; i++)
        append_index(bytes, launch->sizes[i], launch->wide_indices);
    append_zeros(bytes, TABLES_START);
    grc_text_append(bytes, launch->tables.data, launch->tables.length);
}
