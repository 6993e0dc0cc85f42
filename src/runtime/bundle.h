/* Bundles: kernels for a device that cannot or may not compile. docs/tuning.md has the format.
 *
 * A bundle stores each problem's whole plan, not only its solver's name, so that it outlives changes to the solvers.
 * That makes the numbers of grc_slot and the kernels' argument order part of the format. */
#ifndef GRC_RUNTIME_BUNDLE_H
#define GRC_RUNTIME_BUNDLE_H

#include "core/hash.h"
#include "table/table.h"

#define GRC_MANIFEST_NAME "manifest.json"

enum { GRC_BUNDLE_FORMAT = 1, GRC_MAX_BUNDLE_FILE_BYTES = 1 << 30 };

/* Of the manifest's "problems". */
gradcl_status grc_manifest_checksum(const json_t *problems, grc_digest *digest);

/* Reads the manifest in the context's bundle folder. */
gradcl_status grc_bundle_open(gradcl_context *context);

/* The stored plan; else one for which the bundle happens to have every kernel; else an error that says what to export.
 */
gradcl_status grc_bundle_choose(gradcl_context *context, const grc_spec *spec, grc_choice *choice);

/* `lines` are strings one after another. `solver` may be NULL. The manifest is written last. */
gradcl_status grc_bundle_export(gradcl_context *context, const grc_text *lines, const char *solver, const char *folder,
                                bool with_binaries);

#endif
