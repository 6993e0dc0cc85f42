/* Layers, and models that run and train them. docs/models.md lists the layer types and their parameters.
 *
 * Parameters are words of the form key=value: "kernel_size=3 stride=2 padding=half_kernel_size". NULL means none.
 *
 * A layer is immutable and needs no device. A model is used by one thread at a time. Its runs are enqueued on its
 * stream, and only the calls that return data wait for them. */
#ifndef GRADCL_MODEL_H
#define GRADCL_MODEL_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gradcl_layer gradcl_layer;
typedef struct gradcl_model gradcl_model;

/* ---- Layers ---- */

/* `name` is up to 200 bytes of UTF-8, with no space or '='. */
GRADCL_API gradcl_status gradcl_layer_create(const char *type, const char *name, gradcl_layer *const *inputs,
                                             uint32_t input_count, const char *parameters, gradcl_layer **layer);

/* The same, with the arguments of HALCON's transposed-convolution layer. `padding` is "half_kernel_size", "none", or
 * numbers: "1", "1,2" (left and right, top and bottom) or "1,0,1,0" (left, right, top, bottom). */
GRADCL_API gradcl_status gradcl_layer_create_conv(gradcl_layer *input, const char *name, int64_t kernel_size,
                                                  int64_t stride, int64_t kernel_depth, int64_t groups,
                                                  const char *padding, const char *parameters, gradcl_layer **layer);
GRADCL_API gradcl_status gradcl_layer_create_conv_transpose(gradcl_layer *input, const char *name, int64_t kernel_size,
                                                            int64_t stride, int64_t kernel_depth, int64_t groups,
                                                            const char *padding, const char *parameters,
                                                            gradcl_layer **layer);

GRADCL_API void gradcl_layer_retain(gradcl_layer *layer);
GRADCL_API void gradcl_layer_release(gradcl_layer *layer);

/* A parameter's value, which lives as long as the layer. Every layer also answers to "name", "type" and "shape", and
 * docs/models.md has the other keys that can only be read. */
GRADCL_API gradcl_status gradcl_layer_get(const gradcl_layer *layer, const char *key, const char **value);

/* ---- Making a model ---- */

/* Copies the graph behind `outputs` and fills its weights. `stream` may be NULL. `settings` are the model's own
 * parameters, such as "seed=7 optimizer=adam". */
GRADCL_API gradcl_status gradcl_model_create(gradcl_context *context, gradcl_stream *stream,
                                             gradcl_layer *const *outputs, uint32_t output_count, const char *settings,
                                             gradcl_model **model);
GRADCL_API void gradcl_model_retain(gradcl_model *model);
GRADCL_API void gradcl_model_release(gradcl_model *model);

/* Strings from a model live until it is next set, resized or released. */

/* The name of each layer in turn, inputs before their users; then NULL. */
GRADCL_API const char *gradcl_model_layer_name(const gradcl_model *model, uint32_t position);

/* With a NULL layer, these two are about the model's settings. Setting a filler or the seed fills those weights again,
 * and so does changing their shape. A refusal changes nothing. */
GRADCL_API gradcl_status gradcl_model_get(const gradcl_model *model, const char *layer, const char *key,
                                          const char **value);
GRADCL_API gradcl_status gradcl_model_set(gradcl_model *model, const char *layer, const char *parameters);

/* Changes the shapes of inputs together, and keeps the weights: "image=8x3x96x128 mask=8x1x96x128". */
GRADCL_API gradcl_status gradcl_model_resize(gradcl_model *model, const char *shapes);

/* A table of the layers, their shapes and weights, and the memory that the model needs. */
GRADCL_API gradcl_status gradcl_model_summary(gradcl_model *model, const char **text);

/* ---- Tensors ----
 *
 * A layer's name and a role pick one:
 *
 *   GRADCL_Y                   its output, or an input layer's data
 *   GRADCL_DY                  the gradient of that
 *   GRADCL_W, GRADCL_BIAS      its weights, in PyTorch's layout
 *   GRADCL_DW, GRADCL_DBIAS    their gradients
 *   GRADCL_RUNNING_MEAN, GRADCL_RUNNING_VARIANCE
 *
 * An output is there if the last run was asked for it. Before the backward pass, GRADCL_DY is there for such an output,
 * and finding it counts as giving it. After that pass, it is there for an input with needs_gradient. Both last until
 * the next apply, forward, set or resize. */

