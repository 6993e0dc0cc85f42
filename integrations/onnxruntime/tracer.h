/* What a node's translation works with. It sees concrete sizes, and adds operators to a graph.
 *
 * A translation checks no results. Once a tracer has stopped, every call does nothing and gives a zeroed value, an
 * empty list or axis 0. */
#ifndef GRADCL_TRACER_H
#define GRADCL_TRACER_H

#include "model.h"

typedef enum tracer_state {
    TRACING,
    WAITING, /* the node needs a value on the host, and is translated again once that has been read back */
    REFUSED, /* the node is valid, and gradcl cannot compute it at any size */
    FAILED
} tracer_state;

typedef struct tracer {
    const model *model;
    const node *node;
    gradcl_graph *graph;
    arena memory;
    value *values;          /* by slot; zeroed until it is computed */
    gradcl_value *imported; /* by slot: the graph's input or constant for it */
    bool *wanted;           /* by slot: a node waits for it */
    tracer_state state;
    char message[512];
} tracer;

/* ---- tracer.c: the tracer and its node ---- */

/* It starts with the model's constants. Close it whether or not this fails. */
OrtStatus *tracer_open(tracer *t, const model *m, gradcl_context *context, gradcl_graph *sibling);
void tracer_close(tracer *t);
/* Leaves the outcome in the tracer's state. */
void translate_node(tracer *t, const node *n);

/* Both return whether the tracer goes on. A refusal must follow from attributes and types alone, and be reached
 * whatever the sizes, because it is found by a trial before they are known. */
bool require(tracer *t, bool condition, const char *format, ...) PRINTF(3);
bool refuse_if(tracer *t, bool condition, const char *reason);
/* Zeroed memory that lasts as long as the tracer, or NULL. */
void *take(tracer *t, int64_t count, size_t size);

bool has_input(const tracer *t, int i);
bool has_output(const tracer *t, int i);
value input(const tracer *t, int i);
/* Casts y to the type that the model declares. */
void set_output(tracer *t, int i, value y);
gradcl_type output_type(const tracer *t, int i);

/* These wait, unless the host knows the elements. */
value host_input(tracer *t, int i);
list list_input(tracer *t, int i);
int64_t whole_input(tracer *t, int i, int64_t otherwise);
/* A number that the node itself works out on the device, from x. */
int64_t read_back(tracer *t, value (*compute)(tracer *, value), value x);

bool has_attribute(const tracer *t, const char *name);
value tensor_attribute(const tracer *t, const char *name);
int64_t whole_attribute(const tracer *t, const char *name, int64_t otherwise);
double real_attribute(const tracer *t, const char *name, double otherwise);
const char *text_attribute(const tracer *t, const char *name, const char *otherwise);
bool attribute_is(const tracer *t, const char *name, const char *text);
list list_attribute(tracer *t, const char *name, list otherwise);
/* For what later opsets turned from an attribute into input i. */
value attribute_or_input(tracer *t, const char *name, int i);
/* `choices` has ONNX's word and then gradcl's, from the default on, and ends with NULL. Any other is refused. */
const char *choice_attribute(tracer *t, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

list list_from(tracer *t, value known);
/* A negative one counts from the end. */
int checked_axis(tracer *t, int64_t axis, int rank);
list checked_axes(tracer *t, list axes, int rank);
int axis_attribute(tracer *t, int64_t otherwise, int rank);

/* ---- apply.c: any operator, by its line ---- */

/* Tensors of one role are numbered in their order, and zeroed values are left out. */
typedef struct port {
    gradcl_role role;
    value value;
} port;

#define PORTS(...) ((port[]){__VA_ARGS__, {0}})
#define ON(x) PORTS({GRADCL_X, x})

/* Gives y. */
value apply(tracer *t, const port *inputs, const char *format, ...) PRINTF(3);
/* Fills in the outputs' values. */
void apply_many(tracer *t, const port *inputs, port *outputs, const char *format, ...) PRINTF(4);
/* Whether a call into gradcl worked. */
bool succeeded(tracer *t, gradcl_status status);
gradcl_value on_device(tracer *t, value x);
value from_device(tracer *t, gradcl_value id);

/* Parts of lines, in any locale: "1,2", "1x2", "0.5", and a known element. */
const char *commas(tracer *t, list numbers);
const char *shape_text(tracer *t, list sizes);
const char *real_text(tracer *t, double real);
const char *element_text(tracer *t, value x);

/* ---- build.c: common operators, which run on the host where they can ---- */

/* Only a type and checked sizes, which is all that an empty tensor is. */
value shaped(tracer *t, gradcl_type type, list sizes);
value scalar(tracer *t, gradcl_type type, double real);
value whole_scalar(tracer *t, int64_t whole);
value vector_of(tracer *t, list numbers);
/* 0, 1, 2... as i64 along one axis of `rank`. */
value positions(tracer *t, int64_t count, int axis, int rank);
value sequence(tracer *t, int64_t count, value start, value step);
list broadcast_sizes(tracer *t, list a, list b);

/* One size may be -1, for what is left over. */
value reshape(tracer *t, value x, list sizes);
value transpose(tracer *t, value x, list axes);
value swap_axes(tracer *t, value x, int a, int b);
value broadcast(tracer *t, value x, list sizes);
value slice(tracer *t, value x, list starts, list steps, list sizes);
value narrow(tracer *t, value x, int axis, int64_t start, int64_t size);
value join(tracer *t, const value *parts, int count, int axis);
value gather(tracer *t, value x, value indices, int axis);
value cast(tracer *t, value x, gradcl_type type);
/* Keeps the axes, with size 1. With none, each element is reduced alone. `function` may be followed by more keys. */
value reduce(tracer *t, const char *function, value x, list axes);
value matmul(tracer *t, value x, value w);

/* A function or an expression of docs/functions.md. */
value elementwise(tracer *t, const char *function, const value *arguments, int count);
#define MAP(t, function, ...)                                                                                          \
    elementwise(t, function, (const value[]){__VA_ARGS__}, COUNT(((const value[]){__VA_ARGS__})))

#endif
