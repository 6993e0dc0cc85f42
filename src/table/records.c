/* Reading and printing records. */
#include "core/files.h"
#include "core/system.h"
#include "table/table.h"

#include <stdlib.h>
#include <string.h>

grc_path grc_device_key(const grc_device *device) {
    grc_path key =
        grc_path_of("%s / %s / %u units", device->info.platform, device->info.name, device->info.compute_units);
    for (char *c = key.text; *c; c++) /* JSON needs UTF-8, and drivers do not promise it */
        if (*c < ' ' || *c > '~')
            *c = '?';
    return key;
}

void grc_record_print(const grc_device *device, const char *problem, const grc_solver *solver, const grc_config *config,
                      double ms, double guess_ms, grc_text *line) {
    struct timespec now = grc_calendar_time();
    json_t *parameters = json_object();
    for (int i = 0; i < grc_parameter_count(solver); i++)
        json_object_set_new(parameters, solver->parameters[i].name, json_integer(config->values[i]));
    json_t *record =
        json_pack("{si ss ss ss si so sf sf sI}", "format", GRC_TABLE_FORMAT, "device", grc_device_key(device).text,
                  "problem", problem, "solver", solver->name, "revision", solver->revision, "parameters", parameters,
                  "ms", ms, "guess_ms", guess_ms, "time", (json_int_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
    if (device->workspace_limit < GRC_HUGE)
        json_object_set_new(record, "workspace_limit", json_integer(device->workspace_limit));
    grc_text_append_json(line, record, 0);
    grc_text_printf(line, "\n");
    json_decref(record);
}

static gradcl_status append(grc_table_records *table, grc_record *record) {
    if (table->count == table->capacity) {
        grc_record *records = realloc(table->records, (2 * table->capacity + 16) * sizeof *records);
        if (!records)
            return GRC_NO_MEMORY();
        table->records = records;
        table->capacity = 2 * table->capacity + 16;
    }
    table->records[table->count++] = *record;
    *record = (grc_record){0};
    return GRADCL_OK;
}

static gradcl_status read_record(grc_table_records *table, const grc_table_source *source, grc_record *record) {
    json_int_t format = json_integer_value(json_object_get(record->json, "format"));
    const char *problem;
    json_t *parameters;
    json_error_t error;
    if (format > GRC_TABLE_FORMAT)
        return GRC_UNSUPPORTED("it has format %lld, which needs a newer gradcl", (long long)format);
    if (format < 1)
        return GRC_INVALID("it has no format version");
    if (json_unpack_ex(record->json, &error, 0, "{ss ss ss sI so sI}", "device", &record->device, "problem", &problem,
                       "solver", &record->solver, "revision", &record->revision, "parameters", &parameters, "time",
                       &record->time) != 0)
        return GRC_INVALID("%s", error.text);
    if (source->device && strcmp(record->device, source->device) != 0)
        return GRADCL_OK;
    record->workspace_limit = json_integer_value(json_object_get(record->json, "workspace_limit"));
    grc_spec spec;
    GRC_TRY(grc_spec_from_line(problem, &spec));
    GRC_TRY(grc_record_describe(record, &spec));
    return append(table, record);
}

static gradcl_status add_line(grc_table_records *table, const grc_table_source *source, const char *line,
                              size_t length) {
    if (length > GRC_MAX_RECORD_BYTES)
        return GRC_INVALID("it is longer than %d bytes", GRC_MAX_RECORD_BYTES);
    json_error_t error;
    grc_record record = {.json = json_loadb(line, length, 0, &error), .tier = source->tier};
    gradcl_status status = record.json ? read_record(table, source, &record) : GRC_INVALID("%s", error.text);
    grc_record_free(&record);
    return status;
}

gradcl_status grc_table_add_text(grc_table_records *table, grc_table_source source, const char *text, size_t length) {
    grc_line_reader lines = {text, length};
    int skipped = 0;
    while (grc_next_line(&lines)) {
        gradcl_status status = add_line(table, &source, lines.line, lines.length);
        if (status == GRADCL_ERROR_OUT_OF_MEMORY)
            return status;
        table->newer_lines += status == GRADCL_ERROR_UNSUPPORTED;
        table->damaged_lines += status == GRADCL_ERROR_INVALID_ARGUMENT;
        if (status != GRADCL_OK && skipped++ < 3)
            grc_log_print(source.log, GRADCL_LOG_WARNING, "%s: line %d is skipped: %s", source.name, lines.number,
                          gradcl_last_error());
    }
    return GRADCL_OK;
}

gradcl_status grc_table_add_file(grc_table_records *table, grc_table_source source) {
    grc_text contents = {0};
    gradcl_status status = grc_read_file(source.name, GRC_MAX_TABLE_BYTES, &contents);
    if (status == GRADCL_OK)
        status = grc_table_add_text(table, source, grc_text_string(&contents), contents.length);
    grc_text_free(&contents);
    if (status != GRADCL_ERROR_FILE)
        return status;
    table->damaged_lines++;
    if (grc_file_exists(source.name))
        grc_log_print(source.log, GRADCL_LOG_WARNING, "a tuning table is skipped: %s", gradcl_last_error());
    return GRADCL_OK;
}

/* A file that vanishes was merged into one that the listing may lack, so the folder is then read again. */
gradcl_status grc_table_add_folder(grc_table_records *table, grc_table_source source) {
    const char *folder = source.name;
    gradcl_status status = GRADCL_OK;
    bool vanished = true;
    for (int attempt = 0; attempt < 4 && vanished && status == GRADCL_OK; attempt++) {
        grc_listing listing;
        vanished = false;
        status = grc_list_folder(folder, GRC_TABLE_SUFFIX, &listing);
        for (size_t i = 0; i < listing.count && status == GRADCL_OK; i++) {
            grc_path path = grc_path_of("%s/%s", folder, listing.files[i].name);
            status = grc_table_add_file(table, (grc_table_source){path.text, source.tier, source.device, source.log});
            vanished |= !grc_file_exists(path.text);
        }
        free(listing.files);
    }
    return status;
}

void grc_table_free(grc_table_records *table) {
    for (size_t i = 0; i < table->count; i++)
        grc_record_free(&table->records[i]);
    free(table->records);
    *table = (grc_table_records){0};
}

static int by_subject(const grc_record *a, const grc_record *b) {
    int order = strcmp(a->device, b->device);
    return order ? order : strcmp(a->problem.data, b->problem.data);
}

static int by_subject_then_newest(const void *first, const void *second) {
    const grc_record *a = first, *b = second;
    return by_subject(a, b) ? by_subject(a, b) : (a->time < b->time) - (a->time > b->time);
}

/* A record of a solver that only another version has must not replace the one that this version uses. */
static bool is_replaced(const grc_record *first, const grc_record *record) {
    for (const grc_record *newer = record; newer > first && by_subject(--newer, record) == 0;) {
        bool alike = strcmp(newer->solver, record->solver) == 0 && newer->revision == record->revision;
        if (newer->workspace_limit == record->workspace_limit && (alike || grc_record_solver(newer)))
            return true;
    }
    return false;
}

size_t grc_table_print(grc_table_records *table, grc_text *lines) {
    size_t printed = 0;
    if (table->count)
        qsort(table->records, table->count, sizeof *table->records, by_subject_then_newest);
    for (size_t i = 0; i < table->count; i++) {
        if (is_replaced(table->records, &table->records[i]))
            continue;
        grc_text_append_json(lines, table->records[i].json, 0);
        grc_text_printf(lines, "\n");
        printed++;
    }
    return printed;
}
