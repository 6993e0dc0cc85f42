/* A graph of operators, compiled as a whole: see docs/graph.md.
 *
 * Add inputs, constants and operators, mark the outputs, and run. The first compile or run ends the adding. A graph may
 * then be run from many threads at once, and with inputs of other sizes: each set of sizes gets a plan of its own. */
#ifndef GRADCL_GRAPH_H
#define GRADCL_GRAPH_H

#include <gradcl/op.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gradcl_graph gradcl_graph;

/* A tensor of one graph. None is 0. */
typedef uint32_t gradcl_value;

typedef struct gradcl_graph_options {
    uint32_t struct_size;
    uint32_t max_plans;    /* past it, the plan that was used longest ago is dropped; 0: 16 */
    gradcl_stream *stream; /* that it runs on; NULL: the context's */
    /* A graph whose stream, memory, constants and packed weights this one shares, and that of all its other siblings.
     * It is for a program that builds a graph anew for each size of input. */
    gradcl_graph *sibling;
} gradcl_graph_options;

#define GRADCL_GRAPH_OPTIONS(...) ((gradcl_graph_options){.struct_size = sizeof(gradcl_graph_options), __VA_ARGS__})

/* `options` may be NULL. */
GRADCL_API gradcl_status gradcl_graph_create(gradcl_context *context, const gradcl_graph_options *options,
                                             gradcl_graph **graph);
GRADCL_API void gradcl_graph_retain(gradcl_graph *graph);
GRADCL_API void gradcl_graph_release(gradcl_graph *graph);

/* ---- Adding. A call that fails leaves the graph as it was. ---- */

/* A run may bind it with other sizes and strides, but not with another type or rank. */
GRADCL_API gradcl_status gradcl_graph_add_input(gradcl_graph *graph, const gradcl_tensor *tensor, gradcl_value *value);

/* Copies `data` from the host. `name` may be NULL. If a living sibling has a constant of that name, this is the same
 * one: `tensor` and `data` are then not read, and may be NULL. */
GRADCL_API gradcl_status gradcl_graph_add_constant(gradcl_graph *graph, const char *name, const gradcl_tensor *tensor,
                                                   const void *data, gradcl_value *value);

/* The same with no copy: it retains `buffer`, whose contents must never change. `offset` is in bytes. */
GRADCL_API gradcl_status gradcl_graph_add_constant_buffer(gradcl_graph *graph, const char *name,
                                                          const gradcl_tensor *tensor, gradcl_buffer *buffer,
                                                          uint64_t offset, gradcl_value *value);

/* One of an operator's tensors: {GRADCL_W, .value = w}. This struct never grows. */
typedef struct gradcl_port {
    uint32_t role;  /* gradcl_role */
    uint32_t index; /* among the tensors of one role */
    gradcl_value value;
} gradcl_port;

/* `line` is a problem line without what the inputs say: "conv stride=2 pad=1". It has no layouts or strides, which the
 * graph chooses. The caller gives the outputs' roles, and gets their values; one that is left out is thrown away.
 *
 * A tensor that an operator updates in place is both an input and an output, and the input stays as it was. A join or a
 * split may have any number of parts. A split's line gives their sizes along the axis: "split axis=1 sizes=3,5". */
GRADCL_API gradcl_status gradcl_graph_add(gradcl_graph *graph, const char *line, const gradcl_port *inputs,
                                          uint32_t input_count, gradcl_port *outputs, uint32_t output_count);

/* In a reshape or a broadcast, the size that x has on that axis; in a reshape, the one that is left over. */
#define GRADCL_SAME_SIZE (-2)
#define GRADCL_LEFT_OVER (-1)

/* These three move nothing, unless the way that x lies forces a copy. Axis i of a transposition is x's axes[i]. A
 * broadcast matches axes from the last. */
GRADCL_API gradcl_status gradcl_graph_add_reshape(gradcl_graph *graph, gradcl_value x, uint32_t rank,
                                                  const int64_t *sizes, gradcl_value *y);
GRADCL_API gradcl_status gradcl_graph_add_transpose(gradcl_graph *graph, gradcl_value x, uint32_t rank,
                                                    const int64_t *axes, gradcl_value *y);
GRADCL_API gradcl_status gradcl_graph_add_broadcast(gradcl_graph *graph, gradcl_value x, uint32_t rank,
                                                    const int64_t *sizes, gradcl_value *y);

/* Each run writes it, packed in logical order. Any value but an input may be one. */
GRADCL_API gradcl_status gradcl_graph_add_output(gradcl_graph *graph, gradcl_value value);

/* ---- Running ---- */

/* Where an input or an output is. This struct never grows. */
typedef struct gradcl_graph_binding {
    gradcl_value value;
    uint32_t reserved;
    gradcl_buffer *buffer;
    uint64_t offset;             /* bytes */
    const gradcl_tensor *tensor; /* of an input; NULL: as it was added */
} gradcl_graph_binding;

typedef struct gradcl_graph_args {
    uint32_t struct_size;
    uint32_t binding_count;
    const gradcl_graph_binding *bindings;
    const gradcl_scalar *scalars; /* each goes to every operator that takes it */
    uint64_t scalar_count;
} gradcl_graph_args;

#define GRADCL_GRAPH_ARGS(...) ((gradcl_graph_args){.struct_size = sizeof(gradcl_graph_args), __VA_ARGS__})

/* A value's type and sizes. With NULL `args`, the inputs are as they were added, and it may be called while adding. Of
 * the bindings, these two read the tensors alone. */
GRADCL_API gradcl_status gradcl_graph_get_tensor(gradcl_graph *graph, const gradcl_graph_args *args, gradcl_value value,
                                                 gradcl_tensor *tensor);
/* Makes the plan and its memory now, and not in the first run that needs it. */
GRADCL_API gradcl_status gradcl_graph_compile(gradcl_graph *graph, const gradcl_graph_args *args);

/* Starts the graph and returns without waiting. Every input and output needs a binding, unless it is empty, and an
 * output must overlap no other. */
GRADCL_API gradcl_status gradcl_graph_run(gradcl_graph *graph, const gradcl_graph_args *args);

/* Runs it a step at a time, and gives a line for each with its time, solver and problem. The text lasts until the next
 * such call on this graph. */
GRADCL_API gradcl_status gradcl_graph_profile(gradcl_graph *graph, const gradcl_graph_args *args, const char **text);

#ifdef __cplusplus
}
#endif

#endif
