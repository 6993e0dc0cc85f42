/* ONNX's operators in gradcl's terms. Each file here ends with the table of one family. */
#ifndef GRADCL_TABLE_H
#define GRADCL_TABLE_H

#include "../tracer.h"

/* A newer definition may have attributes that its translation would ignore. */
#define OLDEST_OPSET 7
#define NEWEST_OPSET 29

typedef struct parameter {
    const char *attribute;
    double otherwise;
} parameter;

typedef struct translation {
    const char *type;
    void (*translate)(tracer *t);
    unsigned types;        /* that the first input may have */
    const char *function;  /* where several operators share a translation: gradcl's word for this one */
    parameter alpha, beta; /* of an activation */
} translation;

/* Each ends with a zeroed row. */
extern const translation attention_operators[], creation_operators[], elementwise_operators[], image_operators[],
    indexing_operators[], movement_operators[], norm_operators[], product_operators[], recurrent_operators[],
    row_operators[], shape_operators[], window_operators[];

/* NULL if there is none. */
const translation *find_translation(const char *type);

static inline const char *function_of(const tracer *t) {
    return t->node->translation->function;
}

#endif
