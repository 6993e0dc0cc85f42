/* Some of ONNX Runtime's nodes, copied into plain structs that outlive its graph. */
#ifndef GRADCL_MODEL_H
#define GRADCL_MODEL_H

#include "arena.h"
#include "value.h"

/* A named tensor. Slot 0 is every optional tensor that was left out. */
typedef struct slot {
    const char *name;
    /* Its type is 0 if gradcl has no such tensor. Sizes that only a run will tell are -1. */
    value declared;
    bool has_rank, is_constant;
    bool is_awaited;         /* a constant that the first run will add, from its inputs */
    const char *shared_name; /* of a constant that was added to a graph */
    int next_in_bucket;
} slot;

typedef struct attribute {
    const char *name;
    value numbers;    /* one, a list, or a tensor */
    const char *text; /* or this; several are joined by commas */
} attribute;

typedef struct node {
    const char *name, *type, *domain;
    const struct translation *translation; /* NULL if there is none */
    int version;                           /* of the operator's definition */
    int input_count, output_count, attribute_count;
    int *inputs, *outputs; /* slots */
    int scratch;           /* a slot for a value that its translation needs on the host */
    attribute *attributes;
} node;

/* The state of the random generator, which is an input that each run changes. */
#define RANDOM_SLOT 1
#define RANDOM_WORDS 6

typedef struct model {
    arena memory;
    int node_count, slot_count, bucket_count;
    node *nodes; /* each after those that it reads */
    slot *slots;
    int *buckets;
} model;

/* Constants are added to `constants` under names that start with `prefix`. If that graph is NULL, those past HOST_LIMIT
 * are taken for inputs; with `borrows`, they are awaited. Free the model's memory whether or not this fails. */
OrtStatus *model_import(model *m, const OrtNode *const *nodes, size_t count, gradcl_graph *constants,
                        const char *prefix, bool borrows);
/* 0 if there is none. */
int model_find(const model *m, const char *name);

/* A tensor's type, sizes and elements, which it keeps. */
OrtStatus *view_tensor(const OrtValue *tensor, value *view);

#endif
