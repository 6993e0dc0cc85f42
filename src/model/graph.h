/* A network with no device: layer types, their parameters, and the checked graph.
 *
 * A graph's source is JSON, which is also what a file stores:
 * {"settings": {...}, "layers": [{"type", "name", "inputs", "parameters"}...], "outputs": [names]}. */
#ifndef GRC_MODEL_GRAPH_H
#define GRC_MODEL_GRAPH_H

#include "core/arith.h"
#include "core/json.h"
#include "core/random.h"
#include "core/system.h"
#include "graph/strides.h"

#include <gradcl/gradcl.h>

enum { GRC_MAX_LAYERS = 4096, GRC_MAX_LAYER_INPUTS = 64, GRC_MAX_NAME_BYTES = 200 };

static inline gradcl_status grc_about_layer(const char *name, gradcl_status status) {
    return status == GRADCL_OK ? status : GRC_FAIL(status, "layer '%.200s': %s", name, gradcl_last_error());
}

/* ---- parameters.c ---- */

typedef enum grc_value_kind {
    GRC_WORDS_ONLY,
    GRC_FLAG,
    GRC_NUMBER,
    GRC_INTEGER,
    GRC_INTEGERS,
    GRC_SHAPE,
    GRC_LAYER_NAME
} grc_value_kind;

/* A list ends with a NULL key. */
typedef struct grc_layer_parameter { /* NOLINT(clang-analyzer-optin.performance.Padding): rows read best so */
    const char *key, *fallback;      /* with no fallback, it is required */
    grc_value_kind kind;
    const char *words; /* that are allowed too, each followed by a space */
    double minimum;
    bool is_unstored_by_default; /* so that files which do not use it open in a gradcl that lacks it */
} grc_layer_parameter;

typedef struct grc_parameter_lists {
    const grc_layer_parameter *lists[6]; /* ended by NULL */
} grc_parameter_lists;

/* Adds "key=value ..." to an object of strings. */
gradcl_status grc_parse_parameters(const char *text, json_t *values);
/* Refuses unknown keys and bad values, and adds the defaults. */
gradcl_status grc_check_parameters(const grc_parameter_lists *known, json_t *values);
gradcl_status grc_find_parameter(const grc_parameter_lists *known, const json_t *values, const char *key,
                                 const char **value);

/* These take checked values. An absent one is "", false or 0. */
const char *grc_text_of(const json_t *values, const char *key);
bool grc_value_is(const json_t *values, const char *key, const char *word);
float grc_number_of(const json_t *values, const char *key);
int64_t grc_integer_of(const json_t *values, const char *key);
/* Float32. Its rank may be too large for a tensor. */
gradcl_tensor grc_shape_of(const json_t *values, const char *key);
/* Returns how many there are, or 0 if the text is not such a list. */
int grc_parse_integers(const char *text, char separator, int64_t values[2 * GRADCL_MAX_RANK]);

/* ---- layer_types.c ---- */

typedef enum grc_layer_kind {
    GRC_PLAIN_LAYER,
    GRC_INPUT_LAYER,
    GRC_CONCAT_LAYER,
    GRC_CONV_LAYER,
    GRC_NORM_LAYER,
    GRC_ACTIVATION_LAYER,
    GRC_BINARY_LAYER,
    GRC_LOSS_LAYER,
    GRC_LINEAR_LAYER,
    GRC_ROW_NORM_LAYER,
    GRC_EMBEDDING_LAYER,
    GRC_ATTENTION_LAYER,
    GRC_DROPOUT_LAYER,
    GRC_VIEW_LAYER,
    GRC_PARAMETER_LAYER,
    GRC_LAYER_KINDS
} grc_layer_kind;

/* An image's channels may lie last in memory. A sequence lies in logical order, so that its features are together. */
typedef enum grc_layer_order {
    GRC_IMAGES,
    GRC_SEQUENCES,
    GRC_MAKES_SEQUENCES, /* from anything */
    GRC_AS_NEIGHBOURS,   /* a sequence if an input is one, or a user wants one */
    GRC_AS_USERS
} grc_layer_order;

typedef struct grc_node grc_node;

typedef struct grc_layer_type {
    const char *name;
    grc_layer_kind kind;
    const char *op, *input_gradient, *weight_gradient;
    /* Appends the keys that its three operators share, except x. `inputs` are the input layers' shapes. */
    gradcl_status (*describe)(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys);
    grc_parameter_lists parameters;
    grc_layer_order order;
    bool follows_size; /* an extra input, if there is one, gives some of the output's sizes and is never read */
    /* Sets the node's shape, where no operator's y gives it. */
    gradcl_status (*infer)(grc_node *node, const gradcl_tensor *inputs);
    /* Of a view: gives its input's and output's spots one shape. */
    void (*match)(const grc_node *node, grc_spot *x, grc_spot *y);
} grc_layer_type;

