/* Saving models, and loading them or their weights. */
#include "small_unet.h"

#include <stdio.h>

static void resuming_from_a_file_equals_not_stopping(void) {
    static const char *const optimizers[] = {"optimizer=adam weight_decay=0.01", "momentum=0.9"};
    grc_path path = grc_path_of("%s/model.safetensors", scratch_folder());
    for (int i = 0; i < GRC_COUNT(optimizers); i++) {
        gradcl_model *model = network(unet, optimizers[i]), *resumed;
        train(model, 0, 1);
        float first_loss = read_values(model, "loss", GRADCL_Y)->at[0];
        train(model, 1, 20);
        OK(gradcl_model_save(model, path.text));
        OK(gradcl_model_load(shared_context(), NULL, path.text, &resumed));
        train(model, 20, 40);
        CHECK(!same_weights(model, resumed));
        train(resumed, 20, 40);
        CHECK(same_weights(model, resumed) && read_values(resumed, "loss", GRADCL_Y)->at[0] < first_loss / 5);
        gradcl_model_release(model);
        gradcl_model_release(resumed);
    }
}

static void a_damaged_file_is_refused_and_changes_nothing(void) {
    grc_path path = grc_path_of("%s/model.safetensors", scratch_folder());
    gradcl_model *saved = network(unet, "seed=1"), *model = network(unet, "seed=2"), *twin = network(unet, "seed=2"),
                 *loaded;
    grc_text good = {0};
    OK(gradcl_model_save(saved, path.text));
    OK(grc_read_file(path.text, 1 << 20, &good));
    for (size_t at = 0; at < good.length; at += 37) {
        note("byte %zu", at);
        good.data[at] ^= 4;
        OK(grc_write_file(path.text, &good));
        good.data[at] ^= 4;
        if (gradcl_model_load(shared_context(), NULL, path.text, &loaded) == GRADCL_OK) /* a word that nothing reads */
            CHECK(same_weights(loaded, saved) && json_equal(loaded->graph.source, saved->graph.source));
        gradcl_model_release(loaded);
        OK(grc_write_file(path.text, &(grc_text){good.data, at}));
        FAILS(gradcl_model_load_weights(model, path.text, 0), GRADCL_ERROR_FILE, "cut short");
    }
    good.data[good.length - 1] ^= 1;
    OK(grc_write_file(path.text, &good));
    FAILS(gradcl_model_load_weights(model, path.text, 0), GRADCL_ERROR_FILE, "checksum");
    strstr(good.data + 8, "gradcl_format\":\"1")[16] = '2';
    OK(grc_write_file(path.text, &good));
    FAILS(gradcl_model_load(shared_context(), NULL, path.text, &loaded), GRADCL_ERROR_UNSUPPORTED, "format 2");
    FAILS(gradcl_model_save(model, grc_path_of("%s/inside", path.text).text), GRADCL_ERROR_FILE, "inside");
    CHECK(same_weights(model, twin));
    grc_text_free(&good);
    gradcl_model_release(saved);
    gradcl_model_release(model);
    gradcl_model_release(twin);
}

static gradcl_status load_foreign(gradcl_model *model, const char *entries, const void *data, size_t bytes,
                                  uint32_t flags) {
    grc_path path = grc_path_of("%s/weights.safetensors", scratch_folder());
    grc_text file = {0};
    grc_text_append(&file, &(uint64_t){strlen(entries) + 2}, 8);
    grc_text_printf(&file, "{%s}", entries);
    grc_text_append(&file, data, bytes);
    OK(grc_write_file(path.text, &file));
    grc_text_free(&file);
    return gradcl_model_load_weights(model, path.text, flags);
}

#define ENTRY(name, type, shape, range)                                                                                \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" range "]}"
#define HALF_WEIGHT ENTRY("net.0.weight", "F16", "1,1,2", "0,4")

static void weights_load_by_pytorchs_names(void) {
    static const uint16_t data[] = {0x3c00, 0xc000, 0x4040}; /* 1 and -2 as halves, 3 as a bfloat16 */
    gradcl_model *model = network("x input - shape=1x1x4; net.0 conv x kernel_size=2 weight_filler=const", NULL);
    FAILS(load_foreign(model, HALF_WEIGHT, data, 4, 0), GRADCL_ERROR_FILE, "no tensor 'net.0.bias'");
    FAILS(load_foreign(model, HALF_WEIGHT "," ENTRY("net.0.bias", "F16", "1,1", "4,6"), data, 6, 0), GRADCL_ERROR_FILE,
          "is 1x1, but the model's is 1");
    FAILS(load_foreign(model, HALF_WEIGHT "," ENTRY("net.0.bias", "I16", "1", "4,6"), data, 6, 0), GRADCL_ERROR_FILE,
          "I16");
    FAILS(load_foreign(model, HALF_WEIGHT "," ENTRY("net.0.bias", "F16", "1", "2,4"), data, 4, 0), GRADCL_ERROR_FILE,
          "overlap");
    CHECK(same_bits(read_values(model, "net.0", GRADCL_W), &(values){2, {0.5F, 0.5F}}));
    OK(load_foreign(model, HALF_WEIGHT "," ENTRY("other", "F16", "1", "4,6"), data, 6, GRADCL_LOAD_PARTIAL));
    CHECK(same_bits(read_values(model, "net.0", GRADCL_W), &(values){2, {1, -2}}));
    OK(load_foreign(model, HALF_WEIGHT "," ENTRY("net.0.bias", "BF16", "1", "4,6"), data, 6, 0));
    CHECK(read_values(model, "net.0", GRADCL_BIAS)->at[0] == 3);
    gradcl_model_release(model);
}

