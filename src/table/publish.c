/* Changing the tables in a cache folder. */
#include "core/files.h"
#include "table/table.h"

#include <stdlib.h>

gradcl_status grc_table_publish(const char *cache_folder, const grc_text *lines) {
    grc_path folder = grc_path_of("%s/" GRC_TUNING_FOLDER, cache_folder);
    GRC_TRY(grc_make_folder(folder.text));
    return grc_write_file(grc_path_of("%s/%s" GRC_TABLE_SUFFIX, folder.text, grc_unique_word().text).text, lines);
}

/* Files are removed only once their records are in a published file, and only those that were read. */
gradcl_status grc_table_consolidate(const char *cache_folder, grc_table_records *table, bool keep, const grc_log *log) {
    grc_path folder = grc_path_of("%s/" GRC_TUNING_FOLDER, cache_folder);
    grc_listing listing;
    grc_text lines = {0};
    gradcl_status status = grc_list_folder(folder.text, GRC_TABLE_SUFFIX, &listing);
    for (size_t i = 0; i < listing.count && status == GRADCL_OK; i++) {
        int newer = table->newer_lines, damaged = table->damaged_lines;
        status = grc_table_add_file(
            table, (grc_table_source){grc_path_of("%s/%s", folder.text, listing.files[i].name).text, .log = log});
        if (table->newer_lines > newer || (keep && table->damaged_lines > damaged))
            listing.files[i].name[0] = '\0';
    }
    if (status == GRADCL_OK && keep && grc_table_print(table, &lines))
        status = grc_table_publish(cache_folder, &lines);
    for (size_t i = 0; i < listing.count && status == GRADCL_OK; i++) {
        grc_path path = grc_path_of("%s/%s", folder.text, listing.files[i].name);
        if (*listing.files[i].name && remove(path.text) != 0 && grc_file_exists(path.text))
            status = grc_file_failure("remove", path.text);
    }
    free(listing.files);
    grc_text_free(&lines);
    return status;
}