extern const grc_parameter_lists grc_model_settings;
gradcl_status grc_find_layer_type(const char *name, const grc_layer_type **type);

/* ---- image_layers.c and sequence_layers.c: the hooks of those types ---- */

#define GRC_TEXT(key) grc_text_of(node->parameters, key)
#define GRC_IS(key, word) grc_value_is(node->parameters, key, word)

typedef gradcl_status grc_describe_fn(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys);
typedef gradcl_status grc_infer_fn(grc_node *node, const gradcl_tensor *inputs);
typedef void grc_match_fn(const grc_node *node, grc_spot *x, grc_spot *y);

grc_describe_fn grc_describe_conv, grc_describe_pool, grc_describe_resample, grc_describe_pad;
grc_describe_fn grc_describe_linear, grc_describe_embedding, grc_describe_attention_layer;
grc_infer_fn grc_infer_attention, grc_infer_parameter, grc_infer_reshape, grc_infer_permute, grc_infer_slice;
grc_match_fn grc_match_reshape, grc_match_permute, grc_match_slice;

/* A linear layer's weight as PyTorch keeps it becomes the product's w, and back. */
gradcl_tensor grc_transposed(const gradcl_tensor *matrix);
/* One of an attention layer's tensors, as batch x heads x length x depth. */
gradcl_tensor grc_split_heads(const grc_node *node, const gradcl_tensor *tensor, bool has_key_heads);

/* ---- graph.c ---- */

/* The first two are trained. */
enum { GRC_WEIGHT_KINDS = 4, GRC_TRAINED_KINDS = 2 };

typedef struct grc_weight_kind {
    gradcl_role role, gradient;
    const char *suffix;  /* PyTorch's name for it */
    const char *sharing; /* the parameter that names another layer whose own is used instead */
} grc_weight_kind;

extern const grc_weight_kind grc_weight_kinds[GRC_WEIGHT_KINDS];

/* It borrows from its JSON. */
struct grc_node {
    const grc_layer_type *type;
    const char *name;
    json_t *parameters;
    int input_count, inputs[GRC_MAX_LAYER_INPUTS];
    bool is_output, is_sequence;
    bool is_trained;                         /* some weight that it uses is */
    bool sums_gradients;                     /* its weight gradients are added to what is there */
    gradcl_tensor shape;                     /* sizes and type */
    gradcl_tensor weights[GRC_WEIGHT_KINDS]; /* rank 0 where it has none of its own */
    int owners[GRC_WEIGHT_KINDS];            /* the layer whose weight it uses: itself, unless it shares */
    grc_word shape_text;
    const char *input_name;                  /* of its first input */
    char depth_text[24], trainable_text[24]; /* that input's channels, and its own weights' elements */
};

typedef struct grc_graph {
    json_t *source, *settings;
    json_t *positions; /* by name */
    grc_node *nodes;
    int count;
} grc_graph;

/* Checks one layer's JSON, completes its parameters and infers its shapes. It leaves `inputs` to the caller. */
gradcl_status grc_node_read(json_t *layer, const gradcl_tensor *inputs, int input_count, grc_node *node);
/* "x=... keys" */
gradcl_status grc_node_keys(const grc_node *node, const gradcl_tensor *inputs, grc_text *keys);
gradcl_status grc_node_get(const grc_node *node, const char *key, const char **value);
/* Whether the optimiser changes a weight of its own. */
bool grc_trains_weight(const grc_node *node, int kind);
/* How many of its inputs, from the first, have their values read. */
int grc_operand_count(const grc_node *node);

/* Takes over `source`, which may be NULL for want of memory. Needs grc_graph_free even after a failure. */
gradcl_status grc_graph_create(json_t *source, grc_graph *graph);
void grc_graph_free(grc_graph *graph);
gradcl_status grc_graph_find(const grc_graph *graph, const char *name, int *position);
/* Of a layer's weight, for the model's optimiser. */
void grc_update_line(const grc_graph *graph, const gradcl_tensor *weight, grc_text *line);
int grc_moment_count(const grc_graph *graph);

/* ---- links.c ---- */

/* Settles what depends on other layers: whose weights each uses, and which are sequences. */
gradcl_status grc_link_layers(grc_graph *graph);

/* ---- layer.c ---- */

gradcl_status grc_graph_from_layers(gradcl_layer *const *outputs, uint32_t count, const char *settings,
                                    grc_graph *graph);

/* ---- fillers.c ---- */

/* Random bits for a layer, from the model's seed and the layer's name. */
grc_random grc_layer_random(const grc_graph *graph, const grc_node *node);
/* The starting values of one of a layer's weights. */
void grc_fill_weight(const grc_graph *graph, const grc_node *node, int kind, float *values);

#endif