/* This struct never grows. */
typedef struct gradcl_model_tensor {
    const char *layer;
    uint32_t role; /* gradcl_role */
    uint32_t reserved;
    gradcl_buffer *buffer;
    uint64_t offset; /* bytes */
    /* In a binding, what is left zero is the layer's sizes, channels first, and float32 or the labels' type. */
    gradcl_tensor tensor;
} gradcl_model_tensor;

/* Where the model keeps a tensor. The buffer is borrowed, until the next set or resize at most. */
GRADCL_API gradcl_status gradcl_model_find(gradcl_model *model, const char *layer, gradcl_role role,
                                           gradcl_model_tensor *found);

/* Copy all `count` elements from or to the host, as floats in logical order. Both wait for the stream. */
GRADCL_API gradcl_status gradcl_model_write(gradcl_model *model, const char *layer, gradcl_role role,
                                            const float *values, uint64_t count);
GRADCL_API gradcl_status gradcl_model_read(gradcl_model *model, const char *layer, gradcl_role role, float *values,
                                           uint64_t count);

/* ---- Running ----
 *
 * The first run of each kind compiles kernels and allocates memory; later ones do neither, until the model is
 * set or resized, other outputs are wanted, or it is given its first optional GRADCL_DY. `args` may be NULL. */

typedef struct gradcl_model_args {
    uint32_t struct_size;
    uint32_t binding_count;
    /* The caller's buffers, for this call: GRADCL_Y of an input to read or of a layer to write; going backward,
     * GRADCL_DY of an output to read or of an input to write. An input must stay unchanged until the backward pass is
     * done. One that is not bound holds what was last written to it. */
    const gradcl_model_tensor *bindings;
    const char *const *outputs; /* layers whose outputs are wanted; ended by NULL */
} gradcl_model_args;

#define GRADCL_MODEL_ARGS(...) ((gradcl_model_args){.struct_size = sizeof(gradcl_model_args), __VA_ARGS__})

/* Inference. It computes the layers that `args` names or binds, and those marked is_inference_output. If that is none,
 * it computes the model's outputs that are not losses, or else what its losses judge. */
GRADCL_API gradcl_status gradcl_model_apply(gradcl_model *model, const gradcl_model_args *args);

/* The two halves of training. The forward one computes all the model's outputs, and those that `args` names. The
 * backward one starts from the losses, and from each GRADCL_DY that was bound or written since the forward one. A model
 * with no loss needs one for each of its outputs. It overwrites the weights' gradients, or with accumulate_gradients
 * adds to those found since the last update. */
GRADCL_API gradcl_status gradcl_model_forward(gradcl_model *model, const gradcl_model_args *args);
GRADCL_API gradcl_status gradcl_model_backward(gradcl_model *model, const gradcl_model_args *args);

/* Forgets the weights' gradients, as when a step is to be skipped. */
GRADCL_API gradcl_status gradcl_model_clear_gradients(gradcl_model *model);

/* Clips the gradients if the settings say so, and takes one step of the optimiser. Before it, gradients may be changed
 * in place, as when ranks average them. */
GRADCL_API gradcl_status gradcl_model_update(gradcl_model *model, double learning_rate);

/* ---- Files ---- */

/* The graph, weights and optimiser state, as one safetensors file that appears whole or not at all. */
GRADCL_API gradcl_status gradcl_model_save(gradcl_model *model, const char *path);
GRADCL_API gradcl_status gradcl_model_load(gradcl_context *context, gradcl_stream *stream, const char *path,
                                           gradcl_model **model);

typedef enum gradcl_load_flags {
    GRADCL_LOAD_PARTIAL = 1 /* take the tensors that both have, with one shape; otherwise any other is refused */
} gradcl_load_flags;

/* Weights alone, from a safetensors file with PyTorch's names: LAYER.weight, .bias, .running_mean and .running_var.
 * The model keeps its own optimiser state. A refused file leaves the model as it was. */
GRADCL_API gradcl_status gradcl_model_load_weights(gradcl_model *model, const char *path, uint32_t flags);

typedef enum gradcl_skip_reason {
    GRADCL_SKIP_NOT_IN_FILE = 1,
    GRADCL_SKIP_NOT_IN_MODEL = 2,
    GRADCL_SKIP_OTHER_SHAPE = 3,
    GRADCL_SKIP_MAX_ENUM = 0x7fffffff
} gradcl_skip_reason;

/* The name of each tensor that the last successful gradcl_model_load_weights left out, in turn; then NULL. A name
 * lives until the next such load, or the model's release. `reason` may be NULL. */
GRADCL_API const char *gradcl_model_skipped_tensor(const gradcl_model *model, uint32_t position,
                                                   gradcl_skip_reason *reason);

#ifdef __cplusplus
}
#endif

#endif