#define BODY "x input - shape=2x1x4x4; a conv x kernel_depth=2 padding=1; n batch_norm a;"
#define JUDGED "; t input - shape=2x1x4x4; loss squared_error y,t"

static bool skipped_are(const gradcl_model *model, const char *wanted) {
    static const char *const words[] = {[GRADCL_SKIP_NOT_IN_FILE] = "missing",
                                        [GRADCL_SKIP_NOT_IN_MODEL] = "unused",
                                        [GRADCL_SKIP_OTHER_SHAPE] = "shape"};
    grc_text all = {0};
    gradcl_skip_reason reason;
    const char *name;
    for (uint32_t i = 0; (name = gradcl_model_skipped_tensor(model, i, &reason)); i++)
        grc_text_printf(&all, "%s:%s ", name, words[reason]);
    note("%s", grc_text_string(&all));
    bool same = strcmp(grc_text_string(&all), wanted) == 0;
    grc_text_free(&all);
    return same;
}

/* The twin is given the same tensors one by one, so training on shows that no optimiser state came or went. */
static void a_partial_load_takes_the_body_and_names_the_rest(void) {
    static const char tuned[] = BODY "head conv n kernel_size=1 kernel_depth=3; y conv head kernel_size=1" JUDGED;
    static const char left_out[] =
        "head.weight:shape head.bias:shape y.weight:missing y.bias:missing old.weight:unused ";
    grc_path path = grc_path_of("%s/model.safetensors", scratch_folder());
    gradcl_model *saved =
        network(BODY "head conv n kernel_size=1; old prelu head; y copy old" JUDGED, "optimizer=adam");
    train(saved, 0, 3);
    OK(gradcl_model_save(saved, path.text));
    for (int earlier_steps = 0; earlier_steps <= 2; earlier_steps += 2) {
        gradcl_model *model = network(tuned, "optimizer=adam seed=5"), *twin = network(tuned, "optimizer=adam seed=5");
        train(model, 0, earlier_steps);
        train(twin, 0, earlier_steps);
        FAILS(gradcl_model_load_weights(model, path.text, 0), GRADCL_ERROR_FILE, "'head.weight' is 1x2x1x1");
        CHECK(skipped_are(model, "") && same_weights(model, twin));
        OK(gradcl_model_load_weights(model, path.text, GRADCL_LOAD_PARTIAL));
        for (int kind = 0; kind < GRC_WEIGHT_KINDS; kind++) {
            gradcl_role role = grc_weight_kinds[kind].role;
            write_values(twin, "n", role, read_values(saved, "n", role));
            if (kind < GRC_TRAINED_KINDS)
                write_values(twin, "a", role, read_values(saved, "a", role));
        }
        CHECK(skipped_are(model, left_out) && same_weights(model, twin));
        train(model, 3, 5);
        train(twin, 3, 5);
        FAILS(gradcl_model_load_weights(model, path.text, 0), GRADCL_ERROR_FILE, "head.weight");
        CHECK(skipped_are(model, left_out) && same_weights(model, twin));
        gradcl_model_release(model);
        gradcl_model_release(twin);
    }
    gradcl_model_release(saved);
}

#define WEIGHT(shape) ENTRY("net.0.weight", "F16", shape, "0,4")
#define LOAD(shape)                                                                                                    \
    load_foreign(model, WEIGHT(shape) "," ENTRY("net.0.bias", "F16", "1", "4,6"), data, 6, GRADCL_LOAD_PARTIAL)

static void another_shape_is_skipped_but_a_damaged_one_is_refused(void) {
    static const uint16_t data[] = {0x3c00, 0xc000, 0x4200}; /* 1, -2 and 3 as halves */
    gradcl_model *model = network("x input - shape=1x1x4; net.0 conv x kernel_size=2 weight_filler=const", NULL);
    FAILS(LOAD("1,1,3"), GRADCL_ERROR_FILE, "4 bytes for 3 elements");
    FAILS(LOAD("-1,1,-2"), GRADCL_ERROR_FILE, "damaged");
    FAILS(LOAD("9223372036854775807,9223372036854775807"), GRADCL_ERROR_FILE, "damaged");
    FAILS(load_foreign(model, WEIGHT("2,1,1"), data, 4, GRADCL_LOAD_PARTIAL), GRADCL_ERROR_FILE, "none of its tensors");
    CHECK(read_values(model, "net.0", GRADCL_BIAS)->at[0] == 0);
    OK(LOAD("2,1,1"));
    CHECK(skipped_are(model, "net.0.weight:shape ") && read_values(model, "net.0", GRADCL_BIAS)->at[0] == 3 &&
          same_bits(read_values(model, "net.0", GRADCL_W), &(values){2, {0.5F, 0.5F}}));
    OK(LOAD("1,1,2"));
    CHECK(!gradcl_model_skipped_tensor(model, 0, NULL) && !gradcl_model_skipped_tensor(NULL, 0, NULL));
    gradcl_model_release(model);
}

SUITE(model_files, TEST(resuming_from_a_file_equals_not_stopping), TEST(a_damaged_file_is_refused_and_changes_nothing),
      TEST(weights_load_by_pytorchs_names), TEST(a_partial_load_takes_the_body_and_names_the_rest),
      TEST(another_shape_is_skipped_but_a_damaged_one_is_refused));
