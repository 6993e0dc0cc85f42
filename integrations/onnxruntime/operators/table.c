#include "table.h"

#include <string.h>

const translation *find_translation(const char *type) {
    static const translation *const families[] = {
        elementwise_operators, shape_operators,   movement_operators,  indexing_operators,
        window_operators,      product_operators, row_operators,       norm_operators,
        creation_operators,    image_operators,   attention_operators, recurrent_operators,
    };
    for (int i = 0; i < COUNT(families); i++)
        for (const translation *row = families[i]; row->type; row++)
            if (!strcmp(row->type, type))
                return row;
    return NULL;
}
