/* Showing, merging, exporting and clearing the cache. It needs no device. */
#include "cli/cli.h"
#include "core/files.h"

#include <stdlib.h>
#include <string.h>

typedef struct cache {
    const cli_arguments *arguments;
    grc_path folder;
    grc_log log;
    grc_table_records table;
    grc_text lines;
} cache;

static gradcl_status read_records(cache *c, size_t *count) {
    GRC_TRY(grc_table_add_folder(
        &c->table, (grc_table_source){grc_path_of("%s/" GRC_TUNING_FOLDER, c->folder.text).text, .log = &c->log}));
    *count = grc_table_print(&c->table, &c->lines);
    return grc_text_status(&c->lines);
}

static void print_records(const cache *c) {
    const char *device = "", *problem = "";
    for (const grc_record *record = c->table.records; record < c->table.records + c->table.count; record++) {
        bool same_device = strcmp(record->device, device) == 0;
        if (!same_device)
            printf("\n%s\n", record->device);
        if (!same_device || strcmp(record->problem.data, problem) != 0)
            printf("%10.3f ms  %s  [%s]\n", json_number_value(json_object_get(record->json, "ms")),
                   record->problem.data, record->solver);
        device = record->device;
        problem = record->problem.data;
    }
}

static gradcl_status show(cache *c) {
    size_t records;
    grc_listing binaries;
    int64_t bytes = 0;
    GRC_TRY(read_records(c, &records));
    gradcl_status status =
        grc_list_folder(grc_path_of("%s/" GRC_BINARIES_FOLDER, c->folder.text).text, GRC_CHECKED_BINARY, &binaries);
    for (size_t i = 0; i < binaries.count; i++)
        bytes += binaries.files[i].bytes;
    free(binaries.files);
    GRC_TRY(status);
    if (c->arguments->json)
        return cli_print_json(json_pack("{so? sI sI sI}", "folder", json_string(c->folder.text), "records",
                                        (json_int_t)records, "binaries", (json_int_t)binaries.count, "binary_bytes",
                                        (json_int_t)bytes));
    printf("%s: %zu tuning records, and %zu binaries in %.1f MiB\n", c->folder.text, records, binaries.count,
           (double)bytes / (1 << 20));
    print_records(c);
    return GRADCL_OK;
}

static gradcl_status export_records(cache *c, const char *path) {
    size_t records;
    GRC_TRY(read_records(c, &records));
    if (!path) {
        fputs(grc_text_string(&c->lines), stdout);
        return GRADCL_OK;
    }
    if (!records)
        return GRC_INVALID("%s has no tuning records to export; run gradcl tune first", c->folder.text);
    GRC_TRY(grc_write_file(path, &c->lines));
    printf("%zu records written to %s\n", records, path);
    return GRADCL_OK;
}

static gradcl_status merge(cache *c, char **paths, int count) {
    for (int i = 0; i < count; i++) {
        size_t before = c->table.count;
        if (!grc_file_exists(paths[i]))
            return cli_as_bad_input(grc_file_failure("read", paths[i]));
        GRC_TRY(grc_table_add_file(&c->table, (grc_table_source){paths[i], .log = &c->log}));
        if (c->table.count == before)
            return GRC_INVALID("%s holds no tuning record that this version can read", paths[i]);
    }
    GRC_TRY(grc_table_consolidate(c->folder.text, &c->table, true, &c->log));
    printf("%s now has %zu tuning records\n", c->folder.text, grc_table_print(&c->table, &c->lines));
    return GRADCL_OK;
}

static gradcl_status clear(cache *c, const char *what) {
    bool all = strcmp(what, "all") == 0, binaries = all || strcmp(what, "binaries") == 0,
         tuning = all || strcmp(what, "tuning") == 0;
    if (!binaries && !tuning)
        return GRC_INVALID("cannot clear '%s'; say binaries, tuning or all", what);
    if (binaries)
        GRC_TRY(grc_trim_binaries(c->folder.text, 0));
    if (tuning)
        GRC_TRY(grc_table_consolidate(c->folder.text, &c->table, false, &c->log));
    printf("cleared %s in %s\n",
           all        ? "binaries and tuning results"
           : binaries ? "binaries"
                      : "tuning results",
           c->folder.text);
    return GRADCL_OK;
}

static gradcl_status act(cache *c, char **words, int count) {
    const char *action = count ? words[0] : "show", *operand = count > 1 ? words[1] : NULL;
    if (!*c->folder.text)
        return GRC_INVALID("there is no cache folder; set GRADCL_CACHE_DIR");
    if (strcmp(action, "merge") == 0)
        return merge(c, words + 1, count - 1);
    if (strcmp(action, "show") == 0 && !operand)
        return show(c);
    if (strcmp(action, "export") == 0 && count <= 2)
        return export_records(c, operand);
    if (strcmp(action, "clear") == 0 && count <= 2)
        return clear(c, operand ? operand : "binaries");
    return GRC_INVALID("cache does not take '%s'; see gradcl cache --help", words[count - 1]);
}

gradcl_status cli_cache(const cli_arguments *arguments) {
    gradcl_context_options options = cli_context_options(arguments);
    cache c = {.arguments = arguments, .folder = grc_cache_folder(&options), .log = {options.log, options.log_user}};
    gradcl_status status = act(&c, arguments->words, arguments->word_count);
    grc_table_free(&c.table);
    grc_text_free(&c.lines);
    return status;
}
