#include "core/plan.h"

#include "core/arith.h"

#include <inttypes.h>
#include <string.h>

/* Sizes are padded to a multiple of TABLES_START. Only a launch with few of them has tables. */
enum { TABLES_START = 1024, ALIGNMENT = 64 };

static void free_launch(grc_launch *launch) {
    grc_text_free(&launch->defines);
    grc_text_free(&launch->size_fields);
    grc_text_free(&launch->sizes);
    grc_text_free(&launch->generated);
    grc_text_free(&launch->tables);
}

grc_launch *grc_plan_add(grc_plan *plan, const char *kernel, int64_t work_items, int64_t group_size,
                         bool wide_indices) {
    grc_launch *launch = &plan->launches[plan->launch_count];
    if (plan->overflowed)
        free_launch(launch);
    plan->overflowed = plan->launch_count == GRC_MAX_LAUNCHES;
    plan->launch_count += !plan->overflowed;
    *launch = (grc_launch){.kernel = kernel,
                           .work_items = work_items,
                           .group_size = group_size,
                           .wide_indices = wide_indices,
                           .is_format_1 = plan->is_format_1,
                           .types = 1U << GRADCL_F32};
    return launch;
}

int64_t grc_plan_reserve(grc_plan *plan, int64_t bytes) {
    int64_t offset = grc_round_up(plan->workspace_bytes, ALIGNMENT);
    plan->workspace_bytes = offset + bytes;
    return offset;
}

gradcl_status grc_plan_use_feature(grc_plan *plan, const grc_device *device, grc_feature feature) {
    const char *verdict = device->verdicts ? device->verdicts->of[feature] : NULL;
    if (plan)
        plan->feature = feature;
    return verdict && *verdict ? GRC_UNSUPPORTED("%s", verdict) : GRADCL_OK;
}

gradcl_status grc_plan_status(const grc_plan *plan) {
    bool failed = plan->out_of_memory, overflowed = plan->overflowed;
    for (const grc_launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++) {
        failed |= launch->defines.failed || launch->size_fields.failed || launch->sizes.failed ||
                  launch->generated.failed || launch->tables.failed;
        overflowed |=
            launch->overflowed || (launch->tables.length && launch->size_count * sizeof(int64_t) > TABLES_START);
    }
    if (failed)
        return GRC_NO_MEMORY();
    return overflowed ? GRC_UNSUPPORTED("it needs more launches, sizes or arguments than a plan holds") : GRADCL_OK;
}

void grc_plan_free(grc_plan *plan) {
    for (int i = 0; i < plan->launch_count + plan->overflowed; i++)
        free_launch(&plan->launches[i]);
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

static bool has_room(grc_launch *launch, int used, int capacity) {
    launch->overflowed |= used == capacity;
    return used < capacity;
}

static void add_size(grc_launch *launch, int64_t value) {
    if (!has_room(launch, launch->size_count, GRC_MAX_SIZES))
        return;
    grc_text_append(&launch->sizes, &value, sizeof value);
    launch->size_count = (int)(launch->sizes.length / sizeof value);
}

void grc_size(grc_launch *launch, const char *name, int64_t value) {
    grc_text_printf(&launch->size_fields, " idx %s;", name);
    add_size(launch, value);
}

void grc_sizes(grc_launch *launch, const char *name, const int64_t *values, int count) {
    grc_text_printf(&launch->size_fields, " idx %s[%d];", name, count);
    for (int i = 0; i < count; i++)
        add_size(launch, values[i]);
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
    grc_text_printf(&launch->defines, "#define %s_t %s\n", name, grc_types[type].kernel_name);
    launch->types |= 1U << type;
    if (has_room(launch, launch->buffer_count, GRC_MAX_BUFFERS))
        launch->buffers[launch->buffer_count++] = (grc_launch_buffer){slot, type, offset};
}

void grc_scalar(grc_launch *launch, uint32_t role, uint32_t type) {
    if (has_room(launch, launch->scalar_count, GRC_MAX_LAUNCH_SCALARS))
        launch->scalars[launch->scalar_count++] = (grc_launch_scalar){role, type};
}

void grc_launch_preamble(const grc_launch *launch, const grc_device *device, grc_text *source) {
    grc_text_printf(source,
                    "#define idx %s\n#define offset_t %s\n#define GROUP_SIZE %" PRId64 "\n#define FAST_FMA %d\n",
                    launch->wide_indices ? "long" : "int", device->has_int64 ? "ulong" : "uint", launch->group_size,
                    device->has_fast_fma);
    grc_text_printf(source, "#define SIZE_FIELDS%s\n%s", grc_text_string(&launch->size_fields),
                    grc_text_string(&launch->defines));
}

static void list_types(grc_text *source, const char *macro, uint32_t types, unsigned classes) {
    grc_text_printf(source, "#define %s(f)", macro);
    for (uint32_t type = 1; type < grc_type_count; type++)
        if (types >> type & 1 && grc_type_is(type, classes))
            grc_text_printf(source, " f(%s)", grc_types[type].kernel_name);
    grc_text_printf(source, "\n");
}

/* Their rows of the table, for cl/common/types.cl. */
static void describe_types(grc_text *source, uint32_t types) {
    for (uint32_t type = 1; type < grc_type_count; type++) {
        const grc_type *t = &grc_types[type];
        const char *name = t->kernel_name;
        if (!(types >> type & 1))
            continue;
        if (t->class == GRC_DOUBLES)
            grc_text_printf(source, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
        if (type != GRADCL_F16 && strcmp(name, t->kernel_bits) != 0)
            grc_text_printf(source, "typedef %s %s;\n", t->kernel_bits, name);
        grc_text_printf(source, "#define bytes_%s %d\n#define bits_%s %s\n#define value_%s %s\n", name, t->bytes, name,
                        t->kernel_bits, name, grc_types[t->computed_as].kernel_name);
        grc_text_printf(source, "#define DECODE_%s(n) %s\n#define ENCODE_%s(n) %s\n", name, t->decode ? t->decode : "a",
                        name, t->encode ? t->encode : "a");
    }
    list_types(source, "EACH_TYPE", types, GRC_ANY_TYPE);
    list_types(source, "EACH_FLOAT_TYPE", types, GRC_FLOATS);
    list_types(source, "EACH_TYPE_BUT_HALF", types & ~(1U << GRADCL_F16), GRC_ANY_TYPE);
}

void grc_launch_program(const grc_launch *launch, const grc_device *device, const char *file, grc_text *source) {
    static const char marker[] = "#pragma generated\n";
    const char *found = strstr(file, marker);
    grc_launch_preamble(launch, device, source);
    describe_types(source, launch->types);
    grc_text_append(source, file, found ? (size_t)(found - file) : strlen(file));
    if (found)
        grc_text_printf(source, "%s%s", grc_text_string(&launch->generated), found + sizeof marker - 1);
}

void grc_launch_constants(const grc_launch *launch, grc_text *bytes) {
    for (int i = 0; i < launch->size_count; i++) {
        int64_t size;
        memcpy(&size, launch->sizes.data + i * sizeof size, sizeof size);
        append_index(bytes, size, launch->wide_indices);
    }
    append_zeros(bytes, TABLES_START);
    grc_text_append(bytes, launch->tables.data, launch->tables.length);
}
