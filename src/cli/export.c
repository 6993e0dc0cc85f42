#include "cli/cli.h"

#include <string.h>

gradcl_status cli_export(const cli_arguments *arguments) {
    cli_arguments rest = *arguments;
    const char *folder = rest.word_count ? rest.words[--rest.word_count] : NULL;
    if (!folder || (!rest.files.count && !rest.word_count) || (strchr(folder, '=') && !strchr(folder, '/')))
        return GRC_INVALID("export needs problems and then a folder: gradcl export --file FILE FOLDER");
    rest.ignores_bundle = true;
    cli_problems problems = {0};
    gradcl_context *context = NULL;
    gradcl_status status = cli_read_problems(&rest, &problems);
    if (status == GRADCL_OK)
        status = cli_open_context(&rest, &context);
    if (status == GRADCL_OK)
        status = grc_bundle_export(context, &problems.lines, arguments->solver, folder, arguments->binaries);
    if (status == GRADCL_OK)
        printf("%d problems exported to %s%s\n", problems.count, folder,
               arguments->binaries ? ""
                                   : "; compile each source as " GRC_MANIFEST_NAME " says, or export with --binaries");
    gradcl_context_release(context);
    cli_problems_free(&problems);
    return status;
}
